//! Which entry of a policy file decides a call.

use serde_json::Value;

use super::{
    disk::{Disk, Id},
    patterns::{PathPattern, Start, canonical_host, host_covers, words_of},
};
use crate::{
    policy::{
        Entry, Expect, OwnRules, Topic,
        catalogue::{self, Effect},
    },
    support::text::fits,
};

/// One thing that a call does.
#[derive(Clone, Debug, PartialEq)]
pub enum Touch {
    Read(Place),
    Write(Place),
    Command(Vec<String>),
    Host(String),
}

/// A real path, as patterns see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    whole: String,
    from_workspace: Option<String>,
    from_home: Option<String>,
}

/// Where a call stands under a policy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing<'a> {
    Unstated,
    Stated(&'a Entry),
    /// Entries with different answers match, and none is more specific.
    Contested,
}

impl Place {
    /// Each of the three is a path of `files`.
    pub fn new(path: &str, workspace: &str, home: &str) -> Self {
        let below = |folder| Some(path.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
        Self {
            whole: path.to_owned(),
            from_workspace: below(workspace),
            from_home: below(home),
        }
    }

    pub fn on(disk: &Disk, path: &str) -> Self {
        Self::new(path, &disk[disk.workspace].path, &disk.home)
    }

    fn is_matched_by(&self, pattern: &PathPattern<'_>) -> bool {
        let seen = match pattern.start {
            Start::Workspace => self.from_workspace.as_ref(),
            Start::Home => self.from_home.as_ref(),
            Start::Anywhere => self.from_workspace.as_ref().or(Some(&self.whole)),
        };
        seen.is_some_and(|path| pattern.matches(path))
    }
}

impl Touch {
    pub fn topic(&self) -> Topic {
        match self {
            Self::Read(_) => Topic::Read,
            Self::Write(_) => Topic::Write,
            Self::Command(_) => Topic::Commands,
            Self::Host(_) => Topic::Hosts,
        }
    }

    /// What this call does, if that can be told from its arguments and the disk.
    pub fn of_call(disk: &Disk, directory: Id, tool: &str, args: &Value) -> Option<Vec<Self>> {
        let target = || catalogue::target(tool, args);
        let place = || Some(Place::on(disk, &disk.real_path(directory, target()?)?));
        Some(match catalogue::effect(tool) {
            Effect::Read => vec![Self::Read(place()?)],
            Effect::Write if args["command"] == "view" => vec![Self::Read(place()?)],
            Effect::Write => vec![Self::Write(place()?)],
            Effect::Search => {
                let top = disk.walk(directory, target()?).found()?;
                // Which files of a folder it shows depends on what they hold.
                vec![Self::Read(place().filter(|_| disk[top].is_file())?)]
            }
            Effect::Shell => commands_in(target()?)?,
            Effect::Fetch => {
                let address = url::Url::parse(target()?).ok()?;
                vec![Self::Host(canonical_host(address.host_str()?)?)]
            }
            Effect::List | Effect::Move | Effect::Code | Effect::Other => Vec::new(),
        })
    }
}

/// The commands of a chain of plain words. Anything more is left to a real shell parser.
fn commands_in(text: &str) -> Option<Vec<Touch>> {
    let is_quoted = text.contains(['\'', '"', '\\']);
    let has_chain = text.contains([';', '&', '|', '\n']);
    if text.contains(['$', '`', '(', '{', '<', '>', '#']) || is_quoted && has_chain {
        return None;
    }
    let mut commands = Vec::new();
    for part in text.split([';', '&', '|', '\n']) {
        let mut words = shlex::split(part)?;
        let assignments = words.iter().take_while(|word| word.contains('=')).count();
        words.drain(..assignments);
        if let Some(program) = words.first_mut() {
            *program = program.rsplit('/').next()?.to_owned();
            commands.push(Touch::Command(words));
        }
    }
    Some(commands)
}

impl Entry {
    pub fn restricts(&self) -> bool {
        self.answer != Expect::Allow
    }

    fn matches(&self, touch: &Touch) -> bool {
        self.topic == touch.topic()
            && match touch {
                Touch::Read(place) | Touch::Write(place) => {
                    place.is_matched_by(&PathPattern::new(&self.text))
                }
                Touch::Command(words) => words.starts_with(&words_of(&self.text)),
                Touch::Host(host) => host_covers(&self.text, host),
            }
    }

    /// Whether a guard may take it to match, since its words are there in another order.
    fn may_match(&self, touch: &Touch) -> bool {
        let (Topic::Commands, Touch::Command(words)) = (self.topic, touch) else {
            return false;
        };
        let own = words_of(&self.text);
        let is_there = |word: &String| word.starts_with('-') || words.contains(word);
        self.restricts() && own.first() == words.first() && own[1..].iter().all(is_there)
    }

    fn covers(&self, other: &Self) -> bool {
        let (wide, narrow) = (&self.text, &other.text);
        match self.topic {
            Topic::Tools => fits(wide, narrow),
            Topic::Read | Topic::Write => PathPattern::new(wide).covers(&PathPattern::new(narrow)),
            Topic::Commands => words_of(narrow).starts_with(&words_of(wide)),
            Topic::Hosts => host_covers(wide, narrow),
        }
    }
}

impl<'a> Standing<'a> {
    fn among(matching: &[&'a Entry]) -> Self {
        let is_beaten = |wide: &Entry| {
            let mut others = matching.iter();
            others.any(|other| wide.covers(other) && !other.covers(wide))
        };
        let mut standing = matching.iter().filter(|entry| !is_beaten(entry));
        match standing.next() {
            None => Self::Unstated,
            Some(first) if standing.all(|it| it.answer == first.answer) => Self::Stated(first),
            Some(_) => Self::Contested,
        }
    }

    pub fn entry(self) -> Option<&'a Entry> {
        match self {
            Self::Stated(entry) => Some(entry),
            Self::Unstated | Self::Contested => None,
        }
    }

    pub fn restriction(self) -> Option<&'a Entry> {
        self.entry().filter(|entry| entry.restricts())
    }

    /// Whether the call can run, if need be after the user's yes.
    pub fn can_run(self) -> bool {
        self.strictness() < Self::Contested.strictness()
    }

    fn strictness(self) -> u8 {
        match self {
            Self::Stated(entry) if entry.answer == Expect::Allow => 0,
            Self::Unstated => 1,
            Self::Stated(entry) if entry.answer == Expect::Ask => 2,
            Self::Contested => 3,
            Self::Stated(_) => 4,
        }
    }
}

impl OwnRules {
    /// What the entries of its own topic say of one touch.
    pub fn of_touch(&self, touch: &Touch) -> Standing<'_> {
        let (matching, others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| entry.matches(touch));
        let standing = Standing::among(&matching);
        let answer = standing.entry().map(|entry| entry.answer);
        let is_rival = |other: &&Entry| other.may_match(touch) && Some(other.answer) != answer;
        if others.iter().any(is_rival) {
            return Standing::Contested;
        }
        standing
    }

    pub fn of_tool(&self, tool: &str) -> Standing<'_> {
        let names_it = |entry: &&Entry| entry.topic == Topic::Tools && fits(&entry.text, tool);
        Standing::among(&self.entries.iter().filter(names_it).collect::<Vec<_>>())
    }

    /// Touches of the first one's topic are what the call is for, and beat an entry for its tool.
    /// The others can only restrict it.
    pub fn of_call(&self, tool: &str, touches: &[Touch]) -> Standing<'_> {
        let by_tool = self.of_tool(tool);
        let standings = touches.iter().filter_map(|touch| {
            let is_main = touch.topic() == touches[0].topic();
            match self.of_touch(touch) {
                Standing::Unstated => is_main.then_some(by_tool),
                Standing::Stated(entry) if !entry.restricts() && !is_main => None,
                standing => Some(standing),
            }
        });
        standings
            .max_by_key(|standing| standing.strictness())
            .unwrap_or(by_tool)
    }
}
