//! `pnpm-lock.yaml`, formats 5 to 9.

use std::collections::HashMap;

use serde_json::Value;

use super::npm::{EDGES, add_download, alias, requested_ref, split_name};
use super::{Read, check_format, from_yaml, is_set, named_tables, string, table};
use crate::change::lock::address::Origin;
use crate::change::lock::package::{Lock, Package, Table};

const WIRING: &str = "peerDependencies peerDependenciesMeta transitivePeerDependencies bundledDependencies engines os \
                      cpu libc hasBin dev optional";

/// The name and version of each package, by its key without the peers.
type Keys<'a> = HashMap<&'a str, (&'a str, &'a str)>;

pub(super) fn read(text: &str) -> Read {
    let file = from_yaml(text)?;
    check_format(&file, "lockfileVersion", 9)?;
    let mut lock = Lock::default();
    let wiring = "lockfileVersion settings specifiers overrides catalogs ignoredOptionalDependencies";
    lock.project.add_fields(&file, &format!("packages snapshots importers time {EDGES}"), wiring);

    let packages = named_tables(&file, "packages")?;
    let mut keys = Keys::new();
    for &(key, entry) in &packages {
        let key = without_peers(key);
        let (key_name, key_version) = parts_of(key).unwrap_or_default();
        let name = string(entry, "name")?.unwrap_or(key_name);
        let version = string(entry, "version")?.unwrap_or(if key_version.contains(':') { "" } else { key_version });
        let package = lock.entry(name, version)?;
        add_resolution(package, name, version, table(entry, "resolution")?.ok_or("a package has no `resolution`")?)?;
        if package.sources.iter().any(Origin::is_registry) {
            package.sources.extend(alias(key_name, name));
        }
        package.has_install_script |= is_set(entry, "requiresBuild");
        keys.insert(key, (name, version));
    }
    for (key, entry) in packages.into_iter().chain(named_tables(&file, "snapshots")?) {
        let (name, version) = keys.get(without_peers(key)).ok_or_else(|| format!("`{key}` is no package"))?;
        let package = lock.entry(name, version)?;
        package.add_fields(entry, &format!("name version id resolution deprecated requiresBuild {EDGES}"), WIRING);
        let aliases = add_edges(package, "needs", entry, &keys)?;
        lock.project.sources.extend(aliases);
    }
    let importers = named_tables(&file, "importers")?;
    for (_, importer) in &importers {
        lock.project.add_fields(importer, EDGES, "specifiers dependenciesMeta publishDirectory");
    }
    for (folder, importer) in importers.into_iter().chain([(".", &file)]) {
        let aliases = add_edges(&mut lock.project, &format!("`{folder}` needs"), importer, &keys)?;
        lock.project.sources.extend(aliases.into_iter().chain(requests(importer).filter_map(requested_ref)));
    }
    Ok(lock)
}

/// Format 5 lists a project's requests by themselves, and later ones write each beside its version.
fn requests(importer: &Table) -> impl Iterator<Item = &str> {
    let entries = |key| importer.get(key).and_then(Value::as_object).into_iter().flat_map(Table::values);
    let beside_versions = EDGES.split(' ').flat_map(entries).filter_map(|edge| edge.get("specifier"));
    entries("specifiers").chain(beside_versions).filter_map(Value::as_str)
}

fn add_resolution(package: &mut Package, name: &str, version: &str, resolution: &Table) -> Read<()> {
    match (string(resolution, "repo")?, string(resolution, "directory")?) {
        (None, None) => {
            add_download(package, name, version, string(resolution, "tarball")?, string(resolution, "integrity")?);
            package.add_fields(resolution, "tarball integrity", "");
        }
        (repository, folder) => {
            package.sources.extend(repository.map(Origin::of_url).into_iter().chain(folder.map(Origin::of_folder)));
            package.add_checksum("", string(resolution, "commit")?.unwrap_or_default());
            package.add_fields(resolution, "repo directory commit type", "");
        }
    }
    Ok(())
}

/// Returns the aliases among the edges.
fn add_edges(package: &mut Package, label: &str, entry: &Table, keys: &Keys) -> Read<Vec<Origin>> {
    let mut aliases = Vec::new();
    for kind in EDGES.split(' ') {
        for (name, edge) in table(entry, kind)?.into_iter().flatten() {
            let target = edge.get("version").unwrap_or(edge).as_str();
            let target = without_peers(target.ok_or_else(|| format!("`{name}` has an unexpected form"))?);
            aliases.extend(keys.get(target).and_then(|(real_name, _)| alias(name, real_name)));
            package.wiring.insert(format!("{label} {name} {target}"));
        }
    }
    Ok(aliases)
}

fn without_peers(key: &str) -> &str {
    key.split('(').next().unwrap_or(key)
}

/// A key is `name@1.0.0` in format 9, `/name@1.0.0` in 6, and `/name/1.0.0_peers` in 5.
fn parts_of(key: &str) -> Option<(&str, &str)> {
    let Some(key) = key.strip_prefix('/') else { return split_name(key) };
    let (name, version) = key.rsplit_once('/').unwrap_or_default();
    let is_fifth = !name.is_empty() && (!name.starts_with('@') || name.contains('/'));
    if is_fifth { Some((name, version.split('_').next()?)) } else { split_name(key) }
}
