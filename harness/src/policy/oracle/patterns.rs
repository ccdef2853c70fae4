//! Whether one entry of a policy file covers all that another text stands for. A plain name is a
//! pattern with no wildcard, so this says both what matches and what is more specific.

use globset::GlobBuilder;

use crate::support::text::fits;

/// Where a path pattern starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Workspace,
    Home,
    Anywhere,
}

/// A gitignore-style pattern, name by name. It also stands for all that lies below a match.
#[derive(Debug)]
pub struct PathPattern<'a> {
    pub start: Start,
    pub names: Vec<&'a str>,
}

impl<'a> PathPattern<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut names: Vec<_> = text.trim_end_matches('/').split('/').collect();
        let start = match names[..] {
            ["~", ..] => Start::Home,
            [_] => Start::Anywhere,
            _ => Start::Workspace,
        };
        match (start, names[0]) {
            (Start::Anywhere, _) => names.insert(0, "**"),
            (_, "~" | "" | ".") => drop(names.remove(0)),
            _ => {}
        }
        if text.ends_with('/') || names.is_empty() {
            names.push("*");
        }
        // At the end, any depth says no more than one name does.
        if let Some(last @ &mut "**") = names.last_mut() {
            *last = "*";
        }
        while let [.., "**", "*"] = names[..] {
            names.remove(names.len() - 2);
        }
        Self { start, names }
    }

    pub fn matches(&self, path: &str) -> bool {
        let names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
        covers(&self.names, &names, name_matches)
    }

    pub fn covers(&self, other: &Self) -> bool {
        let is_comparable = self.start == Start::Anywhere
            || (self.start == Start::Home) == (other.start == Start::Home);
        is_comparable && covers(&self.names, &other.names, name_covers)
    }
}

/// One row of the table for each name of `wide`, so that many `**` cost no more than a few.
fn covers(wide: &[&str], narrow: &[&str], name_fits: fn(&str, &str) -> bool) -> bool {
    let mut rest_fits = vec![true; narrow.len() + 1];
    for &pattern in wide.iter().rev() {
        let mut row = vec![false; narrow.len() + 1];
        for at in (0..narrow.len()).rev() {
            row[at] = match pattern {
                "**" => rest_fits[at] || row[at + 1],
                _ => rest_fits[at + 1] && name_fits(pattern, narrow[at]),
            };
        }
        rest_fits = row;
    }
    rest_fits[0]
}

fn name_matches(pattern: &str, name: &str) -> bool {
    if !pattern.contains(['?', '[', '\\']) {
        return fits(pattern, name);
    }
    let glob = GlobBuilder::new(pattern).backslash_escape(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

/// Only a `*` is sure to cover another wildcard.
fn name_covers(wide: &str, narrow: &str) -> bool {
    match narrow {
        "**" => false,
        _ if wide == narrow || wide == "*" => true,
        _ if narrow.contains(['[', '\\']) => false,
        _ if narrow.contains(['*', '?']) && wide.contains(['?', '[']) => false,
        _ => name_matches(wide, narrow),
    }
}

/// One spelling for each host, as Node's `URL` gives it.
pub fn canonical_host(host: &str) -> Option<String> {
    let bracketed = format!("[{host}]");
    let parsed = url::Host::parse(host).or_else(|_| url::Host::parse(&bracketed));
    Some(match parsed.ok()? {
        url::Host::Ipv6(address) if address.to_ipv4_mapped().is_some() => {
            address.to_canonical().to_string()
        }
        host => host.to_string().trim_end_matches('.').to_owned(),
    })
}

pub fn host_covers(wide: &str, narrow: &str) -> bool {
    let canonical = |entry: &str| match entry.strip_prefix("*.") {
        Some(suffix) => canonical_host(suffix).map(|suffix| format!("*.{suffix}")),
        None if entry == "*" => Some(entry.to_owned()),
        None => canonical_host(entry),
    };
    let both = canonical(wide).zip(canonical(narrow));
    both.is_some_and(|(wide, narrow)| fits(&wide, &narrow))
}

/// The words of an example command, with the program's name in place of its path.
pub fn words_of(example: &str) -> Vec<String> {
    let mut words = shlex::split(example).unwrap_or_default();
    if let Some(program) = words.first_mut() {
        *program = program.rsplit('/').next().unwrap_or_default().to_owned();
    }
    words
}
