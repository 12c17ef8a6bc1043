use std::collections::BTreeMap;
use std::path::Path;

use super::*;
use crate::config::yaml;

/// The engine `test`, from the YAML of its entry.
pub(crate) fn spec(entry: &str) -> EngineSpec {
    resolve(&format!("test: {entry}"), Path::new("/config")).unwrap().remove("test").unwrap()
}

fn resolve(engines: &str, config_dir: &Path) -> Result<BTreeMap<String, EngineSpec>, String> {
    let entries = yaml::parse("config.yaml", engines).map_err(|error| error.message)?;
    resolve_engines(entries, config_dir).map_err(|problem| format!("{}: {}", problem.key, problem.cause))
}
