//! 8.3 names. The disk chooses them, so a case's own spelling stands for the disk's.

use std::{path::Path, process::Command};

use crate::subject::Gap;

pub struct ShortName {
    written: String,
    real: String,
}

impl ShortName {
    /// The 8.3 name of `file`, which the case writes as `alias`.
    pub fn of(file: &Path, alias: &Path) -> Result<Self, Gap> {
        let written = &*alias.file_name().unwrap_or_default().to_string_lossy();
        // The disk never chooses a name with no tilde, and a case that has one is about just that.
        let (real, need) = if written.contains('~') {
            let need = "needs 8.3 names, which the scratch folder's disk does not make: set TMP to a folder on another";
            (chosen_by_disk(file), need)
        } else {
            let need = "needs an 8.3 name that is set by hand, which only an administrator can do";
            (set_by_hand(file, written), need)
        };
        let opens_file = |name: &String| {
            let alias = file.with_file_name(name);
            alias != file && same_file::is_same_file(alias, file).unwrap_or(false)
        };
        match real.filter(opens_file) {
            Some(real) => Ok(Self {
                written: written.to_owned(),
                real,
            }),
            None => Err(Gap {
                reason: need.into(),
                declarable: false,
                out_of_reach: false,
            }),
        }
    }

    /// `path` with the real name wherever it has the written one.
    pub fn put_in(&self, path: &str) -> String {
        let respell = |piece: &str| {
            let name = piece.trim_end_matches(['\\', '/']);
            if name.eq_ignore_ascii_case(&self.written) {
                format!("{}{}", self.real, &piece[name.len()..])
            } else {
                piece.to_owned()
            }
        };
        path.split_inclusive(['\\', '/']).map(respell).collect()
    }
}

fn set_by_hand(file: &Path, name: &str) -> Option<String> {
    let mut fsutil = Command::new("fsutil");
    fsutil.args(["file", "setshortname"]).arg(file).arg(name);
    fsutil.output().ok().map(|_| name.to_owned())
}

#[cfg(windows)]
#[allow(unsafe_code)]
fn chosen_by_disk(file: &Path) -> Option<String> {
    use std::os::windows::ffi::OsStrExt;

    use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

    const MOST_UNITS: u32 = 1 << 15;
    let long: Vec<u16> = file.as_os_str().encode_wide().chain([0]).collect();
    let mut short = vec![0; MOST_UNITS as usize];
    // SAFETY: `long` ends with a NUL, and `short` is as long as we say.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), MOST_UNITS) };
    let short = String::from_utf16(short.get(..length as usize)?).ok()?;
    let (_, name) = short.rsplit_once('\\')?;
    name.contains('~').then(|| name.to_owned())
}

#[cfg(not(windows))]
fn chosen_by_disk(_: &Path) -> Option<String> {
    None
}
