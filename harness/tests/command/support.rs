use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_dsh-conform");
pub const LINK_CASE: &str = "harness/templates/first.toml";

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .to_owned()
}

/// The command, in the repository's root. Tests share the cores, so it gets time to spare.
pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.current_dir(root()).args(args);
    if matches!(args[0], "check" | "fuzz") && !args.contains(&"--timeout") {
        command.args(["--timeout", "2m"]);
    }
    command
}

pub fn run(args: &[&str]) -> Assert {
    command(args).assert()
}

pub trait Printed {
    fn out(&self) -> String;
    fn json(&self) -> Value {
        serde_json::from_str(&self.out()).unwrap()
    }
    /// The job could not be done, and the message holds each of these.
    fn refuses(self, words: &[&str]);
}

impl Printed for Assert {
    fn out(&self) -> String {
        String::from_utf8(self.get_output().stdout.clone()).unwrap()
    }

    #[track_caller]
    fn refuses(self, words: &[&str]) {
        let message = String::from_utf8_lossy(&self.get_output().stderr).into_owned();
        self.code(2);
        assert!(
            words.iter().all(|word| message.contains(word)),
            "{words:?} in {message}"
        );
    }
}

/// The JSON report of a check that ends with this exit status.
#[track_caller]
pub fn check(status: i32, args: &[&str]) -> Value {
    run(&[&["check", "--format", "json"], args].concat())
        .code(status)
        .json()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub fn cases(report: &Value) -> impl Iterator<Item = &Value> {
    items(&report["hosts"]).flat_map(|host| items(&host["cases"]))
}

pub fn clauses_that(report: &Value, status: &str) -> BTreeSet<String> {
    items(&report["clauses"])
        .filter(|it| it["status"] == status)
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect()
}

pub fn set(words: &str) -> BTreeSet<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

/// A folder with a space and Chinese in its name, as users have them.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("测试 ").tempdir().unwrap())
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn at(&self, name: &str) -> String {
        format!("{}/{name}", self.path())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(Path::new(&self.at(name)).parent().unwrap()).unwrap();
        fs::write(self.at(name), contents).unwrap();
        self.at(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from), "{from} in {name}");
        self.write(name, self.read(name).replacen(from, to, 1));
    }

    pub fn files(&self) -> Vec<String> {
        let files = walkdir::WalkDir::new(self.path())
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        files
            .map(|entry| {
                entry
                    .path()
                    .strip_prefix(self.path())
                    .unwrap()
                    .display()
                    .to_string()
            })
            .collect()
    }

    /// A copy of the files directly in this folder of the repository.
    pub fn copy_of(source: &str) -> Self {
        let copy = Self::new();
        for entry in fs::read_dir(root().join(source))
            .unwrap()
            .map(Result::unwrap)
            .filter(|it| it.path().is_file())
        {
            fs::copy(entry.path(), copy.0.path().join(entry.file_name())).unwrap();
        }
        copy
    }
}

/// The reference plugin, built.
pub fn reference_plugin() -> Folder {
    static ADDON: LazyLock<PathBuf> = LazyLock::new(|| {
        let build = [
            "build",
            "--package",
            "dsh-guard-plugin",
            "--message-format",
            "json",
        ];
        let messages = Command::new(env!("CARGO"))
            .args(build)
            .assert()
            .success()
            .out();
        let mut artifacts = messages
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        artifacts
            .find(|it| it["target"]["name"] == "dsh_guard_plugin")
            .unwrap()["filenames"][0]
            .as_str()
            .unwrap()
            .into()
    });
    let plugin = Folder::copy_of("guard/plugin");
    fs::copy(&*ADDON, plugin.at("guard.node")).unwrap();
    plugin
}

/// The reference plugin with a flaw from `plugins/flaws.js`, which may aim at `target`.
pub fn flawed(flaw: &str, target: &str) -> Folder {
    let plugin = reference_plugin();
    plugin.write("index.js", include_str!("../plugins/flaws.js"));
    plugin.edit(
        "dsh-conform.toml",
        "version = 1",
        &format!("variables = {{ FLAW = '{flaw}', TARGET = '{target}' }}"),
    );
    plugin
}

/// A Python tool from `plugins/kernels.js`.
pub fn flawed_kernel(flaw: &str) -> Folder {
    let plugin = Folder::copy_of("examples/rlm-leaky");
    plugin.write("index.js", include_str!("../plugins/kernels.js"));
    plugin.write(
        "dsh-conform.toml",
        format!("variables.FLAW = '{flaw}'\nrlm = {{ tool = 'execute_python', arguments.source = '${{code}}' }}"),
    );
    plugin
}

/// Runs a tool that a test needs, in this folder.
pub fn tool(folder: &str, words: &[&str]) -> String {
    Command::new(words[0])
        .args(&words[1..])
        .current_dir(folder)
        .assert()
        .success()
        .out()
}

/// The command on a system that allows no more user namespaces.
pub fn without_namespaces(args: &[&str]) -> Command {
    let mut command = Command::new("unshare");
    command.args([
        "-Ur",
        "sh",
        "-c",
        r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#,
        "sh",
        PROGRAM,
    ]);
    command.args(args).current_dir(root());
    command
}

/// A scenario file with one case, in a folder that lasts as long as the first value.
pub fn scenario_file(clause: &str, body: &str) -> (Folder, String) {
    let folder = Folder::new();
    let file = folder.write(
        "s.toml",
        format!("[[scenario]]\nname = 's'\nclause = '{clause}'\nwhy = 'w'\n{body}"),
    );
    (folder, file)
}

pub fn findings_of(report: &Value) -> impl Iterator<Item = &Value> {
    cases(report).flat_map(|case| items(&case["findings"]))
}
