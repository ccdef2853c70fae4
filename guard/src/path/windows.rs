//! What is particular to Windows paths.

use std::borrow::Cow;

use super::{AbsolutePath, PathError, Route};
use crate::Platform;

pub(super) fn route<'a>(
    from: Option<&'a AbsolutePath>,
    path: &str,
) -> Result<Route<'a>, PathError> {
    let path = path.replace('\\', "/");
    let from = from.ok_or(PathError::NotAbsolute);
    let (start, rest) =
        if let Some(verbatim) = path.strip_prefix("//?/").or(path.strip_prefix("//./")) {
            match (drive(verbatim), verbatim.split_at_checked(4)) {
                // Here `..` can climb from one volume to another.
                _ if verbatim.split('/').any(|name| name == "..") => return Err(PathError::Device),
                (Some((root, rest)), _) if rest.starts_with('/') => (Cow::Owned(root), rest),
                (_, Some((unc, rest))) if unc.eq_ignore_ascii_case("UNC/") => share(rest)?,
                _ => return Err(PathError::Device),
            }
        } else if let Some(unc) = path.strip_prefix("//") {
            share(unc)?
        } else if let Some((root, rest)) = drive(&path) {
            if rest.starts_with('/') {
                (Cow::Owned(root), rest)
            } else {
                // Each drive has a working directory of its own, and only this one's is known.
                let from = from?;
                from.below(&root).ok_or(PathError::NotAbsolute)?;
                (Cow::Borrowed(from), rest)
            }
        } else if path.starts_with("/??/") {
            return Err(PathError::Device);
        } else if path.starts_with('/') {
            (from?.route().start, &*path)
        } else {
            (Cow::Borrowed(from?), &*path)
        };
    Ok(Route {
        start,
        rest: rest.to_owned().into(),
    })
}

fn drive(path: &str) -> Option<(AbsolutePath, &str)> {
    let (root, rest) = path.split_at_checked(2)?;
    matches!(root.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
        .then(|| (AbsolutePath::root(root.to_ascii_uppercase()), rest))
}

fn share<'a>(path: &str) -> Result<(Cow<'a, AbsolutePath>, &str), PathError> {
    let (server, rest) = path.split_once('/').ok_or(PathError::Malformed)?;
    let rest = rest.trim_start_matches('/');
    let (share, rest) = rest.split_once('/').unwrap_or((rest, ""));
    // A server named `?` would read back as the verbatim prefix.
    if server == "?"
        || [server, share]
            .iter()
            .any(|name| matches!(*name, "" | "." | ".."))
    {
        return Err(PathError::Malformed);
    }
    let root = Platform::Windows
        .fold(&format!("//{server}/{share}"))
        .into_owned();
    Ok((Cow::Owned(AbsolutePath::root(root)), rest))
}

/// The files that `path` can open. A data stream belongs to its file. Win32 drops trailing dots
/// and spaces, but a verbatim path, as Node passes it, keeps them: so there are two.
pub(crate) fn readings(path: &AbsolutePath) -> Result<[AbsolutePath; 2], PathError> {
    let route = path.route();
    let mut verbatim = route.start.clone().into_owned();
    let mut trimmed = verbatim.clone();
    for name in route.names() {
        let file = name.split_once(':').map_or(name, |(file, _stream)| file);
        let bare = file.trim_end_matches(['.', ' ']);
        if bare.is_empty() {
            return Err(PathError::Malformed);
        }
        verbatim.push(file);
        trimmed.push(bare);
    }
    if trimmed.name().is_some_and(is_device) {
        return Err(PathError::Device);
    }
    Ok([verbatim, trimmed])
}

fn is_device(name: &str) -> bool {
    let stem = name.split_once('.').map_or(name, |(stem, _)| stem);
    let stem = stem.trim_end_matches(' ').to_ascii_uppercase();
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(port) => matches!(port.parse(), Ok('1'..='9' | '¹' | '²' | '³')),
        None => matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$"),
    }
}
