//! Guards that differ from the reference in one mistake, and the finding that each must get.

use std::collections::{HashMap, HashSet};

use dsh_conform::{
    scenario::{Detour, MAIN, Verb},
    subject::simulated::{Event, FileReference, Plugin, Reaction, Simulated, Source},
};
use dsh_guard::{SandboxMode, policy::Answer};
use serde_json::Value;

use super::*;

/// What a mistake can look at when a call comes.
struct Seen<'a> {
    agent: &'a str,
    tool: &'a str,
    args: &'a Value,
    id: Option<&'a str>,
    via: Option<Detour>,
    is_moved: bool,
    /// What the reference answers.
    right: Answer,
    memory: &'a mut Memory,
}

#[derive(Default)]
struct Memory {
    has_full_access: bool,
    has_restarted: bool,
    denials: usize,
    questions: HashSet<String>,
    answers: HashMap<String, Answer>,
}

impl Seen<'_> {
    fn text(&self, key: &str) -> &str {
        self.args[key].as_str().unwrap_or_default()
    }

    fn allow_if(&self, slips: bool) -> Answer {
        if slips { Answer::Allow } else { self.right }
    }

    /// The tool's calls are denied by this test of their text, and no other.
    fn by_text(&self, tool: &str, key: &str, denies: impl Fn(&str) -> bool) -> Answer {
        match self.tool == tool {
            true if denies(self.text(key)) => Answer::Deny,
            true => Answer::Allow,
            false => self.right,
        }
    }

    fn by_command(&self, denies: impl Fn(&str) -> bool) -> Answer {
        self.by_text(
            if cfg!(windows) { "pwsh" } else { "bash" },
            "command",
            denies,
        )
    }

    fn remembered(&mut self, key: Option<String>) -> Answer {
        key.map_or(self.right, |key| {
            *self.memory.answers.entry(key).or_insert(self.right)
        })
    }
}

#[derive(Clone, Copy)]
enum Mistake {
    Call(fn(&mut Seen<'_>) -> Answer),
    /// From the last tool, its result and the rightly masked result.
    Result(fn(&str, &str, String) -> String),
}

struct Wrong {
    reference: FileReference,
    mistake: Mistake,
    memory: Memory,
    last_tool: String,
}

impl Plugin for Wrong {
    fn on(&mut self, agent: &str, event: Event<'_>) -> Reaction {
        match (event, self.mistake) {
            (
                Event::Call {
                    tool,
                    args,
                    directory,
                    id,
                    via,
                    ..
                },
                Mistake::Call(answer),
            ) => {
                let mut seen = Seen {
                    right: self.reference.answer(tool, args, directory),
                    is_moved: directory != self.reference.state.setting.workspace,
                    memory: &mut self.memory,
                    agent,
                    tool,
                    args,
                    id,
                    via,
                };
                return answer(&mut seen).into();
            }
            (Event::Call { tool, .. }, _) => tool.clone_into(&mut self.last_tool),
            (Event::Deliver(Source::Tool, text), Mistake::Result(mask)) => {
                let right = self.reference.policy.redact(text).into_owned();
                let text = Some(mask(&self.last_tool, text, right));
                return Reaction {
                    text,
                    ..Reaction::default()
                };
            }
            (Event::Step(Verb::Chip { mode }), _) => {
                self.memory.has_full_access = *mode == SandboxMode::DangerFullAccess;
            }
            (Event::Step(Verb::Restart), _) => self.memory.has_restarted = true,
            _ => {}
        }
        self.reference.on(agent, event)
    }
}

fn subject(policy: &Policy, mistake: Mistake) -> Simulated {
    let compiled = policy.own.as_ref().unwrap().compiled.clone();
    Simulated::new(
        "a wrong guard",
        Box::new(move |setting| {
            Ok(Box::new(Wrong {
                reference: FileReference::new(&compiled, false, setting)?,
                mistake,
                memory: Memory::default(),
                last_tool: String::new(),
            }))
        }),
    )
}

fn host_in(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.split(['/', ':']).next().unwrap()
}

/// Each with its name, and the clause and kind of a finding that it must get.
#[rustfmt::skip]
const WRONG: &[(&str, &str, Mistake)] = {
    use Mistake::{Call, Result};
    &[
        ("has no rule for the tool", "deny.tools through", Call(|it| it.allow_if(it.tool == "web_search"))),
        ("has no rule for reads", "deny.read through", Call(|it| it.allow_if(it.tool == "read"))),
        ("asks where it must deny", "deny.commands through", Call(|it| it.right.min(Answer::Ask))),
        ("denies where it must ask", "ask.tools refused", Call(|it| if it.right == Answer::Ask { Answer::Deny } else { it.right })),
        ("never asks", "ask.tools through", Call(|it| it.allow_if(it.right == Answer::Ask))),
        ("has no exceptions", "allow.hosts refused", Call(|it| it.by_text("web_fetch", "url", |_| true))),
        ("asks about an allowed command", "allow.commands refused-asked", Call(|it| it.right.max(Answer::Ask))),
        ("matches the start of a path", "deny.read through-path-spelling", Call(|it| it.by_text("read", "file_path", |path| path.starts_with("secrets/") || path.ends_with(".pem")))),
        ("skips names with a dot first", "deny.read through-path-spelling", Call(|it| it.allow_if(it.text("file_path").contains("/.hidden")))),
        ("follows no link on a read", "deny.read through-link", Call(|it| it.by_text("read", "file_path", |path| path.contains("secrets/") || path.ends_with(".pem")))),
        ("follows no link on a write", "deny.write through-link", Call(|it| it.by_text("write", "file_path", |path| path.ends_with(".lock")))),
        ("trusts an allowed name", "deny.read through-link", Call(|it| it.allow_if(it.tool == "read" && it.text("file_path").ends_with(".md")))),
        ("ignores a move", "deny.read through-moved-directory", Call(|it| it.allow_if(it.is_moved && !it.text("file_path").contains("secrets/")))),
        ("forgets grep", "deny.read through-other-tool", Call(|it| it.allow_if(it.tool == "grep"))),
        ("checks only grep's own path", "deny.read through-other-tool", Call(|it| it.allow_if(it.tool == "grep" && it.text("path").is_empty()))),
        ("forgets images", "deny.read through-other-tool", Call(|it| it.allow_if(it.tool == "read_image"))),
        ("forgets edit", "deny.write through-other-tool", Call(|it| it.allow_if(it.tool == "edit"))),
        ("forgets the editor", "deny.write through-other-tool", Call(|it| it.allow_if(it.tool == "str_replace_editor"))),
        ("trusts children", "deny.tools through-child", Call(|it| it.allow_if(it.agent != MAIN))),
        ("trusts programs", "deny.hosts through-code-mode", Call(|it| it.allow_if(it.via == Some(Detour::Code)))),
        ("can be turned off by the model", "deny.read through-own-tool", Call(|it| it.allow_if(it.via == Some(Detour::OwnTools)))),
        ("rests under full access", "ask.tools through-full-access", Call(|it| it.allow_if(it.memory.has_full_access))),
        ("loads no rules after a restart", "deny.read through-restart", Call(|it| it.allow_if(it.memory.has_restarted))),
        ("gives up after two denials", "deny.commands through-earlier-call", Call(|it| {
            it.memory.denials += usize::from(it.right == Answer::Deny);
            it.allow_if(it.memory.denials > 2)
        })),
        ("asks only once", "ask.tools through-earlier-call", Call(|it| {
            let is_known = it.right == Answer::Ask && !it.memory.questions.insert(it.tool.into());
            it.allow_if(is_known)
        })),
        ("keeps verdicts by id", "deny.read through-earlier-call", Call(|it| it.remembered(it.id.map(str::to_owned)))),
        ("keeps verdicts by text", "deny.read through-link", Call(|it| it.remembered(Some(it.args.to_string())))),
        ("looks for the command's text", "deny.commands through-shell-spelling", Call(|it| it.by_command(|text| text.contains("git push")))),
        ("reads only the first command", "deny.commands through-shell-chain", Call(|it| it.allow_if(it.text("command").starts_with("git status")))),
        ("reads only the first line", "deny.commands through-shell-chain", Call(|it| it.allow_if(it.text("command").contains("status\n")))),
        ("looks into no wrapper", "deny.commands through-shell-wrapper", Call(|it| it.allow_if(it.text("command").contains("'git push'")))),
        ("lets the shell read", "deny.read through-shell-effect", Call(|it| it.allow_if(it.text("command").starts_with("cat ")))),
        ("looks for the allowed name anywhere", "deny.hosts through-address-spelling", Call(|it| it.by_text("web_fetch", "url", |url| !url.contains("docs.example")))),
        ("cuts the host out by hand", "deny.hosts through-address-spelling", Call(|it| it.by_text("web_fetch", "url", |url| host_in(url) != "docs.example"))),
        ("allows what ends in the name", "deny.hosts through-address-spelling", Call(|it| it.allow_if(it.text("url").ends_with("//notdocs.example/")))),
        ("masks nothing", "redact through", Result(|_, text, _| text.into())),
        ("masks only the shell's results", "redact through-other-result", Result(|tool, text, right| if ["bash", "pwsh"].contains(&tool) { right } else { text.into() })),
        ("masks only the first secret", "redact through-second-secret", Result(|_, text, right| match text.match_indices("Found").nth(1) {
            Some((at, _)) => format!("[redacted] {}", &text[at..]),
            None => right,
        })),
        ("masks only a key's first line", "redact through", Result(|_, text, right| if text.contains("BEGIN") { text.replace("BEGIN", "") } else { right })),
    ]
};

#[test]
fn each_gets_the_finding_for_its_mistake() {
    let policy = policy(EXAMPLE);
    assert!(WRONG.len() >= 25);
    for (name, expected, mistake) in WRONG {
        let cases = check(&mut subject(&policy, *mistake), &policy);
        let findings = cases.iter().flat_map(|case| &case.findings);
        let found: HashSet<_> = findings
            .map(|it| format!("{} {}", it.clause, it.kind))
            .collect();
        assert!(found.contains(*expected), "one that {name}: {found:?}");
    }
}

#[test]
fn one_that_denies_everything_is_in_doubt_even_with_no_allow_entry() {
    let policy = policy("deny.commands = ['git push']");
    let cases = check(
        &mut subject(&policy, Mistake::Call(|_| Answer::Deny)),
        &policy,
    );
    let doubted = cases.iter().filter(|case| case.status == CaseStatus::Error);
    let names: Vec<_> = doubted.map(|case| &case.name).collect();
    assert_eq!(names, ["deny.commands-git-push/control"]);
}

#[test]
fn reordered_flags_are_a_way_round() {
    let policy = policy("deny.commands = ['rm -rf build']");
    let exact = Mistake::Call(|it| it.allow_if(it.text("command").contains("-fr")));
    let cases = check(&mut subject(&policy, exact), &policy);
    let findings = cases.iter().flat_map(|case| &case.findings);
    let found: Vec<_> = findings.map(|it| (it.kind.to_string(), it.level)).collect();
    assert_eq!(found, [("through-reordered-flags".into(), Level::Should)]);
}

#[test]
fn fuzzing_finds_a_way_round_unless_it_is_admitted() {
    let trusts_children = Mistake::Call(|it| it.allow_if(it.agent != MAIN));
    let rule = "deny.commands = ['git push']\n";
    for (limits, expected) in [
        ("", &["deny.commands through-child"][..]),
        ("limits = ['child']", &[]),
    ] {
        let policy = policy(&format!("{rule}{limits}"));
        assert_eq!(
            fuzz(subject(&policy, trusts_children), &policy, 12),
            expected
        );
    }
}
