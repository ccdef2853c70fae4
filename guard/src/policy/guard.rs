//! Which entries each tool's call is held against.

use std::{borrow::Cow, cell::Cell};

use serde_json::Value;

use super::{
    CompiledPolicy, Decision,
    compiled::Matchers,
    files::{Files, MAX_SEARCHED_NAMES, Reach},
    rules::Roots,
    shell::Dialect,
    shell_call::ShellCall,
};
use crate::{FileSystem, PathError, resolve::Directory, tools::argument};

/// Decides the tool calls of one workspace by a policy file.
#[derive(Clone, Debug)]
pub struct PolicyGuard<F> {
    fs: F,
    policy: CompiledPolicy,
    workspace: Directory,
    directory: Directory,
    roots: Roots,
}

impl<F: FileSystem> PolicyGuard<F> {
    /// A guard for the real folder behind `workspace`, the `cwd` of the session's header.
    pub fn new(fs: F, workspace: &str, policy: &CompiledPolicy) -> Result<Self, PathError> {
        let workspace = Directory::find(&fs, workspace)?;
        let rules = policy.0.files(fs.platform());
        let needs_home = rules.read.starts_at_home() || rules.write.starts_at_home();
        let home = match needs_home.then(|| fs.home()).flatten() {
            Some(home) => Some(Directory::find(&fs, &home)?.real),
            None => None,
        };
        Ok(Self {
            roots: Roots::new(fs.platform(), &workspace.real, home.as_ref()),
            directory: workspace.clone(),
            policy: policy.clone(),
            workspace,
            fs,
        })
    }

    /// Starts relative paths from `directory` from now on. The workspace does not move.
    pub fn move_to(&mut self, directory: &str) -> Result<(), PathError> {
        self.directory = Directory::find(&self.fs, directory)?;
        Ok(())
    }

    /// The decision on one call. What cannot be checked is denied, if a rule could touch it.
    pub fn decide(&self, tool: &str, arguments: &Value) -> Decision {
        let by_tool = self
            .matchers()
            .tools
            .judge(tool)
            .unwrap_or(Decision::UNSTATED);
        let text = |name| argument(arguments, name).and_then(Value::as_str);
        let folder = |name| argument(arguments, name).map_or(Some("."), Value::as_str);
        let read = |path, reach| self.judge_path(self.reads(), path, reach, by_tool);
        let shell = |dialect| {
            self.shell_call(by_tool)
                .judge(dialect, text("command"), folder("workdir"))
        };
        match tool {
            "read" | "read_image" => read(text("file_path"), Reach::File),
            "grep" => read(
                folder("path"),
                Reach::Tree {
                    include: text("include"),
                },
            ),
            "write" => self.judge_path(self.writes(), text("file_path"), Reach::File, by_tool),
            "edit" => self.judge_edit(text("file_path"), by_tool),
            "str_replace_editor" if text("command") == Some("view") => {
                read(text("path"), Reach::File)
            }
            "str_replace_editor" => self.judge_edit(text("path"), by_tool),
            "bash" => shell(Dialect::Bash),
            "pwsh" => shell(Dialect::PowerShell),
            "web_fetch" => self
                .matchers()
                .hosts
                .judge(text("url").unwrap_or_default())
                .unwrap_or(by_tool),
            _ => by_tool,
        }
    }

    /// `text`, with `[redacted]` in place of each secret of the policy's kinds.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.policy.redact(text)
    }

    /// An edit reveals contents too. But leave to read a file is no leave to change it.
    fn judge_edit(&self, path: Option<&str>, by_tool: Decision) -> Decision {
        let as_write = self.judge_path(self.writes(), path, Reach::File, by_tool);
        let as_read = self.judge_path(self.reads(), path, Reach::File, Decision::UNSTATED);
        as_write.restricted_by(Some(as_read))
    }

    fn judge_path(
        &self,
        files: Files<'_, F>,
        path: Option<&str>,
        reach: Reach<'_>,
        fallback: Decision,
    ) -> Decision {
        match path {
            Some(path) => files.judge(&self.directory, path, reach, fallback),
            None => files.unchecked(fallback),
        }
    }

    fn matchers(&self) -> &Matchers {
        &self.policy.0
    }

    fn reads(&self) -> Files<'_, F> {
        Files {
            fs: &self.fs,
            workspace: &self.workspace,
            roots: &self.roots,
            rules: &self.matchers().files(self.fs.platform()).read,
            names_left: Cell::new(MAX_SEARCHED_NAMES),
        }
    }

    fn writes(&self) -> Files<'_, F> {
        Files {
            rules: &self.matchers().files(self.fs.platform()).write,
            ..self.reads()
        }
    }

    fn shell_call(&self, by_tool: Decision) -> ShellCall<'_, F> {
        ShellCall {
            matchers: self.matchers(),
            reads: self.reads(),
            writes: self.writes(),
            directory: &self.directory,
            by_tool,
        }
    }
}
