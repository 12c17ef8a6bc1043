//! `yarn.lock`, in the format of Yarn 1 and in the YAML of later versions, which are called Berry.

use serde_json::Value;

use super::npm::{add_download, alias, requested_ref, split_name};
use super::{Read, check_format, from_yaml, odd_line, required, string};
use crate::change::lock::address::Origin;
use crate::change::lock::package::{Lock, Table};
use crate::model::pattern::re;

pub(super) fn read(text: &str) -> Read {
    let is_berry = text.lines().any(|line| line == "__metadata:");
    let entries = if is_berry { from_yaml(text)? } else { classic_entries(text)? };
    let mut lock = Lock::default();
    for (heading, entry) in &entries {
        let entry = entry.as_object().ok_or_else(|| format!("`{heading}` has an unexpected form"))?;
        if is_berry && heading == "__metadata" {
            check_format(entry, "version", 9)?;
            lock.project.add_fields(entry, "", "version cacheKey");
            continue;
        }
        // One entry serves every request in its heading, whatever package each names.
        for request in heading.split(',').map(|request| request.trim().trim_matches('"')) {
            let (name, range) = split_name(request).unwrap_or((request, ""));
            lock.project.sources.extend(requested_ref(range));
            (if is_berry { add_berry } else { add_classic })(&mut lock, name, range, entry)?;
        }
    }
    Ok(lock)
}

fn add_classic(lock: &mut Lock, name: &str, range: &str, entry: &Table) -> Read<()> {
    let real_name = range.strip_prefix("npm:").and_then(split_name).map_or(name, |(real_name, _)| real_name);
    let version = required(entry, "version")?;
    let package = lock.entry(real_name, version)?;
    package.sources.extend(alias(name, real_name));
    package.wiring.insert(format!("requested as {range}"));
    let address = string(entry, "resolved")?.or(Some(range).filter(|range| re!("^(?:file|link):").is_match(range)));
    add_download(package, real_name, version, address, string(entry, "integrity")?);
    package.add_fields(entry, "version resolved integrity", "dependencies optionalDependencies name uid");
    Ok(())
}

fn add_berry(lock: &mut Lock, name: &str, range: &str, entry: &Table) -> Read<()> {
    let (version, resolution) = (required(entry, "version")?, required(entry, "resolution")?);
    let (real_name, reference) = split_name(resolution).ok_or_else(|| format!("`{resolution}` names no package"))?;
    let package = lock.entry(real_name, version)?;
    package.sources.extend(alias(name, real_name));
    package.wiring.insert(format!("requested as {range}"));
    let checksum = string(entry, "checksum")?;
    // Yarn patches a few packages by itself, with patches that come with it.
    let own_patch = reference.strip_prefix(&format!("patch:{real_name}@npm%3A{version}#"));
    let is_built_in = re!(r"^(?:~|optional!)?builtin<compat/[\w-]+>::version=[\w.+-]+&hash=\w+$");
    if reference.strip_prefix("npm:") == Some(version) {
        package.sources.insert(Origin::DefaultRegistry);
        checksum.into_iter().for_each(|sum| package.add_checksum("", sum));
    } else if let Some(patch) = own_patch.filter(|patch| is_built_in.is_match(patch)) {
        package.sources.insert(Origin::DefaultRegistry);
        checksum.into_iter().for_each(|sum| package.add_checksum(patch, sum));
    } else if reference.starts_with("workspace:") {
        package.sources.insert(Origin::Project);
    } else {
        let archive = reference.strip_prefix(&format!("npm:{version}::__archiveUrl="));
        let archive = archive.map(|address| percent_encoding::percent_decode_str(address).decode_utf8_lossy());
        add_download(package, real_name, version, archive.as_deref().or(Some(reference)), checksum);
    }
    let wiring = "dependencies peerDependencies dependenciesMeta peerDependenciesMeta bin conditions";
    package.add_fields(entry, "version resolution checksum languageName linkType", wiring);
    Ok(())
}

/// Yarn's own parser forgives more, but Yarn writes nothing else.
fn classic_entries(text: &str) -> Read<Table> {
    let mut entries = Table::new();
    let mut open: Vec<&str> = Vec::new();
    for (index, line) in text.lines().map(str::trim_end).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let words = line.trim_start_matches(' ');
        let indent = line.len() - words.len();
        let field = match words.strip_suffix(':') {
            Some(heading) if indent <= 2 => Some((heading, Value::Object(Table::new()))),
            _ if indent > 0 && re!(r#"^(?:"[^"\\ ]+"|[^\s"\\,:]+) (?:"[^"\\]*"|[^\s"\\,:]+)$"#).is_match(words) => {
                words.split_once(' ').map(|(key, value)| (key.trim_matches('"'), value.trim_matches('"').into()))
            }
            _ => None,
        };
        open.truncate(indent / 2);
        let parent = open.iter().try_fold(&mut entries, |table, key| table.get_mut(*key)?.as_object_mut());
        match (parent, field) {
            (Some(parent), Some((key, value))) if open.len() * 2 == indent && !parent.contains_key(key) => {
                parent.insert(key.to_owned(), value);
                open.push(key);
            }
            _ => return Err(odd_line(index)),
        }
    }
    Ok(entries)
}
