//! The real disk, and the in-memory tree, against the kernel.
#![cfg(target_os = "linux")]

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use dsh_guard::{AbsolutePath, Disk, FileSystem, Guard, MemoryTree, NamesOnly, Platform, rlm};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

fn path(longest: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(
        select(&["a", "d", "l", "m", ".env", "..", ".", "out", "w"][..]),
        1..=longest,
    )
    .prop_map(|names| names.join("/"))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn memory_and_disk_agree_and_the_kernel_opens_nothing_forbidden(
        targets in prop::collection::vec((any::<bool>(), path(3)), 4),
        paths in prop::collection::vec(path(4), 40),
    ) {
        let folder = tempfile::tempdir()?;
        // Deep enough that no generated path climbs out of what the tree knows.
        let root = folder.path().canonicalize()?.join("_/".repeat(24));
        let at = |path: &str| root.join(path).display().to_string();
        let mut tree = MemoryTree::new(Platform::Posix);
        for file in ["w/a", "w/.env", "w/d/a", "w/d/d/a", "out/a", "out/d/a"] {
            fs::create_dir_all(root.join(file).with_file_name(""))?;
            fs::write(at(file), "")?;
            tree.add_file(&at(file))?;
        }
        for (link, (is_absolute, target)) in ["w/l", "w/m", "w/d/l", "out/l"].into_iter().zip(targets) {
            let target = if is_absolute { at(&target) } else { target };
            symlink(&target, at(link))?;
            tree.add_link(&at(link), &target)?;
        }
        let (on_disk, in_memory) = (Guard::new(Disk, &at("w"))?, Guard::new(&tree, &at("w"))?);
        for path in paths {
            let call = json!({"file_path": path});
            let verdict = in_memory.decide("read", &call);
            prop_assert_eq!(on_disk.decide("read", &call), verdict, "{}", path);
            if let Ok(opened) = root.join("w").join(&path).canonicalize() {
                let is_harmless = opened.starts_with(at("w")) && !opened.ends_with(".env");
                prop_assert!(is_harmless || !verdict.allowed, "{} opens {:?}", path, opened);
                prop_assert!(!is_harmless || verdict.allowed || path.contains(".."), "{} is refused", path);
            }
        }
    }
}

#[test]
fn what_the_disk_cannot_answer_is_denied() {
    let folder = tempfile::tempdir().unwrap();
    let guard = Guard::new(&Disk, folder.path().to_str().unwrap()).unwrap();
    assert!(
        !guard
            .decide("read", &json!({"file_path": "a".repeat(300)}))
            .allowed
    );
}

#[test]
fn the_shortcut_is_taken_for_paths_without_links() {
    let folder = tempfile::tempdir().unwrap();
    let real = folder.path().canonicalize().unwrap();
    symlink(".", real.join("link")).unwrap();
    let is_real = |fs: &dyn FileSystem, name| {
        FileSystem::is_real(
            &fs,
            &AbsolutePath::parse(Platform::Posix, real.join(name).to_str().unwrap()).unwrap(),
        )
    };
    assert_eq!(
        ["", "none", "link", "link/none"].map(|name| is_real(&Disk, name)),
        [true, true, false, false]
    );
    assert!(is_real(&NamesOnly(Platform::Posix), "link"));
}

#[test]
fn only_a_file_that_can_be_run_is_a_python() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name).display().to_string();
    for (name, mode) in [("program", 0o744), ("data", 0o644)] {
        fs::write(at(name), "").unwrap();
        fs::set_permissions(at(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    assert_eq!(
        ["program", "data", "."]
            .map(|name| rlm::find_python::<&str>(&Disk, &at(name), &[]).is_some()),
        [true, false, false]
    );
}
