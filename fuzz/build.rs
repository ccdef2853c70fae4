//! Links `lean.c` into the targets whose input is a list of choices.

use std::env;

const TARGETS: [&str; 4] = ["call_history", "env_filter", "path_escape", "session_trace"];

fn main() {
    println!("cargo::rerun-if-changed=lean.c");
    // Other systems' linkers have no `--wrap`. The targets work there too, but slower.
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let objects = cc::Build::new().file("lean.c").compile_intermediates();
    let objects = objects.iter().map(|object| object.display().to_string());
    let wraps = include_str!("lean.c")
        .lines()
        .filter_map(|line| line.strip_prefix("IGNORE(")?.strip_suffix(')'))
        .map(|hook| format!("-Wl,--wrap=__sanitizer_{hook}"));
    for argument in objects.chain(wraps) {
        for target in TARGETS {
            println!("cargo::rustc-link-arg-bin={target}={argument}");
        }
    }
}
