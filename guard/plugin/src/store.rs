//! The plugin's files: `rp-policy.json`, and one for each session that has any RP state.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use dsh_guard::{Session, Settings};
use serde::{Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

const SETTINGS: &str = "rp-policy.json";

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn new(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(folder.join("sessions"))?;
        Ok(Self { folder })
    }

    pub fn settings(&self) -> io::Result<Settings> {
        Ok(read(&self.folder.join(SETTINGS))?.unwrap_or_default())
    }

    pub fn save_settings(&self, settings: &Settings) -> io::Result<()> {
        self.write(&self.folder.join(SETTINGS), settings)
    }

    pub fn session(&self, id: &str) -> io::Result<Option<Session>> {
        read(&self.session_file(id))
    }

    pub fn save_session(&self, id: &str, session: &Session) -> io::Result<()> {
        self.write(&self.session_file(id), session)
    }

    /// An id comes from outside, so it is spelled in hexadecimal to stay one file name.
    fn session_file(&self, id: &str) -> PathBuf {
        let name: String = id.bytes().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join("sessions").join(name + ".json")
    }

    fn write(&self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec_pretty(value)?)?;
        file.persist(path)?;
        Ok(())
    }
}

/// A damaged file is an error: taking it for a missing one would unlock its session.
fn read<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    let parsed = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => {
            text.and_then(|text| Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?))
        }
    };
    parsed.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
}
