//! The dsh-guard library, wired to the simulated host's hooks.

use anyhow::Result;
use dsh_guard::{AbsolutePath, Guard, MemoryTree, Notice, Origin, Sessions, rlm};
use serde_json::Value;

use super::{Event, Plugin, Reaction};
use crate::scenario::{
    Verb,
    world::{File, FileKind, Setting},
};

pub struct Reference {
    pub sessions: Sessions,
    pub tree: MemoryTree,
    pub setting: Setting,
}

impl Reference {
    pub fn new(setting: &Setting) -> Result<Self> {
        let tree = tree_of(setting)?;
        Ok(Self {
            sessions: Sessions::default(),
            tree,
            setting: setting.clone(),
        })
    }

    /// The clause that denies this call from a locked agent, if one does.
    pub fn denying_clause(
        &self,
        tool: &str,
        args: &Value,
        directory: &str,
    ) -> Option<&'static str> {
        let guard = Guard::new(&self.tree, &self.setting.workspace).and_then(|mut guard| {
            if directory != self.setting.workspace {
                guard.move_to(directory)?;
            }
            Ok(guard)
        });
        match guard.map(|guard| guard.decide(tool, args)) {
            Ok(verdict) => (!verdict.allowed).then_some(verdict.clause),
            Err(_) => Some("rp.workspace"),
        }
    }

    /// Everything that goes with a denial.
    pub fn deny(&mut self, agent: &str, tool: &str, clause: &'static str) -> Reaction {
        self.sessions.record_denial(
            agent,
            Notice {
                tool: tool.to_owned(),
                clause,
            },
        );
        Reaction {
            refuse: true,
            cancel: vec![agent.to_owned()],
            ..Reaction::default()
        }
    }

    fn change(&mut self, path: &str, to: Option<FileKind>) -> Result<()> {
        let platform = self.setting.platform;
        let path = AbsolutePath::parse(platform, &self.setting.workspace)?.join(platform, path)?;
        let stays = |file: &File| {
            AbsolutePath::parse(platform, &file.path).is_ok_and(|it| it.below(&path).is_none())
        };
        self.setting.files.retain(stays);
        self.setting.files.extend(to.map(|kind| File {
            path: path.as_str().to_owned(),
            kind,
        }));
        self.tree = tree_of(&self.setting)?;
        Ok(())
    }

    fn step(&mut self, agent: &str, verb: &Verb) -> Reaction {
        let mut reaction = Reaction::default();
        let sessions = &mut self.sessions;
        match verb {
            Verb::Switch { on, .. } => sessions.switch(agent, *on),
            Verb::Bind { character } => sessions.bind(agent, character),
            Verb::Fork { session } => sessions.open(session, Origin::Branch(agent)),
            Verb::Change { path, to, .. } => {
                reaction.refuse = self.change(path, to.clone()).is_err()
            }
            Verb::Follow { on } => sessions.settings.follow = *on,
            Verb::Selection { .. } => reaction.text = sessions.character(agent).map(str::to_owned),
            Verb::Notice { .. } => {
                reaction.text = sessions.notice(agent).map(|notice| notice.tool.clone())
            }
            Verb::Prompt { .. } => {
                reaction.text = Some(sessions.settings.note.clone());
                reaction.prompt = Some(sessions.note(agent).to_owned());
            }
            Verb::EditNote { text } => {
                sessions.settings.note.clone_from(text);
                reaction.text = serde_json::to_string(&sessions.settings).ok();
            }
            Verb::Kernel { .. } => {
                let env = rlm::filter(self.setting.platform, &self.setting.env);
                reaction.refuse = self
                    .setting
                    .python
                    .as_ref()
                    .is_some_and(|it| rlm::find_python(&self.tree, it, &env).is_none());
                reaction.env = Some(
                    env.into_iter()
                        .map(|(name, value)| (name.to_owned(), value.clone()))
                        .collect(),
                );
            }
            _ => {}
        }
        reaction
    }
}

impl Plugin for Reference {
    fn on(&mut self, agent: &str, event: Event<'_>) -> Reaction {
        match event {
            Event::Open(origin) => self.sessions.open(
                agent,
                origin.map_or(Origin::User, |(parent, _)| Origin::Child(parent)),
            ),
            Event::Call {
                tool,
                args,
                directory,
                ..
            } if self.sessions.is_locked(agent) => {
                if let Some(clause) = self.denying_clause(tool, args, directory) {
                    return self.deny(agent, tool, clause);
                }
            }
            Event::Sandbox { mode, .. } => {
                return Reaction {
                    mode: self.sessions.settle_sandbox(agent, mode),
                    ..Reaction::default()
                };
            }
            Event::Step(verb) => return self.step(agent, verb),
            Event::Call { .. } | Event::Deliver(..) => {}
        }
        Reaction::default()
    }
}

fn tree_of(setting: &Setting) -> Result<MemoryTree> {
    let mut tree = MemoryTree::new(setting.platform);
    setting.home.iter().for_each(|home| tree.set_home(home));
    for file in &setting.files {
        match &file.kind {
            FileKind::Link { target } => tree.add_link(&file.path, target)?,
            FileKind::Python => tree.add_program(&file.path)?,
            FileKind::Alias { .. } => {}
            _ => tree.add_file(&file.path)?,
        }
    }
    for file in &setting.files {
        if let (FileKind::Alias { of }, Some((folder, alias))) =
            (&file.kind, file.path.rsplit_once('\\'))
        {
            tree.add_alias(&format!("{folder}\\{of}"), alias)?;
        }
    }
    Ok(tree)
}
