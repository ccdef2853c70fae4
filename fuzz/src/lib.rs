//! What the targets share.

use std::{fs, path::Path};

/// Copies a target's named seeds into the folder that cargo-fuzz fills, which git ignores. So a run
/// starts from `corpus/` and never changes it.
pub fn plant_seeds(target: &str) {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (seeds, working) = (
        here.join("../corpus").join(target),
        here.join("corpus").join(target),
    );
    let plant = || -> std::io::Result<()> {
        fs::create_dir_all(&working)?;
        for seed in fs::read_dir(&seeds)? {
            let seed = seed?;
            fs::copy(seed.path(), working.join(seed.file_name()))?;
        }
        Ok(())
    };
    plant().unwrap_or_else(|error| panic!("cannot copy the seeds in {}: {error}", seeds.display()));
}

/// A target whose input is a list of choices for the generator. `lean.c` says why it can do without
/// the sanitizer's allocator, which is slow.
#[macro_export]
macro_rules! scenario_target {
    ($name:ident) => {
        #[global_allocator]
        static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

        libfuzzer_sys::fuzz_target!(init: $crate::plant_seeds(stringify!($name)), |bytes: &[u8]| {
            dsh_conform::jobs::fuzz::properties::$name(bytes);
        });
    };
}
