//! Judging a call of `bash` or `pwsh`: its commands, and what they read, write and fetch.

use super::{
    Answer, Decision,
    compiled::Matchers,
    effects::{self, Access, Effect, FileUse, Places},
    files::{Files, Reach},
    shell::{self, Dialect, Script},
};
use crate::{FileSystem, resolve::Directory};

/// A call that names more files than this cannot be checked in good time.
const MAX_PATHS: usize = 20_000;

pub(super) struct ShellCall<'a, F> {
    pub matchers: &'a Matchers,
    pub reads: Files<'a, F>,
    pub writes: Files<'a, F>,
    pub directory: &'a Directory,
    /// What holds for a command that no entry matches.
    pub by_tool: Decision,
}

impl<F: FileSystem> ShellCall<'_, F> {
    pub fn judge(&self, dialect: Dialect, text: Option<&str>, workdir: Option<&str>) -> Decision {
        let Some(script) = text.and_then(|text| shell::read(dialect, text).ok()) else {
            return self.unchecked();
        };
        let of_commands = script
            .commands
            .iter()
            .map(|command| self.matchers.commands.judge(command, self.by_tool));
        let decision = of_commands.reduce(Decision::and).unwrap_or(self.by_tool);
        if decision.answer == Answer::Deny {
            return decision;
        }
        decision.restricted_by(Some(self.judge_effects(&script, workdir)))
    }

    fn unchecked(&self) -> Decision {
        self.by_tool
            .restricted_by(self.matchers.commands.unchecked())
            .restricted_by(self.reads.rules.unchecked())
            .restricted_by(self.writes.rules.unchecked())
            .restricted_by(self.matchers.hosts.unchecked())
    }

    fn judge_effects(&self, script: &Script, workdir: Option<&str>) -> Decision {
        let mut places = Places::new(self.reads.fs, self.directory, workdir, script, MAX_PATHS);
        let mut decision = Decision::UNSTATED;
        for effect in effects::of_script(script) {
            decision = decision.restricted_by(match effect {
                Effect::Fetch(address) => self.matchers.hosts.judge(&address),
                Effect::FetchUnknown => self.matchers.hosts.unchecked(),
                Effect::File(used) => Some(self.judge_file(&used, &mut places)),
            });
            if decision.answer == Answer::Deny {
                break;
            }
        }
        decision
    }

    fn judge_file(&self, used: &FileUse, places: &mut Places<'_, F>) -> Decision {
        let files = match used.access {
            Access::Read => &self.reads,
            Access::Write => &self.writes,
        };
        // A redirection is the shell's own doing, so an allowed command does not cover it.
        let fallback = if used.is_redirection {
            self.by_tool
        } else {
            Decision::UNSTATED
        };
        if files.rules.is_empty() {
            return fallback;
        }
        let Some(paths) = places.paths(used) else {
            return files.unchecked(fallback);
        };
        let reach = if used.is_recursive {
            Reach::Tree { include: None }
        } else {
            Reach::File
        };
        let decisions = paths
            .iter()
            .map(|(from, path)| files.judge(from, path, reach, fallback));
        decisions.fold(Decision::UNSTATED, Decision::and)
    }
}
