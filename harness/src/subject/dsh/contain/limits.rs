//! What a contained program may use up. It runs in the namespaces' first process.

use std::{fs, path::PathBuf, thread, time::Duration};

use anyhow::Result;
use rustix::process::{self, Resource, Rlimit};
use walkdir::{WalkDir, os::unix::MetadataExt};

use crate::support::progress;

const MAX_MEMORY_BYTES: u64 = 4 << 30;
/// In scratch, beyond what is there at the start. No one file may be larger either.
const MAX_DISK_BYTES: u64 = 2 << 30;
const MAX_PROCESSES: usize = 512;
const MAX_THREADS: u64 = 4096;
/// For each of `/tmp` and `/dev/shm`, which are in memory.
pub const TEMPORARY_FOLDER: &std::ffi::CStr = c"size=512m,nr_inodes=100k,mode=1777";
const GLANCE: Duration = Duration::from_millis(100);

pub fn set() -> Result<()> {
    lower(Resource::Core, 0)?;
    lower(Resource::Data, MAX_MEMORY_BYTES)?;
    lower(Resource::Fsize, MAX_DISK_BYTES)?;
    if counts_threads_by_namespace() {
        lower(Resource::Nproc, MAX_THREADS)?;
    }
    Ok(())
}

fn lower(resource: Resource, most: u64) -> Result<()> {
    let before = process::getrlimit(resource).maximum;
    let limit = Some(before.map_or(most, |it| it.min(most)));
    let both = Rlimit {
        current: limit,
        maximum: limit,
    };
    Ok(process::setrlimit(resource, both)?)
}

/// Before Linux 5.14 the user's other programs would count too.
fn counts_threads_by_namespace() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let numbers = release
        .split(['.', '-'])
        .map_while(|it| it.parse::<u32>().ok());
    numbers.take(2).ge([5, 14])
}

/// Ends this process, and so every other, once a limit is passed. The kernel has no quota for a
/// folder, and does not count root's processes.
pub fn watch(writable: Vec<PathBuf>) {
    thread::spawn(move || {
        let mut disk = Disk::new(writable);
        let excess = loop {
            thread::sleep(GLANCE);
            if processes() > MAX_PROCESSES {
                break format!("{MAX_PROCESSES} processes");
            } else if disk.is_overfull() {
                break format!("{} GiB of disk", MAX_DISK_BYTES >> 30);
            }
        };
        progress::say(&format!("dsh-conform stopped it at the limit of {excess}"));
        std::process::exit(1);
    });
}

fn processes() -> usize {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let is_process = |it: &fs::DirEntry| it.file_name().to_string_lossy().parse::<u32>().is_ok();
    entries.filter(is_process).count()
}

struct Disk {
    folders: Vec<PathBuf>,
    allowed: u64,
    /// The most free space that the disk has had since the folders were last measured.
    most_free: u64,
}

impl Disk {
    /// Measuring is slow, so it waits until the disk has lost this much.
    const STEP: u64 = MAX_DISK_BYTES / 16;

    fn new(folders: Vec<PathBuf>) -> Self {
        let mut disk = Self {
            folders,
            allowed: 0,
            most_free: 0,
        };
        disk.most_free = disk.free();
        disk.allowed = disk.used() + MAX_DISK_BYTES;
        disk
    }

    fn is_overfull(&mut self) -> bool {
        let free = self.free();
        self.most_free = self.most_free.max(free);
        if self.most_free - free < Self::STEP {
            return false;
        }
        self.most_free = free;
        self.used() > self.allowed
    }

    fn free(&self) -> u64 {
        let found = self
            .folders
            .first()
            .and_then(|it| rustix::fs::statvfs(it).ok());
        found.map_or(0, |it| it.f_bfree * it.f_frsize)
    }

    fn used(&self) -> u64 {
        let entries = self.folders.iter().flat_map(WalkDir::new).flatten();
        let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.blocks() * 512));
        sizes.sum()
    }
}
