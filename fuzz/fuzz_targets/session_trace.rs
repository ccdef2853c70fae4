#![no_main]

libfuzzer_sys::fuzz_target!(init: dsh_conform_fuzz::plant_seeds("session_trace"), |bytes: &[u8]| {
    dsh_conform::jobs::fuzz::properties::session_trace(bytes);
});
