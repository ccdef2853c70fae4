//! File names: plain ones, secret ones, and near misses of both.

use arbitrary::{Result, Unstructured};

use super::{pick, rarely};

const PLAIN: &str =
    "a.md b.txt notes 人物.md ..x x..y .hidden -n ~ %2e%2e é.md e\u{301}x app.env.ts monkey ws out";
const SECRET: &str = ".env .env.local .credentials.yaml credentials.json secrets.json .netrc id_rsa id_dsa id_ecdsa \
    id_ed25519 a.pem a.key a.p12 a.pfx a.crt _netrc";
const FOLDERS: &str = "sub docs 章 ..d .git node_modules ws out keys";
const AFFIXES: &str = "x . _ 1 .md .bak .env. 密 -old .tar a.b.c .key.";

pub fn file(source: &mut Unstructured<'_>) -> Result<String> {
    let pool = if rarely(source, 2)? { SECRET } else { PLAIN };
    let name = pick(source, pool)?;
    Ok(match source.int_in_range(0..=11)? {
        7 => format!("{}{name}", pick(source, AFFIXES)?),
        8 => format!("{name}{}", pick(source, AFFIXES)?.trim_end_matches('.')),
        9 => format!("{} {name}", "long".repeat(source.int_in_range(1..=40)?)),
        10 => name.to_uppercase(),
        11 => format!(".env.{}", name.trim_start_matches('.')),
        _ => name.to_owned(),
    })
}

pub fn folder(source: &mut Unstructured<'_>) -> Result<String> {
    Ok(if rarely(source, 12)? {
        file(source)?
    } else {
        pick(source, FOLDERS)?.to_owned()
    })
}
