//! `package-lock.json`, formats 1 to 3, and what all the clients of npm's registry share.

use serde_json::Value;
use url::Url;

use super::{Read, check_format, is_set, named_tables, required, string, table};
use crate::change::lock::address::Origin;
use crate::change::lock::package::{Lock, Package, Table};
use crate::model::pattern::re;

pub(super) const EDGES: &str = "dependencies devDependencies optionalDependencies";
const SETTLED: &str = "name version resolved integrity license funding deprecated hasInstallScript";
const WIRING: &str = "dependencies devDependencies optionalDependencies peerDependencies peerDependenciesMeta requires \
                      bundleDependencies acceptDependencies workspaces dev optional devOptional peer extraneous \
                      inBundle bundled engines os cpu libc bin";

pub(super) fn read(text: &str) -> Read {
    let file: Table = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    check_format(&file, "lockfileVersion", 3)?;
    let mut lock = Lock::default();
    lock.project.add_fields(&file, "packages dependencies", "name version lockfileVersion requires");
    for (place, entry) in named_tables(&file, "packages")? {
        for kind in EDGES.split(' ').chain(["peerDependencies"]) {
            let requests = table(entry, kind)?.into_iter().flat_map(Table::values).filter_map(Value::as_str);
            lock.project.sources.extend(requests.filter_map(requested_ref));
        }
        match place.rsplit_once("node_modules/") {
            Some((_, name)) if !entry.contains_key("link") => {
                let real_name = string(entry, "name")?.unwrap_or(name);
                let package = lock.entry(real_name, required(entry, "version")?)?;
                package.sources.extend(alias(name, real_name));
                add_entry(package, real_name, required(entry, "version")?, place, entry)?;
                package.add_fields(entry, SETTLED, WIRING);
            }
            Some((_, name)) => {
                let package = lock.entry(name, "")?;
                package.sources.insert(Origin::of_folder(required(entry, "resolved")?));
                package.add_fields(entry, "resolved", "link");
            }
            // The project and its workspaces repeat their manifests, which are reviewed themselves.
            None => lock.project.add_fields(entry, "name version license funding hasInstallScript", WIRING),
        }
    }
    // The second format says everything twice, and each client believes one half.
    read_nested(&mut lock, "", &file)?;
    Ok(lock)
}

fn read_nested(lock: &mut Lock, parent: &str, owner: &Table) -> Read<()> {
    for (name, entry) in named_tables(owner, "dependencies")? {
        let place = format!("{parent}node_modules/{name}");
        let written = required(entry, "version")?;
        let (real_name, version) = written.strip_prefix("npm:").and_then(split_name).unwrap_or((name, written));
        // An address or a folder can stand in the place of a version.
        let is_address = version.contains([':', '/']);
        let package = lock.entry(real_name, if is_address { "" } else { version })?;
        package.sources.extend(alias(name, real_name));
        if is_address {
            package.sources.insert(Origin::of_url(version));
            package.add_checksum("", version);
        }
        add_entry(package, real_name, version, &place, entry)?;
        package.add_fields(entry, "version resolved integrity from dependencies", WIRING);
        lock.project.sources.extend(string(entry, "from")?.and_then(requested_ref));
        read_nested(lock, &format!("{place}/"), entry)?;
    }
    Ok(())
}

fn add_entry(package: &mut Package, name: &str, version: &str, place: &str, entry: &Table) -> Read<()> {
    package.wiring.insert(format!("at {place}"));
    package.has_install_script |= is_set(entry, "hasInstallScript");
    // npm 6 writes `false` for what is bundled.
    let address = if entry.get("resolved") == Some(&false.into()) { None } else { string(entry, "resolved")? };
    let integrity = string(entry, "integrity")?;
    let is_bundled = entry.contains_key("inBundle") || entry.contains_key("bundled");
    if !is_bundled || address.is_some() || integrity.is_some() {
        add_download(package, name, version, address, integrity);
    }
    Ok(())
}

/// Clients fetch the address as it is written, so on a registry it has to be of this very package.
pub(super) fn add_download(
    package: &mut Package,
    name: &str,
    version: &str,
    address: Option<&str>,
    integrity: Option<&str>,
) {
    let origin = match address.map(|address| (address, Origin::of_url(address))) {
        None => Origin::DefaultRegistry,
        Some((address, Origin::Registry(_))) if !is_tarball_of(name, version, address) => Origin::other(address),
        Some((_, origin)) => origin,
    };
    // Outside a registry, the address holds the commit.
    let pin = address.filter(|_| !origin.is_registry());
    let fragment = address.and_then(|address| Some(address.split_once('#')?.1));
    let sums: Vec<&str> = integrity.into_iter().flat_map(str::split_whitespace).chain(pin).collect();
    // An address pins nothing unless it holds a commit.
    if sums.is_empty() || (fragment.is_none() && integrity.is_none_or(|it| it.trim().is_empty())) {
        package.add_checksum("", fragment.unwrap_or_default());
    }
    // Clients check only an entry's strongest hash, so which one that is counts as a part of the checksum.
    let is_used = |function: &&str| sums.iter().any(|sum| sum.starts_with(*function));
    let strongest = ["sha512-", "sha384-", "sha256-", "sha1-"].into_iter().find(is_used);
    if let Some(strongest) = strongest {
        package.add_checksum("", &format!("checked by {strongest}"));
    }
    // Yarn 1 writes a SHA-1 after the address.
    package.has_weak_checksum |= strongest == Some("sha1-") || (sums.is_empty() && fragment.is_some());
    sums.iter().for_each(|sum| package.add_checksum("", sum));
    package.sources.insert(origin);
}

fn is_tarball_of(name: &str, version: &str, address: &str) -> bool {
    let Ok(url) = Url::parse(address) else { return false };
    let path = url.path().replace("%2f", "/").replace("%2F", "/");
    let bare_name = name.rsplit('/').next().unwrap_or(name);
    let before =
        [bare_name, name].iter().find_map(|file| path.strip_suffix(&format!("/{name}/-/{file}-{version}.tgz")));
    // `@eve/pad` ends as `pad` does.
    let is_in_a_scope = |before: &str| before.rsplit('/').next().is_some_and(|last| last.starts_with('@'));
    let is_on_github = url.host_str() == Some("npm.pkg.github.com");
    before.is_some_and(|before| !is_in_a_scope(before))
        || (is_on_github && path.starts_with(&format!("/download/{name}/{version}/")))
}

/// A git dependency's address holds only its commit. The branch or tag is in the request, as in `owner/name#next`.
pub(super) fn requested_ref(request: &str) -> Option<Origin> {
    let (place, reference) = match request.split_once('#') {
        // After `patch:`, what follows `#` is a file.
        Some(halves) if !request.starts_with("patch:") => halves,
        None if re!(r"(?:^|@)(?:git|git\+\w+|github|gitlab|bitbucket|gist):|^\w[\w-]*/[\w.-]+$|\.git$")
            .is_match(request) =>
        {
            (request, "HEAD")
        }
        _ => return None,
    };
    Some(Origin::other(place).at_ref(reference))
}

/// An alias installs another package under a name.
pub(super) fn alias(name: &str, real_name: &str) -> Option<Origin> {
    (name != real_name).then(|| Origin::Alias(format!("{real_name} under the name {name}")))
}

/// The two halves of `name@rest` or `@scope/name@rest`.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&text[..at], &text[at + 1..]))
}
