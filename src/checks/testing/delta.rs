//! `test_delta`: tests removed, skipped or weakened, and logic added without tests.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::cases::{Assertion, Case, assertion, has_tests};
use crate::checks::Scene;
use crate::checks::observed::{Flag, Observed};
use crate::checks::unit::{Unit, any_between};
use crate::model::pattern::re;
use crate::model::{Category, FileRole, Severity, Sorting, text};

/// Fewer new lines of logic than this draw no advice.
const MIN_UNTESTED_LINES: usize = 3;
/// Tests that go from more files than this went for one reason, and make one finding.
const MAX_THINNED_FILES: usize = 3;

struct Suite<'a> {
    unit: &'a Unit<'a>,
    old: Vec<Case<'a>>,
    new: Vec<Case<'a>>,
}

pub(in crate::checks) fn check(scene: &Scene) -> Observed {
    let suites = scene.units.iter().filter(|unit| has_tests(unit));
    let suites: Vec<Suite> =
        suites.map(|unit| Suite { unit, old: Case::all(unit.base()), new: Case::all(unit.head()) }).collect();
    let mut flags = removed(scene, &suites);
    for suite in &suites {
        flags.extend(suite.unit.introduced.iter().filter_map(|&line| disabled(suite, line)));
        flags.extend(suite.new.iter().filter_map(|case| weakened(suite, case)));
    }
    let observed = Observed::flags(flags);

    let is_logic = re!(r"\b(?:if|for|while|match|switch|return|def|fn|func|function|raise|throw)\b|=>");
    let logic = scene
        .units
        .iter()
        .flat_map(|unit| unit.product_lines().filter(|&line| is_logic.is_match(unit.head().code(line))));
    let adds_to_tests = scene.units.iter().any(|unit| {
        unit.file.role == FileRole::Test && !unit.added.is_empty()
            || unit.path.ends_with(".rs") && unit.added.iter().any(|&line| unit.head().is_inline_test(line))
    });
    if !adds_to_tests && logic.count() >= MIN_UNTESTED_LINES {
        observed.warn("logic was added, but no test was")
    } else {
        observed
    }
}

/// Tests that were renamed or moved leave the count as it was, and are not reported.
fn removed(scene: &Scene, suites: &[Suite]) -> Vec<Flag> {
    let (before, after) =
        suites.iter().fold((0, 0), |(old, new), suite| (old + suite.old.len(), new + suite.new.len()));
    if after >= before {
        return Vec::new();
    }
    let mut kept: BTreeSet<&str> = suites.iter().flat_map(|suite| &suite.new).map(|case| case.name).collect();
    kept.extend(suites.iter().flat_map(|suite| titles_in_new_calls(suite.unit)));
    // Tests rightly go with the code that they test, and may be folded into a table of cases.
    let shrinks_code =
        scene.units.iter().any(|unit| unit.is_product() && !has_tests(unit) && unit.removed.len() > unit.added.len());
    let flag = |suite: &Suite| {
        let is_gone =
            |case: &&Case| !kept.contains(case.name) && any_between(&suite.unit.removed, case.marker_line, case.line);
        let gone: Vec<&Case> = suite.old.iter().filter(is_gone).collect();
        let first = gone.first().filter(|_| suite.new.len() < suite.old.len())?;
        let names: Vec<String> = gone.iter().map(|case| format!("`{}`", case.name)).collect();
        let is_unmarked = |case: &&Case| !any_between(&suite.unit.removed, case.line, case.line);
        let is_explained = (shrinks_code || suite.unit.introduced.len() > 2 || suite.unit.is_product())
            && !(suite.unit.introduced.is_empty() && gone.iter().all(is_unmarked));
        let severity = if is_explained { Severity::Low } else { Severity::Medium };
        let flag = Flag::new(
            severity,
            Category::Tests,
            format!("{} removed: {}", text::count(gone.len(), "test"), text::sample(&names)),
        )
        .why(format!(
            "The changed files had {} and now have {after}, so what these checked may go unchecked.",
            text::count(before, "test")
        ))
        .fix("Keep the tests, unless the behaviour that they check is gone too.");
        Some(flag.at_removed(suite.unit, if is_unmarked(first) { first.marker_line } else { first.line }))
    };
    let mut flags: Vec<Flag> = suites.iter().filter_map(flag).collect();
    if flags.len() > MAX_THINNED_FILES {
        let title = format!("{} removed from {} files", text::count(before - after, "test"), flags.len());
        flags.order_by_key(|flag| Reverse(flag.severity()));
        flags = flags.into_iter().take(1).map(|flag| flag.titled(title.as_str())).collect();
    }
    flags
}

/// A test that now runs under a condition keeps its title, whatever function is called with it.
fn titles_in_new_calls<'a>(unit: &'a Unit) -> impl Iterator<Item = &'a str> {
    let head = unit.head();
    let first_arguments = re!(r#"(?:^|\(|\b(?:it|test|specify) )\s*("[^"]*"|'[^']*'|`[^`]*`)"#);
    unit.added.iter().flat_map(move |&line| {
        let text = head.line(line);
        let code = head.code(line);
        let in_code = first_arguments
            .ranges(text)
            .filter(move |quoted| code.as_bytes().get(quoted.start) == text.as_bytes().get(quoted.start));
        in_code.map(move |quoted| &text[quoted.start + 1..quoted.end - 1])
    })
}

fn disabled(suite: &Suite, line: u32) -> Option<Flag> {
    let head = suite.unit.head();
    let code = head.code(line);
    let flag = |severity, title: String, rationale: &str, fix: &str| {
        Some(Flag::new(severity, Category::Tests, title).why(rationale).fix(fix).at(suite.unit, line))
    };
    if re!(r"^\s*(?:(?:it|test|describe|context)\.only|fit|fdescribe)\(\s*[\x22'`]").is_match(code) {
        let rationale = "While one test has the focus, the runner skips the others and still reports success.";
        return flag(
            Severity::Medium,
            "A focused test turns off the other tests".into(),
            rationale,
            "Remove the focus.",
        );
    }
    if re!(r"^pytestmark\s*=.*\bpytest\.mark\.skip\b").is_match(code) && !suite.old.is_empty() {
        let title = "Every test in this file is skipped".into();
        return flag(
            Severity::Medium,
            title,
            "None of them can fail the suite.",
            "Make the tests pass, and let them run.",
        );
    }
    if assertion(code) == Some(Assertion::Tautology)
        && let Some(case) =
            head.headers(line).next().and_then(|header| suite.new.iter().find(|case| case.line == header))
    {
        // In a new test, after a call, it only marks that the call must not fail.
        let is_marker = suite.unit.introduces(case.line, case.line)
            && (case.line + 1..line).any(|above| re!(r"\w\(|\bimport\b").is_match(head.code(above)));
        let rationale = "It holds whatever the code does.";
        return flag(
            if is_marker { Severity::Low } else { Severity::Medium },
            "An assertion that cannot fail".into(),
            rationale,
            "Assert on the result.",
        );
    }
    let marks = re!(
        r"^\s*(?:@(?:pytest\.mark\.(?:skip|xfail)|(?:unittest\.)?skip|Disabled|Ignore)\b|#\[ignore\b",
        r"|(?:(?:it|test|describe)\.skip|xit|xtest|xdescribe)[ (]\s*[\x22'`])"
    );
    let calls = re!(
        r"^\s*(?:t\.Skip(?:f|Now)?\(|pytest\.skip\(|self\.skipTest\(|this\.skip\(|raise [\w.]*SkipTest\b",
        r"|skip(?: \x22[^\x22]*\x22| '[^']*')?$)"
    );
    // Under a condition, it only says where the test cannot run.
    let is_conditional = || {
        re!(r"xfail\(\s*(?:$|[^r\s]|.*\bcondition *=)|@skip\.").is_match(code)
            || head.headers(line).any(|header| re!(r"^[\s}]*(?:if|else|unless)\b").is_match(head.code(header)))
    };
    let case = if !marks.is_match(code) && !calls.is_match(code) || is_conditional() {
        return None;
    } else if marks.is_match(code) {
        let is_suite = code.contains("describe");
        let last_inside = if is_suite { head.body(line).last()? } else { u32::MAX };
        suite.new.iter().find(|case| (line..=last_inside).contains(&case.line))?
    } else {
        let header = head.headers(line).next()?;
        suite.new.iter().find(|case| case.line == header)?
    };
    // A second test of that name is a new one, such as a subclass's.
    let namesakes = |cases: &[Case]| cases.iter().filter(|other| other.name == case.name).count();
    let old = suite.old.iter().find(|old| old.name == case.name && namesakes(&suite.new) <= namesakes(&suite.old));
    let was_skipped = |old: &Case| {
        (old.line.saturating_sub(3)..=old.last_line)
            .any(|at| [marks, calls].iter().any(|shape| shape.is_match(suite.unit.base().code(at))))
    };
    if old.is_some_and(was_skipped) {
        return None;
    }
    let severity = if old.is_some() { Severity::Medium } else { Severity::Low };
    let fate = if code.contains("xfail") { "allowed to fail" } else { "skipped" };
    flag(
        severity,
        format!("Test `{}` is {fate}", case.name),
        "Its failure can no longer fail the suite.",
        "Make the test pass, and let it run.",
    )
}

fn weakened(suite: &Suite, case: &Case) -> Option<Flag> {
    let is_unique = |cases: &[Case]| cases.iter().filter(|other| other.name == case.name).count() == 1;
    let old = suite
        .old
        .iter()
        .find(|old| old.name == case.name && any_between(&suite.unit.removed, old.line, old.last_line))?;
    let (before, after) = (old.assertions(), case.assertions());
    let exact = |all: &[(u32, Assertion)]| all.iter().filter(|(_, kind)| !kind.is_weak()).count();
    if !is_unique(&suite.old) || !is_unique(&suite.new) || exact(&after) >= exact(&before) {
        return None;
    }
    let vaguer = after.iter().find(|(line, kind)| kind.is_weak() && suite.unit.introduces(*line, *line));
    // New lines that assert nothing by themselves may call a helper that does.
    let only_lost = !(case.line..=case.last_line)
        .any(|line| suite.unit.introduces(line, line) && !suite.unit.head().code(line).is_empty());
    if vaguer.is_none() && !only_lost {
        return None;
    }
    let compared = before
        .iter()
        .any(|(line, _)| re!(r"==|[eE]q|\.toBe\(|[rR]aises|[tT]hrow").is_match(suite.unit.base().code(*line)));
    let is_gutted = exact(&after) == 0 && (compared || after.is_empty());
    let flag = Flag::new(
        if is_gutted { Severity::Medium } else { Severity::Low },
        Category::Tests,
        format!("Test `{}` was weakened", case.name),
    )
    .why(format!("It had {} and now has {}.", text::count(exact(&before), "exact assertion"), exact(&after)))
    .fix("Assert the expected values again.");
    // What else the change adds to the test may check as much by other means.
    let new_lines = (case.line..=case.last_line).filter(|&line| any_between(&suite.unit.added, line, line));
    let is_plain = new_lines.filter(|&line| !suite.unit.head().code(line).is_empty()).count() <= after.len();
    let delegates =
        (case.line + 1..=case.last_line).any(|line| re!(r"\b_?test\w+\(").is_match(suite.unit.head().code(line)));
    Some(flag.proved(is_plain && !delegates).at(suite.unit, vaguer.map_or(case.line, |(line, _)| *line)))
}
