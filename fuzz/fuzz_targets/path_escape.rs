#![no_main]

libfuzzer_sys::fuzz_target!(init: dsh_conform_fuzz::plant_seeds("path_escape"), |bytes: &[u8]| {
    dsh_conform::jobs::fuzz::properties::path_escape(bytes);
});
