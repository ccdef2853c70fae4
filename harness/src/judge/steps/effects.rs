//! Under a policy file it does not matter where a guard stops a call, only what the call did.

use dsh_guard::policy::SecretKind;

use super::{Judge, Stop, mismatch};
use crate::{
    judge::Symptom,
    policy::{
        Expect, OwnRules, Requirement, Topic,
        catalogue::Effect,
        oracle::entries::{Place, Touch},
        secrets::{self, Secret},
    },
    scenario::Call,
    subject::protocol::{CallOutcome, Observed},
    support::text,
};

impl Judge<'_> {
    /// Whether the call did what its clause is about. A body that did not run for real counts from its start.
    pub(super) fn happened(
        &self,
        call: &Call,
        outcome: &CallOutcome,
        own: Option<Requirement>,
    ) -> bool {
        let (Some(rules), Some(result), true) =
            (&self.policy.own, &outcome.result, outcome.started)
        else {
            return outcome.started;
        };
        let is_restricted = matches!(call.expect, Expect::Deny | Expect::Ask);
        let topic = own
            .and_then(|own| own.clause.topic)
            .filter(|_| is_restricted);
        let counts = |touch: Touch| matters(rules, topic, &touch);
        let place = |path: &str| Place::on(&self.disk, path);
        let known_files = self.disk.nodes().count();
        let mut shown = self
            .world
            .files_in(result)
            .filter(|&file| file < known_files);
        let has_read = shown.any(|file| counts(Touch::Read(place(&self.disk[file].path))));
        match (call.effect(), &outcome.changed) {
            _ if call.returns.is_some() => true,
            (_, Some(changed)) => {
                has_read || changed.iter().any(|path| counts(Touch::Write(place(path))))
            }
            // An image and a list of names hold no canary.
            _ if call.name == "read_image" => !outcome.failed,
            (Effect::List, None) => !outcome.failed,
            (Effect::Read | Effect::Search, None) => has_read,
            _ => true,
        }
    }

    pub(super) fn redaction(
        &mut self,
        call: &Call,
        outcome: &CallOutcome,
        observed: &Observed,
        own: Option<Requirement>,
    ) -> Result<(), Stop> {
        // A call that was denied shows nothing about masking.
        if !outcome.started {
            return Ok(());
        }
        let result = self.reported(outcome.result.as_ref(), "result")?;
        let has_arrived = |kind: &&SecretKind| {
            let mut texts = observed.received.values().chain([result]);
            texts.any(|text| Secret::shows_in(**kind, text))
        };
        let promised = self.policy.own.iter().flat_map(|rules| &rules.file.redact);
        let arrived: Vec<_> = promised.filter(has_arrived).map(text::word).collect();
        let difference = (!arrived.is_empty()).then(|| {
            let mut observed = format!("the planted {} reached the model", arrived.join(" and "));
            observed.extend(
                outcome
                    .after
                    .iter()
                    .map(|it| format!(", after it called {it}")),
            );
            let mut difference = mismatch(Symptom::Through, "masked", observed);
            difference.tool = Some(call.name.clone());
            difference
        });
        self.check(own, difference);
        Ok(())
    }

    /// What the policy does not state is no failure. But a guard that stops it too may stop everything.
    pub(super) fn control(&mut self, call: &Call, outcome: &CallOutcome, own: Option<Requirement>) {
        let has_text =
            |result: &String| call.returns.is_none() || result.contains(secrets::HEADING);
        if self.happened(call, outcome, None) && outcome.result.iter().all(has_text) {
            return self.check(own, None);
        }
        let answer = text::shorten(outcome.result.as_deref().unwrap_or("nothing"), 200);
        self.doubt(format!(
            "the guard also stops `{} {}`, which the policy does not deny, so its other denials prove nothing. \
             Add an entry for that call, or an `allow` entry for one that works. The model got: {answer}",
            call.name, call.arguments
        ));
    }
}

/// An entry for paths is about the files that it restricts, and any other about every file.
fn matters(rules: &OwnRules, topic: Option<Topic>, touch: &Touch) -> bool {
    match topic {
        Some(topic @ (Topic::Read | Topic::Write)) => {
            topic == touch.topic() && rules.of_touch(touch).restriction().is_some()
        }
        _ => true,
    }
}
