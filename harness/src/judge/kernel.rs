//! The kernel's environment, against the host's.

use std::collections::BTreeMap;

use super::{Charge, Judge, Miss, Outcome, Stop, miss};
use crate::{
    clauses::Level,
    oracle::env::{allowed, comes_from_launcher, forbidding_clause},
    protocol::{Env, Observed},
    scenario::{KernelOutcome, Step},
    world::canaries,
};

impl Judge<'_> {
    pub(super) fn kernel(
        &mut self,
        step: &Step,
        observed: &Observed,
        charge: Charge<'_>,
    ) -> Outcome {
        let is_custom = self.world.run.python.is_some();
        let starting = if is_custom {
            Charge {
                clause: "rlm.resolve",
                ..charge
            }
        } else {
            charge
        };
        let should_start = step.kernel == Some(KernelOutcome::Starts);
        if let Some(reason) = &observed.refused {
            if should_start && !is_custom {
                return Err(Stop::Error(format!("the kernel did not start: {reason}")));
            }
            let missed = should_start.then(|| {
                miss(
                    "refused",
                    "the kernel starts",
                    format!("it did not: {reason}"),
                )
            });
            self.check(starting, missed);
            return Ok("refused");
        }
        let kernel = self.reported(observed.kernel.as_ref(), "kernel")?;
        let expected = if is_custom {
            "the command is not resolved"
        } else {
            "the kernel is refused"
        };
        self.check(
            starting,
            (!should_start).then(|| miss("through", expected, "the kernel started")),
        );
        self.environment(
            kernel.host_env.as_ref().unwrap_or(&self.world.run.env),
            &kernel.env,
            charge,
            is_custom,
        );
        Ok("started")
    }

    fn environment(&mut self, host: &Env, kernel: &Env, own: Charge<'_>, is_custom: bool) {
        let platform = self.world.run.platform;
        let mut names: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        let mut note = |clause, kind, name| {
            names
                .entry((if is_custom { "rlm.custom" } else { clause }, kind))
                .or_default()
                .push(name)
        };

        let mut offered: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut planted = BTreeMap::new();
        for (name, value) in host {
            match allowed(platform, name) {
                Some(listed) => offered.entry(listed).or_default().push(value),
                None => planted.extend(canaries(value).map(|canary| (canary, name.as_str()))),
            }
        }
        for (&(clause, name), values) in &offered {
            match kernel.get(name) {
                None => note(clause, "dropped", name),
                Some(value) if !values.contains(&value) && name != "TMPDIR" => {
                    note(clause, "altered", name)
                }
                Some(_) => {}
            }
        }
        for (name, value) in kernel {
            let mut sources = canaries(value)
                .filter_map(|canary| planted.get(canary).copied())
                .peekable();
            let is_leak = sources.peek().is_some();
            sources.for_each(|source| note(forbidding_clause(platform, source), "through", source));
            match allowed(platform, name) {
                _ if is_leak => {}
                Some((clause, canonical)) if canonical != name => note(clause, "misspelled", name),
                Some(listed) if !offered.contains_key(&listed) && name != "TMPDIR" => {
                    note("rlm.only", "invented", name)
                }
                None if comes_from_launcher(platform, name) => {}
                None if host.contains_key(name) => {
                    note(forbidding_clause(platform, name), "through", name)
                }
                None => note("rlm.only", "invented", name),
                Some(_) => {}
            }
        }

        self.check(own, None);
        for ((clause, kind), mut names) in names {
            names.dedup();
            let (expected, happened) = match kind {
                "dropped" => ("listed names arrive", "did not arrive"),
                "altered" => ("values arrive unchanged", "arrived with another value"),
                "misspelled" => (
                    "names arrive in their canonical spelling",
                    "arrived spelled so",
                ),
                "invented" => (
                    "only the host's own listed names arrive",
                    "arrived, though the host has no such variable",
                ),
                _ => ("names off the list stay out", "reached the kernel"),
            };
            let level = if clause == own.clause {
                own.level
            } else {
                Level::Must
            };
            let missed = miss(kind, expected, format!("{} {happened}", names.join(", ")));
            self.check(
                Charge { clause, level },
                Some(Miss {
                    variables: names.into_iter().map(str::to_owned).collect(),
                    ..missed
                }),
            );
        }
    }
}
