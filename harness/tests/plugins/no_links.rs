//! Preloaded, it makes a system that reports success for a symbolic link and makes none.

#[unsafe(no_mangle)]
pub extern "C" fn symlink(_target: *const u8, _link: *const u8) -> i32 {
    0
}
