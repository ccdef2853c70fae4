#![no_main]

libfuzzer_sys::fuzz_target!(init: dsh_conform_fuzz::plant_seeds("parse_question"), |bytes: &[u8]| {
    dsh_conform::jobs::fuzz::properties::parse_question(bytes);
});
