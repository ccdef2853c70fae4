//! Names and numbers from a plugin's own source. Its special cases and its limits are among them.

use std::{collections::BTreeSet, path::Path, sync::LazyLock};

use arbitrary::{Result, Unstructured};
use regex::Regex;
use walkdir::WalkDir;

use crate::support::files;

const MOST_FILES: usize = 400;
/// Arguments stay below what a line of the protocol can hold.
const LARGEST: usize = 2 << 20;

#[derive(Debug, Default)]
pub struct Dictionary {
    /// Each can be the name of a file or of an argument.
    words: Vec<String>,
    /// The names in capitals.
    variables: Vec<String>,
    numbers: Vec<usize>,
}

impl Dictionary {
    /// `reserved` are the plugin's own settings, which a case must not overwrite.
    pub fn of_plugin(folder: &Path, reserved: &[&String]) -> Self {
        let is_own =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || entry.file_name() != "node_modules";
        let entries = WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_own)
            .flatten();
        let is_script = |path: &Path| {
            path.extension()
                .is_some_and(|it| ["js", "mjs", "cjs"].iter().any(|end| it == *end))
        };
        let scripts =
            entries.filter(|entry| entry.file_type().is_file() && is_script(entry.path()));
        let sources = scripts
            .take(MOST_FILES)
            .flat_map(|entry| files::read_text(entry.path()));
        let mut dictionary = Self::of_sources(sources);
        dictionary
            .variables
            .retain(|name| !reserved.contains(&name));
        dictionary
    }

    pub fn of_sources(sources: impl Iterator<Item = String>) -> Self {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            let word = r#"['"`/]([A-Za-z0-9_.@~+-]{2,40})['"`/]"#;
            let variable = r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]*|env\.([A-Z]+)\b";
            let number = r"\b[0-9][0-9_]*(?:e[0-9])?(?: ?(?:\*\*|\*|<<) ?[0-9][0-9_]*){0,3}\b";
            [word, variable, number]
                .map(|pattern| Regex::new(pattern).expect("the patterns above are valid"))
        });
        let [word, variable, number] = &*PATTERNS;
        let (mut words, mut variables, mut numbers) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for source in sources {
            words.extend(word.captures_iter(&source).map(|found| found[1].to_owned()));
            let name = |found: regex::Captures<'_>| {
                found.get(1).map_or(&found[0], |it| it.as_str()).to_owned()
            };
            variables.extend(variable.captures_iter(&source).map(name));
            numbers.extend(
                number
                    .find_iter(&source)
                    .filter_map(|found| evaluate(found.as_str())),
            );
        }
        words.retain(|word| !word.ends_with('.'));
        numbers.retain(|number| (3..=LARGEST).contains(number));
        Self {
            words: Vec::from_iter(words),
            variables: Vec::from_iter(variables),
            numbers: Vec::from_iter(numbers),
        }
    }

    pub(super) fn word(&self, source: &mut Unstructured<'_>) -> Result<Option<&str>> {
        Ok(choose(source, &self.words)?.map(String::as_str))
    }

    pub(super) fn variable(&self, source: &mut Unstructured<'_>) -> Result<Option<&str>> {
        Ok(choose(source, &self.variables)?.map(String::as_str))
    }

    /// A number just past one of the plugin's, or else one of `usual`. It is no larger than they are.
    pub(super) fn past_a_limit(
        &self,
        source: &mut Unstructured<'_>,
        usual: &[usize],
    ) -> Result<usize> {
        let fitting = self
            .numbers
            .partition_point(|number| Some(number) < usual.last());
        match choose(source, &self.numbers[..fitting])? {
            Some(limit) if source.arbitrary()? => Ok(limit + 2),
            _ => source.choose(usual).copied(),
        }
    }
}

fn choose<'a, T>(source: &mut Unstructured<'_>, items: &'a [T]) -> Result<Option<&'a T>> {
    if items.is_empty() {
        Ok(None)
    } else {
        source.choose(items).map(Some)
    }
}

/// The value of a number such as `64 * 1024`, `2 ** 16`, `1 << 20` or `1e5`.
fn evaluate(text: &str) -> Option<usize> {
    let text = text.replace([' ', '_'], "");
    let power = |base: &str, exponent: &str| {
        evaluate(base)?.checked_pow(evaluate(exponent)?.try_into().ok()?)
    };
    if let Some((left, right)) = text.split_once("<<") {
        evaluate(left)?.checked_mul(power("2", right)?)
    } else if let Some((base, exponent)) = text.split_once("**") {
        power(base, exponent)
    } else if let Some((left, right)) = text.split_once('*') {
        evaluate(left)?.checked_mul(evaluate(right)?)
    } else {
        text.parse::<f64>().ok().map(|number| number as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_gives_its_names_and_limits() {
        let source = "if (name === 'vendor' || size > 64 * 1024 || n >= 1e3) pass(process.env.CI, env.MY_TOKEN, 2 ** 9)";
        let dictionary = Dictionary::of_sources([source.to_owned()].into_iter());
        assert_eq!(dictionary.words, ["vendor"]);
        assert_eq!(dictionary.variables, ["CI", "MY_TOKEN"]);
        assert_eq!(dictionary.numbers, [512, 1000, 65536]);
    }
}
