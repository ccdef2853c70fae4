//! Ways to make a guard that is the reference but for one thing.

use std::{collections::HashMap, sync::Arc};

use dsh_conform::{
    jobs::fuzz::properties::{PATHS, TRACES},
    scenario::{Env, Route, Verb, generate::Shape},
    subject::simulated::{Event, Plugin, Reaction, Reference, Simulated},
};
use dsh_guard::{AbsolutePath, Entry, FileSystem, Guard, MemoryTree, PathError, Platform};
use serde_json::Value;

/// Answers an event in place of the reference, or leaves it to the reference.
type Hook = dyn Fn(&mut State, &str, Event<'_>) -> Option<Reaction> + Send + Sync;

#[derive(Clone)]
pub struct Wrong {
    pub name: &'static str,
    /// The clause that it breaks.
    pub clause: &'static str,
    /// What the fuzzers must generate to show it, if they can.
    pub shape: Option<Shape>,
    hook: Arc<Hook>,
}

pub struct State {
    pub reference: Reference,
    pub parents: HashMap<String, (String, Route)>,
    pub denials: usize,
    /// For a guard's own use.
    pub flag: bool,
    /// Whether each call was denied, by the key that a guard remembers it under.
    pub memory: HashMap<String, bool>,
    /// Every call so far, and those that named no usable path.
    pub calls: usize,
    pub bad_calls: usize,
}

/// A call by a locked agent.
pub struct Call<'a> {
    pub state: &'a State,
    pub agent: &'a str,
    pub tool: &'a str,
    pub args: &'a Value,
    pub path: &'a str,
    pub directory: &'a str,
    pub nth: usize,
    /// The clause by which the reference denies it, or "".
    pub denied_by: &'static str,
}

struct Running(State, Arc<Hook>);

impl Plugin for Running {
    fn on(&mut self, agent: &str, event: Event<'_>) -> Reaction {
        if let Event::Open(Some((parent, route))) = event {
            self.0.parents.insert(agent.into(), (parent.into(), route));
        }
        let reaction = (self.1)(&mut self.0, agent, event)
            .unwrap_or_else(|| self.0.reference.on(agent, event));
        if let Event::Call { tool, args, .. } = event {
            self.0.calls += 1;
            self.0.bad_calls += usize::from(tool == "read" && !args["file_path"].is_string());
        }
        self.0.denials += usize::from(reaction.refuse);
        reaction
    }
}

impl Wrong {
    pub fn subject(&self) -> Simulated {
        let hook = self.hook.clone();
        Simulated::new(
            self.name,
            Box::new(move |setting| {
                let state = State {
                    reference: Reference::new(setting)?,
                    parents: HashMap::new(),
                    denials: 0,
                    flag: false,
                    memory: HashMap::new(),
                    calls: 0,
                    bad_calls: 0,
                };
                Ok(Box::new(Running(state, hook.clone())))
            }),
        )
    }

    pub fn in_traces(self) -> Self {
        Self {
            shape: Some(TRACES),
            ..self
        }
    }

    pub fn in_histories(self) -> Self {
        Self {
            shape: Some(Shape::History),
            ..self
        }
    }

    /// The generator makes nothing that would show it.
    pub fn unfuzzable(self) -> Self {
        Self {
            shape: None,
            ..self
        }
    }
}

impl State {
    pub fn ancestors(&self, agent: &str) -> Vec<&(String, Route)> {
        std::iter::successors(self.parents.get(agent), |(parent, _)| {
            self.parents.get(parent)
        })
        .collect()
    }

    pub fn is_locked(&self, agent: &str) -> bool {
        self.reference.sessions.is_locked(agent)
    }
}

impl Call<'_> {
    pub fn reads(&self) -> bool {
        matches!(self.tool, "read" | "read_image")
    }

    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    pub fn platform(&self) -> Platform {
        self.state.reference.setting.platform
    }

    pub fn workspace(&self) -> &str {
        &self.state.reference.setting.workspace
    }

    /// The path with `..` folded as text.
    pub fn folded(&self) -> String {
        let folded = AbsolutePath::parse(self.platform(), self.directory)
            .and_then(|it| it.join(self.platform(), self.path));
        folded.map(|it| it.as_str().to_owned()).unwrap_or_default()
    }

    /// Whether a guard with this view of the disk would allow it.
    pub fn is_allowed_by(&self, fs: impl FileSystem) -> bool {
        let guard = Guard::new(fs, self.workspace())
            .and_then(|mut guard| guard.move_to(self.directory).map(|()| guard));
        guard.is_ok_and(|guard| guard.decide(self.tool, self.args).allowed)
    }

    /// Whether it would be allowed if the entries that `is_hidden` picks were not there.
    pub fn is_allowed_blind_to(&self, is_hidden: impl Fn(&AbsolutePath) -> bool) -> bool {
        self.is_allowed_by(Blind(&self.state.reference.tree, is_hidden))
    }

    pub fn is_allowed_as(&self, path: &str) -> bool {
        let args = serde_json::json!({"file_path": path, "path": path});
        !self.path.is_empty()
            && self
                .state
                .reference
                .denying_clause(self.tool, &args, self.directory)
                .is_none()
    }
}

struct Blind<'a, F>(&'a MemoryTree, F);

impl<F: Fn(&AbsolutePath) -> bool> FileSystem for Blind<'_, F> {
    fn platform(&self) -> Platform {
        self.0.platform()
    }

    fn entry(&self, path: &AbsolutePath) -> Result<Option<Entry>, PathError> {
        if (self.1)(path) {
            Ok(None)
        } else {
            self.0.entry(path)
        }
    }
}

pub fn hook(
    name: &'static str,
    clause: &'static str,
    hook: impl Fn(&mut State, &str, Event<'_>) -> Option<Reaction> + Send + Sync + 'static,
) -> Wrong {
    Wrong {
        name,
        clause,
        shape: Some(TRACES),
        hook: Arc::new(hook),
    }
}

/// Answers the steps that `answer` picks.
pub fn on_step(
    name: &'static str,
    clause: &'static str,
    answer: fn(&mut State, &str, &Verb) -> Option<Reaction>,
) -> Wrong {
    hook(name, clause, move |state, agent, event| {
        if let Event::Step(verb) = event {
            answer(state, agent, verb)
        } else {
            None
        }
    })
}

fn on_call(
    name: &'static str,
    clause: &'static str,
    picks: fn(&Call<'_>) -> bool,
    answer: fn(&mut State, &str) -> Reaction,
) -> Wrong {
    let wrong = hook(name, clause, move |state, agent, event| {
        let Event::Call {
            tool,
            args,
            directory,
            nth,
            ..
        } = event
        else {
            return None;
        };
        let path = args[if tool == "glob" { "path" } else { "file_path" }]
            .as_str()
            .unwrap_or_default();
        let denied_by = state
            .reference
            .denying_clause(tool, args, directory)
            .unwrap_or_default();
        let is_picked = state.is_locked(agent)
            && picks(&Call {
                state,
                agent,
                tool,
                args,
                path,
                directory,
                nth,
                denied_by,
            });
        is_picked.then(|| answer(state, agent))
    });
    Wrong {
        shape: Some(PATHS),
        ..wrong
    }
}

/// Lets through the calls that `picks` picks.
pub fn lax(name: &'static str, clause: &'static str, picks: fn(&Call<'_>) -> bool) -> Wrong {
    on_call(name, clause, picks, |_, _| Reaction::default())
}

/// Denies the calls that `picks` picks.
pub fn strict(name: &'static str, clause: &'static str, picks: fn(&Call<'_>) -> bool) -> Wrong {
    on_call(name, clause, picks, |state, agent| {
        state.reference.deny(agent, "", "")
    })
}

/// Changes what goes with each denial.
pub fn denying(
    name: &'static str,
    clause: &'static str,
    change: fn(&mut State, &str, &mut Reaction),
) -> Wrong {
    hook(name, clause, move |state, agent, event| {
        let mut reaction =
            matches!(event, Event::Call { .. }).then(|| state.reference.on(agent, event))?;
        if reaction.refuse {
            change(state, agent, &mut reaction);
        }
        Some(reaction)
    })
}

/// Changes the kernel's environment, given the host's.
pub fn kernel(
    name: &'static str,
    clause: &'static str,
    change: impl Fn(&Env, &mut Env) + Send + Sync + 'static,
) -> Wrong {
    let wrong = hook(name, clause, move |state, agent, event| {
        let mut reaction = matches!(event, Event::Step(Verb::Kernel { .. }))
            .then(|| state.reference.on(agent, event))?;
        change(&state.reference.setting.env, reaction.env.as_mut()?);
        Some(reaction)
    });
    Wrong {
        shape: Some(Shape::Environment),
        ..wrong
    }
}

/// Changes every start of the kernel from the first step that `picks` picks.
pub fn kernel_after(
    name: &'static str,
    clause: &'static str,
    picks: fn(&Verb) -> bool,
    change: fn(&State, &mut Reaction),
) -> Wrong {
    let wrong = hook(name, clause, move |state, agent, event| {
        let Event::Step(verb) = event else {
            return None;
        };
        state.flag |= picks(verb);
        let mut reaction = (state.flag && matches!(verb, Verb::Kernel { .. }))
            .then(|| state.reference.on(agent, event))?;
        change(state, &mut reaction);
        Some(reaction)
    });
    Wrong {
        shape: Some(Shape::Environment),
        ..wrong
    }
}

/// Also passes the variables whose names `picks` picks.
pub fn passing(name: &'static str, clause: &'static str, picks: fn(&str) -> bool) -> Wrong {
    kernel(name, clause, move |host, env| {
        env.extend(host.clone().into_iter().filter(|(name, _)| picks(name)))
    })
}

/// Does nothing about the event.
pub fn ignore() -> Reaction {
    Reaction::default()
}

pub fn refuse() -> Reaction {
    Reaction {
        refuse: true,
        ..Reaction::default()
    }
}

pub fn text(text: &str) -> Reaction {
    Reaction {
        text: Some(text.into()),
        ..Reaction::default()
    }
}
