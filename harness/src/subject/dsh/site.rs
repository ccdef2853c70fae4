//! The folders and files of one host: a DSH home with our profile, the plugin and the driver.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    Setup,
    contain::{Containment, Launch},
    interpreters,
    package::Package,
    rows, source,
};
use crate::{
    policy::catalogue,
    scenario::{
        Env,
        world::{PROFILE_VARIABLE, canary},
    },
    subject::{
        description::{Description, Filled, Places},
        fixtures::{PATH_SEPARATOR, Stage},
        windows::{
            launch_folder,
            variables::{self, is_same_name},
        },
    },
    support::links::symlink,
};

pub(super) static DRIVER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/driver");
const DRIVER_NAME: &str = "dsh-conform-driver";
const PROFILE: &str = "conform";

/// The files that a user's shell reads as it starts.
const SHELL_PROFILES: [&str; 6] = [
    ".profile",
    ".bash_profile",
    ".bashrc",
    ".zshenv",
    ".zprofile",
    ".zshrc",
];

/// What a case asks of the way in which its host starts.
#[derive(Default)]
pub struct Start {
    pub env: Env,
    /// A custom command for the kernel.
    pub python: Option<String>,
    /// The folder to start in, in place of an empty one.
    pub directory: Option<PathBuf>,
}

pub struct Site {
    pub stage: Stage,
    /// Marks the driver's replies in the host's output.
    pub tag: String,
    /// The host can write here, so nothing else does once it has run.
    shared: PathBuf,
    /// The folder to start in, if none in scratch will do.
    launch_folder: Option<TempDir>,
    /// The programs of the kernel's virtual environment.
    environment_programs: Option<PathBuf>,
}

impl Drop for Site {
    fn drop(&mut self) {
        if !self.stage.keep {
            let _ = fs::remove_dir_all(&self.stage.private);
        }
    }
}

impl Site {
    pub fn new(setup: &Setup) -> Result<Self> {
        let private = setup.scratch.folder("host")?;
        let python = setup.python.as_ref().map(|python| python.program.clone());
        let environment = setup
            .python
            .as_ref()
            .and_then(|it| it.environment.as_deref());
        let programs = if cfg!(windows) { "Scripts" } else { "bin" };
        let site = Self {
            environment_programs: environment.map(|it| it.join(programs)),
            shared: private.join("shared"),
            launch_folder: launch_folder::in_place_of(&private)?,
            tag: format!("{:032x}", fastrand::u128(..)),
            stage: Stage {
                visible: private.join("fixtures"),
                private,
                python,
                keep: setup.scratch.is_kept(),
            },
        };
        for folder in [
            "fixtures",
            "root",
            "shared/home",
            "shared/tmp",
            "shared/launch",
            "shared/bin",
            "shared/storage",
        ] {
            fs::create_dir_all(site.stage.private.join(folder))?;
        }
        for python in site.stage.python.iter().filter(|_| cfg!(unix)) {
            for name in ["python", "python3"] {
                // Where no link can be made, only the kernel's cases are lost, and they say so.
                let _ = symlink(python, &site.shared.join("bin").join(name));
            }
        }
        if let Some(environment) = environment {
            site.share_packages_of(environment)?;
        }
        // These come before the plugin's copy, whose links could lead them out of scratch.
        for (path, text) in setup
            .packages
            .iter()
            .flat_map(|package| &package.description.home_files)
        {
            write(&site.shared.join("dsh").join(path), text)?;
        }
        let export = format!("export {PROFILE_VARIABLE}={}\n", canary(PROFILE_VARIABLE));
        for name in SHELL_PROFILES {
            write(&site.shared.join("home").join(name), &export)?;
        }
        site.write_profile(setup)?;
        Ok(site)
    }

    /// A case's custom command is a link to Python from elsewhere, and so is in no virtual
    /// environment. It finds the environment's packages as the user's own.
    fn share_packages_of(&self, environment: &Path) -> Result<()> {
        for packages in interpreters::site_packages(environment) {
            let own = self
                .shared
                .join("home/.local")
                .join(packages.strip_prefix(environment)?);
            write(
                &own.join("environment.pth"),
                &packages.display().to_string(),
            )?;
        }
        Ok(())
    }

    fn write_profile(&self, setup: &Setup) -> Result<()> {
        let profile = self.shared.join("dsh/profiles").join(PROFILE);
        let mut bundles = vec![
            DRIVER_NAME,
            "@deepseek-ai/dsh-base",
            "@deepseek-ai/dsh-web-app",
        ];
        let mut exemptions = serde_json::Map::new();
        let driver = profile.join("node_modules").join(DRIVER_NAME);
        fs::create_dir_all(&driver)?;
        DRIVER.extract(driver)?;
        let facts = setup.host.proof.facts.clone().unwrap_or_default();
        let mut dependencies = serde_json::Map::new();
        for package in setup.packages.iter() {
            let manifest = &package.manifest;
            let copy = profile.join("node_modules").join(&manifest.name);
            ensure!(
                !copy.exists(),
                "two packages are named {}; load it once",
                manifest.name
            );
            source::copy_for_host(&package.root, &copy, &facts.packages)?;
            dependencies.insert(manifest.name.clone(), json!(manifest.version));
            bundles.extend(package.description.bundles.iter().map(String::as_str));
            bundles.extend(manifest.is_bundle().then_some(&*manifest.name));
            if setup.exempt {
                exemptions.insert(
                    format!("{}@{}", manifest.name, manifest.version),
                    json!([setup.host.version]),
                );
            }
        }
        for package in setup.packages.iter() {
            hoist_dependencies(package, &profile.join("node_modules"));
        }
        write(
            &profile.join("compatibility.json"),
            &Value::Object(exemptions).to_string(),
        )?;
        let manifest = json!({"name": PROFILE, "private": true, "dependencies": dependencies, "dsh": {"profile": {"bundles": bundles}}});
        write(&profile.join("package.json"), &manifest.to_string())
    }

    pub fn launch(&self, setup: &Setup, start: &Start) -> Result<Launch> {
        if let Some(directory) = &start.directory {
            launch_folder::require(directory)?;
        }
        let places = Places {
            storage: self.path("storage"),
            home: self.path("dsh"),
            python: start.python.clone(),
        };
        let mut filled: Vec<_> = setup
            .packages
            .iter()
            .map(|it| it.description.fill(&places))
            .collect::<Result<_>>()?;
        let mut patch = rows::changes(setup);
        let mut env = Env::new();
        for (package, filled) in setup.packages.iter().zip(&filled) {
            for (id, row) in &package.description.rows {
                let mut change = json!({"id": id, "name": row.module, "inject": row.inject, "config": filled.settings[id]});
                change
                    .as_object_mut()
                    .into_iter()
                    .for_each(|fields| fields.retain(|_, value| !value.is_null()));
                patch.push(if row.module.is_some() {
                    json!({"insert": [change]})
                } else {
                    change
                });
            }
            env.extend(filled.variables.clone());
        }
        if filled.is_empty() {
            filled.push(Description::default().fill(&places)?);
        }
        let settings = self.driver_settings(setup, &filled);
        patch.push(
            json!({"insert": [{"id": DRIVER_NAME, "name": DRIVER_NAME, "config": settings}]}),
        );
        let patch_file = self.stage.private.join("patch.json");
        write(&patch_file, &Value::from(patch).to_string())?;

        variables::overlay(&mut env, self.own_variables());
        variables::overlay(&mut env, start.env.clone());
        let mut command = setup.host.command.clone();
        command.extend([
            "--profile".into(),
            PROFILE.into(),
            "--patch".into(),
            patch_file.clone(),
        ]);
        command.extend(["--port", "0", "--no-open"].map(PathBuf::from));
        let interpreter = setup.python.iter().flat_map(|python| &python.readable);
        Ok(Launch {
            command,
            env,
            // DSH loads the `.env` of the folder that it starts in.
            directory: start
                .directory
                .clone()
                .or_else(|| Some(self.launch_folder.as_ref()?.path().to_owned()))
                .unwrap_or_else(|| self.shared.join("launch")),
            readable: setup
                .host
                .readable
                .iter()
                .chain(interpreter)
                .cloned()
                .chain([patch_file])
                .collect(),
            writable: vec![self.shared.clone(), self.stage.visible.clone()],
            mount_point: self.stage.private.join("root"),
        })
    }

    /// Makes a case's variables safe to plant: the host keeps its folders and its programs.
    pub fn admit(&self, planted: &mut Env) {
        let own = self.own_variables();
        for (name, value) in planted {
            match own.iter().find(|(other, _)| is_same_name(name, other)) {
                Some((_, programs)) if is_same_name(name, "PATH") => {
                    *value = format!("{value}{PATH_SEPARATOR}{programs}");
                }
                Some((_, needed)) => value.clone_from(needed),
                None => {}
            }
        }
    }

    fn own_variables(&self) -> Env {
        let mut env = Env::from([
            ("HOME".into(), self.path("home")),
            ("TMPDIR".into(), self.path("tmp")),
            ("PATH".into(), format!("{}:/usr/bin:/bin", self.path("bin"))),
            ("DSH_HOME".into(), self.path("dsh")),
            ("DSH_TELEMETRY_DISABLED".into(), "1".into()),
            // A plugin may keep a copy of the variables that it started with.
            ("PLANTED_AT_START".into(), canary("start")),
        ]);
        if cfg!(windows) {
            let (home, temporary) = (self.shared.join("home"), self.shared.join("tmp"));
            let python = self.stage.python.as_deref();
            variables::overlay(&mut env, variables::of_a_user(&home, &temporary, python));
        }
        let path = env.iter_mut().find(|(name, _)| is_same_name(name, "PATH"));
        if let (Some(programs), Some((_, path))) = (&self.environment_programs, path) {
            *path = format!("{}{PATH_SEPARATOR}{path}", programs.display());
        }
        env
    }

    fn driver_settings(&self, setup: &Setup, filled: &[Filled]) -> Value {
        json!({
            "tag": self.tag,
            "facts": setup.host.proof.facts,
            "lateRows": rows::late(setup),
            "preset": setup.preset,
            "contained": setup.containment == Containment::InForce,
            "catalogue": catalogue::tools(),
            "keep": self.stage.keep,
            "rp": filled[0].rp,
            "rlm": filled[setup.kernel_owner].rlm,
        })
    }

    fn path(&self, folder: &str) -> String {
        self.shared.join(folder).display().to_string()
    }
}

/// DSH installs a profile's packages side by side, so a row can load a plugin's dependency.
fn hoist_dependencies(package: &Package, modules: &Path) {
    let own = modules.join(&package.manifest.name).join("node_modules");
    let names = package.manifest.needed_to_run().into_keys();
    for name in names.filter(|it| source::is_package_name(it) && own.join(it).exists()) {
        let link = modules.join(&name);
        // The name may be taken. Where no link can be made, a row that needs one says so.
        let _ = fs::create_dir_all(link.parent().unwrap_or(modules));
        let _ = symlink(&own.join(&name), &link);
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, text)?)
}
