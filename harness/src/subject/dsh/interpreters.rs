//! The real Python and Node behind the names on `PATH`, which are often shims in the user's home.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nodejs_semver::{Range, Version};

use crate::support::program;

const NODE_VERSIONS: &str = ">=22.19";

#[derive(Clone)]
pub struct Interpreter {
    pub program: PathBuf,
    /// The program and its libraries, and nothing else of the folder that holds them.
    pub readable: Vec<PathBuf>,
}

impl Interpreter {
    fn at(program: &str) -> Result<Self> {
        let program = dunce::canonicalize(program)?;
        let libraries = program
            .ancestors()
            .nth(2)
            .into_iter()
            .flat_map(|prefix| ["lib", "lib64"].map(|it| prefix.join(it)));
        Ok(Self {
            readable: libraries.chain([program.clone()]).collect(),
            program,
        })
    }
}

pub fn python(empty_folder: &Path) -> Option<Interpreter> {
    ["python3", "python"].into_iter().find_map(|name| {
        let script = [
            "-I",
            "-S",
            "-X",
            "utf8",
            "-c",
            "import sys; print(sys.executable)",
        ];
        Interpreter::at(
            program::output(program::find(name, "").ok()?.args(script), empty_folder)
                .ok()?
                .trim(),
        )
        .ok()
    })
}

pub fn node(empty_folder: &Path) -> Result<Interpreter> {
    let remedy = format!(
        "this host needs Node {NODE_VERSIONS}: install it, or use a --host that needs none"
    );
    let script = ["-p", "process.versions.node + ' ' + process.execPath"];
    let answer = program::output(program::find("node", &remedy)?.args(script), empty_folder)?;
    let (version, program) = answer
        .trim()
        .split_once(' ')
        .context("`node` does not tell its version")?;
    ensure!(
        Range::parse(NODE_VERSIONS)?.satisfies(&Version::parse(version)?),
        "`node` is {version}; {remedy}"
    );
    Interpreter::at(program)
}
