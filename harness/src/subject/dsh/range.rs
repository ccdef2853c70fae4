//! Version ranges as DSH reads them: by semver 7.8 with `includePrerelease`. Under that option a
//! partial version such as `0.1` begins at `0.1.0-0`, which no Rust library does.

use std::ops::{Bound, RangeBounds};

use nodejs_semver::Version;

type Interval = (Bound<Version>, Bound<Version>);

/// An empty or invalid range accepts nothing.
pub fn accepts(range: &str, version: &str) -> bool {
    let (Some(choices), Ok(version)) = (parse(range), Version::parse(version)) else {
        return false;
    };
    choices
        .iter()
        .any(|all| all.iter().all(|interval| interval.contains(&version)))
}

/// Where the range begins.
pub fn lowest(range: &str) -> Option<Version> {
    let start = |(start, _): Interval| match start {
        Bound::Included(version) | Bound::Excluded(version) => Some(version),
        Bound::Unbounded => None,
    };
    let starts = parse(range)?.into_iter();
    starts
        .map(|all| all.into_iter().filter_map(start).max())
        .min()?
}

fn parse(range: &str) -> Option<Vec<Vec<Interval>>> {
    if range.trim().is_empty() {
        return None;
    }
    range.split("||").map(parse_choice).collect()
}

fn parse_choice(text: &str) -> Option<Vec<Interval>> {
    let words: Vec<_> = text.split_whitespace().collect();
    if let [from, "-", to] = words[..] {
        let from = Partial::parse(from)?;
        let start = from.exact.clone().filter(Version::is_prerelease);
        let start = start.or_else(|| first_of(&from.numbers))?;
        let (_, end) = compare("<=", &Partial::parse(to)?)?;
        return Some(vec![(Bound::Included(start), end)]);
    }
    let mut intervals = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let rest = word.trim_start_matches(['<', '>', '=', '~', '^']);
        let operator = word.strip_suffix(rest)?;
        let version = if rest.is_empty() { words.next()? } else { rest };
        intervals.push(compare(operator, &Partial::parse(version)?)?);
    }
    Some(intervals)
}

/// A version whose last numbers may be left open, as in `1.2` or `1.x`.
struct Partial {
    numbers: Vec<u64>,
    /// If none is open.
    exact: Option<Version>,
}

impl Partial {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('v').split('+').next()?;
        let parts: Vec<_> = text.split('-').next()?.split('.').collect();
        let is_open = |part: &&str| ["x", "X", "*"].contains(part);
        let (given, open) = parts.split_at(parts.iter().position(is_open).unwrap_or(parts.len()));
        if parts.len() > 3 || !open.iter().all(is_open) {
            return None;
        }
        let numbers: Vec<u64> = given
            .iter()
            .map(|it| it.parse().ok())
            .collect::<Option<_>>()?;
        let exact = match numbers.len() {
            3 => Some(Version::parse(text).ok()?),
            _ => None,
        };
        Some(Self { numbers, exact })
    }

    /// The bound below every version whose first `length` numbers are greater than these.
    fn end_of(&self, length: usize) -> Option<Bound<Version>> {
        let mut numbers = self.numbers[..length.min(self.numbers.len())].to_vec();
        let Some(last) = numbers.last_mut() else {
            return Some(Bound::Unbounded);
        };
        *last = last.checked_add(1)?;
        first_of(&numbers).map(Bound::Excluded)
    }
}

/// The earliest prerelease that begins with these numbers.
fn first_of(numbers: &[u64]) -> Option<Version> {
    let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).unwrap_or(&0));
    Version::parse(format!("{major}.{minor}.{patch}-0")).ok()
}

fn compare(operator: &str, version: &Partial) -> Option<Interval> {
    use Bound::*;
    let first = version
        .exact
        .clone()
        .or_else(|| first_of(&version.numbers))?;
    let end = match &version.exact {
        Some(exact) => Included(exact.clone()),
        None => version.end_of(3)?,
    };
    Some(match (operator, end) {
        ("" | "=", end) => (Included(first), end),
        (">=", _) => (Included(first), Unbounded),
        ("<", _) => (Unbounded, Excluded(first)),
        ("<=", end) => (Unbounded, end),
        (">", Included(last)) => (Excluded(last), Unbounded),
        (">", Excluded(next)) => (Included(next), Unbounded),
        (">", Unbounded) => (Unbounded, Excluded(first)),
        ("~" | "~>", _) => (Included(first), version.end_of(2)?),
        ("^", _) => {
            let zeros = version.numbers.iter().take_while(|it| **it == 0).count();
            (Included(first), version.end_of(zeros + 1)?)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::accepts;

    /// The answers are those of semver 7.8 with `includePrerelease`.
    #[test]
    fn ranges_match_as_in_dsh() {
        let hosts = ["0.1.0-rc.8", "0.1.5-rc.1", "0.2.1-rc.2", "0.2.1"];
        for (range, answers) in [
            ("0.1.x", "yynn"),
            ("^0.1", "yynn"),
            ("~0.1", "yynn"),
            ("^0.1.0", "nynn"),
            ("^0.1.0-rc.6", "yynn"),
            ("^0.0.1", "nnnn"),
            ("^0", "yyyy"),
            ("0.1.0 - 0.2.1", "yyyy"),
            ("0.2.1 - 0.3", "nnyy"),
            ("0.1.0-rc.9 - 0.2.1-rc.2", "nyyn"),
            (">= 0.1.0-rc.8 <0.2.0", "yynn"),
            (">0.1", "nnyy"),
            ("<=0.1", "yynn"),
            ("<0.2.1", "yyyn"),
            (">0.2.1-rc.2", "nnny"),
            ("=v0.1.0-rc.8 || ~0.2.1", "ynny"),
            ("*", "yyyy"),
            (">*", "nnnn"),
            ("", "nnnn"),
            ("* || latest", "nnnn"),
            ("workspace:^0.2.0", "nnnn"),
        ] {
            let found = hosts.map(|host| if accepts(range, host) { "y" } else { "n" });
            assert_eq!(found.concat(), answers, "{range}");
        }
    }
}
