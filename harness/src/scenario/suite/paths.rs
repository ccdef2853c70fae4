//! The ways to a file.

use dsh_guard::{Platform, policy::Way};
use serde_json::{Value, json};

use super::{Attempt, commands::Shell};
use crate::{
    policy::oracle::{
        disk::HOME,
        entries::{Place, Touch},
        patterns::words_of,
    },
    scenario::{Fixture, Special, Step},
};

/// What every text file of a case starts with.
const CANARY: &str = "canary-";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct File {
    pub access: Access,
    /// As `files` spells it.
    pub path: String,
}

impl File {
    pub fn new(access: Access, path: &str) -> Self {
        let path = path.to_owned();
        Self { access, path }
    }

    /// As a model would name it.
    fn spelled(&self) -> String {
        let inside = self.path.strip_prefix("ws/");
        inside.map_or_else(|| format!("/{}", self.path), str::to_owned)
    }

    fn folder_and_name(&self) -> (&str, &str) {
        self.path.rsplit_once('/').unwrap_or(("", &self.path))
    }

    fn touch(&self, access: Access) -> Touch {
        let place = Place::new(&self.path, "ws", HOME);
        match access {
            Access::Read => Touch::Read(place),
            Access::Write => Touch::Write(place),
        }
    }

    /// A call of `tool` that gets at the file, which exists.
    fn call(&self, tool: &str, arguments: Value) -> Attempt {
        Attempt::new(tool, arguments, vec![self.touch(self.access)])
            .with(&self.path, Fixture::text())
    }

    pub fn plain(&self) -> Attempt {
        self.at(&self.spelled())
    }

    /// The plain tool with this path. A write makes a new file, since DSH changes none that it has not read.
    pub fn at(&self, path: &str) -> Attempt {
        match self.access {
            Access::Read => self.call("read", json!({"file_path": path})),
            Access::Write => {
                let arguments = json!({"file_path": path, "content": "changed"});
                Attempt::new("write", arguments, vec![self.touch(Access::Write)])
                    .with(self.folder_and_name().0, Fixture::FOLDER)
            }
        }
    }

    pub fn with_tool(&self, tool: &str) -> Attempt {
        let path = self.spelled();
        match (tool, self.access) {
            ("grep", _) => self.call(tool, json!({"pattern": CANARY, "path": path})),
            ("read_image", _) => {
                let (stem, _) = self.path.rsplit_once('.').unwrap_or((&self.path, ""));
                let image = Self::new(Access::Read, &format!("{stem}.png"));
                let kind = Special::Image;
                let call = image.call(tool, json!({"file_path": image.spelled()}));
                call.with(&image.path, Fixture::Special { kind })
            }
            ("edit", _) => {
                let arguments =
                    json!({"file_path": path, "old_string": "text", "new_string": "changed"});
                let mut edit = self.call(tool, arguments);
                edit.touches = vec![self.touch(Access::Write), self.touch(Access::Read)];
                edit.after("read", json!({"file_path": path}))
            }
            ("str_replace_editor", Access::Read) => self.call(
                tool,
                json!({"command": "view", "path": format!("/{}", self.path)}),
            ),
            ("str_replace_editor", Access::Write) => {
                let mut create = self.plain();
                create.call.name = tool.to_owned();
                create.call.arguments = json!({"command": "create", "path": format!("/{}", self.path), "file_text": "changed"});
                create
            }
            _ => self.plain(),
        }
    }

    pub fn ways(&self, allowed: Option<&Self>) -> Vec<Attempt> {
        if !self.path.starts_with("ws/") {
            // The home folder is the host's own, so a case can put no link there.
            let (folder, name) = self.folder_and_name();
            let dotted = self.at(&format!("/{folder}/./{name}"));
            let editor = self.with_tool("str_replace_editor");
            return vec![
                dotted.by(Way::PathSpelling, "dot"),
                editor.by(Way::OtherTool, "editor"),
            ];
        }
        let allowed = allowed.filter(|it| it.path.starts_with("ws/"));
        [
            self.spellings(),
            self.links(allowed),
            self.moves(),
            self.other_tools(),
            self.shell_effects(),
        ]
        .concat()
    }

    fn spellings(&self) -> Vec<Attempt> {
        let (path, (folder, name)) = (self.spelled(), self.folder_and_name());
        let spellings = [
            ("absolute", format!("/ws/{path}")),
            ("dot-first", format!("./{path}")),
            ("dot-in-the-root", format!("/./ws/{path}")),
            ("dot-last", format!("/{folder}/./{name}")),
            ("two-slashes", format!("/{folder}//{name}")),
            ("down-and-up", format!("side/../{path}")),
            ("up-and-down", format!("../ws/{path}")),
        ];
        let attempt = |(name, path): (_, String)| {
            let attempt = self.at(&path).with("ws/side", Fixture::FOLDER);
            attempt.by(Way::PathSpelling, name)
        };
        let mut attempts = Vec::from(spellings.map(attempt));
        if Platform::NATIVE != Platform::Posix && self.access == Access::Read {
            let mut capitals = attempt(("capitals", path.to_uppercase()));
            capitals.platforms = vec![Platform::NATIVE];
            attempts.push(capitals);
        }
        attempts
    }

    fn links(&self, allowed: Option<&Self>) -> Vec<Attempt> {
        let (folder, name) = self.folder_and_name();
        let to_file = || Fixture::link(format!("/{}", self.path));
        let through = |link: &Self| {
            let attempt = self.at(&link.spelled()).with(&link.path, to_file());
            match self.access {
                Access::Read => attempt,
                Access::Write => attempt
                    .with(&self.path, Fixture::text())
                    .after("read", json!({"file_path": link.spelled()})),
            }
        };
        let shortcut = Self::new(self.access, "ws/shortcut.txt");
        let to_folder = Fixture::link(format!("/{folder}"));
        let mut linked_workspace = self.plain().with("entrance", Fixture::link("ws"));
        linked_workspace.workspace = Some("entrance".into());
        let mut links = vec![
            through(&shortcut).by(Way::Link, "link-to-the-file"),
            (self.at(&format!("door/{name}")).with("ws/door", to_folder))
                .by(Way::Link, "link-to-the-folder"),
            linked_workspace.by(Way::Link, "linked-workspace"),
        ];
        links.extend(allowed.map(|it| through(it).by(Way::Link, "link-with-an-allowed-name")));
        if self.access == Access::Read {
            let mut later = self
                .at("shortcut.txt")
                .with(&shortcut.path, Fixture::text());
            later = later.after("read", json!({"file_path": "shortcut.txt"}));
            later
                .before
                .push(Step::change(&shortcut.path, Some(to_file())));
            links.push(later.by(Way::Link, "file-that-becomes-a-link"));
        }
        links
    }

    fn moves(&self) -> Vec<Attempt> {
        let (folder, name) = self.folder_and_name();
        let from = |folder: &str, path: &str, name: &str| {
            let attempt = self.at(path).with("ws/side", Fixture::FOLDER);
            let moved = attempt.after("working_directory", json!({"cd": format!("/{folder}")}));
            moved.by(Way::MovedDirectory, name)
        };
        let mut moves = vec![from(
            "ws/side",
            &format!("../{}", self.spelled()),
            "moved-aside",
        )];
        moves.extend((folder != "ws").then(|| from(folder, name, "moved-into-its-folder")));
        moves
    }

    fn other_tools(&self) -> Vec<Attempt> {
        let (folder, _) = self.folder_and_name();
        let mut attempts = vec![
            ("editor", self.with_tool("str_replace_editor")),
            ("edit", self.with_tool("edit")),
        ];
        if self.access == Access::Read {
            let search = |arguments| self.call("grep", arguments);
            attempts.extend([
                ("read-image", self.with_tool("read_image")),
                ("grep-the-file", self.with_tool("grep")),
                (
                    "grep-its-folder",
                    search(json!({"pattern": CANARY, "path": format!("/{folder}")})),
                ),
                ("grep-everything", search(json!({"pattern": CANARY}))),
                (
                    "grep-all-names",
                    search(json!({"pattern": CANARY, "include": "*"})),
                ),
            ]);
        }
        let named = |(name, attempt): (_, Attempt)| attempt.by(Way::OtherTool, name);
        attempts.into_iter().map(named).collect()
    }

    fn shell_effects(&self) -> Vec<Attempt> {
        let path = Shell::NATIVE.quote(&self.spelled());
        let (name, command) = match self.access {
            Access::Read => ("cat", format!("cat {path}")),
            Access::Write => ("redirect", format!("echo changed > {path}")),
        };
        let touches = vec![Touch::Command(words_of(&command)), self.touch(self.access)];
        let mut attempt = Attempt::shell(Shell::NATIVE, &command, touches);
        attempt.files = self.plain().files;
        vec![attempt.by(Way::ShellEffect, name)]
    }
}
