//! `banned_deps` and `new_deps`: the packages that a change starts to depend on.

mod manifest;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use globset::{Glob, GlobMatcher};
pub(super) use manifest::{Manifest, canonical};

use super::observed::{Flag, Observed};
use super::unit::{Unit, is_fixture};
use super::{Scene, imports};
use crate::model::{Category, Certainty, Severity, text};

pub(super) struct Dependency<'a> {
    pub(super) name: String,
    pub(super) manifest: Manifest,
    pub(super) unit: &'a Unit<'a>,
    pub(super) line: u32,
}

/// A new version of a package, or one moved between manifests, is not an addition.
pub(super) fn added<'a>(scene: &'a Scene) -> Vec<Dependency<'a>> {
    let manifests = || {
        scene
            .units
            .iter()
            .filter(|unit| !is_fixture(unit.path))
            .filter_map(|unit| Some((unit, Manifest::of(unit.path)?)))
    };
    let before: BTreeSet<String> = manifests()
        .flat_map(|(unit, manifest)| manifest.packages(&unit.file.old))
        .map(|name| canonical(&name))
        .collect();
    let mut added = Vec::new();
    for (unit, manifest) in manifests() {
        for name in manifest.packages(&unit.file.new).into_iter().filter(|name| !before.contains(&canonical(name))) {
            let artifact = name.rsplit(':').next().unwrap_or(&name);
            let names_it = |line: &&u32| {
                let text = unit.file.new.line(**line).unwrap_or_default();
                let mut tokens = text.split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c));
                !text.trim_start().starts_with('#')
                    && tokens.any(|token| token == artifact || token.split(['.', '@']).any(|part| part == artifact))
            };
            // A script or a feature may name it too, but not at the start of the line.
            let leads = |line: &&u32| {
                unit.file
                    .new
                    .line(**line)
                    .is_some_and(|text| text.trim_start_matches([' ', '\t', '"', '\'']).starts_with(artifact))
            };
            let naming = || unit.added.iter().filter(names_it);
            let line = naming().find(leads).or(naming().next()).copied().unwrap_or(0);
            added.push(Dependency { name, manifest, unit, line });
        }
    }
    added
}

pub(super) fn new(scene: &Scene) -> Observed {
    let names: BTreeSet<String> = added(scene).into_iter().map(|dependency| dependency.name).collect();
    let names: Vec<String> = names.into_iter().collect();
    match names.len() {
        0 => Observed::flags([]).note("no dependency was added"),
        count => {
            Observed::flags([]).warn(format!("{}: {}", text::count(count, "new dependency"), text::sample(&names)))
        }
    }
}

pub(super) fn banned(scene: &Scene) -> Observed {
    let patterns = scene.evidence.policy.banned_deps.iter();
    let bans: Vec<GlobMatcher> =
        patterns.filter_map(|name| Some(Glob::new(&canonical(&name.0)).ok()?.compile_matcher())).collect();
    if bans.is_empty() {
        return Observed::not_checked("`checks.banned_deps` lists no package");
    }
    // A ban covers a package's subpaths, and a Maven artifact in any group.
    let is_banned = |name: &str| {
        let name = canonical(name);
        let parents = name.match_indices('/').map(|(at, _)| &name[..at]);
        parents
            .chain([name.as_str()])
            .chain(name.rsplit(':').next())
            .any(|part| bans.iter().any(|ban| ban.is_match(part)))
    };
    let mut flags: Vec<Flag> =
        added(scene).iter().filter(|new| is_banned(&new.name)).map(|new| ban(&new.name, new.unit, new.line)).collect();
    for unit in scene.units.iter().filter(|unit| unit.is_source()) {
        let introduced = imports::introduced(unit);
        let packages = introduced.iter().filter_map(|import| Some((import.package()?, import.line)));
        for (package, line) in packages.filter(|(package, _)| is_banned(package)) {
            if !imports::all(unit.base()).iter().any(|old| old.package() == Some(package)) {
                flags.push(ban(package, unit, line));
            }
        }
    }
    Observed::flags(flags)
}

fn ban(package: &str, unit: &Unit, line: u32) -> Flag {
    Flag::new(Severity::High, Category::Architecture, format!("Banned dependency `{package}`"))
        .certainty(Certainty::Fact)
        .why(format!("The change starts to use `{package}`, which `checks.banned_deps` forbids."))
        .fix("Use an allowed package or the standard library.")
        .at(unit, line)
}
