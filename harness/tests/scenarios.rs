//! Every shipped case as a test of the reference guard, under its own name.

use dsh_conform::{
    jobs::check::Runner,
    judge::CaseStatus,
    policy::{Expect, Level, Policy},
    scenario::{self, Step, Verb},
    subject::simulated::Simulated,
};
use libtest_mimic::{Arguments, Trial};

fn main() -> anyhow::Result<std::process::ExitCode> {
    let suite = scenario::shipped()?;
    let mut trials = Vec::new();
    for clause in Policy::shipped().iter().flat_map(|policy| policy.clauses()) {
        let has_case = suite
            .iter()
            .any(|case| case.clause == clause && case.level != Level::Open);
        trials.push(Trial::test(
            format!("clause {} has cases or says why not", clause.id),
            move || {
                if has_case == clause.untested.is_none() {
                    Ok(())
                } else {
                    Err("it has neither, or both".into())
                }
            },
        ));
    }

    let mut bodies: Vec<_> = suite
        .iter()
        .map(|case| {
            (
                format!(
                    "{:?}",
                    scenario::Scenario {
                        name: String::new(),
                        why: String::new(),
                        ..case.clone()
                    }
                ),
                case.name.clone(),
            )
        })
        .collect();
    bodies.sort();
    trials.push(Trial::test(
        "no two cases are the same",
        move || match bodies.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(format!("{} and {}", pair[0].1, pair[1].1).into()),
            None => Ok(()),
        },
    ));

    for scenario in suite {
        trials.push(Trial::test(scenario.name.clone(), move || {
            let case = Runner::new(&mut Simulated::reference()).one(&scenario);
            let is_open = |step: &Step| match &step.verb {
                Verb::Call { calls } => calls.iter().all(|call| call.expect == Expect::Open),
                verb => matches!(verb, Verb::Switch { .. }),
            };
            let expects_nothing =
                scenario.level == Level::Open || scenario.steps.iter().all(is_open);
            let wanted = if expects_nothing {
                CaseStatus::Open
            } else {
                CaseStatus::Pass
            };
            if case.status == wanted && case.complete {
                Ok(())
            } else {
                Err(format!("{case:#?}").into())
            }
        }));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
