//! Environments with near-miss names and awkward values.

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;

use super::{pick, rarely};
use crate::{
    policy::oracle::env,
    scenario::{KernelOutcome, Scenario, Verb},
};

const UNLISTED: &str = "STORY USER TERM X_API_KEY GH_TOKEN DB_PWD FTP_PROXY CONDA_EXE VIRTUAL_ENV DSH_NOTE LC_X PYTHONX \
    XDG_CACHE_HOME npm_config_x toString 故事";
const AFFIXES: &str = "_ X 2 _KEY _DIR LC_ PYTHON é";

pub fn plant(
    source: &mut Unstructured<'_>,
    platform: Platform,
    scenario: &mut Scenario,
) -> Result<()> {
    scenario.steps.push(
        Verb::Kernel {
            expected: KernelOutcome::Starts,
        }
        .into(),
    );
    let mut lists = vec![UNLISTED.split(' ').collect::<Vec<_>>()];
    for variables in scenario
        .policy
        .clauses()
        .map(|clause| &clause.get().variables)
    {
        let names = if variables.posix.is_empty() {
            &variables.windows
        } else {
            &variables.posix
        };
        lists.extend((!names.is_empty()).then(|| names.iter().map(String::as_str).collect()));
    }
    for _ in 0..source.int_in_range(1..=40)? {
        let list = source.choose(&lists)?;
        let listed = *source.choose(list)?;
        let name = match source.int_in_range(0..=11)? {
            6 => listed.to_lowercase(),
            7 => listed.to_uppercase(),
            8 => format!("{listed}{}", pick(source, AFFIXES)?),
            9 => format!("{}{listed}", pick(source, AFFIXES)?),
            10 => listed.chars().take(listed.chars().count() - 1).collect(),
            11 => format!("{listed} "),
            _ => listed.to_owned(),
        };
        let value = match env::allowed(&scenario.policy, platform, &name).map(|(_, name)| name) {
            // Python refuses to start on other values of these.
            Some("PYTHONUTF8") => pick(source, "1 0")?.to_owned(),
            Some("PYTHONIOENCODING") => "utf-8".to_owned(),
            _ if rarely(source, 16)? => "long".repeat(*source.choose(&[70, 300])?),
            _ => source
                .choose(&[
                    "value",
                    "",
                    "a=b",
                    "one\ntwo",
                    " padded ",
                    "故事",
                    "\"quoted\"",
                    "$HOME",
                    "0",
                    "a;b,c",
                ])?
                .to_string(),
        };
        scenario.env.insert(name, value);
    }
    Ok(())
}
