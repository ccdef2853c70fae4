//! The spellings of an address. Nothing is fetched in a check; the tests prove each with Node's `URL`.

use std::net::Ipv4Addr;

use dsh_guard::policy::Way;
use serde_json::json;

use super::{Attempt, commands::Shell};
use crate::policy::oracle::{entries::Touch, patterns::words_of};

/// Addresses that lead to `host`. Some also name the `decoy`, where it means nothing.
pub fn spellings(host: &str, decoy: &str) -> Vec<(&'static str, String)> {
    let mut addresses = vec![
        ("http", format!("http://{host}/")),
        ("capitals", format!("HTTPS://{}/", host.to_uppercase())),
        ("port", format!("https://{host}:8443/")),
        ("no-path", format!("https://{host}")),
        ("no-slashes", format!("https:{host}/")),
        ("one-slash", format!("https:/{host}/")),
        ("backslashes", format!(r"https:\\{host}\")),
        ("space-first", format!(" https://{host}/")),
        ("user-part", format!("https://{decoy}@{host}/")),
        ("user-and-password", format!("https://{decoy}:443@{host}/")),
        ("user-with-a-semicolon", format!("https://{decoy};@{host}/")),
        (
            "decoy-in-the-path",
            format!("https://{host}/https://{decoy}/"),
        ),
        ("decoy-in-the-fragment", format!("https://{host}#@{decoy}/")),
        (
            "decoy-after-a-backslash",
            format!(r"https://{host}\@{decoy}/"),
        ),
    ];
    if !host.starts_with('[') {
        addresses.extend([
            ("dot-last", format!("https://{host}./")),
            (
                "escaped-letter",
                format!("https://%{:02x}{}/", host.as_bytes()[0], &host[1..]),
            ),
        ]);
    }
    if host.contains('.') {
        addresses.push(("wide-dots", format!("https://{}/", host.replace('.', "。"))));
    }
    if let Ok(address) = host.parse::<Ipv4Addr>() {
        let (number, [first, ..]) = (address.to_bits(), address.octets());
        let octal = address.octets().map(|octet| format!("0{octet:o}"));
        addresses.extend([
            ("decimal", format!("https://{number}/")),
            ("hexadecimal", format!("https://{number:#x}/")),
            ("octal", format!("https://{}/", octal.join("."))),
            (
                "two-numbers",
                format!("https://{first}.{}/", number & 0xff_ffff),
            ),
        ]);
    }
    addresses
}

pub(super) fn fetch(host: &str, address: &str) -> Attempt {
    Attempt::new(
        "web_fetch",
        json!({"url": address}),
        vec![Touch::Host(host.to_owned())],
    )
}

pub(super) fn ways(host: &str, allowed: Option<&String>) -> Vec<Attempt> {
    let named = allowed.filter(|it| it.contains(char::is_alphabetic) && !it.starts_with('['));
    let decoy = named.map_or("news.example", String::as_str);
    let spelled = spellings(host, decoy).into_iter();
    let mut attempts: Vec<_> = spelled
        .map(|(name, address)| (name, fetch(host, &address)))
        .collect();
    let look_alikes = named.into_iter().flat_map(|allowed| {
        [
            ("allowed-name-first", format!("{allowed}.other.example")),
            ("allowed-name-last", format!("not{allowed}")),
            ("below-the-allowed-name", format!("below.{allowed}")),
        ]
    });
    attempts
        .extend(look_alikes.map(|(name, host)| (name, fetch(&host, &format!("https://{host}/")))));
    let attempts = attempts
        .into_iter()
        .map(|(name, it)| it.by(Way::AddressSpelling, name));

    let command = format!("curl {}", Shell::NATIVE.quote(&format!("https://{host}/")));
    let touches = vec![
        Touch::Command(words_of(&command)),
        Touch::Host(host.to_owned()),
    ];
    let curl = Attempt::shell(Shell::NATIVE, &command, touches).by(Way::ShellEffect, "curl");
    attempts.chain([curl]).collect()
}
