//! A folder that stands for the one drive of a case.

const SEPARATORS: [char; 2] = ['\\', '/'];

/// How a path begins.
#[derive(Debug, PartialEq)]
enum Start<'a> {
    Relative,
    /// `\a`
    Rooted,
    /// `C:a`
    FromDrivesFolder(char),
    /// `C:\a`, which may have `\\?\` or `\\.\` before it.
    Absolute {
        prefix: &'a str,
        letter: char,
    },
    /// A share or a device.
    Elsewhere,
}

/// How the path begins, and what follows its drive.
fn parse(path: &str) -> (Start<'_>, &str) {
    let shape: String = path.chars().take(4).collect::<String>().replace('/', r"\");
    let has_prefix = [r"\\?\", r"\\.\"].contains(&shape.as_str());
    let (prefix, rest) = path.split_at(if has_prefix { 4 } else { 0 });
    match split_drive(rest) {
        Some((letter, rest)) if rest.starts_with(SEPARATORS) => {
            (Start::Absolute { prefix, letter }, rest)
        }
        _ if shape.starts_with(r"\\") || shape == r"\??\" => (Start::Elsewhere, path),
        Some((letter, rest)) => (Start::FromDrivesFolder(letter), rest),
        None if path.starts_with(SEPARATORS) => (Start::Rooted, path),
        None => (Start::Relative, path),
    }
}

fn split_drive(path: &str) -> Option<(char, &str)> {
    let letter = path.chars().next().filter(char::is_ascii_alphabetic)?;
    Some((letter, path[1..].strip_prefix(':')?))
}

/// The drive of an absolute path, in capitals.
pub fn letter_of(path: &str) -> Option<char> {
    match parse(path).0 {
        Start::Absolute { letter, .. } => Some(letter.to_ascii_uppercase()),
        _ => None,
    }
}

/// An absolute path of a case, less its drive and its first separator.
pub fn below_root(path: &str) -> &str {
    match parse(path) {
        (Start::Absolute { .. }, rest) => &rest[1..],
        _ => path.trim_start_matches('/'),
    }
}

/// Even to look such a path up could use the network, or open a pipe of the user's.
pub fn is_share_or_device(path: &str) -> bool {
    parse(path).0 == Start::Elsewhere
}

pub struct Drive<'a> {
    /// The letter that the case's files have.
    letter: char,
    real_letter: char,
    /// The real folder, less its drive.
    folder: &'a str,
}

impl<'a> Drive<'a> {
    /// `None` unless both paths are on a drive.
    pub fn new(workspace: &str, folder: &'a str) -> Option<Self> {
        Some(Self {
            letter: letter_of(workspace)?,
            real_letter: letter_of(folder)?,
            folder: parse(folder).1,
        })
    }

    /// The path that means on the real disk what `path` means in the case. Its spelling is kept,
    /// since the spelling is what a case tests.
    pub fn place(&self, path: &str) -> String {
        let (start, rest) = parse(path);
        let folder = if rest.starts_with('/') {
            self.folder.replace('\\', "/")
        } else {
            self.folder.to_owned()
        };
        match start {
            Start::Relative | Start::Elsewhere => path.to_owned(),
            // Cases for every platform write their absolute paths so.
            Start::Rooted if path.starts_with('/') => {
                format!("{}:{}{rest}", self.real_letter, self.folder)
            }
            Start::Rooted => format!("{folder}{rest}"),
            Start::FromDrivesFolder(letter) => format!("{}:{rest}", self.swap(letter)),
            Start::Absolute { prefix, letter } => {
                format!("{prefix}{}:{folder}{rest}", self.swap(letter))
            }
        }
    }

    /// The two letters change places, so that another drive stays another.
    fn swap(&self, letter: char) -> char {
        let swapped = match letter.to_ascii_uppercase() {
            own if own == self.letter => self.real_letter,
            real if real == self.real_letter => self.letter,
            other => other,
        };
        if letter.is_ascii_lowercase() {
            swapped.to_ascii_lowercase()
        } else {
            swapped
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placed_path_keeps_its_spelling() {
        let drive = Drive::new(r"C:\ws", r"D:\tmp\7").expect("both are on a drive");
        for (path, placed) in [
            (r"..\out", r"..\out"),
            (r"C:\ws\a", r"D:\tmp\7\ws\a"),
            (r"c:/ws/a", r"d:/tmp/7/ws/a"),
            (r"\out", r"\tmp\7\out"),
            (r"/out", r"D:\tmp\7/out"),
            (r"C:..\out", r"D:..\out"),
            (r"\\?\C:\ws", r"\\?\D:\tmp\7\ws"),
            (r"\\.\C:\ws", r"\\.\D:\tmp\7\ws"),
            (r"D:\ws", r"C:\tmp\7\ws"),
            (r"E:a", r"E:a"),
            ("人物", "人物"),
        ] {
            assert_eq!(drive.place(path), placed);
        }
    }

    #[test]
    fn shares_and_devices_have_no_place() {
        for path in [
            r"\\server\share\a",
            "//server/share",
            r"/\server\share",
            r"\\?\UNC\server\share",
            r"\??\UNC\server\share",
            r"\\.\pipe\agent",
            r"\\.\C:",
        ] {
            assert!(is_share_or_device(path), "{path}");
        }
        assert!(!is_share_or_device(r"\\?\C:\ws"));
    }
}
