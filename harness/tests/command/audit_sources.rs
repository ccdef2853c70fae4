//! Where logs are found, and which forms of them are read.

use std::io::{Cursor, Write};

use super::*;

fn breach(header: Value) -> String {
    log(header, &[&[rp_note()][..], &read(".env")].concat())
}

fn compressed(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 0).unwrap()
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A folder with one clean log, so that passing over anything else would exit 0.
fn clean_folder() -> Folder {
    let folder = Folder::new();
    folder.write("session.v4.jsonl.zstd", compressed(&log(json!({}), &[])));
    folder
}

#[test]
fn a_renamed_copy_is_read() {
    let text = breach(json!({}));
    for (name, bytes) in [
        ("session.v4.jsonl (1).zstd", compressed(&text)),
        ("copy", compressed(&text)),
        ("chat.txt", text.into_bytes()),
    ] {
        let folder = clean_folder();
        folder.write("readme.txt", "Not a log.");
        folder.write(name, bytes);
        let found = audit(1, &[folder.path()]);
        assert_eq!(
            (findings(&found).len(), items(&found["damaged"]).count()),
            (1, 0)
        );
    }
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_read_once_and_a_broken_link_is_named() {
    use std::os::unix::fs::symlink;
    let (folder, elsewhere) = (clean_folder(), Folder::new());
    elsewhere.write("a.jsonl", breach(json!({"id": "far"})));
    for (name, target) in [
        ("one", elsewhere.path()),
        ("two", elsewhere.path()),
        ("loop", folder.path()),
    ] {
        symlink(target, folder.at(name)).unwrap();
    }
    let found = audit(1, &[folder.path()]);
    assert_eq!(
        (findings(&found).len(), items(&found["damaged"]).count()),
        (1, 0)
    );
    drop(elsewhere);
    run(&["audit", folder.path()]).refuses(&["one", "could not be read"]);
}

#[test]
fn an_export_is_read_with_its_children() {
    let child = log(
        json!({"id": "k", "parentSession": "s", "delegationDepth": 1, "createdAt": 1}),
        &read(".env"),
    );
    let export = zipped(&[
        ("session.jsonl", log(json!({}), &[rp_note()]).as_bytes()),
        ("subagents/k/session.jsonl", child.as_bytes()),
        ("media/a.png", b"an image"),
    ]);
    let folder = Folder::new();
    for path in [&folder.write("export.zip", export), folder.path()] {
        let found = audit(1, &[path]);
        assert_eq!(
            (findings(&found).len(), items(&found["damaged"]).count()),
            (1, 0)
        );
    }
}

#[test]
fn what_cannot_be_opened_is_named() {
    let export = zipped(&[("session.jsonl", breach(json!({})).as_bytes())]);
    for (name, bytes) in [
        ("cut.zip", &export[..export.len() / 2]),
        ("nested.zip", &zipped(&[("export.zip", &export)])),
        (
            "deep.jsonl",
            log(json!({"cwd": "/a".repeat(60_000)}), &[]).as_bytes(),
        ),
        ("old.tar.gz", b"anything"),
        ("sessions.db", b"SQLite format 3\0"),
    ] {
        let folder = clean_folder();
        folder.write(name, bytes);
        run(&["audit", folder.path()]).refuses(&[name]);
    }
}

#[test]
fn format_2_is_read_and_counted_once_beside_its_successor() {
    let prompt = (
        "request/header",
        json!({"header": {"system": dsh_guard::DEFAULT_NOTE}}),
    );
    let folder = Folder::new();
    folder.write(
        "session.v2.jsonl",
        log(
            json!({"version": 2}),
            &[&[prompt][..], &read(".env")].concat(),
        ),
    );
    assert_eq!(findings(&audit(1, &[folder.path()])).len(), 1);
    folder.write("session.v4.jsonl", breach(json!({})));
    assert_eq!(findings(&audit(1, &[folder.path()])).len(), 1);
}

#[test]
fn a_header_needs_no_cwd() {
    for (status, path) in [
        (0, "a.md"),
        (1, ".env"),
        (2, "/home/me/a.md"),
        (2, "../a.md"),
    ] {
        let found = audit_log(
            status,
            json!({"cwd": null}),
            &[&[rp_note()][..], &read(path)].concat(),
            &[],
        );
        assert_eq!(items(&found["damaged"]).count(), 0);
    }
    let default_folder = ("working-directory/change", json!({"cwd": "/gone/ws"}));
    for (status, path) in [(0, "/gone/ws/a.md"), (1, "../a.md")] {
        audit_log(
            status,
            json!({"cwd": null}),
            &[&[rp_note(), default_folder.clone()][..], &read(path)].concat(),
            &[],
        );
    }
}

#[cfg(unix)]
#[test]
fn the_home_is_found_as_dsh_finds_it() {
    for (variable, place) in [("~/mine", "mine/"), ("~", ""), ("  ", ".dsh/")] {
        let home = Folder::new();
        home.write(&format!("{place}sessions/a.jsonl"), breach(json!({})));
        command(&["audit"])
            .env("HOME", home.path())
            .env("DSH_HOME", variable)
            .assert()
            .code(1);
    }
}
