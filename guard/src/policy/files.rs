//! Judging a file, or all the files below a folder.

use std::cell::Cell;

use globset::{Glob, GlobMatcher};

use super::{
    Answer, Decision,
    names::{Target, targets},
    rules::{PathRules, Roots},
};
use crate::{FileSystem, ListedKind, PathError, resolve::Directory};

/// A call whose searches meet more names than this cannot be checked in good time.
pub(super) const MAX_SEARCHED_NAMES: usize = 200_000;

/// How far a call reaches from its path.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    /// The file alone.
    File,
    /// Every file below it too, or those whose names match ripgrep's `include` glob.
    Tree { include: Option<&'a str> },
}

/// The rules for one kind of access, for one call.
pub(super) struct Files<'a, F> {
    pub fs: &'a F,
    pub workspace: &'a Directory,
    pub roots: &'a Roots,
    pub rules: &'a PathRules,
    pub names_left: Cell<usize>,
}

impl<F: FileSystem> Files<'_, F> {
    /// `fallback` holds for a file that no entry matches.
    pub fn judge(
        &self,
        from: &Directory,
        path: &str,
        reach: Reach<'_>,
        fallback: Decision,
    ) -> Decision {
        if self.rules.is_empty() {
            return fallback;
        }
        self.try_judge(from, path, reach, fallback)
            .unwrap_or_else(|_| self.unchecked(fallback))
    }

    pub fn unchecked(&self, fallback: Decision) -> Decision {
        fallback.restricted_by(self.rules.unchecked())
    }

    fn try_judge(
        &self,
        from: &Directory,
        path: &str,
        reach: Reach<'_>,
        fallback: Decision,
    ) -> Result<Decision, PathError> {
        let mut decision = Decision::UNSTATED;
        for target in targets(self.fs, self.workspace, from, path)? {
            decision = decision.and(match reach {
                Reach::File => self.judge_file(&target, fallback),
                Reach::Tree { include } => self.judge_tree(target, include, fallback)?,
            });
        }
        Ok(decision)
    }

    fn judge_file(&self, file: &Target, fallback: Decision) -> Decision {
        self.rules
            .judge(self.roots, &file.real, &file.aliases, fallback)
    }

    /// Like ripgrep, it follows no link that it finds on the way down.
    fn judge_tree(
        &self,
        top: Target,
        include: Option<&str>,
        fallback: Decision,
    ) -> Result<Decision, PathError> {
        let of_top = self.judge_file(&top, fallback);
        let needs_a_look =
            |folder: &Target| fallback.answer != Answer::Allow || self.could_restrict_below(folder);
        if !needs_a_look(&top) {
            return Ok(of_top);
        }
        let filter = include.and_then(name_filter);
        let is_searched = |name: &str| filter.as_ref().is_none_or(|it| it.is_match(name));
        let mut of_files: Option<Decision> = None;
        let mut folders = vec![top];
        while let Some(folder) = folders.pop() {
            for listed in self.fs.list(&folder.real)? {
                let names_left = self.names_left.get().checked_sub(1);
                self.names_left
                    .set(names_left.ok_or(PathError::Unresolvable)?);
                let child = folder.child(&listed.name);
                match listed.kind {
                    ListedKind::Folder if needs_a_look(&child) => folders.push(child),
                    ListedKind::File if is_searched(&listed.name) => {
                        let of_file = self.judge_file(&child, fallback);
                        if of_file.answer == Answer::Deny {
                            return Ok(of_file);
                        }
                        of_files = Some(of_files.map_or(of_file, |so_far| so_far.and(of_file)));
                    }
                    _ => {}
                }
            }
        }
        Ok(of_files.unwrap_or(of_top))
    }

    fn could_restrict_below(&self, folder: &Target) -> bool {
        let mut names = folder.aliases.iter().chain([&folder.real]);
        names.any(|name| self.rules.could_restrict_below(self.roots, name))
    }
}

/// Only a plain glob on names narrows a search. With any other, every file counts.
fn name_filter(include: &str) -> Option<GlobMatcher> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "*?._-{,}".contains(letter);
    if include.len() > 100 || !include.chars().all(is_plain) {
        return None;
    }
    Some(Glob::new(include).ok()?.compile_matcher())
}
