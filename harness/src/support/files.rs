//! Reading and writing the files that users keep.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use walkdir::WalkDir;

pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// A token takes far more memory than its few bytes. The longest scenario needs less than half as many.
const MAX_TOML_TOKENS: usize = 1_000_000;

/// The version of a file format. Only 1 exists, and a file that states none is 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
pub struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(1)
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1 => Ok(Self(version)),
            _ => Err(format!(
                "version {version} is unknown; this dsh-conform reads version 1, so upgrade it"
            )),
        }
    }
}

/// Our folder in the user's cache. It need not exist yet.
pub fn cache() -> Result<PathBuf> {
    let cache = std::env::var_os("DSH_CONFORM_CACHE")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("dsh-conform")))
        .context("there is no cache folder; set DSH_CONFORM_CACHE")?;
    Ok(std::path::absolute(cache)?)
}

pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        // Opening a pipe or a device that a stranger's folder links to could block for ever.
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_FILE_BYTES,
            "it is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        );
        let text = String::from_utf8(bytes).context("it is not UTF-8; save it as UTF-8")?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Parses TOML; an error begins with `origin`, the line and the column.
pub fn parse_toml<T: DeserializeOwned>(origin: &str, text: &str) -> Result<T> {
    let mut tokens = toml_parser::Source::new(text).lex();
    ensure!(
        text.len() <= MAX_TOML_TOKENS || tokens.nth(MAX_TOML_TOKENS).is_none(),
        "{origin}: it is over the limit of {MAX_TOML_TOKENS} keys, values and marks; split it"
    );
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        anyhow!("{}: {}", place(origin, text, offset), error.message())
    })
}

pub fn place(origin: &str, text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.chars().rev().take_while(|&it| it != '\n').count() + 1;
    format!("{origin}:{}:{column}", before.matches('\n').count() + 1)
}

/// `path` itself if it is a file, or else the wanted files below it, in a fixed order.
pub fn find(path: &Path, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Result<PathBuf>> {
    WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_map(move |entry| match entry {
            Ok(entry) => {
                let is_wanted = entry.depth() == 0 || wanted(&entry.file_name().to_string_lossy());
                (is_wanted && !entry.path().is_dir()).then(|| Ok(entry.into_path()))
            }
            Err(error) => Some(Err(anyhow!("{error}"))),
        })
}
