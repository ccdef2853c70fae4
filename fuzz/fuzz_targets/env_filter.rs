#![no_main]

libfuzzer_sys::fuzz_target!(init: dsh_conform_fuzz::plant_seeds("env_filter"), |bytes: &[u8]| {
    dsh_conform::jobs::fuzz::properties::env_filter(bytes);
});
