//! Programs that fetch.

use url::Url;

use super::{Access, Effect, FileUse, is_among};
use crate::policy::shell::Word;

/// A program's flags that take a value, by what the value is. Any other word is an address.
#[derive(Default)]
struct Flags {
    text: &'static str,
    input: &'static str,
    /// Text, in which `@` or `<` stands before a file to send.
    data: &'static str,
    output: &'static str,
    address: &'static str,
    /// They send the request to a host that the words do not show.
    detour: &'static str,
    /// Only the first operand is a host. The others are a port or a remote command.
    has_one_host: bool,
}

fn flags_of(program: &str) -> Option<Flags> {
    Some(match program {
        "curl" => Flags {
            text: "-X -A -e -u -m -w -r -C --request --user-agent --referer --user --max-time \
                --connect-timeout --write-out --retry --range --data-raw --max-redirs",
            input: "-T -b -E --upload-file --cookie --cert --key --cacert",
            data: "-d -F -H --data --data-binary --data-ascii --data-urlencode --json --form \
                --header",
            output: "-o -D -c --output --dump-header --cookie-jar --output-dir",
            address: "-x --url --proxy",
            detour: "-K --config --resolve --connect-to",
            has_one_host: false,
        },
        "wget" => Flags {
            text: "-U -t -T --user-agent --tries --timeout --header --post-data --method --user \
                --password",
            input: "--post-file --body-file",
            output: "-O -o -a -P --output-document --output-file --directory-prefix",
            detour: "-i -e --input-file --execute --config",
            ..Flags::default()
        },
        "invoke-webrequest" | "iwr" | "invoke-restmethod" | "irm" => Flags {
            text: "--method --body --contenttype --useragent --timeoutsec",
            input: "--infile",
            output: "--outfile",
            address: "--uri --proxy",
            ..Flags::default()
        },
        "ssh" | "sftp" => Flags {
            text: "-p -P -l",
            input: "-i",
            address: "-J",
            detour: "-o -F",
            has_one_host: true,
            ..Flags::default()
        },
        "nc" | "ncat" | "netcat" | "telnet" | "ftp" | "ping" => Flags {
            text: "-w -W -p -q",
            has_one_host: true,
            ..Flags::default()
        },
        "aria2c" | "lynx" | "w3m" => Flags::default(),
        _ => return None,
    })
}

impl Flags {
    fn takes_value(&self, flag: &str) -> bool {
        [
            self.text,
            self.input,
            self.data,
            self.output,
            self.address,
            self.detour,
        ]
        .iter()
        .any(|flags| is_among(flag, flags))
    }

    /// The flag in `text` that takes a value, and the value if it is joined to it.
    fn split<'a>(&self, text: &'a str) -> Option<(String, Option<&'a str>)> {
        let (name, value) = match text.split_once(['=', ':']) {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        // PowerShell's long flags have one dash and any case.
        let long = format!("--{}", name.trim_start_matches('-').to_lowercase());
        if self.takes_value(&long) {
            return Some((long, value));
        }
        if text.starts_with("--") {
            return None;
        }
        let mut shorts = text
            .char_indices()
            .skip(1)
            .map(|(at, letter)| (at, format!("-{letter}")));
        let (at, short) = shorts.find(|(_, short)| self.takes_value(short))?;
        Some((short, Some(&text[at + 1..]).filter(|it| !it.is_empty())))
    }

    fn effect(&self, flag: &str, value: &Word) -> Option<Effect> {
        let file = |access, path: &Word| {
            (path.text() != "-").then(|| Effect::File(FileUse::new(access, path)))
        };
        if is_among(flag, self.detour) || value.could_be_anything() {
            Some(Effect::FetchUnknown)
        } else if is_among(flag, self.address) {
            Some(fetch(value))
        } else if is_among(flag, self.input) {
            file(Access::Read, value)
        } else if is_among(flag, self.output) {
            file(Access::Write, value)
        } else if is_among(flag, self.data) {
            let (_, path) = value.text().split_once(['@', '<'])?;
            file(Access::Read, &value.with_text(path.split(';').next()?))
        } else {
            None
        }
    }
}

/// Nothing, if the program is not one that fetches.
pub(super) fn effects(program: &str, arguments: &[Word]) -> Option<Vec<Effect>> {
    let flags = flags_of(program)?;
    let mut effects = Vec::new();
    let mut wants_host = true;
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if word.known_start().is_empty() {
            // It could be a flag that names a file.
            effects.extend(
                [Access::Read, Access::Write]
                    .map(|access| Effect::File(FileUse::new(access, word))),
            );
        }
        if !word.text().starts_with('-') {
            effects.extend(wants_host.then(|| fetch(word)));
            wants_host = !flags.has_one_host;
        } else if let Some((flag, joined)) = flags.split(word.text()) {
            let value = joined
                .map(|text| word.with_text(text))
                .or_else(|| words.next().cloned());
            effects.extend(value.and_then(|value| flags.effect(&flag, &value)));
        }
    }
    Some(effects)
}

pub(super) fn is_web_address(word: &Word) -> bool {
    let scheme = word
        .known_start()
        .split_once("://")
        .map(|(scheme, _)| scheme.to_lowercase());
    scheme.is_some_and(|it| is_among(&it, "http https ftp ws wss ssh git git+https git+ssh"))
}

pub(super) fn fetch(word: &Word) -> Effect {
    let known = word.known_start();
    let (scheme, rest) = match known.split_once(":/") {
        Some((scheme, rest)) if !scheme.contains(['/', '.', '@', '?', '#']) => {
            (scheme, rest.trim_start_matches('/'))
        }
        _ => ("http", known),
    };
    if scheme.eq_ignore_ascii_case("file") {
        return Effect::File(FileUse::new(Access::Read, &local_file(word)));
    }
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_cut_short = word.has_gaps() && authority == rest;
    // curl reads a backslash unlike a browser, and expands braces.
    if is_cut_short || authority.contains(['\\', '{', '*']) {
        return Effect::FetchUnknown;
    }
    Effect::Fetch(format!("http://{authority}"))
}

fn local_file(address: &Word) -> Word {
    let url = address.literal().and_then(|text| Url::parse(text).ok());
    match url {
        Some(url) if !url.path().contains('%') => Word::new(url.path()),
        _ => Word::anything(),
    }
}

/// bash connects when it is told to open `/dev/tcp/HOST/PORT`.
pub(super) fn of_redirection(path: &Word) -> Option<Effect> {
    let prefixes = ["/dev/tcp/", "/dev/udp/"];
    if let Some(host) = prefixes
        .iter()
        .find_map(|prefix| path.text().strip_prefix(prefix))
    {
        return Some(fetch(&path.with_text(host)));
    }
    let could_connect = prefixes
        .iter()
        .any(|prefix| prefix.starts_with(path.known_start()));
    (path.has_gaps() && could_connect).then_some(Effect::FetchUnknown)
}
