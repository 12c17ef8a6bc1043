//! The mechanical step for a team's rule: does it exist, and does it cover a changed line at the claim?

use crate::change::guidelines::Guideline;
use crate::config::TeamRule;
use crate::model::{Change, Claim, FileStatus, LineKind, Severity, Side, Sorting, text};

/// Fewer words than this are found in any page.
const MIN_QUOTED_WORDS: usize = 3;
const MAX_QUOTED_CHARS: usize = 600;

/// A real rule that a claim cites.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Citation {
    pub(crate) severity: Severity,
    /// A rule's id, or a guideline's path.
    pub(crate) name: String,
    /// The team's own words, never the engine's.
    pub(crate) text: String,
}

/// `claim` has been placed. The error says why its citation counts for nothing.
pub(crate) fn check(change: &Change, guidelines: &[Guideline], claim: &Claim) -> Result<Citation, String> {
    let cited = claim.rule.trim().trim_matches(['`', '"']);
    let name = cited.split([':', '#', ' ', '`']).next().unwrap_or_default();
    let is_named = |it: &Guideline| it.name.eq_ignore_ascii_case(name);
    // The right words under the wrong file's name are still the team's words.
    let mut candidates: Vec<&Guideline> =
        guidelines.iter().filter(|it| it.severity.is_none() || is_named(it)).collect();
    candidates.order_by_key(|it| (!it.files.contains(&claim.path), !is_named(it)));
    let quotes = quotes(cited, claim);
    let words_in = |it: &Guideline| match it.severity {
        Some(_) => Some(text::one_line(&it.text)),
        None => quotes.iter().find_map(|quote| passage(&it.text, quote)),
    };
    let (guideline, text) = candidates
        .into_iter()
        .find_map(|it| Some((it, words_in(it)?)))
        .ok_or("it is no rule for this change, and quotes no guideline")?;
    if !guideline.files.contains(&claim.path) {
        return Err(format!("{} is not for {}", guideline.name, claim.path));
    }
    if !is_on_a_changed_line(change, claim) {
        return Err("the claim is not on a changed line".to_owned());
    }
    let severity = guideline.severity.unwrap_or(TeamRule::usual_severity());
    Ok(Citation { severity, name: guideline.name.clone(), text })
}

/// What may be meant as the guideline's words, the likeliest first.
fn quotes<'a>(cited: &'a str, claim: &'a Claim) -> Vec<&'a str> {
    let after_name = [':', ' '].into_iter().filter_map(|mark| Some(cited.split_once(mark)?.1));
    let marked =
        [cited, claim.rationale.as_str()].into_iter().flat_map(|it| it.split(['"', '“', '”']).skip(1).step_by(2));
    std::iter::once(cited).chain(after_name).chain(marked).collect()
}

/// The whole lines that hold the quoted words, so that a quote cannot leave out a "not" or an "unless".
fn passage(page: &str, quote: &str) -> Option<String> {
    let wanted = text::words(quote);
    let is_long_enough = wanted.len() >= MIN_QUOTED_WORDS || quote.chars().filter(|c| !c.is_ascii()).count() >= 6;
    if wanted.is_empty() || !is_long_enough {
        return None;
    }
    let lines: Vec<&str> = page.lines().collect();
    let numbered =
        lines.iter().enumerate().flat_map(|(at, line)| text::words(line).into_iter().map(move |it| (at, it)));
    let words: Vec<(usize, String)> = numbered.collect();
    let found = words.windows(wanted.len()).find(|run| run.iter().map(|(_, word)| word).eq(&wanted))?;
    let whole = text::one_line(&lines[found.first()?.0..=found.last()?.0].join(" "));
    // A paragraph on one line would bury the words that were meant.
    let shown = if whole.chars().count() <= MAX_QUOTED_CHARS { whole } else { text::one_line(quote) };
    Some(text::shorten(shown.trim_start_matches("- ").trim_start_matches("* "), MAX_QUOTED_CHARS).into_owned())
}

fn is_on_a_changed_line(change: &Change, claim: &Claim) -> bool {
    let Some(file) = change.file(&claim.path) else { return false };
    if claim.line == 0 {
        return file.status != FileStatus::Modified;
    }
    let span = claim.line..=claim.end_line.max(claim.line);
    let mut changed = file.real_hunks().flat_map(|hunk| &hunk.lines);
    changed.any(|line| match claim.side {
        Side::New => line.kind == LineKind::Added && span.contains(&line.new),
        Side::Old => line.kind == LineKind::Removed && span.contains(&line.old),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{change_of, claim, edited};

    fn cited(path: &str, line: u32, rule: &str, rationale: &str) -> Option<(String, Severity, String)> {
        let guideline = |name: &str, text: &str, severity| Guideline {
            name: name.to_owned(),
            text: text.to_owned(),
            scope: String::new(),
            severity,
            files: ["a.py".to_owned()].into(),
        };
        let page = "# Style\n\n- Do **not** use `print` for logging,\n  unless in a script.\n- Be kind.\n";
        let all = [guideline("cents", "Use cents.", Some(Severity::High)), guideline("REVIEW.md", page, None)];
        let change = change_of(["a.py", "b.py"].map(|path| edited(path, "old\n", "old\nnew\n")));
        let claim = Claim { rule: rule.to_owned(), rationale: rationale.to_owned(), ..claim(path, line, "t") };
        check(&change, &all, &claim).ok().map(|it| (it.name, it.severity, it.text))
    }

    #[test]
    fn a_rule_is_cited_by_its_id_and_a_guideline_by_its_words() {
        for rule in ["cents", "`Cents`", "cents: whatever"] {
            assert_eq!(cited("a.py", 2, rule, ""), Some(("cents".into(), Severity::High, "Use cents.".into())));
        }
        let line = "Do **not** use `print` for logging,";
        for (rule, rationale) in [
            ("REVIEW.md: use print for logging", ""),
            ("AGENTS.md: \"Do not use print\"", ""),
            ("Do not use print for logging", ""),
            ("REVIEW.md", "It says “do not use print for logging”."),
        ] {
            assert_eq!(cited("a.py", 2, rule, rationale), Some(("REVIEW.md".into(), Severity::Medium, line.into())));
        }
    }

    #[test]
    fn an_invented_rule_another_path_or_an_old_line_counts_for_nothing() {
        for rule in ["euros", "REVIEW.md", "REVIEW.md: never use tabs at all", "REVIEW.md: logging"] {
            assert_eq!(cited("a.py", 2, rule, ""), None, "{rule}");
        }
        for (path, line) in [("b.py", 2), ("c.py", 2), ("a.py", 1), ("a.py", 0)] {
            assert_eq!(cited(path, line, "cents", ""), None, "{path}:{line}");
        }
    }
}
