//! A team's own rules, in words, for reviewers to apply.

use serde::{Deserialize, Serialize};

use super::Patterns;
use crate::model::Severity;
use crate::model::pattern::re;

const MAX_RULES: usize = 200;
const MAX_TEXT_CHARS: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct TeamRule {
    /// The name under which findings cite it.
    pub(crate) id: String,
    /// The rule, in words.
    pub(crate) text: String,
    /// The paths that it applies to. By default it applies everywhere.
    #[serde(default)]
    pub(crate) paths: Patterns,
    /// The severity of a breach. The default is `medium`.
    #[serde(default = "TeamRule::usual_severity")]
    pub(crate) severity: Severity,
}

impl TeamRule {
    /// The default severity of a breach of a rule or a guideline. At this severity a breach is reported, but under the
    /// default policy it stops no merge.
    pub(crate) fn usual_severity() -> Severity {
        Severity::Medium
    }

    pub(super) fn is_loosened_by(&self, new: &Self) -> bool {
        let covers_as_much = new.paths.is_empty() || (!self.paths.is_empty() && new.paths.includes(&self.paths));
        new.text != self.text || new.severity < self.severity || !covers_as_much
    }
}

/// What is wrong with one file's rules.
pub(super) fn fault(rules: &[TeamRule]) -> Option<String> {
    if rules.len() > MAX_RULES {
        return Some(format!("there can be at most {MAX_RULES}"));
    }
    rules.iter().enumerate().find_map(|(index, TeamRule { id, text, .. })| {
        if !re!(r"^\w[\w./-]{0,63}$").is_match(id) {
            Some(format!("`{id}` is not an id; use up to 64 letters, digits, underscores, dots, slashes and dashes"))
        } else if rules[..index].iter().any(|earlier| earlier.id.eq_ignore_ascii_case(id)) {
            Some(format!("`{id}` is defined twice"))
        } else if !(1..=MAX_TEXT_CHARS).contains(&text.trim().chars().count()) {
            Some(format!("the text of `{id}` must have from 1 to {MAX_TEXT_CHARS} characters"))
        } else {
            None
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::config::Config;
    use crate::model::Severity;

    #[test]
    fn a_faulty_rule_is_refused_with_its_cause() {
        for (rules, cause) in [
            ("{id: a, text: A.}, {id: A, text: B.}", "`A` is defined twice"),
            ("{id: 'a b', text: A.}", "`a b` is not an id"),
            ("{id: a, text: ' '}", "the text of `a`"),
            ("{id: a}", "missing field `text`"),
            ("{id: a, text: A., path: [b]}", "did you mean `paths`?"),
            ("{id: a, text: A., severity: huge}", "`huge` is not one of"),
        ] {
            let message = Config::parse(None, &format!("rules: [{rules}]")).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_repository_adds_to_the_users_rules_and_cannot_loosen_locked_ones() {
        for (locked, severity) in [("", Severity::Low), ("rules", Severity::High)] {
            let yaml = format!("locked: [{locked}]\nrules: [{{id: a, text: A., severity: high}}]");
            let mut config = Config::parse(None, &yaml).unwrap();
            config.apply_repository("rules: [{id: a, text: A., severity: low}, {id: b, text: B.}]").unwrap();
            let severities: Vec<Severity> = config.policy.rules.iter().map(|rule| rule.severity).collect();
            assert_eq!(severities, [severity, Severity::Medium]);
        }
    }
}
