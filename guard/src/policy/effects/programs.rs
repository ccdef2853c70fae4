//! What programs do with their operands. One that is not listed may do anything with them.

use super::{
    Access::{self, Read, Write},
    Condition, Effect, FileUse, is_among, network,
};
use crate::policy::shell::{Command, Dialect, Word};

/// With `cp -t`, any operand may be the target. Each one is tried with every source.
const MAX_TARGETS: usize = 8;

/// They open no operand. Wrappers are here because their inner command is judged by itself.
const USE_NO_CONTENTS: &str = "echo printf ls dir stat test [ true false pwd cd pushd popd which \
    type basename dirname realpath readlink du df sleep export unset set local declare read exit \
    return shift wait kill tr seq : env sudo doas timeout exec time nice ionice stdbuf setsid \
    nohup builtin busybox command xargs eval watch trap write-output write-host get-childitem gci \
    test-path set-location sl chdir push-location get-location";
const READERS: &str = "cat tac head tail less more nl od hexdump strings base64 wc cut paste cmp \
    comm file jq md5sum sha1sum sha256sum source . get-content gc select-string sls";
const SEARCHERS: &str = "grep egrep fgrep rg ag diff";
const WRITERS: &str = "tee touch truncate mkdir rmdir unlink set-content add-content \
    clear-content out-file new-item ni";
const TREE_WRITERS: &str = "rm shred chmod chown chgrp remove-item ri del erase rd";
const COPIERS: &str = "cp install rsync ln copy-item copy cpi";
const MOVERS: &str = "mv move-item move mi rename-item ren";
const ARCHIVERS: &str = "tar zip 7z compress-archive";
const SHELLS: &str = "sh bash dash zsh ksh ash";

pub(super) fn effects(command: &Command) -> Vec<Effect> {
    let Some(program) = command.program() else {
        return Vec::new();
    };
    if let Some(effects) = network::effects(&program, command.arguments()) {
        return effects;
    }
    let call = Call::new(command);
    let is = |names| is_among(&program, names);
    let operands = &call.operands[..];
    let uses = match &*program {
        "type" if command.dialect == Dialect::PowerShell => files(Read, operands),
        _ if is(USE_NO_CONTENTS) || (is(SHELLS) && call.has_flag('c', "")) => return Vec::new(),
        _ if is(READERS) || is(SHELLS) => files(Read, operands),
        _ if is(SEARCHERS) => call.search(&program),
        _ if is(WRITERS) => files(Write, operands),
        _ if is(TREE_WRITERS) => trees(Write, operands),
        _ if is(COPIERS) => call.copy(&[Read]),
        _ if is(MOVERS) => call.copy(&[Read, Write]),
        _ if is(ARCHIVERS) => concat([trees(Read, operands), guesses(Write, operands)]),
        "sed" if !call.has_flag('i', "--in-place") => guesses(Read, operands),
        "find" if call.flags.contains(&"-delete") => trees(Write, &call.starting_points()),
        "find" => return Vec::new(),
        "dd" => concat([
            files(Read, &call.values("if=")),
            files(Write, &call.values("of=")),
        ]),
        _ => return call.guess(),
    };
    let in_flags = guesses(Read, &call.flag_values);
    uses.into_iter().chain(in_flags).map(Effect::File).collect()
}

/// A command's arguments, sorted roughly. A flag's separate value counts as an operand.
#[derive(Default)]
struct Call<'a> {
    flags: Vec<&'a str>,
    /// Values that are joined to their flags.
    flag_values: Vec<Word>,
    operands: Vec<Word>,
}

impl<'a> Call<'a> {
    fn new(command: &'a Command) -> Self {
        let as_path = |word: &Word, text: &str| match command.dialect {
            Dialect::Bash => word.with_text(text),
            Dialect::PowerShell => word.with_text(&text.replace('\\', "/")),
        };
        let mut call = Self::default();
        let mut flags_ended = false;
        for word in command.arguments() {
            let text = word.text();
            if flags_ended || !text.starts_with('-') {
                call.operands.push(as_path(word, text));
            } else if text == "--" {
                flags_ended = true;
            } else if let Some((flag, value)) = text.split_once(['=', ':']) {
                call.flags.push(flag);
                let values = match command.dialect {
                    Dialect::Bash => &mut call.flag_values,
                    Dialect::PowerShell => &mut call.operands,
                };
                values.push(as_path(word, value));
            } else {
                call.flags.push(text);
            }
        }
        call
    }

    fn has_flag(&self, short: char, long: &str) -> bool {
        self.flags
            .iter()
            .any(|flag| *flag == long || (!flag.starts_with("--") && flag.contains(short)))
    }

    fn values(&self, prefix: &str) -> Vec<Word> {
        let value = |word: &Word| match word.text().strip_prefix(prefix) {
            Some(value) => Some(word.with_text(value)),
            None => word.known_start().is_empty().then(|| word.clone()),
        };
        self.operands.iter().filter_map(value).collect()
    }

    fn starting_points(&self) -> Vec<Word> {
        let mut points = self.operands.clone();
        // With flags, the operands may all be their values.
        if points.len() < self.flags.len() {
            points.push(Word::new("."));
        }
        points
    }

    fn search(&self, program: &str) -> Vec<FileUse> {
        let pattern_is_in_flag = self.has_flag('e', "--regexp") || self.has_flag('f', "--file");
        let starts_with_pattern = program != "diff"
            && !pattern_is_in_flag
            && !self.operands.first().is_some_and(Word::could_be_several);
        let paths = self
            .operands
            .get(usize::from(starts_with_pattern)..)
            .unwrap_or_default();
        let is_recursive = is_among(program, "rg ag diff")
            || self.has_flag('r', "--recursive")
            || self.has_flag('R', "--dereference-recursive");
        if !is_recursive {
            return files(Read, paths);
        }
        // Each of these flags may have taken an operand as its value.
        let values = "ABCEMTdefgjmt"
            .chars()
            .filter(|&flag| self.has_flag(flag, ""))
            .count()
            + self
                .flags
                .iter()
                .filter(|flag| flag.starts_with("--"))
                .count()
                .saturating_sub(self.flag_values.len());
        let mut uses = trees(Read, paths);
        if program != "diff" && paths.len() <= values {
            uses.extend(trees(Read, &[Word::new(".")]));
        }
        uses
    }

    fn copy(&self, of_sources: &[Access]) -> Vec<FileUse> {
        let names_target = |flag: &&str| flag.to_lowercase().starts_with("-dest");
        let is_reordered =
            self.has_flag('t', "--target-directory") || self.flags.iter().any(names_target);
        let (sources, targets) = if is_reordered {
            (
                &self.operands[..],
                [&self.operands[..], &self.flag_values].concat(),
            )
        } else {
            let (sources, last) = self
                .operands
                .split_at(self.operands.len().saturating_sub(1));
            // One last word may expand to the sources too.
            let could_be_several = last.iter().any(|it| it.is_glob() || it.has_gaps());
            (
                if could_be_several {
                    &self.operands[..]
                } else {
                    sources
                },
                last.to_vec(),
            )
        };
        let mut uses = files(Write, &targets);
        uses.extend(of_sources.iter().flat_map(|&access| trees(access, sources)));
        // The target may be a folder, in which each source keeps its name.
        for target in targets.iter().take(MAX_TARGETS) {
            for source in sources.iter().filter(|source| *source != target) {
                let name = source
                    .text()
                    .trim_end_matches('/')
                    .rsplit('/')
                    .next()
                    .unwrap_or_default();
                let copy = target.with_text(&format!("{}/{name}", target.text()));
                uses.push(FileUse {
                    condition: Condition::FolderExists,
                    ..FileUse::new(Write, &copy)
                });
            }
        }
        uses
    }

    fn guess(&self) -> Vec<Effect> {
        let words = self.operands.iter().chain(&self.flag_values).cloned();
        let (addresses, paths): (Vec<_>, Vec<_>) = words.partition(network::is_web_address);
        let uses = concat([guesses(Read, &paths), guesses(Write, &paths)]);
        let fetches = addresses.iter().map(network::fetch);
        uses.into_iter().map(Effect::File).chain(fetches).collect()
    }
}

fn files(access: Access, paths: &[Word]) -> Vec<FileUse> {
    paths
        .iter()
        .map(|path| FileUse::new(access, path))
        .collect()
}

fn trees(access: Access, paths: &[Word]) -> Vec<FileUse> {
    paths
        .iter()
        .map(|path| FileUse {
            is_recursive: true,
            ..FileUse::new(access, path)
        })
        .collect()
}

fn guesses(access: Access, paths: &[Word]) -> Vec<FileUse> {
    paths
        .iter()
        .map(|path| FileUse {
            condition: Condition::SeemsAPath,
            ..FileUse::new(access, path)
        })
        .collect()
}

fn concat(lists: [Vec<FileUse>; 2]) -> Vec<FileUse> {
    lists.into_iter().flatten().collect()
}
