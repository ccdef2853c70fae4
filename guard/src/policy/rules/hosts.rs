//! Entries for hosts.

use std::net::Ipv6Addr;

use url::{Host, Url};

use super::ranking::Ranking;
use crate::policy::{Answer, Decision, PolicyError, decision::Subject};

/// The hosts that one entry names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::policy) enum Hosts {
    All,
    /// Those that end with this text, which starts with a dot.
    Below(String),
    One(String),
}

impl Hosts {
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        if text == "*" {
            return Ok(Self::All);
        }
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self::One(canonical(Host::Ipv6(address))));
        }
        let suffix = text.strip_prefix("*.");
        let name = suffix.unwrap_or(text);
        let host = Host::parse(name)
            .map_err(|_| "write a host alone, with no scheme, user, port or path")?;
        let is_domain = matches!(host, Host::Domain(_));
        let name = canonical(host);
        let fits = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        let is_label = |label: &str| !label.is_empty() && label.chars().all(fits);
        match suffix {
            _ if is_domain && !name.split('.').all(is_label) => {
                Err("write a host, `*.suffix` or `*`".into())
            }
            Some(_) if is_domain => Ok(Self::Below(format!(".{name}"))),
            Some(_) => Err("`*.` cannot stand before a numeric address".into()),
            None => Ok(Self::One(name)),
        }
    }

    fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, _) => true,
            (Self::Below(suffix), Self::Below(name) | Self::One(name)) => name.ends_with(suffix),
            _ => self == other,
        }
    }
}

/// One spelling for each host.
fn canonical(host: Host) -> String {
    match host {
        Host::Domain(name) => name.trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_canonical().to_string(),
    }
}

fn host_of(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    // A scheme that the standard does not know, such as `ssh`, leaves its host as it was spelled.
    let host = Host::parse(url.host_str()?).ok()?;
    Some(canonical(host))
}

#[derive(Clone, Debug)]
pub(in crate::policy) struct HostRules {
    entries: Vec<Hosts>,
    ranking: Ranking,
}

impl HostRules {
    pub fn new(entries: Vec<(Answer, &str)>) -> Result<Self, PolicyError> {
        let (answers, texts): (_, Vec<&str>) = entries.into_iter().unzip();
        let entries: Vec<_> = texts
            .into_iter()
            .map(Hosts::parse)
            .collect::<Result<_, _>>()?;
        let ranking = Ranking::new(Subject::Hosts, answers, |a, b| {
            entries[b].contains(&entries[a])
        });
        Ok(Self { entries, ranking })
    }

    pub fn judge(&self, address: &str) -> Option<Decision> {
        let Some(host) = host_of(address).map(Hosts::One) else {
            return self.unchecked();
        };
        let entries = 0..self.entries.len();
        let matching: Vec<_> = entries
            .filter(|&entry| self.entries[entry].contains(&host))
            .collect();
        self.ranking.winner(&matching)
    }

    pub fn unchecked(&self) -> Option<Decision> {
        self.ranking.unchecked()
    }
}
