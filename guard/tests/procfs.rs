//! Paths through procfs, on the real disk.
#![cfg(target_os = "linux")]

use std::{
    env,
    fs::File,
    os::{fd::AsRawFd, unix::fs::symlink},
    process,
};

use dsh_guard::{Disk, Guard};
use serde_json::json;

fn may_list(workspace: &str, path: &str) -> bool {
    let guard = Guard::new(Disk, workspace).expect("the workspace exists");
    guard.decide("glob", &json!({"path": path})).allowed
}

#[test]
fn a_route_through_procfs_is_denied_though_it_leads_the_guard_into_the_workspace() {
    let workspace = env::current_dir().unwrap().display().to_string();
    let held_open = File::open(&workspace).unwrap();
    let links = tempfile::tempdir().unwrap();
    symlink("/proc/self/cwd", links.path().join("magic")).unwrap();
    symlink(&workspace, links.path().join("plain")).unwrap();

    assert!(may_list(
        &workspace,
        &format!("{}/plain", links.path().display())
    ));
    for path in [
        "/proc/self/cwd".to_owned(),
        "/proc/thread-self/cwd/src".to_owned(),
        format!("/proc/{}/cwd", process::id()),
        format!("/proc/self/root{workspace}"),
        format!("/proc/sys/../..{workspace}"),
        format!("/dev/fd/{}", held_open.as_raw_fd()),
        format!("{}/magic", links.path().display()),
    ] {
        assert!(!may_list(&workspace, &path), "{path}");
    }
}

#[test]
fn procfs_inside_the_workspace_is_denied_without_any_link() {
    assert!(may_list("/", "/usr"));
    assert!(!may_list("/", &format!("/proc/{}", process::id())));
}
