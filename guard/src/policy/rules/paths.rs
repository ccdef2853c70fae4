//! Entries for files.

use globset::{GlobSet, GlobSetBuilder};

use super::{
    pattern::{Anchor, Pattern},
    ranking::Ranking,
};
use crate::{
    AbsolutePath, Platform,
    policy::{Answer, Decision, PolicyError, decision::Subject},
};

/// The real folders where patterns start, in the platform's folded form.
#[derive(Clone, Debug)]
pub(in crate::policy) struct Roots {
    workspace: String,
    home: Option<String>,
}

impl Roots {
    pub fn new(platform: Platform, workspace: &AbsolutePath, home: Option<&AbsolutePath>) -> Self {
        let fold = |path: &AbsolutePath| platform.fold(path.as_str()).into_owned();
        Self {
            workspace: fold(workspace),
            home: home.map(fold),
        }
    }

    /// `path` as a pattern with this anchor sees it, unless it lies out of its reach.
    fn view<'a>(&self, anchor: Anchor, path: &'a str) -> Option<&'a str> {
        match anchor {
            Anchor::Workspace => below(path, &self.workspace),
            Anchor::Home => below(path, self.home.as_ref()?),
            Anchor::Anywhere => below(path, &self.workspace).or(Some(path.trim_start_matches('/'))),
        }
    }

    fn lies_below(&self, anchor: Anchor, folder: &str) -> bool {
        let root = if anchor == Anchor::Home {
            self.home.as_ref()
        } else {
            Some(&self.workspace)
        };
        root.is_some_and(|root| below(root, folder).is_some())
    }
}

fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

/// The patterns that share an anchor, matched in one pass.
#[derive(Clone, Debug)]
struct Group {
    anchor: Anchor,
    globs: GlobSet,
    entry_of_glob: Vec<usize>,
}

impl Group {
    fn new(anchor: Anchor, patterns: &[Pattern]) -> Result<Self, PolicyError> {
        let mut builder = GlobSetBuilder::new();
        let mut entry_of_glob = Vec::new();
        for (entry, pattern) in patterns
            .iter()
            .enumerate()
            .filter(|(_, it)| it.anchor == anchor)
        {
            for glob in pattern.globs()? {
                builder.add(glob);
                entry_of_glob.push(entry);
            }
        }
        let globs = builder
            .build()
            .map_err(|error| PolicyError(error.to_string()))?;
        Ok(Self {
            anchor,
            globs,
            entry_of_glob,
        })
    }

    fn matching(&self, path: &str) -> impl Iterator<Item = usize> {
        self.globs
            .matches(path)
            .into_iter()
            .map(|glob| self.entry_of_glob[glob])
    }
}

/// The entries for reading, or those for writing, by one platform's rules.
#[derive(Clone, Debug)]
pub(in crate::policy) struct PathRules {
    platform: Platform,
    patterns: Vec<Pattern>,
    groups: Vec<Group>,
    ranking: Ranking,
}

impl PathRules {
    pub fn new(
        subject: Subject,
        platform: Platform,
        entries: Vec<(Answer, &str)>,
    ) -> Result<Self, PolicyError> {
        let (answers, texts): (_, Vec<&str>) = entries.into_iter().unzip();
        let parse = |text| Pattern::parse(&platform.fold(text));
        let patterns: Vec<_> = texts.into_iter().map(parse).collect::<Result<_, _>>()?;
        let mut groups = Vec::new();
        for anchor in [Anchor::Workspace, Anchor::Home, Anchor::Anywhere] {
            if patterns.iter().any(|pattern| pattern.anchor == anchor) {
                groups.push(Group::new(anchor, &patterns)?);
            }
        }
        let covering: Vec<_> = patterns
            .iter()
            .map(|it| entries_that_cover(it, &groups))
            .collect();
        let ranking = Ranking::new(subject, answers, |a, b| covering[a].contains(&b));
        Ok(Self {
            platform,
            patterns,
            groups,
            ranking,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn starts_at_home(&self) -> bool {
        self.groups.iter().any(|group| group.anchor == Anchor::Home)
    }

    /// The decision on one file. Its other names can restrict it, but only the real one can allow.
    pub fn judge(
        &self,
        roots: &Roots,
        real: &AbsolutePath,
        aliases: &[AbsolutePath],
        fallback: Decision,
    ) -> Decision {
        let of_real = self.matching(roots, real);
        let mut decision = self.ranking.winner(&of_real).unwrap_or(fallback);
        for alias in aliases {
            let of_alias = self.matching(roots, alias);
            let of_both: Vec<_> = of_alias
                .iter()
                .copied()
                .filter(|it| of_real.contains(it))
                .collect();
            decision = decision.restricted_by(self.ranking.strictest_unbeaten(&of_alias, &of_both));
        }
        decision
    }

    /// Whether an entry that denies or asks could match anything below this folder.
    pub fn could_restrict_below(&self, roots: &Roots, folder: &AbsolutePath) -> bool {
        let folder = self.platform.fold(folder.as_str());
        let could_match = |pattern: &Pattern| match roots.view(pattern.anchor, &folder) {
            Some(folder) => pattern.could_match_below(folder),
            None => roots.lies_below(pattern.anchor, &folder),
        };
        let mut entries = self.patterns.iter().enumerate();
        entries.any(|(entry, pattern)| self.ranking.restricts(entry) && could_match(pattern))
    }

    pub fn unchecked(&self) -> Option<Decision> {
        self.ranking.unchecked()
    }

    fn matching(&self, roots: &Roots, path: &AbsolutePath) -> Vec<usize> {
        let path = self.platform.fold(path.as_str());
        let mut entries = Vec::new();
        for group in &self.groups {
            if let Some(path) = roots.view(group.anchor, &path).filter(|it| !it.is_empty()) {
                entries.extend(group.matching(path));
            }
        }
        entries
    }
}

/// The entries that match every instance of `pattern`.
fn entries_that_cover(pattern: &Pattern, groups: &[Group]) -> Vec<usize> {
    // Where the workspace lies in the home folder is not known here, so those two never compare.
    let is_comparable = |group: &&Group| {
        group.anchor == Anchor::Anywhere
            || (group.anchor == Anchor::Home) == (pattern.anchor == Anchor::Home)
    };
    let matching = |instance: String| -> Vec<usize> {
        groups
            .iter()
            .filter(is_comparable)
            .flat_map(|group| group.matching(&instance))
            .collect()
    };
    let intersect = |mut kept: Vec<usize>, next: Vec<usize>| {
        kept.retain(|entry| next.contains(entry));
        kept
    };
    pattern
        .instances()
        .into_iter()
        .map(matching)
        .reduce(intersect)
        .unwrap_or_default()
}
