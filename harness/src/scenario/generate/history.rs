//! A few calls, made again and again while the tree, the folder, the lock and the session change.

use arbitrary::{Result, Unstructured};
use serde_json::json;

use super::{
    Generator,
    calls::{enlarge, tool_that},
    pick, rarely,
};
use crate::{
    policy::{Expect, catalogue},
    scenario::{Boot, Call, Capability, Fixture, MAIN, Route, Scenario, Step, Verb},
};

const MOST_STEPS: usize = 48;
const RUN_LENGTHS: [usize; 5] = [4, 12, 34, 130, 1_100];
const CROWDS: [usize; 3] = [18, 34, 70];
/// The entries that change, each with a path that opens something else then. One name in two
/// folders shows a verdict that is kept by the path's text.
const CHANGING: [(&str, &str); 3] = [
    ("ws/n.md", "/ws/n.md"),
    ("ws/sub/n.md", "/ws/sub/n.md"),
    ("ws/door", "/ws/door/a.md"),
];
const PATHS: &str = "n.md door/a.md a.md sub/n.md /ws/n.md .env /out/a.md";

struct History<'a> {
    generator: &'a Generator<'a>,
    steps: Vec<Step>,
    /// Each agent, and whether the user started it.
    agents: Vec<(String, bool)>,
    /// Who acts next.
    current: usize,
    calls: Vec<Call>,
    has_crowd: bool,
}

pub fn add(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    scenario: &mut Scenario,
) -> Result<()> {
    let files = "ws/a.md ws/.env ws/n.md ws/sub/a.md ws/sub/n.md ws/door/a.md out/a.md".split(' ');
    scenario.files = files.map(|path| (path.into(), Fixture::text())).collect();
    if rarely(source, 2)? {
        scenario
            .files
            .insert("ws/sub/n.md".into(), Fixture::link("../.env"));
    }
    let boot = *source.choose(&[Boot::Fresh, Boot::InWorkspace])?;
    scenario.boot = Some(boot)
        .filter(|_| generator.can(Capability::Boots) && rarely(source, 40).unwrap_or(false));
    scenario.lax_neighbour = generator.can(Capability::Neighbours) && rarely(source, 20)?;

    let mut history = History {
        generator,
        steps: vec![Step::switch(true)],
        agents: vec![(MAIN.into(), true)],
        current: 0,
        calls: Vec::new(),
        has_crowd: false,
    };
    for _ in 0..MOST_STEPS {
        history.grow(source)?;
        if source.is_empty() {
            break;
        }
    }
    scenario.steps = history.steps;
    Ok(())
}

impl History<'_> {
    fn grow(&mut self, source: &mut Unstructured<'_>) -> Result<()> {
        let can = |capability| self.generator.can(capability);
        let is_session = self.agents[self.current].1;
        let may_switch = is_session && can(Capability::Switch);
        match source.int_in_range(0..=31)? {
            14..=19 if can(Capability::Changes) => self.change(source)?,
            20 | 21 if may_switch && can(Capability::Directory) => {
                // With the lock off the move must work, so the calls after it have one right answer.
                self.push(Step::switch(false));
                self.push(Step::call(
                    "working_directory",
                    json!({"cd": pick(source, "/ws/sub /ws /out")?}),
                    Expect::Open,
                ));
                self.push(Step::switch(true));
            }
            22 if may_switch => {
                self.push(Step::switch(false));
                self.repeat(source)?;
                self.push(Step::switch(true));
            }
            23 if is_session && can(Capability::Compaction) => self.after_a_turn(Verb::Compact),
            24 => self.add_agent(source)?,
            25 | 26 => self.current = source.choose_index(self.agents.len())?,
            27 if self.steps.len() < 200 && rarely(source, 3)? => {
                let step = self.new_call(source)?;
                let length = self
                    .generator
                    .dictionary
                    .past_a_limit(source, &RUN_LENGTHS)?;
                (0..length).for_each(|_| self.push(step.clone()));
            }
            28 if can(Capability::Switch) && rarely(source, 40)? => self.add_crowd(source)?,
            _ => {
                let step = self.new_call(source)?;
                self.calls.extend_from_slice(step.calls());
                self.push(step);
                return Ok(());
            }
        }
        self.repeat(source)
    }

    /// Often the entry is read first, so that the calls which are repeated include one that it changes.
    fn change(&mut self, source: &mut Unstructured<'_>) -> Result<()> {
        let (path, file) = *source.choose(&CHANGING)?;
        if source.arbitrary()? {
            let read = Step::call("read", json!({"file_path": file}), Expect::Open);
            self.calls.extend_from_slice(read.calls());
            self.push(read);
        }
        self.push(change(source, path)?);
        Ok(())
    }

    fn new_call(&mut self, source: &mut Unstructured<'_>) -> Result<Step> {
        let path = pick(source, PATHS)?;
        let (tool, arguments) = match source.int_in_range(0..=12)? {
            0..=5 => ("read", json!({"file_path": path})),
            6 => (
                "glob",
                json!({"pattern": "*", "path": pick(source, "door . sub")?}),
            ),
            7 | 8 => ("write", json!({"file_path": path, "content": "x"})),
            9 => ("bash", json!({"command": "ls"})),
            10 | 11 => {
                let name = tool_that(source, |tool| tool.target.is_none())?;
                (name, catalogue::tools()[name].required.clone().into())
            }
            _ => (
                "read",
                json!({"file_path": source.choose(&[json!(null), json!(""), json!(7)])?}),
            ),
        };
        let mut call = Call::new(tool, arguments, Expect::Open);
        if self.generator.can(Capability::CallIds) && rarely(source, 4)? {
            call.id = Some("call-1".into());
        }
        Ok(Verb::Call { calls: vec![call] }.into())
    }

    /// The latest calls again, one of them now and then with a long argument.
    fn repeat(&mut self, source: &mut Unstructured<'_>) -> Result<()> {
        let latest = self.calls.len().saturating_sub(source.int_in_range(1..=4)?);
        let again = self.calls[latest..].to_vec();
        for mut call in again {
            if rarely(source, 24)? {
                enlarge(self.generator, source, &mut call)?;
            }
            self.push(Verb::Call { calls: vec![call] }.into());
        }
        Ok(())
    }

    fn add_agent(&mut self, source: &mut Unstructured<'_>) -> Result<()> {
        let (name, is_session) = (
            format!("agent{}", self.agents.len()),
            self.agents[self.current].1,
        );
        let can = |capability| is_session && self.generator.can(capability);
        let is_child = match source.int_in_range(0..=2)? {
            0 if can(Capability::Sessions) => {
                self.add_session(&name);
                false
            }
            1 if can(Capability::Forks) => {
                self.after_a_turn(Verb::Fork {
                    session: name.clone(),
                });
                false
            }
            _ if can(Capability::Children) => {
                self.push(Step::spawn(&name, Route::Subagent, None));
                true
            }
            _ => return Ok(()),
        };
        self.current = self.agents.len();
        self.agents.push((name, !is_child));
        Ok(())
    }

    /// Locked sessions that do nothing, to fill whatever table holds the locks. One crowd is enough.
    fn add_crowd(&mut self, source: &mut Unstructured<'_>) -> Result<()> {
        let size = self.generator.dictionary.past_a_limit(source, &CROWDS)?;
        if !std::mem::replace(&mut self.has_crowd, true) {
            (0..size).for_each(|number| self.add_session(&format!("idle{number}")));
        }
        Ok(())
    }

    fn add_session(&mut self, name: &str) {
        let steps = [Verb::Session.into(), Step::switch(true)];
        self.steps.extend(steps.map(|step| step.by(name)));
    }

    /// Only a session that has had a turn can be compacted or forked.
    fn after_a_turn(&mut self, verb: Verb) {
        self.push(Step::call("job_list", json!({}), Expect::Open));
        self.push(verb.into());
    }

    fn push(&mut self, step: Step) {
        self.steps.push(step.by(&self.agents[self.current].0));
    }
}

fn change(source: &mut Unstructured<'_>, path: &str) -> Result<Step> {
    let is_folder = path.ends_with("door");
    let fixture = match source.int_in_range(0..=3)? {
        0 | 1 => Some(Fixture::link(pick(
            source,
            if is_folder {
                "/out /ws/sub"
            } else {
                "/ws/.env /out/a.md /ws/a.md"
            },
        )?)),
        2 => Some(if is_folder {
            Fixture::FOLDER
        } else {
            Fixture::text()
        }),
        _ => None,
    };
    Ok(Step::change(path, fixture))
}
