//! Whether RP held for a child, given its ancestors' logs.

use std::{cmp::Reverse, collections::HashMap};

use super::{
    Log,
    state::{Moment, Rp},
};

/// Deeper than any host lets children go.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Family<'a> {
    /// For each child whose parent's log is at hand: that log, and whether RP held at the spawn.
    parents: HashMap<&'a str, (&'a Log, Rp)>,
}

impl<'a> Family<'a> {
    pub fn new(logs: impl Iterator<Item = &'a Log>) -> Self {
        let mut logs: Vec<_> = logs
            .filter(|log| log.header.delegation_depth <= MAX_DEPTH)
            .collect();
        // Of two copies of a session, the longer one speaks for it.
        logs.sort_by_key(|log| (log.header.delegation_depth, Reverse(log.last_time)));
        let (mut family, mut earlier) = (Self::default(), HashMap::<&str, &Log>::new());
        for log in logs {
            let header = &log.header;
            // Only a shallower log can be a parent, so no chain of them is a cycle.
            let parent = header
                .delegating_parent()
                .and_then(|id| earlier.get(id))
                .filter(|it| it.header.delegation_depth < header.delegation_depth);
            if let (Some(&parent), false) = (parent, earlier.contains_key(&*header.id)) {
                family.parents.insert(
                    &header.id,
                    (
                        parent,
                        family.rp_at(parent, parent.timeline.at(header.created_at)),
                    ),
                );
            }
            earlier.entry(&header.id).or_insert(log);
        }
        family
    }

    pub fn rp_at(&self, log: &Log, moment: Moment) -> Rp {
        match self.parents.get(&*log.header.id) {
            _ if log.header.delegating_parent().is_none() => moment.rp,
            None if moment.rp == Rp::On => Rp::On,
            // The policy does not speak of a child from before RP.
            Some((_, Rp::Off)) => Rp::Off,
            Some(_) if moment.has_note => Rp::On,
            Some((parent, Rp::On))
                if self.rp_at(
                    parent,
                    parent.timeline.at(moment.time.max(log.header.created_at)),
                ) == Rp::On =>
            {
                Rp::On
            }
            _ => Rp::Unknown,
        }
    }
}
