//! What went wrong when a subject was last checked. It is kept in the user's cache folder.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    judge::{Case, CaseStatus, History, HostOutcome},
    support::{files, output},
};

/// The subjects that were checked longest ago are forgotten.
const MOST_SUBJECTS: usize = 200;

pub struct LastRun {
    path: PathBuf,
    /// Nothing if this subject has not been checked before.
    troubles: Option<Vec<Trouble>>,
}

/// A case that failed, warned or broke down.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trouble {
    host: String,
    pub case: String,
    /// The cases that must run with it.
    pub needs: Vec<String>,
    pub history: Option<History>,
}

/// How a run differs from the one before, by the names of cases.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    pub fixed: Vec<String>,
    pub new: Vec<String>,
    /// How many went wrong both times.
    pub same: usize,
    /// How many this run did not try again.
    pub not_run: usize,
}

/// How much a run can say about troubles that it did not show.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Every case was selected.
    pub is_whole: bool,
    pub is_on_one_host: bool,
    pub shares_sessions: bool,
}

impl LastRun {
    /// `subject` is any text that is the same for the same subject. A damaged record counts as none.
    pub fn of(subject: &str) -> Result<Self> {
        let digest = Sha256::digest(subject);
        let name: String = digest[..16].iter().map(|it| format!("{it:02x}")).collect();
        let path = files::cache()?.join("last-run").join(name + ".json");
        let text = files::read_text(&path).ok();
        let troubles = text.and_then(|text| serde_json::from_str(&text).ok());
        Ok(Self { path, troubles })
    }

    pub fn troubles(&self) -> Option<&[Trouble]> {
        self.troubles.as_deref()
    }

    /// A rerun does not look for a failure's history again, so it takes over what was found.
    pub fn restore_histories(&self, host: &mut HostOutcome) {
        let troubles = self.troubles.iter().flatten();
        for trouble in troubles.filter(|it| it.history.is_some() && it.host == host.host) {
            let failed = host
                .cases
                .iter_mut()
                .filter(|case| case.status.went_wrong());
            for case in failed.filter(|case| case.name == trouble.case) {
                (case.history, case.needs) = (trouble.history, trouble.needs.clone());
            }
        }
    }

    /// Stores this run, with the earlier troubles that it says nothing of. A first run has no changes.
    pub fn replace(self, hosts: &[HostOutcome], reach: Reach) -> Result<Option<Changes>> {
        let earlier = self.troubles.as_deref().unwrap_or_default();
        let (troubles, changes) = compare(earlier, hosts, reach);
        output::replace(&self.path, &serde_json::to_string(&troubles)?)?;
        if self.troubles.is_none() {
            self.path.parent().map(forget_oldest);
        }
        Ok(self.troubles.map(|_| changes))
    }
}

type Cases<'a> = HashMap<(&'a str, &'a str), &'a Case>;

fn compare(earlier: &[Trouble], hosts: &[HostOutcome], reach: Reach) -> (Vec<Trouble>, Changes) {
    let before: HashSet<_> = earlier.iter().map(|it| (&*it.host, &*it.case)).collect();
    let (mut troubles, mut changes) = (Vec::new(), Changes::default());
    let mut cases = Cases::new();
    for host in hosts {
        for case in &host.cases {
            let key = (&*host.host, &*case.name);
            cases.insert(key, case);
            if !case.status.went_wrong() {
                continue;
            }
            troubles.push(Trouble::new(host, case));
            if before.contains(&key) {
                changes.same += 1;
            } else {
                changes.new.push(case.name.clone());
            }
        }
    }
    for trouble in earlier {
        let now = cases.get(&(&*trouble.host, &*trouble.case));
        if now.is_some_and(|case| case.status.went_wrong()) {
            continue;
        }
        if trouble.was_tried(&cases, reach) {
            changes.fixed.push(trouble.case.clone());
            continue;
        }
        changes.not_run += 1;
        // What a whole run does not have has left the suite.
        if now.is_some() || !reach.is_whole {
            troubles.push(trouble.clone());
        }
    }
    (troubles, changes)
}

impl Trouble {
    fn new(host: &HostOutcome, case: &Case) -> Self {
        Self {
            host: host.host.clone(),
            case: case.name.clone(),
            needs: case.needs.clone(),
            history: case.history,
        }
    }

    /// The cases that show it.
    pub fn cases(&self) -> &[String] {
        if self.needs.is_empty() {
            std::slice::from_ref(&self.case)
        } else {
            &self.needs
        }
    }

    /// Whether the run gave it the chance to show again.
    fn was_tried(&self, cases: &Cases<'_>, reach: Reach) -> bool {
        let has_run = |name: &String| {
            let case = cases.get(&(&*self.host, &**name));
            case.is_some_and(|it| !matches!(it.status, CaseStatus::Untested | CaseStatus::Error))
        };
        let had_company = match self.history {
            Some(_) => reach.is_on_one_host || reach.is_whole,
            None => self.needs.is_empty() || reach.shares_sessions,
        };
        had_company && self.cases().iter().all(has_run)
    }
}

/// Another run may be doing the same, so no error matters.
fn forget_oldest(folder: &Path) {
    let mut records: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    records.sort_by_cached_key(|it| Reverse(it.metadata().and_then(|it| it.modified()).ok()));
    for record in records.iter().skip(MOST_SUBJECTS) {
        fs::remove_file(record.path()).ok();
    }
}
