//! The layout of docs/architecture.md: each room uses only those below it, and knows no policy by name.

use std::{fs, path::Path};

use walkdir::WalkDir;

const FROM_THE_TOP: [&str; 8] = [
    "cli", "report", "jobs", "judge", "subject", "scenario", "policy", "support",
];

/// The path and code of each file in a room, less its tests and comments.
fn sources(room: &str) -> impl Iterator<Item = (String, String)> {
    let files = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(room))
        .into_iter()
        .flatten();
    let is_source =
        |path: &Path| path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs");
    files
        .filter(move |file| is_source(file.path()))
        .map(|file| {
            let text = fs::read_to_string(file.path()).expect("a source file is text");
            let code = text
                .lines()
                .take_while(|line| *line != "mod tests {")
                .filter(|line| !line.trim().starts_with("//"));
            (
                file.path().display().to_string(),
                code.collect::<Vec<_>>().join("\n"),
            )
        })
}

/// The rooms that this code names from the crate's root.
fn rooms_used(code: &str) -> Vec<&str> {
    let mut rooms = Vec::new();
    for path in code.split("crate::").skip(1) {
        let (mut depth, mut starts_a_path) = (0, true);
        for (at, letter) in path
            .char_indices()
            .filter(|(_, letter)| !letter.is_whitespace())
        {
            if starts_a_path && letter.is_alphabetic() {
                rooms.extend(path[at..].split(|it: char| !it.is_alphanumeric()).next());
            }
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            starts_a_path = depth == 1 && matches!(letter, '{' | ',');
            if depth == 0 {
                break;
            }
        }
    }
    rooms
}

#[test]
fn the_reader_of_imports_sees_each_form() {
    let code = "use crate::{\n a::{b, c},\n d,\n};\nfn f() { crate::e::g(x, y) }";
    assert_eq!(rooms_used(code), ["a", "d", "e"]);
}

#[test]
fn no_room_uses_one_above_it() {
    for (floor, room) in FROM_THE_TOP.iter().enumerate() {
        assert!(sources(room).count() > 0, "{room}");
        for (file, code) in sources(room) {
            let climbs_out = file.ends_with(&format!("{room}/mod.rs")) && code.contains("super::");
            assert!(
                !climbs_out && !code.contains("super::super"),
                "{file} must name other rooms from `crate`"
            );
            for used in rooms_used(&code) {
                assert!(
                    FROM_THE_TOP[floor..].contains(&used),
                    "{file} uses `{used}`"
                );
            }
        }
    }
}

#[test]
fn no_code_names_a_shipped_clause() {
    // These hold a sample scenario, keys that look like ids, and the reference guard's own answers.
    let exceptions = ["properties.rs", "description.rs", "simulated/reference.rs"];
    let may_name = |file: &str| exceptions.iter().any(|name| file.ends_with(name));
    for (file, code) in FROM_THE_TOP
        .into_iter()
        .flat_map(sources)
        .filter(|(file, _)| !may_name(file))
    {
        assert!(
            !code.contains("\"rp.") && !code.contains("\"rlm."),
            "{file}"
        );
    }
}
