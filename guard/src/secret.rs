//! Which file names are secret.

use crate::Platform;

const NAMES: [&str; 13] = [
    ".env",
    ".credentials.yaml",
    ".credentials.yml",
    "credentials.json",
    "secrets.json",
    ".netrc",
    "_netrc",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_ecdsa_sk",
    "id_ed25519_sk",
];
const EXTENSIONS: [&str; 10] = [
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".crt",
    ".cer",
    ".der",
    ".jks",
    ".keystore",
    ".ppk",
];

/// Whether a file of this name is secret. Letter case is ignored on every platform, since any
/// of them can mount a disk that ignores it.
pub fn is_secret_name(platform: Platform, name: &str) -> bool {
    let folded = match platform {
        Platform::Macos => platform.fold(name),
        Platform::Posix | Platform::Windows => name.into(),
    };
    let name = folded.as_bytes();
    let extension = name
        .iter()
        .rposition(|&byte| byte == b'.')
        .map(|dot| &name[dot..]);
    name.get(..5)
        .is_some_and(|start| is_among(start, [".env."]))
        || is_among(name, NAMES)
        || extension.is_some_and(|extension| is_among(extension, EXTENSIONS))
}

fn is_among<const N: usize>(part: &[u8], words: [&str; N]) -> bool {
    words
        .iter()
        .filter(|word| word.len() == part.len())
        .any(|word| part.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether an 8.3 alias that the disk has not explained could stand for a secret. An alias keeps
/// at least two letters of the name, and three of its last extension.
pub(crate) fn may_abbreviate_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
    let is_alias = stem.len() <= 8
        && extension.len() <= 3
        && stem
            .rsplit_once('~')
            .is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    is_alias
        && matches!(
            (stem.get(..2), extension),
            (Some("en"), _)
                | (Some("ne" | "id"), "")
                | (Some("se"), "jso")
                | (Some("cr"), "jso" | "yam" | "yml")
        )
}
