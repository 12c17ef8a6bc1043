//! Keeps `$name` in a diff from calling up one of the user's own Codex skills, which no flag does.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::config::file::{self, MIB};
use crate::engine::environment::Variables;
use crate::model::text;

/// A dollar sign and a word joiner, which reads the same to a model.
const INERT_DOLLAR: &str = "$\u{2060}";
const MAX_FOLDERS: usize = 2000;

/// Changes only what would be taken for a skill, so that shell and PHP code stays as it is.
pub(super) fn disarm(prompt: &str, variables: &Variables) -> String {
    let Some((before, rest)) = prompt.split_once('$') else { return prompt.to_owned() };
    let skills = installed(variables);
    rest.split('$').fold(before.to_owned(), |prompt, after| {
        let end = after.find(|c: char| !(c.is_ascii_alphanumeric() || "_-:".contains(c))).unwrap_or(after.len());
        let (name, tail) = after.split_at(end);
        // `[$anything](path)` names a skill by its file.
        let is_link = tail.strip_prefix(']').is_some_and(|tail| tail.trim_start().starts_with('('));
        let is_mention = skills.contains(name) || (is_link && !skills.is_empty());
        prompt + if is_mention { INERT_DOLLAR } else { "$" } + after
    })
}

pub(super) fn restore(answer: &str) -> String {
    answer.replace(INERT_DOLLAR, "$").replace("$\\u2060", "$")
}

fn installed(variables: &Variables) -> BTreeSet<String> {
    let folder = |name: &str| variables.get(OsStr::new(name)).map(PathBuf::from);
    let codex_home = folder("CODEX_HOME").or_else(|| Some(folder("HOME")?.join(".codex")));
    let owners = [folder("HOME").map(|home| home.join(".agents")), codex_home, Some("/etc/codex".into())];
    let mut queue: VecDeque<PathBuf> = owners.into_iter().flatten().map(|owner| owner.join("skills")).collect();
    let mut names = BTreeSet::new();
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = queue.pop_front() else { break };
        names.extend(skill_name(&folder));
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        queue.extend(entries.map(|entry| entry.path()).filter(|path| path.is_dir()));
    }
    names
}

fn skill_name(folder: &Path) -> Option<String> {
    let bytes = file::read(&folder.join("SKILL.md"), MIB).ok()?;
    let manifest = text::decode(&bytes);
    let declared = manifest.lines().find_map(|line| line.strip_prefix("name:"));
    Some(declared.or(folder.file_name()?.to_str())?.trim().trim_matches(['"', '\'']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::variables;

    #[test]
    fn only_mentions_of_installed_skills_change() {
        let home = tempfile::tempdir().unwrap();
        let skill = home.path().join(".codex/skills/team/folder");
        std::fs::create_dir_all(&skill).unwrap();
        std::fs::write(skill.join("SKILL.md"), "---\nname: deploy\n---\n").unwrap();
        let prompt = "echo $deploy $deployed $1 [$x](SKILL.md) $";
        let disarmed = disarm(prompt, &variables(&[("HOME", home.path().to_str().unwrap())]));
        assert_eq!(disarmed, "echo $\u{2060}deploy $deployed $1 [$\u{2060}x](SKILL.md) $");
        assert_eq!(restore(&disarmed), prompt);
    }
}
