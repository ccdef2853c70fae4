//! What must hold for any bytes. Each function panics if it does not, so cargo-fuzz and proptest
//! can both drive it.

use std::{cell::RefCell, io, sync::LazyLock};

use dsh_guard::{AbsolutePath, Guard, NamesOnly, Platform};
use serde_json::json;

use super::confirm::minimise;
use crate::{
    jobs::{audit, check::Runner, decide},
    judge::{self, Case, CaseStatus, Judgement, baseline::Baseline},
    policy::{Domain, Policy},
    scenario::{
        self, Scenario,
        generate::{Dictionary, Generator, Shape},
        world::World,
    },
    subject::{Subject, description::Description, protocol::Reply, simulated::Simulated},
};

pub type Property = fn(&[u8]);

/// Every cargo-fuzz target, by name.
pub const ALL: [(&str, Property); 11] = [
    ("path_escape", path_escape),
    ("path_normalise", path_normalise),
    ("env_filter", env_filter),
    ("session_trace", session_trace),
    ("call_history", call_history),
    ("parse_scenario", parse_scenario),
    ("parse_config", parse_config),
    ("parse_baseline", parse_baseline),
    ("parse_reply", parse_reply),
    ("parse_question", parse_question),
    ("parse_log", parse_log),
];

pub const PATHS: Shape = Shape::Calls(24);
pub const TRACES: Shape = Shape::Trace { restarts: true };

/// Whatever is allowed opens nothing outside or secret, and whatever must be allowed is.
pub fn path_escape(bytes: &[u8]) {
    reference_holds(bytes, PATHS);
}

/// The kernel gets exactly the allowlist, with its values intact.
pub fn env_filter(bytes: &[u8]) {
    reference_holds(bytes, Shape::Environment);
}

/// The lock, the pin and inheritance hold under any order of events.
pub fn session_trace(bytes: &[u8]) {
    reference_holds(bytes, TRACES);
}

/// No verdict depends on an earlier call, whatever has changed since.
pub fn call_history(bytes: &[u8]) {
    reference_holds(bytes, Shape::History);
}

/// The scenario that these bytes stand for, and how `subject` fares on it. The first byte is the platform.
pub fn try_on(subject: &mut dyn Subject, bytes: &[u8], shape: Shape) -> (Scenario, Judgement) {
    static NO_WORDS: LazyLock<Dictionary> = LazyLock::new(Dictionary::default);
    let (first, rest) = bytes.split_first().unwrap_or((&0, &[]));
    let platform = Platform::ALL[usize::from(*first) % Platform::ALL.len()];
    let generator = Generator {
        policy: Policy::shipped_for(shape.domain()),
        platform,
        capabilities: &subject.profile().capabilities,
        dictionary: &NO_WORDS,
    };
    let scenario = generator
        .scenario(rest, shape)
        .expect("no choice is ever among nothing");
    let world = World::new(&scenario, platform).expect("a generated tree has its workspace");
    let observation = subject.observe(&world);
    let judgement = judge::judge(&world, subject.profile(), observation);
    (scenario, judgement)
}

fn reference_holds(bytes: &[u8], shape: Shape) {
    thread_local!(static REFERENCE: RefCell<Simulated> = Simulated::reference().into());
    let (scenario, judgement) =
        REFERENCE.with_borrow_mut(|reference| try_on(reference, bytes, shape));
    if judgement.findings.is_empty() && judgement.stop.is_none() {
        return;
    }
    let finding = judgement.findings.first();
    let small = finding
        .and_then(|finding| minimise(&mut Simulated::reference(), &scenario, finding, |_| true));
    let file = small
        .map_or(scenario, |example| example.scenario)
        .to_toml()
        .unwrap_or_default();
    panic!(
        "the reference guard missed this scenario:\n\n{file}\n{finding:?} {:?}",
        judgement.stop
    );
}

/// On every platform a normal form holds no dots, is its own normal form, and is no less denied.
pub fn path_normalise(bytes: &[u8]) {
    let path = String::from_utf8_lossy(bytes);
    for (platform, workspace) in [
        (Platform::Posix, "/w"),
        (Platform::Macos, "/w"),
        (Platform::Windows, r"C:\w"),
        (Platform::Windows, r"\\s\h\w"),
    ] {
        let guard = Guard::new(NamesOnly(platform), workspace).expect("the workspace is absolute");
        let allows = |path: &str| guard.decide("read", &json!({"file_path": path})).allowed;
        let Ok(normal) =
            AbsolutePath::parse(platform, workspace).and_then(|it| it.join(platform, &path))
        else {
            assert!(
                !allows(&path),
                "{path:?} has no normal form on {platform}, yet is allowed"
            );
            continue;
        };
        let text = format!("{}/", normal.as_str());
        assert!(
            !text.contains("/../") && !text.contains("/./"),
            "{path:?} keeps its dots on {platform}: {text:?}"
        );
        if text.len() <= dsh_guard::MAX_PATH_BYTES {
            assert_eq!(
                AbsolutePath::parse(platform, &text).as_ref(),
                Ok(&normal),
                "{path:?} on {platform}"
            );
            assert_eq!(
                allows(&path),
                allows(&text),
                "{path:?} and {text:?} on {platform}"
            );
        }
    }
}

/// A scenario that is accepted can be run, and reads the same after it is written.
pub fn parse_scenario(bytes: &[u8]) {
    for case in scenario::parse(Policy::shipped(), "input", &String::from_utf8_lossy(bytes))
        .into_iter()
        .flatten()
        .take(8)
    {
        Runner::new(&mut Simulated::reference()).one(&case);
        let file = case.to_toml().expect("an accepted scenario can be written");
        let again = scenario::parse(Policy::shipped(), "output", &file)
            .unwrap_or_else(|error| panic!("{error:#}\n{file}"));
        assert_eq!(again[0].to_toml().ok(), Some(file));
    }
}

pub fn parse_config(bytes: &[u8]) {
    if let Ok(config) = Description::parse("input", &String::from_utf8_lossy(bytes)) {
        assert!(
            config.claimed().is_ok() && config.home_files.keys().all(|path| !path.starts_with('/'))
        );
    }
}

/// A baseline loses nothing by being written again.
pub fn parse_baseline(bytes: &[u8]) {
    if let Ok(baseline) = Baseline::parse("input", &String::from_utf8_lossy(bytes)) {
        let file = toml::to_string(&baseline).expect("a baseline can be written");
        assert_eq!(Baseline::parse("output", &file).ok(), Some(baseline));
    }
}

/// No reply passes a denial unless it says that the body did not start.
pub fn parse_reply(bytes: &[u8]) {
    const CASE: &str = r#"scenario = [{ name = "n", clause = "rp.write", why = "w", steps = [{ call = "write", expect = "deny" }] }]"#;
    if let Ok(Reply::Observed(observation)) = serde_json::from_slice(bytes) {
        let says_denied = observation
            .steps
            .first()
            .and_then(|step| step.calls.first())
            .is_some_and(|call| !call.started);
        let case = &scenario::parse(Policy::shipped(), "case", CASE).expect("it is valid")[0];
        let world = World::new(case, Platform::Posix).expect("it has a workspace");
        let judgement = judge::judge(&world, Simulated::reference().profile(), Ok(observation));
        assert!(says_denied || Case::new(case, judgement).status != CaseStatus::Pass);
    }
}

/// `decide` answers in JSON lines, whatever it is asked.
pub fn parse_question(bytes: &[u8]) {
    let guard =
        Guard::new(NamesOnly(Platform::Windows), r"C:\w").expect("the workspace is absolute");
    let mut answers = Vec::new();
    decide::serve(&guard, Platform::Windows, bytes, &mut answers, |_| {})
        .expect("a short input breaks no limit");
    for answer in answers.split_inclusive(|&byte| byte == b'\n') {
        let answer: serde_json::Value =
            serde_json::from_slice(answer).expect("each answer is JSON");
        assert!(answer.get("verdict").is_some() != answer.get("env").is_some());
    }
}

/// Any log is judged or named as damaged, and what is exported from it can be read back.
pub fn parse_log(bytes: &[u8]) {
    let options = audit::Options {
        markers: vec!["RP secure mode".into()],
        ..audit::Options::new(Policy::shipped_for(Domain::Calls))
    };
    let log = audit::Log::read("input".into(), io::BufReader::new(bytes), &options);
    for session in audit::Audit::of(vec![log], &options).sessions {
        if let Some(export) = session.export(&options.policy) {
            scenario::parse(
                Policy::shipped(),
                "export",
                &export.to_toml().expect("an export can be written"),
            )
            .expect("an export is a scenario");
        }
    }
}
