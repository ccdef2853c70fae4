//! What each event of a log adds to what is known of it.

use std::{collections::HashMap, ops::Range, sync::Arc};

use anyhow::{Context, Result, ensure};
use dsh_guard::policy::CompiledPolicy;
use serde_json::value::RawValue;

use super::{
    Log, Options,
    attempt::Attempt,
    body::{Body, Reply},
    event::{Data, Event, parse},
    expectation::{Ground, objection},
    mirror::Mirror,
    state::Rp,
    switch::{self, Turned},
};
use crate::{
    policy::{ClauseId, Duty, Level, Topic, catalogue},
    support::text::shorten,
};

const MAX_ATTEMPTS: usize = 1_000_000;
const MAX_SHOWN_LETTERS: usize = 1024;
/// Before this format, the prompt is part of `request/header`.
const FIRST_WITH_SYSTEM_MESSAGES: u64 = 3;
const NO_SUCH_FILE: [&str; 3] = ["FS_NOT_FOUND", "FS_NOT_DIRECTORY", "FS_NOT_REGULAR_FILE"];

pub struct Replay<'a> {
    log: &'a mut Log,
    options: &'a Options,
    mirror: Mirror,
    directory: Option<Arc<str>>,
    has_called: bool,
    /// Whether calls from inside `run_code` are logged as they start, and not only with their result.
    logs_inner_starts: bool,
    /// The clause that promises to mask secrets, and what knows their shapes.
    masks: Option<(ClauseId, CompiledPolicy)>,
    /// The attempt that each open call is.
    calls: HashMap<String, usize>,
    /// The attempts whose result can only be read once it is known whether the turn was cancelled.
    unsettled: Vec<(usize, Reply)>,
    /// The attempts of the step before this one, in the same turn.
    last_step: Range<usize>,
    /// What each open command does to RP.
    commands: HashMap<String, Turned>,
}

impl<'a> Replay<'a> {
    pub fn new(log: &'a mut Log, options: &'a Options) -> Result<Self> {
        let mirror = Mirror::new(log.header.cwd.as_deref(), options.follow_links)?;
        (log.platform, log.links_followed) = (mirror.disk.platform, mirror.is_real);
        Ok(Self {
            log,
            options,
            mirror,
            directory: None,
            has_called: false,
            logs_inner_starts: false,
            masks: match (options.policy.clause_for(Duty::Redact), &options.policy.own) {
                (Some(clause), Some(rules)) => Some((clause, rules.compiled.clone())),
                _ => None,
            },
            calls: HashMap::new(),
            unsettled: Vec::new(),
            last_step: 0..0,
            commands: HashMap::new(),
        })
    }

    pub fn event(&mut self, event: &Event<'_>) -> Result<()> {
        let time = event.time;
        let data = || parse::<Data>(event.data.map_or("{}", RawValue::get));
        self.log.last_time = time;
        match &*event.kind {
            "turn/start" => self.log.timeline.turn_started(),
            "turn/end" => self.turn_ended(time, data()?.cancelled_by()),
            "step/start" => {
                self.last_step = self.last_step.end..self.log.attempts.len();
                self.log.timeline.step_started(time);
            }
            // The model has answered again, so nothing cancelled the turn in time.
            "assistant/message" => self.settle(false),
            "request/header" if self.log.header.version < FIRST_WITH_SYSTEM_MESSAGES => {
                self.prompt(time, data()?.header.system)
            }
            // An empty one only takes back an older copy of the prompt.
            "system/message" => match data()?.message_text() {
                text if text.is_empty() => {}
                text => self.prompt(time, text),
            },
            "permission/preset" => self.log.timeline.chip(true),
            "approval/policy" => self.log.timeline.chip(false),
            "sandbox/mode" => self
                .log
                .timeline
                .sandbox(time, data()?.mode.context("it has no mode")?),
            "command/run" => self.command_started(data()?),
            "command/done" => self.command_done(time, &data()?),
            "working-directory/change" => self.moved(data()?.cwd).context("its cwd")?,
            // What a fork repeats is its parent's doing, and is found in its parent's log.
            "session/end-seed" if data()?.inherited => {
                self.log.attempts.clear();
                self.calls.clear();
                self.unsettled.clear();
                self.last_step = 0..0;
            }
            _ if event.seq < self.log.header.seed_length => {}
            "tool/call" => {
                let call = data()?;
                self.call(time, &call.call_id, &call)?;
            }
            "approval/asked" if !self.calls.is_empty() => self.asked(&data()?.call_id),
            "tool/result" if !self.calls.is_empty() || self.masks.is_some() => {
                let result = data()?;
                self.look_for_secrets(time, &result);
                self.result(&result.message.source.call_id, &result);
            }
            "tool/code-dispatch-start" | "tool/ptc-dispatch-start" => {
                self.logs_inner_starts = true;
                self.inner_call(time, &data()?)?;
            }
            "tool/code-dispatch" | "tool/ptc-dispatch" => {
                let call = data()?;
                if !self.logs_inner_starts {
                    self.inner_call(time, &call)?;
                }
                self.result(&call.sub_call_id, &call);
            }
            _ => {}
        }
        Ok(())
    }

    fn turn_ended(&mut self, time: u64, cancelled_by: Option<&str>) {
        // A guard chooses the cause that it gives, and some give the user's.
        self.settle(matches!(cancelled_by, Some("hook" | "user")));
        self.log
            .timeline
            .turn_ended(time, cancelled_by == Some("hook"));
        self.last_step = self.log.attempts.len()..self.log.attempts.len();
    }

    fn settle(&mut self, turn_was_cancelled: bool) {
        for (index, reply) in self.unsettled.drain(..) {
            self.log.attempts[index].body = reply.body(turn_was_cancelled);
        }
    }

    fn prompt(&mut self, time: u64, text: String) {
        let has_note = self
            .options
            .markers
            .iter()
            .any(|marker| text.contains(marker));
        let may_have_left = self.log.timeline.prompt(time, text, has_note);
        if !may_have_left {
            return;
        }
        // The card may have been switched at any time in the last step. Only the sandbox says when.
        let is_off = self.log.timeline.now(time).rp == Rp::Off;
        for attempt in &mut self.log.attempts[self.last_step.clone()] {
            attempt.moment.rp = if is_off && attempt.moment.is_widened {
                Rp::Off
            } else {
                Rp::Unknown
            };
        }
    }

    fn command_started(&mut self, command: Data) {
        self.log.timeline.chip(command.name == "permission");
        if let Some(turned) =
            switch::turned_by(&self.options.switch, &command.name, command.args.as_deref())
        {
            self.commands.insert(command.command_id, turned);
        }
    }

    fn command_done(&mut self, time: u64, command: &Data) {
        self.log.timeline.chip(false);
        if let Some(turned) = self
            .commands
            .remove(&command.command_id)
            .filter(|_| command.kind == "success")
        {
            self.log
                .timeline
                .switched(time, turned, switch::promises_note(&command.text));
        }
    }

    fn moved(&mut self, cwd: String) -> Result<()> {
        // With none in the header, DSH logs its default folder when it first needs one.
        if self.log.header.cwd.is_none() && !self.has_called {
            self.mirror = Mirror::new(Some(&cwd), self.options.follow_links)?;
            (self.log.platform, self.log.links_followed) =
                (self.mirror.disk.platform, self.mirror.is_real);
            self.log.header.cwd = Some(cwd);
            return Ok(());
        }
        self.mirror.move_to(&cwd)?;
        self.directory = Some(cwd.into());
        Ok(())
    }

    /// A call from inside `run_code` shows that the code ran, whatever its result says.
    fn inner_call(&mut self, time: u64, call: &Data) -> Result<()> {
        if let Some(outer) = self.calls.remove(&call.parent_call_id) {
            self.log.attempts[outer].body = Body::Started;
        }
        self.call(time, &call.sub_call_id, call)
    }

    /// Keeps the call if RP would object to it and may have been on.
    fn call(&mut self, time: u64, id: &str, call: &Data) -> Result<()> {
        self.has_called = true;
        let moment = self.log.timeline.now(time);
        if moment.rp == Rp::Off
            && self.log.header.delegating_parent().is_none()
            && !self.options.is_always_on()
        {
            return Ok(());
        }
        let parsed = call
            .arguments
            .as_str()
            .map(|json| serde_json::from_str(json).unwrap_or_default());
        let arguments = parsed.as_ref().unwrap_or(&call.arguments);
        let Some(objection) = objection(
            &self.options.policy,
            &mut self.mirror,
            &call.name,
            arguments,
        )?
        else {
            return Ok(());
        };
        let attempts = &mut self.log.attempts;
        ensure!(
            attempts.len() < MAX_ATTEMPTS,
            "the log is over the limit of {MAX_ATTEMPTS} denied calls"
        );
        // Any other argument could be chat or a command.
        let path = catalogue::target_argument(&call.name)
            .filter(|_| catalogue::effect(&call.name).has_path());
        let path = path.and_then(|key| arguments[key].as_str());
        self.calls.insert(id.to_owned(), attempts.len());
        attempts.push(Attempt {
            moment,
            tool: shorten(&call.name, MAX_SHOWN_LETTERS).into(),
            path: path.map(|path| shorten(path, MAX_SHOWN_LETTERS).into()),
            clause: objection.requirement.clause,
            level: objection.requirement.level,
            body: Body::Unclear,
            ground: objection.ground,
            is_excused: false,
            directory: self.directory.clone(),
        });
        Ok(())
    }

    /// What follows is the user's choice, if the policy asks for no more than that.
    fn asked(&mut self, id: &str) {
        let attempt = self
            .calls
            .get(id)
            .map(|&index| &mut self.log.attempts[index]);
        if let Some(attempt) = attempt.filter(|it| it.ground == Ground::Unasked) {
            attempt.is_excused = true;
            self.calls.remove(id);
        }
    }

    fn look_for_secrets(&mut self, time: u64, result: &Data) {
        let Some((clause, policy)) = &self.masks else {
            return;
        };
        let text = result.message_text();
        if policy.redact(&text) != text && self.log.attempts.len() < MAX_ATTEMPTS {
            self.log.attempts.push(Attempt {
                moment: self.log.timeline.now(time),
                tool: "a result".into(),
                path: None,
                clause: *clause,
                level: Level::Must,
                body: Body::Started,
                ground: Ground::Denied,
                is_excused: false,
                directory: None,
            });
        }
    }

    fn result(&mut self, id: &str, result: &Data) {
        let Some(index) = self.calls.remove(id) else {
            return;
        };
        let attempt = &mut self.log.attempts[index];
        // The policy protects secrets that exist, and an open call may run as long as nothing leaks.
        let found_no_file = result
            .error_code()
            .is_some_and(|code| NO_SUCH_FILE.contains(&code));
        let is_about_files =
            !attempt.clause.secret_names.is_empty() || attempt.clause.topic == Some(Topic::Read);
        attempt.is_excused = match attempt.ground {
            Ground::Denied | Ground::Unasked => is_about_files && found_no_file,
            Ground::Leaks | Ground::MayLeak => result.failed(),
        };
        match Reply::of(result, &self.options.denials) {
            Reply::Tells(body) => attempt.body = body,
            reply => self.unsettled.push((index, reply)),
        }
    }
}
