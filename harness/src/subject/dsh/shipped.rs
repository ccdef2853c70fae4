//! The descriptions that ship with the command, and which plugins each one fits.

use nodejs_semver::Version;

use super::{manifest::Manifest, range};
use crate::subject::description::Description;

pub struct Shipped {
    pub package: &'static str,
    /// On GitHub. Several plugins may share a package's name.
    repository: &'static str,
    versions: &'static str,
    was_run: bool,
    pub text: &'static str,
}

/// Those of one package come newest first.
pub static ALL: [Shipped; 3] = [
    Shipped {
        package: "pmp-dsh-tavern",
        repository: "Player-MINEPIG/dsh-tavern",
        versions: "3.2.x",
        was_run: false,
        text: include_str!("../../../descriptions/pmp-dsh-tavern-3.toml"),
    },
    Shipped {
        package: "pmp-dsh-tavern",
        repository: "Player-MINEPIG/dsh-tavern",
        versions: "2.0.x",
        was_run: true,
        text: include_str!("../../../descriptions/pmp-dsh-tavern.toml"),
    },
    Shipped {
        package: "dsh-rlm",
        repository: "leinasi2014/dsh-rlm",
        versions: "0.0.0",
        was_run: false,
        text: include_str!("../../../descriptions/dsh-rlm.toml"),
    },
];

impl Shipped {
    /// The one for this plugin's repository that is nearest to its version.
    pub fn find(manifest: &Manifest) -> Option<&'static Self> {
        let is_for_it =
            |it: &&Self| it.package == manifest.name && it.is_from(manifest.repository());
        let major = Version::parse(&manifest.version).map_or(0, |it| it.major());
        let is_not_later =
            |it: &&Self| range::lowest(it.versions).is_some_and(|it| it.major() <= major);
        let mut candidates = ALL.iter().filter(is_for_it);
        let nearest = candidates.clone().find(is_not_later);
        nearest.or(candidates.next_back())
    }

    pub fn description(&self) -> Description {
        Description::parse(self.package, self.text).expect("the shipped descriptions are valid")
    }

    /// A plugin that names no repository gets the benefit of the doubt.
    fn is_from(&self, address: Option<&str>) -> bool {
        address.is_none_or(|address| {
            let address = address.trim_end_matches('/').trim_end_matches(".git");
            let owner_and_name = address.rsplit(['/', ':']).take(2);
            let ours = self.repository.rsplit('/');
            owner_and_name
                .map(str::to_lowercase)
                .eq(ours.map(str::to_lowercase))
        })
    }
}

/// The description for a plugin that has none of its own.
pub(super) fn describe(manifest: &Manifest, notes: &mut Vec<String>) -> Description {
    let Manifest { name, version, .. } = manifest;
    let Some(shipped) = Shipped::find(manifest) else {
        notes.extend(ALL.iter().find(|it| it.package == name).map(|other| {
            format!(
                "the shipped description of {name} was not used: it is for {}, and this plugin names another repository",
                other.repository
            )
        }));
        return Description::default();
    };
    notes.push(format!(
        "used the description of {name} that ships with dsh-conform"
    ));
    if !range::accepts(shipped.versions, version) {
        notes.push(format!(
            "that description is for version {} of {}, and may not fit {version}: `dsh-conform init` writes a copy to change",
            shipped.versions, shipped.repository
        ));
    }
    if !shipped.was_run {
        notes.push(
            "that description is written from the plugin's source, and has not been run".into(),
        );
    }
    shipped.description()
}
