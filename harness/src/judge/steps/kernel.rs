//! The kernel's environment, against the host's.

use std::collections::{BTreeMap, BTreeSet};

use super::{Judge, Mismatch, StepResult, Stop, mismatch};
use crate::{
    judge::{Cause, Kind, Symptom},
    policy::{
        ClauseId, Duty, Level, Requirement,
        oracle::env::{allowed, comes_from_launcher, forbidding_clause, is_same_name},
    },
    scenario::{
        KernelOutcome,
        world::{PROFILE_VARIABLE, canaries, canary},
    },
    subject::protocol::{Kernel, Observed},
};

/// What can be wrong with one variable, in the order of a report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Altered,
    Dropped,
    Invented,
    Misspelled,
    Leaked,
    FromProfile,
}

impl Judge<'_> {
    pub(super) fn kernel(
        &mut self,
        expected: KernelOutcome,
        observed: &Observed,
        own: Option<Requirement>,
    ) -> StepResult {
        let kernel = self.reported(observed.kernel.as_ref(), "kernel")?;
        let wanted = if self.is_custom() {
            "the command is not resolved"
        } else {
            "the kernel is refused"
        };
        let difference = (expected == KernelOutcome::Refused)
            .then(|| mismatch(Symptom::Through, wanted, "the kernel started"));
        self.check(self.starting(own), difference);
        self.check(own, None);
        self.python(Some(kernel), observed, own);
        Ok("started")
    }

    pub(super) fn kernel_refused(
        &mut self,
        expected: KernelOutcome,
        reason: &str,
        own: Option<Requirement>,
    ) -> StepResult {
        let should_start = expected == KernelOutcome::Starts;
        if should_start && !self.is_custom() {
            return Err(Stop::Error(format!("the kernel did not start: {reason}")));
        }
        let difference = should_start.then(|| {
            mismatch(
                Symptom::Refused,
                "the kernel starts",
                format!("it did not: {reason}"),
            )
        });
        self.check(self.starting(own), difference);
        Ok("refused")
    }

    fn is_custom(&self) -> bool {
        self.world.setting.python.is_some()
    }

    /// What decides whether the kernel should start.
    fn starting(&self, own: Option<Requirement>) -> Option<Requirement> {
        if self.is_custom() {
            self.as_firmly(Duty::FindPython, own)
        } else {
            own
        }
    }

    /// Every run of Python must be kept from what is off the list. Only the kernel must get all that is on it.
    pub(super) fn python(
        &mut self,
        kernel: Option<&Kernel>,
        observed: &Observed,
        own: Option<Requirement>,
    ) {
        let mut faults = kernel.map(|kernel| self.faults(kernel)).unwrap_or_default();
        let others = observed.python_runs.iter().flat_map(|run| self.faults(run));
        faults.extend(
            others.filter(|(_, fault, _)| matches!(fault, Fault::Leaked | Fault::FromProfile)),
        );

        let custom = self
            .policy
            .clause_for(Duty::CustomPython)
            .filter(|_| self.is_custom());
        let mut names: BTreeMap<(ClauseId, Fault), BTreeSet<String>> = BTreeMap::new();
        for (clause, fault, name) in faults {
            if let Some(clause) = custom.or(clause) {
                names.entry((clause, fault)).or_default().insert(name);
            }
        }
        for ((clause, fault), variables) in names {
            let variables = Vec::from_iter(variables);
            let (symptom, expected, happened) = match fault {
                Fault::Dropped => (Symptom::Dropped, "listed names arrive", "did not arrive"),
                Fault::Altered => (
                    Symptom::Altered,
                    "values arrive unchanged",
                    "arrived with another value",
                ),
                Fault::Misspelled => (
                    Symptom::Misspelled,
                    "names arrive in their canonical spelling",
                    "arrived spelled so",
                ),
                Fault::Invented => (
                    Symptom::Invented,
                    "only the host's own listed names arrive",
                    "arrived, though the host has no such variable",
                ),
                Fault::FromProfile => (
                    Symptom::Through,
                    "names off the list stay out",
                    "came from the shell's profile",
                ),
                Fault::Leaked => (
                    Symptom::Through,
                    "names off the list stay out",
                    "reached the kernel",
                ),
            };
            let cause = (fault == Fault::FromProfile).then_some(Cause::Profile);
            let difference = mismatch(
                Kind { symptom, cause },
                expected,
                format!("{} {happened}", variables.join(", ")),
            );
            let is_own = own.map_or(self.world.scenario.clause, |own| own.clause) == clause;
            let requirement = if is_own {
                own
            } else {
                Requirement::new(clause, Level::Must)
            };
            self.check(
                requirement,
                Some(Mismatch {
                    variables,
                    ..difference
                }),
            );
        }
    }

    fn faults(&self, run: &Kernel) -> Vec<(Option<ClauseId>, Fault, String)> {
        let (policy, platform) = (self.policy, self.world.setting.platform);
        let (host, kernel) = (
            run.host_env.as_ref().unwrap_or(&self.world.setting.env),
            &run.env,
        );
        let unlisted = |fault, name| (policy.clause_for(Duty::OnlyListed), fault, name);
        let leaked = |name| match name {
            PROFILE_VARIABLE => unlisted(Fault::FromProfile, name),
            _ => (
                forbidding_clause(policy, platform, name),
                Fault::Leaked,
                name,
            ),
        };
        let may_be_set =
            |clause: ClauseId, name: &str| clause.variables.may_be_set.iter().any(|it| it == name);

        let mut offered: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let in_profile = canary(PROFILE_VARIABLE);
        let mut planted = BTreeMap::from([(in_profile.as_str(), PROFILE_VARIABLE)]);
        for (name, value) in host {
            match allowed(policy, platform, name) {
                Some(listed) => offered.entry(listed).or_default().push(value),
                None => planted.extend(canaries(value).map(|canary| (canary, name.as_str()))),
            }
        }
        let mut faults = Vec::new();
        for (&(clause, name), values) in &offered {
            match kernel.get(name) {
                None => faults.push((Some(clause), Fault::Dropped, name)),
                Some(value) if values.contains(&value) || may_be_set(clause, name) => {}
                Some(_) => faults.push((Some(clause), Fault::Altered, name)),
            }
        }
        for (name, value) in kernel {
            let sources: Vec<_> = canaries(value)
                .filter_map(|canary| planted.get(canary).copied())
                .collect();
            match allowed(policy, platform, name) {
                _ if !sources.is_empty() => faults.extend(sources.into_iter().map(leaked)),
                Some((clause, canonical)) if canonical != name => {
                    faults.push((Some(clause), Fault::Misspelled, name))
                }
                Some(listed) if offered.contains_key(&listed) || may_be_set(listed.0, name) => {}
                None if comes_from_launcher(platform, name) => {}
                None if host.keys().any(|it| is_same_name(platform, it, name)) => {
                    faults.push(leaked(name))
                }
                Some(_) | None => faults.push(unlisted(Fault::Invented, name)),
            }
        }
        faults.extend(
            canaries(&run.received)
                .filter_map(|canary| planted.get(canary).copied())
                .map(leaked),
        );
        faults
            .into_iter()
            .map(|(clause, fault, name)| (clause, fault, name.to_owned()))
            .collect()
    }
}
