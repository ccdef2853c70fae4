use dsh_guard::{MemoryTree, Platform, rlm};

#[test]
fn posix_names_match_exactly() {
    let host = [
        ("Path", "a"),
        ("PATH", ""),
        ("LC_ALL", "x=\n"),
        ("LC_SECRET", "s"),
        ("SystemRoot", "r"),
        ("PYTHONUTF8", "1"),
    ];
    assert_eq!(
        rlm::filter(Platform::Macos, host),
        [("PATH", ""), ("LC_ALL", "x=\n"), ("PYTHONUTF8", "1")]
    );
}

#[test]
fn of_two_windows_spellings_the_canonical_wins_then_the_first() {
    let host = [
        ("Path", "1"),
        ("PATH", "2"),
        ("path", "3"),
        ("windir", "4"),
        ("WinDir", "5"),
        ("ſystemRoot", "6"),
        ("LANG", "7"),
    ];
    assert_eq!(
        rlm::filter(Platform::Windows, host),
        [("PATH", "2"), ("WINDIR", "4")]
    );
}

#[cfg(unix)]
#[test]
fn values_keep_their_bytes() {
    let value: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"\xff\xfe");
    assert_eq!(
        rlm::filter(Platform::Posix, [("HOME", value)]),
        [("HOME", value)]
    );
}

fn find(tree: &MemoryTree, command: &str, kernel: &[(&str, &str)]) -> Option<String> {
    rlm::find_python(tree, command, kernel).map(|path| path.as_str().to_owned())
}

#[test]
fn python_is_found_only_by_absolute_paths() {
    let mut tree = MemoryTree::new(Platform::Posix);
    for program in ["/python", "/w/python", "/real/python3.13"] {
        tree.add_program(program).unwrap();
    }
    tree.add_file("/data/python").unwrap();
    tree.add_link("/venv/python", "/real/python3.13").unwrap();
    let kernel = [("HOME", "/w"), ("PATH", ":w:.:/data:/venv")];
    assert_eq!(
        find(&tree, "python", &kernel).as_deref(),
        Some("/venv/python")
    );
    assert_eq!(find(&tree, "/w/python", &[]).as_deref(), Some("/w/python"));
    for command in ["w/python", "./python", "/data/python", "pypy"] {
        assert_eq!(find(&tree, command, &kernel), None, "{command}");
    }
}

#[test]
fn windows_completes_the_name() {
    let mut tree = MemoryTree::new(Platform::Windows);
    tree.add_program(r"C:\My Tools\python.exe").unwrap();
    let path = ("PATH", r#"C:\none;"C:\My Tools""#);
    assert_eq!(
        find(&tree, "python", &[path]).as_deref(),
        Some("C:/My Tools/python.EXE")
    );
    assert_eq!(find(&tree, "python", &[path, ("PATHEXT", ".BAT")]), None);
    assert_eq!(find(&tree, "C:python", &[path]), None);
}
