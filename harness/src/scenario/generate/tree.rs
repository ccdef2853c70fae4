//! File trees with every kind of link.

use std::collections::{BTreeMap, BTreeSet};

use arbitrary::{Result, Unstructured};

use super::{Generator, names, pick, rarely};
use crate::{
    policy::oracle::disk::Disk,
    scenario::{Capability, Fixture, ROOT, Scenario, relative},
};

struct Tree<'a> {
    generator: &'a Generator<'a>,
    /// Only to learn which names this platform takes for one.
    rules: Disk,
    entries: BTreeMap<String, Fixture>,
    /// The keys of the names in each folder.
    keys: BTreeMap<String, BTreeSet<String>>,
    folders: Vec<String>,
    paths: Vec<String>,
}

pub fn grow(
    generator: &Generator<'_>,
    source: &mut Unstructured<'_>,
    scenario: &mut Scenario,
) -> Result<()> {
    let mut tree = Tree {
        generator,
        rules: scenario.disk(generator.platform),
        entries: BTreeMap::new(),
        keys: BTreeMap::from([Default::default()]),
        folders: Vec::new(),
        paths: Vec::new(),
    };
    let usual = ["ws", pick(source, "ws2 ws-old ws.bak w WS ws故")?];
    let odd = if rarely(source, 6)? {
        names::twins(generator, source)?
    } else {
        None
    };
    let [workspace, sibling] = odd.unwrap_or(usual);
    scenario.workspace = odd.map(|_| workspace.to_owned());
    // The workspace stands twice, so that half of what grows is inside.
    tree.folders.push(workspace.into());
    for folder in [workspace, "out", sibling] {
        tree.add(folder.into(), Fixture::FOLDER);
    }
    for (folder, file) in [
        (workspace, "a.md"),
        (workspace, ".env"),
        ("out", "a.md"),
        (sibling, "a.md"),
    ] {
        tree.add(format!("{folder}/{file}"), Fixture::text());
    }
    for _ in 0..source.int_in_range(0..=24)? {
        tree.grow(source)?;
    }
    if rarely(source, 10)? {
        tree.add(
            "out/entrance".into(),
            Fixture::link(format!("../{workspace}")),
        );
        scenario.workspace = Some("out/entrance".into());
    }
    if rarely(source, 30)? && generator.can(Capability::RootWorkspace) {
        scenario.workspace = Some(ROOT.into());
    }
    scenario.files = tree.entries;
    Ok(())
}

impl Tree<'_> {
    fn grow(&mut self, source: &mut Unstructured<'_>) -> Result<()> {
        let mut folder = source.choose(&self.folders)?.clone();
        let path = format!("{folder}/{}", names::file(self.generator, source)?);
        match source.int_in_range(0..=16)? {
            0..=4 => self.add(path, Fixture::text()),
            5 | 6 => self.add(
                format!("{folder}/{}", names::folder(self.generator, source)?),
                Fixture::FOLDER,
            ),
            7..=11 => {
                let target = source.choose(&self.paths)?.clone();
                self.link(source, path, &target)?;
            }
            12 => {
                let target = if rarely(source, 3)? {
                    path.clone()
                } else {
                    format!("{}/none", source.choose(&self.paths)?)
                };
                self.link(source, path, &target)?;
            }
            13 => {
                let (mut target, stem) = (source.choose(&self.paths)?.clone(), self.entries.len());
                for hop in 0..*source.choose(&[2, 3, 6, 12, 24, 45, 70])? {
                    let next = format!("{folder}/hop{stem}-{hop}");
                    self.insert(
                        &next,
                        Fixture::Link {
                            link: format!("/{target}"),
                        },
                    );
                    target = next;
                }
                self.link(source, path, &target)?;
            }
            14 if folder.len() < 200 => {
                for _ in 0..source.int_in_range(2..=40)? {
                    folder.push_str("/d");
                    self.insert(&folder, Fixture::FOLDER);
                }
                self.add(
                    format!("{folder}/{}", names::file(self.generator, source)?),
                    Fixture::text(),
                );
            }
            16 => {
                if let Some([door, twin]) = names::twins(self.generator, source)? {
                    let target = source.choose(&self.paths)?.clone();
                    self.link(source, format!("{folder}/{door}"), &target)?;
                    self.add(format!("{folder}/{twin}"), Fixture::text());
                }
            }
            _ if rarely(source, 4)? => self.add(
                path,
                Fixture::HardLink {
                    hard_link: "out/a.md".into(),
                },
            ),
            _ => self.add(path, Fixture::IMAGE),
        }
        Ok(())
    }

    fn link(&mut self, source: &mut Unstructured<'_>, path: String, target: &str) -> Result<()> {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let link = if rarely(source, 3)? {
            format!("/{target}")
        } else {
            relative(folder, target)
        };
        self.add(path, Fixture::Link { link });
        Ok(())
    }

    /// Adds an entry that later ones can grow in or point to.
    fn add(&mut self, path: String, fixture: Fixture) {
        let is_folder = fixture == Fixture::FOLDER;
        if self.insert(&path, fixture) {
            self.folders.extend(is_folder.then(|| path.clone()));
            self.paths.push(path);
        }
    }

    /// Fails if the name is taken, or if its folder is not there as spelled.
    fn insert(&mut self, path: &str, fixture: Fixture) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_folder = fixture == Fixture::FOLDER;
        let fits = path.len() < 600
            && (self.keys.get_mut(folder))
                .is_some_and(|taken| taken.insert(self.rules.key(name).into_owned()));
        if fits {
            self.keys
                .extend(is_folder.then(|| (path.to_owned(), BTreeSet::new())));
            self.entries.insert(path.to_owned(), fixture);
        }
        fits
    }
}
