//! Python under another name.

use std::{fs, io, path::Path};

/// A link would need a privilege. A copy finds its DLLs through `PATH`, and its library as a
/// virtual environment does.
pub fn copy(python: &Path, to: &Path) -> io::Result<()> {
    fs::copy(python, to)?;
    let home = python.parent().unwrap_or(python);
    let settings = format!(
        "home = {}\ninclude-system-site-packages = true\n",
        home.display()
    );
    fs::write(to.with_file_name("pyvenv.cfg"), settings)
}
