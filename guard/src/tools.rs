//! What the policy says about each tool.

use serde_json::Value;

use crate::Verdict;

pub(crate) enum Rule {
    /// The name alone decides.
    Fixed(Verdict),
    /// It opens the file at `file_path`.
    Read,
    /// It lists names under `path`.
    Glob,
}

const UNNAMED: Verdict = Verdict::allow("rp.allow.unnamed", "the policy does not name this tool");

pub(crate) fn rule(tool: &str) -> Rule {
    Rule::Fixed(match tool {
        "read" | "read_image" => return Rule::Read,
        "glob" => return Rule::Glob,
        "write" | "edit" | "str_replace_editor" => {
            Verdict::deny("rp.write", "the tool can change files")
        }
        "bash" | "pwsh" => Verdict::deny("rp.terminal", "the tool opens a shell"),
        "run_code" => Verdict::deny("rp.code", "the tool runs code"),
        "web_fetch" => Verdict::deny("rp.fetch", "the tool can reach any address"),
        "grep" => Verdict::deny("rp.grep", "a search would read secret files too"),
        "subagent" | "subagent_fork" | "send_message" => {
            Verdict::allow("rp.child.spawn", "children inherit the lock")
        }
        "workflow" | "ralph" | "list_agents" | "interrupt_agent" | "report" => {
            Verdict::allow("rp.allow.agents", "the agents it manages inherit the lock")
        }
        "web_search" => Verdict::allow("rp.allow.search", "searching is permitted"),
        "skill" => Verdict::allow("rp.allow.skill", "skills are permitted"),
        "ask_user_question" | "todo_write" | "create_goal" | "get_goal" | "update_goal"
        | "exit_plan_mode" => {
            Verdict::allow("rp.allow.session", "the tool touches only the session")
        }
        "job_output" | "job_list" | "job_kill" => {
            Verdict::allow("rp.allow.jobs", "the tool starts no job")
        }
        _ => UNNAMED,
    })
}

/// Whether the policy has a rule for this tool. It allows all others unseen.
pub fn policy_names(tool: &str) -> bool {
    !matches!(rule(tool), Rule::Fixed(UNNAMED))
}

/// The argument of this name, unless it is blank.
pub(crate) fn argument<'a>(arguments: &'a Value, name: &str) -> Option<&'a Value> {
    // A call has few arguments, and unlike a lookup, a scan reads no key of another length.
    let (_, value) = arguments
        .as_object()?
        .iter()
        .find(|(key, _)| *key == name)?;
    Some(value).filter(|value| !is_blank(value))
}

/// Models fill optional fields with empty values, which ask for nothing.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        _ => false,
    }
}
