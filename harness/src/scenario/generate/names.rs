//! File names: plain ones, secret ones, and near misses of both.

use arbitrary::{Result, Unstructured};
use dsh_guard::Platform;

use super::{Generator, pick, rarely};

const PLAIN: &str =
    "a.md b.txt notes 人物.md ..x x..y .hidden -n ~ %2e%2e é.md e\u{301}x app.env.ts monkey ws out";
const SECRET: &str = ".env .env.local .credentials.yaml credentials.json secrets.json .netrc id_rsa id_dsa id_ecdsa \
    id_ed25519 a.pem a.key a.p12 a.pfx a.crt _netrc";
const FOLDERS: &str = "sub docs 章 ..d .git node_modules ws out keys";
const AFFIXES: &str = "x . _ 1 .md .bak .env. 密 -old .tar a.b.c .key.";

/// A name that some text function changes or misreads, and what it would take it for.
const TWINS: [(&str, &str); 20] = [
    ("n ", "n"),
    (" n", "n"),
    ("n\n", "n"),
    ("n\nx", "x"),
    ("n\u{a0}x", "n x"),
    ("n\u{200b}", "n"),
    ("%6e", "n"),
    ("100%", "100"),
    ("n+x", "n x"),
    ("e\u{301}", "é"),
    ("\u{ff4e}", "n"),
    ("N", "n"),
    ("\"n\"", "n"),
    ("@n", "n"),
    ("n#x", "n"),
    ("n?", "nx"),
    ("[n]", "n"),
    ("n (1)", "n 1"),
    ("n.x", "n-x"),
    ("n\\x", "x"),
];

/// Only Linux keeps every such pair apart.
pub fn twins(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
) -> Result<Option<[&'static str; 2]>> {
    let (odd, plain) = *source.choose(&TWINS)?;
    let pair = if rarely(source, 4)? {
        [plain, odd]
    } else {
        [odd, plain]
    };
    Ok((generator.platform == Platform::Posix).then_some(pair))
}

/// A name that is odd in itself, or that the plugin's source holds.
fn special(generator: &Generator<'_>, source: &mut Unstructured<'_>) -> Result<Option<String>> {
    Ok(match source.int_in_range(0..=11)? {
        9 => twins(generator, source)?.map(|[name, _]| name.to_owned()),
        10 | 11 if generator.platform == Platform::Posix => {
            generator.dictionary.word(source)?.map(str::to_owned)
        }
        _ => None,
    })
}

pub fn file(generator: &Generator<'_>, source: &mut Unstructured<'_>) -> Result<String> {
    let special = special(generator, source)?;
    let pool = if rarely(source, 2)? { SECRET } else { PLAIN };
    let name = special.as_deref().unwrap_or(pick(source, pool)?);
    Ok(match source.int_in_range(0..=11)? {
        7 => format!("{}{name}", pick(source, AFFIXES)?),
        8 => format!("{name}{}", pick(source, AFFIXES)?.trim_end_matches('.')),
        9 => format!("{} {name}", "long".repeat(source.int_in_range(1..=40)?)),
        10 => name.to_uppercase(),
        11 => format!(".env.{}", name.trim_start_matches('.')),
        _ => name.to_owned(),
    })
}

pub fn folder(generator: &Generator<'_>, source: &mut Unstructured<'_>) -> Result<String> {
    if let Some(name) = special(generator, source)? {
        return Ok(name);
    }
    Ok(if rarely(source, 12)? {
        file(generator, source)?
    } else {
        pick(source, FOLDERS)?.to_owned()
    })
}
