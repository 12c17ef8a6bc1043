//! Holds the source to the code map in `docs/design.md`.

use std::fs;
use std::path::{Path, PathBuf};

/// A module may import only from the rows above its own.
const LAYERS: &[&[&str]] = &[
    &["model"],
    &["sys", "mask"],
    &["config"],
    &["git"],
    &["change", "engine", "store"],
    &["checks", "findings"],
    &["verdict", "learn"],
    &["report"],
    &["review"],
    &["forge", "pair", "shadow"],
    &["mcp", "daemon"],
    &["cli"],
];
/// These decide, so they read no store, call no engine and start no program.
const PURE: &[&str] = &["findings", "verdict"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    let is_test = |path: &PathBuf| path.iter().rev().take(2).any(|part| part.to_string_lossy().contains("test"));
    files.filter(|path| path.extension().is_some_and(|it| it == "rs") && !is_test(path)).collect()
}

#[test]
fn imports_point_one_way() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layer_of = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));
    let mut faults = Vec::new();
    let entries = fs::read_dir(&source).unwrap().map(|entry| entry.unwrap().path());
    for folder in entries.filter(|path| path.is_dir() && !path.ends_with("testing")) {
        let module = folder.file_name().unwrap().to_str().unwrap();
        let own = layer_of(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
        for path in sources(&folder) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let imported =
                code.split("crate::").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
            for other in imported.filter(|other| *other != module) {
                let is_impure = PURE.contains(&module) && ["sys", "git", "engine", "store"].contains(&other);
                if is_impure || layer_of(other).is_some_and(|layer| layer >= own) {
                    faults.push(format!("{} imports `{other}`", path.display()));
                }
            }
            if code.contains("use crate::{") {
                faults.push(format!("{} hides its imports in braces", path.display()));
            }
            if module != "git" && code.contains("Command::new(\"git\")") {
                faults.push(format!("{} starts git", path.display()));
            }
            if module != "store" && code.contains("redb::") {
                faults.push(format!("{} uses redb", path.display()));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}
