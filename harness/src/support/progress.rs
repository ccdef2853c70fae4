//! Messages and progress on standard error. Bars are drawn only when that is a terminal.

use std::{
    io::{self, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A closed standard error loses the message, and changes nothing else.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", super::text::block(message));
}

pub fn bar(message: &str, length: usize) -> ProgressBar {
    styled(
        ProgressBar::new(length as u64),
        "{msg} {wide_bar} {pos}/{len}",
        message,
    )
}

pub fn spinner(message: &str) -> ProgressBar {
    let spinner = styled(
        ProgressBar::new_spinner(),
        "{spinner} {elapsed} {wide_msg}",
        message,
    );
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}

fn styled(bar: ProgressBar, template: &str, message: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    bar.with_style(style)
        .with_message(super::text::line(message))
        .with_finish(ProgressFinish::AndClear)
}
