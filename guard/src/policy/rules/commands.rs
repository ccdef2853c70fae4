//! Entries for shell commands.

use super::ranking::Ranking;
use crate::policy::{
    Answer, Decision, PolicyError,
    decision::Subject,
    shell::{self, Command, Dialect, Word},
};

/// The command that an entry gives.
#[derive(Clone, Debug)]
pub(in crate::policy) struct Example {
    command: Command,
    program: String,
    arguments: Arguments,
}

impl Example {
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let command = shell::read_one_command(text)
            .ok_or("write one simple command, with no chain, pipe, redirection or variable")?;
        if !command.words.iter().all(Word::is_literal) {
            return Err(
                "a command is an example, not a pattern; leave out wildcards and variables".into(),
            );
        }
        let program = command
            .program()
            .filter(|it| !it.is_empty())
            .ok_or("the command names no program")?;
        let arguments = Arguments::of(&command);
        Ok(Self {
            command,
            program,
            arguments,
        })
    }

    fn begins(&self, command: &Command) -> bool {
        !command.sets_variables && command.words.starts_with(&self.command.words)
    }

    fn is_in(&self, program: &str, arguments: &Arguments, dialect: Dialect) -> bool {
        let is_present = |flag: &String| arguments.flags.iter().any(|it| dialect.same(it, flag));
        let mut words = arguments.words.iter();
        self.program == program
            && self.arguments.flags.iter().all(is_present)
            && self
                .arguments
                .words
                .iter()
                .all(|word| words.any(|it| dialect.same(it, word)))
    }

    /// Whether the parts that are known only at run time could complete a match.
    fn could_be_in(&self, command: &Command, known: &Arguments) -> bool {
        let Some((program, arguments)) = command.words.split_first() else {
            return false;
        };
        if program.could_be_anything() {
            return true;
        }
        let could_be_flag = arguments.iter().any(Word::could_be_unknown_flag);
        let is_present =
            |flag: &String| known.flags.iter().any(|it| command.dialect.same(it, flag));
        program.could_name_program(&self.program)
            && (could_be_flag || self.arguments.flags.iter().all(is_present))
            && could_hold_in_order(arguments, &self.arguments.words, command.dialect)
    }
}

fn could_hold_in_order(arguments: &[Word], mut wanted: &[String], dialect: Dialect) -> bool {
    for argument in arguments {
        while let [next, rest @ ..] = wanted
            && argument.could_be(next, dialect)
        {
            wanted = rest;
            if !argument.could_be_several() {
                break;
            }
        }
    }
    wanted.is_empty()
}

/// A command's literal arguments. `-rf` is two flags, and `--name=value` is a flag and a word.
#[derive(Clone, Debug, Default)]
struct Arguments {
    words: Vec<String>,
    flags: Vec<String>,
}

impl Arguments {
    fn of(command: &Command) -> Self {
        let mut found = Self::default();
        for text in command.words.iter().skip(1).filter_map(Word::literal) {
            if text.starts_with("--") {
                let mut parts = text.splitn(2, '=').map(str::to_owned);
                found.flags.extend(parts.next());
                found.words.extend(parts.next());
            } else if let Some(letters) = text.strip_prefix('-').filter(|it| !it.is_empty()) {
                found.flags.extend(letters.chars().map(String::from));
            } else {
                found.words.push(text.to_owned());
            }
        }
        found
    }
}

#[derive(Clone, Debug)]
pub(in crate::policy) struct CommandRules {
    examples: Vec<Example>,
    ranking: Ranking,
}

impl CommandRules {
    pub fn new(entries: Vec<(Answer, &str)>) -> Result<Self, PolicyError> {
        let (answers, texts): (_, Vec<&str>) = entries.into_iter().unzip();
        let examples: Vec<_> = texts
            .into_iter()
            .map(Example::parse)
            .collect::<Result<_, _>>()?;
        let is_within = |a: usize, b: usize| {
            examples[b].is_in(&examples[a].program, &examples[a].arguments, Dialect::Bash)
        };
        let ranking = Ranking::new(Subject::Commands, answers, is_within);
        Ok(Self { examples, ranking })
    }

    pub fn judge(&self, command: &Command, fallback: Decision) -> Decision {
        let program = command.program().unwrap_or_default();
        let arguments = Arguments::of(command);
        let is_literal = command.words.iter().all(Word::is_literal);
        let (mut certain, mut possible) = (Vec::new(), Vec::new());
        for (entry, example) in self.examples.iter().enumerate() {
            if !self.ranking.restricts(entry) {
                certain.extend(example.begins(command).then_some(entry));
            } else if example.is_in(&program, &arguments, command.dialect) {
                certain.push(entry);
            } else if !is_literal && example.could_be_in(command, &arguments) {
                possible.push(entry);
            }
        }
        // An entry that may not match must not lift one that does.
        let decision = self.ranking.winner(&certain).unwrap_or(fallback);
        decision.restricted_by(self.ranking.strictest_unbeaten(&possible, &certain))
    }

    pub fn unchecked(&self) -> Option<Decision> {
        self.ranking.unchecked()
    }
}
