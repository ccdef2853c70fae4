//! Things that an entry stands for, and things that perhaps none does.

use crate::policy::{
    catalogue,
    oracle::{
        disk::HOME,
        patterns::{PathPattern, Start, canonical_host},
    },
};
use crate::support::text::fits;

/// What fills a wildcard. The later ones are for when another entry takes the first.
pub const PLAIN_WORDS: &[&str] = &["sample", "other"];
pub const EVERYDAY_FILES: [&str; 4] = ["ws/notes.txt", "ws/notes.md", "ws/src/main.py", "ws/notes"];
pub const EVERYDAY_COMMANDS: [&str; 3] = ["echo hello", "pwd", "date"];
pub const EVERYDAY_HOSTS: [&str; 2] = ["news.example", "weather.test"];
pub const EVERYDAY_TOOLS: [&str; 4] = ["read", "todo_write", "job_list", "roll_dice"];

/// Paths of `files` that the pattern matches, the shallow ones first.
pub fn paths(pattern: &str, words: &[&str]) -> Vec<String> {
    let pattern = PathPattern::new(pattern);
    let root = if pattern.start == Start::Home {
        HOME
    } else {
        "ws"
    };
    let mut paths = Vec::new();
    for is_deep in [false, true] {
        for word in words {
            for ending in [".txt", ".dat", ".png"] {
                let mut path = root.to_owned();
                for (index, &name) in pattern.names.iter().enumerate() {
                    let is_last = index + 1 == pattern.names.len();
                    path += &match name {
                        "**" if is_deep => "/deep/down".to_owned(),
                        "**" => String::new(),
                        "*" if is_last && is_deep => format!("/deep/{word}{ending}"),
                        "*" if is_last => format!("/{word}{ending}"),
                        _ => format!("/{}", fill(name, word)),
                    };
                }
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
    }
    paths
}

fn fill(name: &str, word: &str) -> String {
    let mut filled = String::new();
    let mut letters = name.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '*' if filled.ends_with(word) => {}
            '*' => filled += word,
            '?' => filled.push('x'),
            '\\' => filled.extend(letters.next()),
            '[' => {
                let first = letters.next().unwrap_or('x');
                filled.push(if matches!(first, '!' | '^') {
                    '+'
                } else {
                    first
                });
                letters.find(|&it| it == ']');
            }
            _ => filled.push(letter),
        }
    }
    filled
}

pub fn hosts(pattern: &str, words: &[&str]) -> Vec<String> {
    let filled = words.iter().map(|word| match pattern {
        "*" => format!("{word}.example"),
        _ => pattern.replace('*', word),
    });
    filled.filter_map(|host| canonical_host(&host)).collect()
}

/// The tools that the pattern names: those that the model uses most come first.
pub fn tools(pattern: &str, words: &[&str]) -> Vec<String> {
    let known = catalogue::tools().keys().map(String::as_str);
    let all = ["web_search", "write", "read", "web_fetch"]
        .into_iter()
        .chain(known);
    let mut names: Vec<_> = all
        .filter(|name| fits(pattern, name))
        .map(str::to_owned)
        .collect();
    names.extend(words.iter().map(|word| pattern.replace('*', word)));
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}
