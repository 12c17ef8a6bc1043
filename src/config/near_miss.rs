//! Files that their authors probably meant as the repository's policy, under a name that is not read.

use std::path::Path;

use super::POLICY_FILE;
use crate::model::{Reason, text};

const FOLDERS: &[&str] = &["", ".github", ".config", "config"];
const ENDINGS: &[&str] = &["rc", "config", "policy", "yaml", "yml", "json", "toml", "txt"];

/// Warns of files that look like a misnamed policy, in a tree that has no policy file. `user_config` is the user's own
/// file, which may lie in the repository and is not warned of.
pub(crate) fn misnamed_policy(paths: &[String], user_config: Option<&Path>) -> Option<Reason> {
    let is_users = |path: &str| user_config.is_some_and(|file| file.ends_with(path));
    let found: Vec<&String> = paths.iter().filter(|path| is_near_miss(path) && !is_users(path)).collect();
    let message = format!("no policy is read from {}: it must be {POLICY_FILE}, at the root", text::sample(&found));
    (!found.is_empty()).then(|| Reason::new("policy_misnamed", message))
}

fn is_near_miss(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    if folder == ".tribunal" {
        return is_settings(&format!("tribunal.{name}"));
    }
    if FOLDERS.contains(&folder) {
        return is_settings(name);
    }
    [POLICY_FILE, ".tribunal.yml"].iter().any(|near| name.eq_ignore_ascii_case(near))
}

/// Whether the name looks like a settings file of Tribunal's: `tribunal`, allowing for one typo, followed only by
/// endings such as `config` or `yml`.
fn is_settings(name: &str) -> bool {
    let name = name.trim().to_lowercase();
    let mut words = name.split(['.', '-', '_']).filter(|word| !word.is_empty());
    let is_slip = |word: &str, meant: &str| strsim::damerau_levenshtein(word, meant) <= 1;
    words.next().is_some_and(|first| is_slip(first.trim_end_matches("rc"), "tribunal"))
        && name.contains('.')
        && words.all(|word| ENDINGS.contains(&word) || is_slip(word, "yaml"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_were_meant_for_the_policy_are_told_from_others() {
        let meant = ".tribunal.yml tribunal.yaml .Tribunal.yaml .tribunal.YAML .tribunal.yaml.txt .tribunal.toml \
            .tribunalrc .tribunal .tribunl.yaml .tribunal.ymal tribunal.config.yaml .tribunal/config.yaml \
            .tribunal/policy.yml .github/tribunal.yml .config/tribunal.yaml services/api/.tribunal.yaml";
        for path in meant.split_whitespace() {
            assert!(is_near_miss(path), "{path}");
        }
        let others = "tribunal tribunal.md src/tribunal.yaml .github/workflows/tribunal.yml .gitlab/tribunal.yml \
            .tribunal/rules/config.yaml tribunal.example.yaml config.yaml terminal.yaml";
        for path in others.split_whitespace() {
            assert!(!is_near_miss(path), "{path}");
        }
    }

    #[test]
    fn the_users_own_configuration_is_no_near_miss() {
        let paths = ["tribunal.yaml".to_owned()];
        assert!(misnamed_policy(&paths, None).is_some());
        assert_eq!(misnamed_policy(&paths, Some(Path::new("/shop/tribunal.yaml"))), None);
    }
}
