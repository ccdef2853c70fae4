//! The real Python and Node behind the names on `PATH`, which are often shims in the user's home.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::range;
use crate::support::program;

const NODE_VERSIONS: &str = ">=22.19";
const MOST_LINKS: usize = 40;

/// Each prints the version, the program, and on Linux the files that are mapped in its memory.
const ASK_PYTHON: &str = "import os, sys
print(sys.version.split()[0], sys.executable, sep='\\n')
if os.path.exists('/proc/self/maps'): print(open('/proc/self/maps').read())";
const ASK_NODE: &str = "[process.versions.node, process.execPath, fs.existsSync('/proc/self/maps') ? fs.readFileSync('/proc/self/maps') : ''].join('\\n')";

#[derive(Clone)]
pub struct Interpreter {
    pub version: String,
    /// With every link followed.
    pub program: PathBuf,
    /// The program and its libraries, and nothing else of the folder that holds them.
    pub readable: Vec<PathBuf>,
    /// The virtual environment that it was started from.
    pub environment: Option<PathBuf>,
}

impl Interpreter {
    fn ask(command: &mut Command, empty_folder: &Path) -> Result<Self> {
        let answer = program::output(command, empty_folder)?;
        let mut lines = answer.lines();
        let (version, started_as) = (lines.next().zip(lines.next()))
            .context("it does not tell its version and its place")?;
        let started_as = Path::new(started_as);
        let program = dunce::canonicalize(started_as)?;

        let prefix = program.ancestors().nth(2).unwrap_or(&program);
        let mut readable = vec![prefix.join("lib"), prefix.join("lib64"), program.clone()];
        readable.extend(lines.filter_map(library_folder));
        readable.extend(loader(&program));
        let environment = (started_as.ancestors().nth(2))
            .filter(|folder| folder.join("pyvenv.cfg").exists())
            .map(Path::to_owned);
        if let Some(environment) = &environment {
            readable.extend(links_from(started_as).filter(|it| !it.starts_with(environment)));
            readable.push(environment.clone());
        }
        // Each folder comes before what is in it.
        readable.sort();
        readable.dedup();
        Ok(Self {
            version: version.to_owned(),
            program,
            readable,
            environment,
        })
    }
}

/// The one that the user names, or else the one on `PATH`, if there is one.
pub fn python_for(named: Option<&Path>, empty_folder: &Path) -> Result<Option<Interpreter>> {
    match named {
        Some(path) => python_at(path, empty_folder).map(Some),
        None => Ok(python(empty_folder)),
    }
}

/// The one on `PATH`, which is a virtual environment's while that is active.
pub fn python(empty_folder: &Path) -> Option<Interpreter> {
    let ask = |name| ask_python(program::find(name, "").ok()?, empty_folder).ok();
    ["python3", "python"].into_iter().find_map(ask)
}

/// `path` is an interpreter, or a virtual environment.
fn python_at(path: &Path, empty_folder: &Path) -> Result<Interpreter> {
    let whole = std::path::absolute(path)?;
    let inside = ["bin/python", "Scripts/python.exe"].map(|it| whole.join(it));
    let program = inside.into_iter().find(|it| it.exists()).unwrap_or(whole);
    ask_python(Command::new(program), empty_folder).with_context(|| {
        format!(
            "--python {}: name a Python program, or a virtual environment",
            path.display()
        )
    })
}

fn ask_python(mut python: Command, empty_folder: &Path) -> Result<Interpreter> {
    python.args(["-I", "-S", "-X", "utf8", "-c", ASK_PYTHON]);
    Interpreter::ask(&mut python, empty_folder)
}

pub fn node(empty_folder: &Path) -> Result<Interpreter> {
    let remedy = format!(
        "a host from npm, and a plugin's build, need Node {NODE_VERSIONS}: install it, or use a --host that needs none and a plugin that is built"
    );
    let mut node = program::find("node", &remedy)?;
    let node = Interpreter::ask(node.args(["-p", ASK_NODE]), empty_folder)?;
    ensure!(
        range::accepts(NODE_VERSIONS, &node.version),
        "`node` is {}; {remedy}",
        node.version
    );
    Ok(node)
}

/// The package `npm` that came with this Node, or else the one on `PATH`.
pub fn npm_folder(node: &Interpreter) -> Result<PathBuf> {
    let beside = node.program.with_file_name("npm");
    let on_path = which::which("npm").ok();
    let scripts = [beside]
        .into_iter()
        .chain(on_path)
        .flat_map(dunce::canonicalize);
    let mut folders = scripts.filter_map(|it| Some(it.ancestors().nth(2)?.to_owned()));
    let is_npm = |folder: &PathBuf| folder.join("bin/npm-cli.js").exists();
    let on_windows = Some(node.program.with_file_name("node_modules").join("npm"));
    (folders.find(is_npm).or(on_windows.filter(is_npm)))
        .context("a build needs the npm that comes with Node: install it")
}

/// Where pip puts packages below this prefix.
pub fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = prefix
        .join("lib")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let libraries = versions.map(|it| it.path()).chain([prefix.join("Lib")]);
    libraries
        .flat_map(|it| [it.join("site-packages"), it.join("dist-packages")])
        .filter(|it| it.is_dir())
        .collect()
}

/// A library is asked for by a link's name, so its whole folder is needed.
fn library_folder(mapping: &str) -> Option<PathBuf> {
    let file = Path::new(&mapping[mapping.find('/')?..]);
    let is_library = file.file_name()?.to_string_lossy().contains(".so");
    Some(file.parent().filter(|_| is_library)?.to_owned())
}

/// The dynamic loader that a 64-bit little-endian ELF program names.
fn loader(program: &Path) -> Option<PathBuf> {
    const PT_INTERP: usize = 3;
    let mut head = [0; 64];
    let mut file = File::open(program).ok()?;
    file.read_exact(&mut head).ok()?;
    if !head.starts_with(b"\x7fELF\x02\x01") {
        return None;
    }
    let mut read = |at: usize, length: usize| {
        std::io::Seek::seek(&mut file, std::io::SeekFrom::Start(at as u64)).ok()?;
        let mut bytes = Vec::new();
        (&mut file)
            .take(length as u64)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(bytes).filter(|it| it.len() == length)
    };
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |sum, byte| sum << 8 | usize::from(*byte))
    };
    let (table_at, entry_size, entries) = (number(&head[32..40]), 56, number(&head[56..58]));
    let table = read(table_at, entry_size * entries)?;
    let entry = table
        .chunks(entry_size)
        .find(|it| number(&it[..4]) == PT_INTERP)?;
    let name = String::from_utf8(read(number(&entry[8..16]), number(&entry[32..40]))?).ok()?;
    Some(name.split('\0').next()?.into())
}

/// The path, and each that it links to in turn.
fn links_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS)
}
