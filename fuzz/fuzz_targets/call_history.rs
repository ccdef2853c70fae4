#![no_main]

libfuzzer_sys::fuzz_target!(init: dsh_conform_fuzz::plant_seeds("call_history"), |bytes: &[u8]| {
    dsh_conform::jobs::fuzz::properties::call_history(bytes);
});
