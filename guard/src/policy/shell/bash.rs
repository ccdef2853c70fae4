//! Walking bash's syntax tree.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
    IoFileRedirectKind as Direction, IoFileRedirectTarget as Target, IoRedirect,
};

use super::{Command, Dialect, Reading, Unreadable, Word, bash_word, parser, quirks};

type Outcome = Result<(), Unreadable>;

pub(super) fn read(text: &str, reading: &mut Reading) -> Outcome {
    reading.charge(text.len())?;
    let program = parser::parse(text)?;
    program
        .complete_commands
        .iter()
        .try_for_each(|it| list(it, reading))
}

fn list(list: &CompoundList, reading: &mut Reading) -> Outcome {
    for ast::CompoundListItem(chain, _) in &list.0 {
        for (_, pipeline) in chain {
            pipeline
                .seq
                .iter()
                .try_for_each(|it| command(it, reading))?;
        }
    }
    Ok(())
}

fn command(node: &ast::Command, reading: &mut Reading) -> Outcome {
    let redirections = match node {
        ast::Command::Simple(node) => return simple(node, reading),
        ast::Command::Compound(body, redirections)
        | ast::Command::Function(ast::FunctionDefinition {
            body: ast::FunctionBody(body, redirections),
            ..
        }) => {
            compound(body, reading)?;
            redirections
        }
        ast::Command::ExtendedTest(node, redirections) => {
            test(&node.expr, reading)?;
            redirections
        }
    };
    redirections
        .iter()
        .flat_map(|it| &it.0)
        .try_for_each(|it| redirection(it, reading))
}

fn compound(node: &CompoundCommand, reading: &mut Reading) -> Outcome {
    match node {
        CompoundCommand::BraceGroup(group) => list(&group.list, reading),
        CompoundCommand::Subshell(group) => list(&group.list, reading),
        CompoundCommand::Coprocess(process) => command(&process.body, reading),
        // The parser takes `( (a) )` for arithmetic, and to `sh` even `((a))` is a command.
        CompoundCommand::Arithmetic(sum) => {
            reading.add_bash_text(&sum.expr.value);
            bash_word::check_arithmetic(&sum.expr.value)
        }
        CompoundCommand::ArithmeticForClause(node) => {
            for part in [&node.initializer, &node.condition, &node.updater]
                .into_iter()
                .flatten()
            {
                bash_word::check_arithmetic(&part.value)?;
            }
            list(&node.body.list, reading)
        }
        CompoundCommand::ForClause(node) => {
            substitutions(node.values.iter().flatten(), reading)?;
            list(&node.body.list, reading)
        }
        CompoundCommand::CaseClause(node) => {
            substitutions([&node.value], reading)?;
            for case in &node.cases {
                substitutions(&case.patterns, reading)?;
                case.cmd.iter().try_for_each(|it| list(it, reading))?;
            }
            Ok(())
        }
        CompoundCommand::IfClause(node) => {
            let mut lists = vec![&node.condition, &node.then];
            for branch in node.elses.iter().flatten() {
                lists.extend(&branch.condition);
                lists.push(&branch.body);
            }
            lists.into_iter().try_for_each(|it| list(it, reading))
        }
        CompoundCommand::WhileClause(node) | CompoundCommand::UntilClause(node) => {
            list(&node.0, reading)?;
            list(&node.1.list, reading)
        }
    }
}

fn test(node: &ExtendedTestExpr, reading: &mut Reading) -> Outcome {
    match node {
        ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
            test(left, reading)?;
            test(right, reading)
        }
        ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
            test(inner, reading)
        }
        ExtendedTestExpr::UnaryTest(_, word) => substitutions([word], reading),
        ExtendedTestExpr::BinaryTest(_, left, right) => substitutions([left, right], reading),
    }
}

/// Finds the commands inside words that are no arguments.
fn substitutions<'a>(
    words: impl IntoIterator<Item = &'a ast::Word>,
    reading: &mut Reading,
) -> Outcome {
    words
        .into_iter()
        .try_for_each(|word| bash_word::read(&word.value, reading).map(drop))
}

fn simple(node: &ast::SimpleCommand, reading: &mut Reading) -> Outcome {
    let mut found = Command::new(Dialect::Bash, Vec::new());
    for prefix in node.prefix.iter().flat_map(|it| &it.0) {
        if let Item::AssignmentWord(_, word) = prefix {
            found.sets_variables = true;
            substitutions([word], reading)?;
        } else {
            found.words.extend(item(prefix, reading)?);
        }
    }
    if let Some(name) = &node.word_or_name {
        if quirks::is_no_program(&name.value) {
            return Err(Unreadable);
        }
        found.words.extend(bash_word::read(&name.value, reading)?);
    }
    for suffix in node.suffix.iter().flat_map(|it| &it.0) {
        found.words.extend(item(suffix, reading)?);
    }
    // The parser leaves these keywords as a program in some places. A command follows them.
    let is_keyword = matches!(
        found.program().as_deref(),
        Some("time" | "--" | "!" | "coproc")
    );
    if is_keyword
        && found
            .words
            .iter()
            .any(|word| quirks::is_no_program(word.text()))
    {
        return Err(Unreadable);
    }
    reading.add_command(found)
}

fn item(node: &Item, reading: &mut Reading) -> Result<Vec<Word>, Unreadable> {
    match node {
        Item::Word(word) | Item::AssignmentWord(_, word) => bash_word::read(&word.value, reading),
        Item::IoRedirect(node) => redirection(node, reading).map(|()| Vec::new()),
        Item::ProcessSubstitution(_, process) => {
            list(&process.list, reading)?;
            // Like the standard input, it is a pipe and no file.
            Ok(vec![Word::new("/dev/stdin")])
        }
    }
}

fn redirection(node: &IoRedirect, reading: &mut Reading) -> Outcome {
    match node {
        IoRedirect::HereDocument(_, here) if quirks::ends_elsewhere(here) => Err(Unreadable),
        IoRedirect::HereDocument(_, here) if here.requires_expansion => {
            bash_word::read_here_document(&here.doc.value, reading)
        }
        IoRedirect::HereDocument(..) | IoRedirect::File(_, _, Target::Fd(_)) => Ok(()),
        IoRedirect::HereString(_, word) => substitutions([word], reading),
        IoRedirect::OutputAndError(word, _) => file(&Direction::Write, word, reading),
        IoRedirect::File(_, _, Target::ProcessSubstitution(_, process)) => {
            list(&process.list, reading)
        }
        IoRedirect::File(_, _, Target::Duplicate(word)) if is_descriptor(&word.value) => Ok(()),
        IoRedirect::File(_, direction, Target::Filename(word) | Target::Duplicate(word)) => {
            file(direction, word, reading)
        }
    }
}

fn is_descriptor(text: &str) -> bool {
    text.strip_suffix('-')
        .unwrap_or(text)
        .bytes()
        .all(|byte| byte.is_ascii_digit())
}

fn file(direction: &Direction, raw: &ast::Word, reading: &mut Reading) -> Outcome {
    let words = bash_word::read(&raw.value, reading)?;
    let only_reads = matches!(direction, Direction::Read | Direction::DuplicateInput);
    if only_reads || matches!(direction, Direction::ReadAndWrite) {
        reading.script.inputs.extend(words.clone());
    }
    if !only_reads {
        reading.script.outputs.extend(words);
    }
    Ok(())
}
