//! Finding every simple command in a shell's text. Nothing here knows a policy or a disk.

mod ansi_c;
mod bash;
mod bash_word;
mod expand;
mod parser;
mod powershell;
mod quirks;
mod word;
mod wrappers;

pub(super) use word::Word;

use wrappers::Inner;

/// A longer command cannot be checked.
pub const MAX_COMMAND_BYTES: usize = 128 * 1024;

/// Wrappers and substitutions have text read again. This bounds the sum, and so the time.
const MAX_WORK_BYTES: usize = 8 * MAX_COMMAND_BYTES;

/// The text is too large, is not valid, or uses syntax that could hide a command.
#[derive(Debug)]
pub(super) struct Unreadable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Bash,
    PowerShell,
}

impl Dialect {
    /// Whether two arguments are the same word.
    pub fn same(self, a: &str, b: &str) -> bool {
        match self {
            Self::Bash => a == b,
            Self::PowerShell => a.eq_ignore_ascii_case(b),
        }
    }
}

/// A program and its arguments. It has no words if it only sets variables or redirects.
#[derive(Clone, Debug)]
pub(super) struct Command {
    pub dialect: Dialect,
    pub words: Vec<Word>,
    pub sets_variables: bool,
}

impl Command {
    pub fn new(dialect: Dialect, words: Vec<Word>) -> Self {
        Self {
            dialect,
            words,
            sets_variables: false,
        }
    }

    /// The program's name in lower case, without its folder or `.exe`.
    pub fn program(&self) -> Option<String> {
        self.words.first()?.literal().map(word::program_name)
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }
}

/// All that a text could run, in no certain order.
#[derive(Debug, Default)]
pub(super) struct Script {
    pub commands: Vec<Command>,
    /// The files that redirections read.
    pub inputs: Vec<Word>,
    /// The files that redirections write.
    pub outputs: Vec<Word>,
}

/// The state of one reading. Inner texts wait in a list, so their depth costs no stack.
#[derive(Default)]
struct Reading {
    script: Script,
    waiting: Vec<Inner>,
    work: usize,
}

impl Reading {
    fn charge(&mut self, bytes: usize) -> Result<(), Unreadable> {
        // Even an empty text costs something to read.
        self.work += bytes + 16;
        if bytes > MAX_COMMAND_BYTES || self.work > MAX_WORK_BYTES {
            Err(Unreadable)
        } else {
            Ok(())
        }
    }

    fn add_command(&mut self, command: Command) -> Result<(), Unreadable> {
        self.waiting.extend(wrappers::inner(&command)?);
        self.script.commands.push(command);
        Ok(())
    }

    fn add_bash_text(&mut self, text: &str) {
        self.waiting
            .push(Inner::Text(Dialect::Bash, text.to_owned()));
    }
}

pub(super) fn read(dialect: Dialect, text: &str) -> Result<Script, Unreadable> {
    let mut reading = Reading::default();
    reading.waiting.push(Inner::Text(dialect, text.to_owned()));
    while let Some(inner) = reading.waiting.pop() {
        match inner {
            Inner::Text(_, text) if text.contains('\0') => return Err(Unreadable),
            Inner::Text(Dialect::Bash, text) => bash::read(&text, &mut reading)?,
            Inner::Text(Dialect::PowerShell, text) => powershell::read(&text, &mut reading)?,
            Inner::Command(command) => {
                reading.charge(command.words.iter().map(|word| word.text().len() + 1).sum())?;
                reading.add_command(command)?;
            }
        }
    }
    Ok(reading.script)
}

/// The command in `text`, if that is all it holds. Wrappers stay as they are.
pub(super) fn read_one_command(text: &str) -> Option<Command> {
    let mut reading = Reading::default();
    let mut words = Vec::new();
    for raw in parser::plain_words(text)? {
        words.extend(bash_word::read(&raw, &mut reading).ok()?);
    }
    Some(Command::new(Dialect::Bash, words))
}
