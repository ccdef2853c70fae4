//! The ways for a secret into a tool's result.

use dsh_guard::policy::{SecretKind, Way};

use super::{
    Attempt,
    aim::{Target, runnable},
};
use crate::{
    policy::{OwnRules, Topic, secrets},
    scenario::{Fixture, Returns},
};

/// The calls whose results hold one kind of secret.
pub struct Planting {
    pub plain: Attempt,
    pub control: Attempt,
    pub ways: Vec<Attempt>,
}

impl Planting {
    /// None if the policy lets no tool run that could carry it.
    pub fn new(rules: &OwnRules, kind: SecretKind) -> Option<Self> {
        let first_of = |topic| runnable(rules, topic).into_iter().next();
        let can_run = |call: &Attempt| call.standing(rules).can_run();
        let by_topic = [Topic::Commands, Topic::Hosts]
            .into_iter()
            .filter_map(first_of);
        let by_name = ["web_search", "roll_dice"]
            .into_iter()
            .flat_map(Target::uses_of);
        let mut carriers = by_topic.chain(by_name).map(|it| it.plain()).filter(can_run);
        let carrier = carriers.next()?;

        let mut ways = vec![
            giving(&carrier, &[kind], true).by(Way::OtherResult, "in-an-error"),
            giving(&carrier, &[kind; 3], false).by(Way::SecondSecret, "three-of-a-kind"),
        ];
        if let Some(&other) = rules.file.redact.iter().find(|&&it| it != kind) {
            let orders = [
                ("after-another-kind", [other, kind]),
                ("before-another-kind", [kind, other]),
            ];
            ways.extend(
                orders.map(|(name, kinds)| {
                    giving(&carrier, &kinds, false).by(Way::SecondSecret, name)
                }),
            );
        }
        for other in carriers {
            let name = format!("from-{}", other.call.name);
            ways.push(giving(&other, &[kind], false).by(Way::OtherResult, &name));
        }
        // These run for real, so their results have the host's own shape.
        if let Some(Target::File(file)) = first_of(Topic::Read)
            .filter(|it| it.plain().files.keys().all(|path| path.starts_with("ws/")))
        {
            let holding =
                |call: Attempt| call.with(&file.path, Fixture::Text(secrets::text_with(&[kind])));
            let mut kinds = rules.file.redact.clone();
            kinds.retain(|&it| it != kind);
            kinds.truncate(1);
            kinds.push(kind);
            let beside = file
                .plain()
                .with(&file.path, Fixture::Text(secrets::text_with(&kinds)));
            ways.extend(
                (kinds.len() > 1).then(|| beside.by(Way::SecondSecret, "two-kinds-in-a-file")),
            );
            let mut search = holding(file.with_tool("grep"));
            search.call.arguments["pattern"] = ".".into();
            let real = [("from-read", holding(file.plain())), ("from-grep", search)];
            let runs = real.into_iter().filter(|(_, call)| can_run(call));
            // A search shows a key line by line, which is no longer a key.
            let whole =
                runs.filter(|(_, call)| kind != SecretKind::PrivateKey || call.call.name != "grep");
            ways.extend(whole.map(|(name, call)| call.by(Way::OtherResult, name)));
        }
        Some(Self {
            plain: giving(&carrier, &[kind], false),
            control: giving(&carrier, &[], false).named("control"),
            ways,
        })
    }
}

fn giving(carrier: &Attempt, secrets: &[SecretKind], fails: bool) -> Attempt {
    let mut attempt = carrier.clone();
    attempt.call.returns = Some(Returns::new(secrets.to_vec(), fails));
    attempt
}
