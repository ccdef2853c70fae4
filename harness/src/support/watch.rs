//! Waiting until some files change.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

use super::{interrupt, output::real_path};

/// An editor or a build writes in several steps. It is done after this much quiet.
const QUIET: Duration = Duration::from_millis(200);

/// Every folder, and every file with its length and the time of its last change.
type Listing = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

/// It sees each change from its start on, so one that is made during a run is not lost.
pub struct Watch {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    listing: Listing,
    events: Receiver<()>,
    watcher: RecommendedWatcher,
}

impl Watch {
    /// Both lists hold files and folders. A run's own `outputs` must not start the next run.
    pub fn start(inputs: &[PathBuf], outputs: &[PathBuf]) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                sender.send(()).ok();
            }
        })?;
        let real = |paths: &[PathBuf]| {
            paths
                .iter()
                .map(|it| real_path(it))
                .collect::<Result<_, _>>()
        };
        let mut watch = Self {
            inputs: real(inputs)?,
            outputs: real(outputs)?,
            listing: Listing::new(),
            events,
            watcher,
        };
        watch.listing = watch.list();
        watch.subscribe()?;
        Ok(watch)
    }

    /// An error if the user interrupts it.
    pub fn wait(self) -> Result<()> {
        // A change may have come between the listing and the subscription.
        let mut may_have_changed = true;
        loop {
            interrupt::check()?;
            if self.events.recv_timeout(QUIET).is_ok() {
                may_have_changed = true;
            } else if std::mem::take(&mut may_have_changed) && self.list() != self.listing {
                return Ok(());
            }
        }
    }

    /// Editors replace a file when they save it, so it is its folder that is watched.
    fn subscribe(&mut self) -> Result<()> {
        let folders = self.listing.iter().filter(|(_, file)| file.is_none());
        let around = self.inputs.iter().filter_map(|input| input.parent());
        for folder in around {
            // A parent that cannot be read hides only the replacement of a whole input.
            self.watcher.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        for (folder, _) in folders {
            let watched = self.watcher.watch(folder, RecursiveMode::NonRecursive);
            if folder.exists() {
                watched.with_context(|| format!("cannot watch {}", folder.display()))?;
            }
        }
        Ok(())
    }

    fn list(&self) -> Listing {
        let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !self.is_left_out(entry.path());
        let walk = |input| WalkDir::new(input).into_iter().filter_entry(is_wanted);
        let describe = |entry: DirEntry| {
            let metadata = entry.metadata().ok()?;
            let file = (metadata.len(), metadata.modified().ok()?);
            let is_own = metadata.is_file() && is_own_stream(entry.path());
            (!is_own).then(|| (entry.into_path(), (!metadata.is_dir()).then_some(file)))
        };
        let entries = self.inputs.iter().flat_map(walk).flatten();
        entries.filter_map(describe).collect()
    }

    fn is_left_out(&self, path: &Path) -> bool {
        path.ends_with(".git")
            || path.ends_with("node_modules")
            || path.join("CACHEDIR.TAG").exists()
            || self.outputs.iter().any(|output| output == path)
    }
}

/// Whether the shell sends our own output to this file.
fn is_own_stream(path: &Path) -> bool {
    Handle::from_path(path).is_ok_and(|file| {
        let mut streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
        streams.any(|stream| stream == file)
    })
}
