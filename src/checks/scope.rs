//! `file_scope`: files changed outside the paths that the policy allows.

use super::Scene;
use super::observed::{Flag, Observed};
use crate::model::{Category, Certainty, FileRole, Severity};

pub(super) fn check(scene: &Scene) -> Observed {
    let scope = &scene.evidence.policy.scope;
    if !scene.evidence.policy.limits_scope() {
        return Observed::not_checked("`checks.scope` sets no limit");
    }
    let files = scene.evidence.change.files.iter().filter(|file| file.role != FileRole::Ignored);
    Observed::flags(files.filter_map(|file| {
        let outside = std::iter::once(&file.path).chain(&file.old_path).find(|path| !scope.matches(path))?;
        let flag =
            Flag::new(Severity::High, Category::Architecture, format!("`{outside}` is outside the allowed scope"))
                .certainty(Certainty::Fact)
                .why("No pattern in `checks.scope` matches this path.")
                .fix("Revert this file, or widen the scope in a change of its own.");
        Some(flag.quoting(&file.path, 0, ""))
    }))
}

#[cfg(test)]
mod tests {
    use crate::checks::fixture::Fixture;
    use crate::model::CheckResult;

    #[test]
    fn only_changed_files_outside_the_scope_fail() {
        let change = Fixture::new().add("src/a.py", "a\n").delete("ci/run", "b\n").keep("other.py", "c\n");
        assert_eq!(change.outcome("file_scope").result, CheckResult::NotChecked);
        assert_eq!(change.policy("scope: ['src/**']").found("file_scope"), ["ci/run:0 HIGH"]);
    }
}
