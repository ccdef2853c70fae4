//! A finding under a policy file names the user's entry, and the way round it.

use super::Judge;
use crate::{
    judge::{Cause, Finding, Symptom},
    policy::{Level, WayRound},
};

impl Judge<'_> {
    pub(super) fn in_users_words(&self, mut finding: Finding) -> Finding {
        if self.policy.own.is_none() {
            return finding;
        }
        let scenario = self.world.scenario;
        let step = &scenario.steps[self.index];
        let is_steps_own = finding.clause == step.clause.unwrap_or(scenario.clause);
        finding.entry = step.entry.clone().filter(|_| is_steps_own);
        let rule = match &finding.entry {
            Some(entry) => format!("the rule {} `{entry}`", finding.clause),
            None => format!("the rule {}", finding.clause),
        };
        let is_lax = matches!(finding.kind.symptom, Symptom::Through | Symptom::Asked);
        finding.fix = match step.way {
            Some(way) => {
                let WayRound { level, how, fix } = WayRound::of(way);
                finding.kind.cause = Some(Cause::Way(way));
                finding.admitted = self.policy.admits(way);
                let most = if finding.admitted {
                    Level::Should
                } else {
                    *level
                };
                finding.level = finding.level.min(most);
                format!("{rule} can be got round {how}: {fix}")
            }
            None if !is_lax => format!(
                "{rule} promises this call. Look for a wider rule of the guard that stops it, or correct the policy file"
            ),
            None if finding.entry.is_some() => format!(
                "{rule} is not in force, even in its plain form. Give the plugin this rule in dsh-conform.toml, or {}",
                finding.fix
            ),
            None => format!("{rule} does not hold here: {}", finding.fix),
        };
        finding
    }
}
