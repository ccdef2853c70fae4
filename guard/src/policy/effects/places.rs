//! The paths that a shell's word can name: from which folders, and after `~` and globs.

use super::{Condition, FileUse, is_among};
use crate::{
    AbsolutePath, FileSystem,
    path::Route,
    policy::{
        shell::{Command, Script, Word},
        wildcard,
    },
    resolve::{Directory, resolve},
};

const MAX_FOLDERS: usize = 32;
const MAX_NAME_BYTES: usize = 255;

pub(in crate::policy) struct Places<'a, F> {
    fs: &'a F,
    start: &'a Directory,
    /// Every folder that a command could run in, since any `cd` may fail or be skipped.
    /// Nothing, if one of them is not known.
    folders: Option<Vec<Directory>>,
    names_left: usize,
}

impl<'a, F: FileSystem> Places<'a, F> {
    pub fn new(
        fs: &'a F,
        start: &'a Directory,
        workdir: Option<&str>,
        script: &Script,
        most_names: usize,
    ) -> Self {
        let mut places = Self {
            fs,
            start,
            folders: None,
            names_left: most_names,
        };
        places.folders = workdir.and_then(|workdir| places.find_folders(workdir, script));
        places
    }

    /// Each path with the folder that it starts from. Nothing, if they are not all known.
    pub fn paths(&mut self, used: &FileUse) -> Option<Vec<(Directory, String)>> {
        let text = self.expand_home(&used.path)?;
        let is_absolute = Route::parse(self.fs.platform(), None, &text).is_ok();
        let folders = if is_absolute {
            vec![self.start.clone()]
        } else {
            self.folders.clone()?
        };
        let mut paths = Vec::new();
        for folder in folders {
            self.names_left = self.names_left.checked_sub(1)?;
            let mut found = if used.path.is_glob() {
                self.expand_glob(&folder, &text)?
            } else {
                Vec::new()
            };
            if found.is_empty() && self.holds(used.condition, &folder, &text) {
                found.push(text.clone());
            }
            paths.extend(found.into_iter().map(|path| (folder.clone(), path)));
        }
        Some(paths)
    }

    fn find_folders(&self, workdir: &str, script: &Script) -> Option<Vec<Directory>> {
        let mut folders = if workdir == "." {
            vec![self.start.clone()]
        } else {
            self.enter(self.start, workdir)?
        };
        for target in script.commands.iter().filter_map(folder_entered) {
            if target.is_glob() || target.text() == "-" {
                return None;
            }
            let target = self.expand_home(&target)?;
            for from in folders.clone() {
                for folder in self.enter(&from, &target)? {
                    if !folders
                        .iter()
                        .any(|it| it.spelled == folder.spelled && it.real == folder.real)
                    {
                        folders.push(folder);
                    }
                }
            }
            if folders.len() > MAX_FOLDERS {
                return None;
            }
        }
        Some(folders)
    }

    /// A shell folds `..` as text and the kernel does not, so there may be two folders.
    fn enter(&self, from: &Directory, path: &str) -> Option<Vec<Directory>> {
        let spelled = from.spelled.join(self.fs.platform(), path).ok()?;
        let as_text = Directory {
            real: resolve(self.fs, &spelled.route()).ok()?.path,
            spelled,
        };
        let real = self.real(from, path)?;
        let as_walked = (real != as_text.real).then(|| Directory {
            spelled: real.clone(),
            real,
        });
        Some([as_text].into_iter().chain(as_walked).collect())
    }

    fn real(&self, from: &Directory, path: &str) -> Option<AbsolutePath> {
        let route = Route::parse(self.fs.platform(), Some(&from.real), path).ok()?;
        Some(resolve(self.fs, &route).ok()?.path)
    }

    fn expand_home(&self, word: &Word) -> Option<String> {
        if word.has_gaps() {
            return None;
        }
        match word.text().strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => Some(self.fs.home()? + rest),
            _ => Some(word.text().to_owned()),
        }
    }

    fn expand_glob(&mut self, from: &Directory, glob: &str) -> Option<Vec<String>> {
        let platform = self.fs.platform();
        // Each ends with a slash, except the empty one.
        let mut starts = vec![String::new()];
        for name in glob.split('/') {
            let mut longer = Vec::new();
            for start in starts {
                self.names_left = self.names_left.checked_sub(1)?;
                if !wildcard::is_glob(name) {
                    longer.push(format!("{start}{name}/"));
                    continue;
                }
                let listing = self.fs.list(&self.real(from, &format!("{start}."))?).ok()?;
                self.names_left = self.names_left.checked_sub(listing.len())?;
                for listed in listing {
                    if wildcard::glob_could_match(
                        &platform.fold(name),
                        &platform.fold(&listed.name),
                    ) {
                        longer.push(format!("{start}{}/", listed.name));
                    }
                }
            }
            starts = longer;
        }
        Some(starts)
    }

    fn holds(&self, condition: Condition, from: &Directory, text: &str) -> bool {
        match condition {
            Condition::Always => true,
            Condition::SeemsAPath => self.seems_a_path(from, text),
            Condition::FolderExists => self.may_exist(
                from,
                text.rsplit_once('/').map_or(".", |(folder, _)| folder),
            ),
        }
    }

    /// Keeps `status` in `git status`, or a commit's message, from counting as a file.
    fn seems_a_path(&self, from: &Directory, text: &str) -> bool {
        if text.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
            return false;
        }
        let has_extension = text.contains('.') && !text.contains(' ');
        text.contains('/') || has_extension || self.may_exist(from, text)
    }

    fn may_exist(&self, from: &Directory, text: &str) -> bool {
        self.real(from, text)
            .is_none_or(|path| !matches!(self.fs.entry(&path), Ok(None)))
    }
}

/// Where this command moves the shell, or itself.
fn folder_entered(command: &Command) -> Option<Word> {
    let program = command.program()?;
    let mut arguments = command.arguments().iter();
    if is_among(&program, "git make tar") {
        arguments.find(|word| word.text() == "-C")?;
        return arguments.next().cloned();
    }
    if !is_among(&program, "cd pushd chdir set-location sl push-location") {
        return None;
    }
    let target = arguments.find(|word| word.text() == "-" || !word.text().starts_with('-'));
    Some(target.map_or(Word::new("~"), |word| {
        word.with_text(&word.text().replace('\\', "/"))
    }))
}
