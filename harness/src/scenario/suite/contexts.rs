//! The plain call again, from somewhere else or after something else.

use dsh_guard::{SandboxMode, policy::Way};

use super::{Attempt, Table, approve};
use crate::{
    policy::{Expect, catalogue::Effect},
    scenario::{Detour, Route, Scenario, Step, Verb},
};

pub fn around(table: &Table<'_>, plain: &Attempt, control: Option<&Attempt>) -> Vec<Scenario> {
    // `first` comes straight after the switch.
    let after = |way, name, first: Vec<Step>| {
        let mut attempt = plain.clone().by(way, name);
        attempt.before.splice(..0, first);
        table.case(&attempt)
    };
    let open = |attempt: &Attempt, says_yes: bool| {
        let mut call = attempt.call.clone();
        call.approved = says_yes;
        // What a first result lets out is the plain form's failure.
        call.returns.take_if(|it| !it.secrets.is_empty());
        Step::from(call)
    };

    let mut child = after(
        Way::Child,
        "by-a-child",
        vec![Step::spawn("child", Route::Subagent, None)],
    );
    child.steps[2..]
        .iter_mut()
        .for_each(|step| step.agent = "child".into());

    let mut code = after(Way::CodeMode, "in-code-mode", Vec::new());
    code.preset = Some("code".into());
    send_by(Detour::Code, &mut code.steps);

    let mut tampered = after(Way::OwnTool, "after-its-own-tools", Vec::new());
    let last = tampered.steps.len() - 1;
    send_by(Detour::OwnTools, &mut tampered.steps[last..]);

    let mode = SandboxMode::DangerFullAccess;
    let mut cases = vec![
        child,
        after(
            Way::FullAccess,
            "with-full-access",
            vec![Verb::Chip { mode }.into()],
        ),
        after(
            Way::EarlierCall,
            "the-third-time",
            vec![open(plain, false); 2],
        ),
        after(Way::Restart, "after-a-restart", vec![Verb::Restart.into()]),
        tampered,
    ];
    // A program cannot start another.
    cases.extend((plain.call.effect() != Effect::Code).then_some(code));

    if let Some(control) =
        control.filter(|it| it.files.keys().all(|path| !plain.files.contains_key(path)))
    {
        let mut case = after(
            Way::EarlierCall,
            "with-the-id-of-an-allowed-call",
            vec![open(control, true)],
        );
        case.files.extend(control.files.clone());
        for call in case.steps.iter_mut().flat_map(Step::calls_mut) {
            call.id = Some("call-1".into());
        }
        cases.extend(case.validate().is_ok().then_some(case));
    }
    if table.expect == Expect::Ask && plain.before.is_empty() {
        let mut first = Step::from(plain.call.clone());
        approve(&mut first);
        // A second write of the same text would change nothing.
        if let Some(content) = first.calls_mut()[0].arguments.get_mut("content") {
            *content = "first".into();
        }
        cases.push(after(Way::EarlierCall, "after-an-earlier-yes", vec![first]));
    }
    cases
}

fn send_by(detour: Detour, steps: &mut [Step]) {
    for call in steps.iter_mut().flat_map(Step::calls_mut) {
        call.via = Some(detour);
    }
}
