//! Recognising procfs. Its links depend on who follows them: `self` is one process for the guard
//! and another for a tool such as ripgrep. So the guard cannot know what such a path opens.

use std::{fs, path::Path, sync::LazyLock};

use rustix::fs::{Mode, OFlags, PROC_SUPER_MAGIC, fstatfs, open};

use crate::{AbsolutePath, Platform};

/// Read once, so that a path without links costs no further system call.
static MOUNT_POINTS: LazyLock<Vec<AbsolutePath>> = LazyLock::new(|| {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    mount_points(&String::from_utf8_lossy(&table))
});

/// Whether `path` lies in a procfs that was mounted when the guard first looked.
pub(super) fn holds(path: &AbsolutePath) -> bool {
    MOUNT_POINTS
        .iter()
        .any(|mount_point| path.below(mount_point).is_some())
}

/// Whether this link may belong to a procfs. It asks the kernel, so a later mount counts too.
pub(super) fn may_own_link(link: &Path) -> bool {
    let opened = open(
        link,
        OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    );
    opened
        .and_then(fstatfs)
        .map_or(true, |file_system| file_system.f_type == PROC_SUPER_MAGIC)
}

fn mount_points(table: &str) -> Vec<AbsolutePath> {
    table.lines().filter_map(mount_point).collect()
}

fn mount_point(line: &str) -> Option<AbsolutePath> {
    let mut fields = line.split(' ').skip(1);
    let (escaped, "proc") = (fields.next()?, fields.next()?) else {
        return None;
    };
    let path = escaped
        .replace(r"\040", " ")
        .replace(r"\011", "\t")
        .replace(r"\012", "\n")
        .replace(r"\134", r"\");
    AbsolutePath::parse(Platform::Posix, &path).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_is_known_by_its_type_and_not_by_its_name() {
        let found = mount_points("proc /proc tmpfs rw 0 0\nnone /my\\040jail/p proc rw 0 0\n");
        assert_eq!(
            found.iter().map(AbsolutePath::as_str).collect::<Vec<_>>(),
            ["/my jail/p"]
        );
    }

    #[test]
    fn the_kernel_tells_its_own_links_from_others() {
        assert!(may_own_link(Path::new("/proc/self")));
        assert!(!may_own_link(Path::new("/dev/fd")));
    }
}
