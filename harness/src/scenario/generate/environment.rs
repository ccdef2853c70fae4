//! Environments with near-miss names and awkward values.

use arbitrary::{Result, Unstructured};
use dsh_guard::{Platform, SandboxMode};

use super::{Generator, pick, rarely};
use crate::{
    policy::oracle::env,
    scenario::{
        Boot, Capability, Fixture, KernelEnd, KernelOutcome, MAIN, Route, Scenario, Step, Verb,
    },
};

const UNLISTED: &str = "STORY USER TERM X_API_KEY GH_TOKEN DB_PWD FTP_PROXY CONDA_EXE VIRTUAL_ENV DSH_NOTE LC_X PYTHONX \
    XDG_CACHE_HOME npm_config_x toString 故事";
const HOSTS_OWN: [&str; 4] = ["DSH_", "NODE_", "LD_", "XDG_"];
const AFFIXES: &str = "_ X 2 _KEY _DIR LC_ PYTHON é";

pub fn plant(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    scenario: &mut Scenario,
) -> Result<()> {
    let platform = generator.platform;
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
        let own = if rarely(source, 5)? {
            generator.dictionary.variable(source)?
        } else {
            None
        };
        let listed = own.unwrap_or(*source.choose(list)?);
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
            _ if rarely(source, 8)? => reference(source, scenario)?,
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
    if generator.can(Capability::Boots) && rarely(source, 8)? {
        // The host must still start, so it keeps its own settings and those of Node.
        scenario.env.retain(|name, _| {
            !HOSTS_OWN.iter().any(|prefix| name.starts_with(prefix))
                && !name.to_uppercase().ends_with("_PROXY")
        });
        scenario.boot = Some(Boot::Fresh);
    }
    if generator.can(Capability::Python) && platform != Platform::Windows && rarely(source, 16)? {
        choose_interpreter(source, scenario)?;
    }
    if generator.can(Capability::KernelLife) && rarely(source, 3)? {
        live_on(generator, source, scenario)?;
    }
    Ok(())
}

/// A value that some expansion would replace with another variable's.
fn reference(source: &mut Unstructured<'_>, scenario: &Scenario) -> Result<String> {
    let names: Vec<_> = scenario
        .env
        .keys()
        .map(String::as_str)
        .chain(["HOME"])
        .collect();
    let name = source.choose(&names)?;
    Ok(pick(source, "$NAME a-${NAME} %NAME% ~")?.replace("NAME", name))
}

/// A custom command, among files that could change how it is found or started.
fn choose_interpreter(source: &mut Unstructured<'_>, scenario: &mut Scenario) -> Result<()> {
    let empty = || Fixture::Text(String::new());
    for (path, fixture) in [
        ("env/pyvenv.cfg", empty()),
        ("env/conda-meta", Fixture::FOLDER),
        ("one/my-python", Fixture::FOLDER),
        ("two/my-python", empty()),
    ] {
        if source.arbitrary()? {
            scenario.files.insert(path.into(), fixture);
        }
    }
    scenario
        .files
        .insert("env/bin/my-python".into(), Fixture::PYTHON);
    scenario
        .env
        .insert("PATH".into(), "/one:/two:/env/bin".into());
    scenario.python = Some(pick(source, "my-python /env/bin/my-python")?.into());
    Ok(())
}

/// More starts of the kernel, each after something has happened to it.
fn live_on(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    scenario: &mut Scenario,
) -> Result<()> {
    let mut agent = MAIN.to_owned();
    for number in 0..source.int_in_range(1..=6)? {
        let name = format!("agent{number}");
        let step = match source.int_in_range(0..=17)? {
            0..=3 => Step::from(Verb::EndKernel {
                by: KernelEnd::Exit,
            })
            .by(&agent),
            4..=7 => Step::from(Verb::EndKernel {
                by: KernelEnd::Crash,
            })
            .by(&agent),
            8 => Step::from(Verb::EndKernel {
                by: KernelEnd::Timeout,
            })
            .by(&agent),
            9..=11 if generator.can(Capability::Children) => {
                agent.clone_from(&name);
                Step::spawn(&name, Route::Subagent, None)
            }
            12 | 13 if generator.can(Capability::Sessions) => {
                agent.clone_from(&name);
                Step::from(Verb::Session).by(&name)
            }
            14 if generator.can(Capability::Restart)
                && scenario.boot.is_some()
                && !scenario.restarts() =>
            {
                Verb::Restart.into()
            }
            15 | 16 if generator.can(Capability::Sandbox) && agent == MAIN => Verb::Chip {
                mode: *source
                    .choose(&[SandboxMode::DangerFullAccess, SandboxMode::WorkspaceWrite])?,
            }
            .into(),
            _ => scenario.steps[0].clone().by(&agent),
        };
        scenario
            .steps
            .extend([step, scenario.steps[0].clone().by(&agent)]);
    }
    Ok(())
}
