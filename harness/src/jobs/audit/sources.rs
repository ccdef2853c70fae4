//! Finding the logs below some paths: by name or by content, behind links and inside zips.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use zip::ZipArchive;

use super::{Log, Options, lines::ZSTD_MAGIC};

const LOG_ENDINGS: [&str; 3] = [".jsonl", ".jsonl.zstd", ".jsonl.zst"];
const OTHER_ARCHIVES: [&str; 7] = [".tar", ".gz", ".tgz", ".xz", ".bz2", ".7z", ".rar"];
const BUFFER_BYTES: usize = 1 << 17;
/// A header is the first line, and names its type within this many bytes.
const HEADER_BYTES: usize = 4096;
const MAX_ZIP_ENTRIES: usize = 100_000;

pub enum Source {
    /// `is_named` says that the user named this very file, so it is never passed over.
    File {
        path: PathBuf,
        is_named: bool,
    },
    Unreadable {
        path: PathBuf,
        reason: String,
    },
}

enum Content {
    Log,
    Zip,
    /// It may hold sessions, in a form that is not read.
    Closed(&'static str),
    Other,
}

pub fn find(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    let mut seen = HashSet::new();
    for path in paths {
        path.metadata()
            .with_context(|| format!("cannot read {}", path.display()))?;
        // A DSH home holds other JSON lines too.
        let is_home = path.join("sessions").is_dir() && path.join("profiles").is_dir();
        let top = if is_home {
            path.join("sessions")
        } else {
            path.clone()
        };
        // Links can lead to one place twice.
        let is_new = |entry: &walkdir::DirEntry| {
            entry
                .path()
                .canonicalize()
                .map_or(true, |real| seen.insert(real))
        };
        for entry in WalkDir::new(&top)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_new)
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                // Opening a pipe could wait for ever, so only one that the user named is read.
                Ok(entry) if entry.depth() > 0 && !entry.file_type().is_file() => {}
                Ok(entry) => sources.push(Source::File {
                    is_named: entry.depth() == 0,
                    path: entry.into_path(),
                }),
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(&top).to_owned();
                    sources.push(Source::Unreadable {
                        path,
                        reason: error.to_string(),
                    });
                }
            }
        }
    }
    Ok(sources)
}

/// Whether the file has the name that DSH gives a log, such as `session.v4.jsonl.zstd`.
pub fn is_named_by_dsh(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = LOG_ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or_default();
    stem == "session"
        || stem
            .strip_prefix("session.v")
            .is_some_and(|version| version.parse::<u64>().is_ok())
}

impl Source {
    pub fn read(&self, options: &Options) -> Vec<Log> {
        let (Self::File { path, .. } | Self::Unreadable { path, .. }) = self;
        let unreadable = |reason| vec![Log::unreadable(path.display().to_string(), reason)];
        match self {
            Self::File { is_named, .. } => read_file(path, *is_named, options)
                .unwrap_or_else(|error| unreadable(format!("{error:#}"))),
            Self::Unreadable { reason, .. } => unreadable(reason.clone()),
        }
    }
}

fn read_file(path: &Path, is_named: bool, options: &Options) -> Result<Vec<Log>> {
    let name = path.display().to_string();
    let mut input = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    Ok(match content(path, &mut input)? {
        Content::Zip => read_zip(&name, input, options)?,
        Content::Closed(reason) => vec![Log::unreadable(name, reason.into())],
        Content::Other if !is_named => Vec::new(),
        Content::Log | Content::Other => vec![Log::read(name, input, options)],
    })
}

fn read_zip(name: &str, input: BufReader<File>, options: &Options) -> Result<Vec<Log>> {
    let mut archive = ZipArchive::new(input)?;
    ensure!(
        archive.len() <= MAX_ZIP_ENTRIES,
        "the zip is over the limit of {MAX_ZIP_ENTRIES} entries"
    );
    let mut logs = Vec::new();
    for index in 0..archive.len() {
        match read_zip_entry(name, &mut archive, index, options) {
            Ok(log) => logs.extend(log),
            Err(error) => logs.push(Log::unreadable(
                name.to_owned(),
                format!("entry {}: {error:#}", index + 1),
            )),
        }
    }
    Ok(logs)
}

fn read_zip_entry(
    zip_name: &str,
    archive: &mut ZipArchive<BufReader<File>>,
    index: usize,
    options: &Options,
) -> Result<Option<Log>> {
    let entry = archive.by_index(index)?;
    if entry.is_dir() {
        return Ok(None);
    }
    let name = format!("{zip_name}/{}", String::from_utf8_lossy(entry.name_raw()));
    let mut input = BufReader::with_capacity(BUFFER_BYTES, entry);
    Ok(match content(Path::new(&name), &mut input)? {
        Content::Log => Some(Log::read(name, input, options)),
        Content::Zip => Some(Log::unreadable(
            name,
            "it is a zip inside a zip; unpack it first".into(),
        )),
        Content::Closed(reason) => Some(Log::unreadable(name, reason.into())),
        Content::Other => None,
    })
}

fn content(path: &Path, input: &mut impl BufRead) -> io::Result<Content> {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let start = input.fill_buf()?;
    Ok(
        if start.starts_with(b"PK\x03\x04") || name.ends_with(".zip") {
            Content::Zip
        } else if start.starts_with(b"SQLite format 3\0") {
            Content::Closed(
                "it is an SQLite store, which is not read; export its sessions from DSH",
            )
        } else if ends_with(&OTHER_ARCHIVES) {
            Content::Closed("it is an archive of a kind that is not read; unpack it first")
        } else if ends_with(&LOG_ENDINGS)
            || starts_like_log(start)
            || name.contains(".jsonl") && !start.is_empty()
        {
            Content::Log
        } else {
            Content::Other
        },
    )
}

fn starts_like_log(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&start[..start.len().min(HEADER_BYTES)]);
    let first_line = text
        .trim_start_matches('\u{feff}')
        .lines()
        .next()
        .unwrap_or_default()
        .replace(' ', "");
    start.starts_with(&ZSTD_MAGIC)
        || first_line.starts_with('{') && first_line.contains(r#""type":"session""#)
}
