use super::identity::{Defect, Sameness, same_defect};
use super::*;
use crate::change::code::Code;
use crate::model::{
    Claim, Dependency, Disposition, EventKind, FileChange, Finding, FindingDetails, FindingEvent, FindingJudgment,
    LockChange, Raised, Severity, Side, Time, Tracked, Worth,
};
use crate::testing::{change_of, claim, edited, finding};

const QUOTE: &str = "    return sum(items) / count";
const MEAN: &str = "def mean(items):\n    count = len(items)\n    return sum(items) / count\n";

fn raised(severity: Severity) -> Raised {
    let finding = Finding { line: 3, end_line: 3, quote: QUOTE.to_owned(), ..finding(severity) };
    let particulars = FindingDetails { function: Some("mean".to_owned()), ..FindingDetails::default() };
    Raised { finding, disposition: Disposition::Reported, run: "first".to_owned(), particulars }
}

/// The finding as a review of this change, on the branch `topic`, leaves it.
fn tracked_in(file: FileChange, raised: Raised) -> Tracked {
    let code = Code::new(change_of([file]), None);
    let mut tracked = Tracked { site: site_of(&code, &raised.finding), ..raised.into() };
    tracked.work.lineage = "topic".to_owned();
    tracked.work.lines = Follower::new(&code, None).work_lines();
    tracked
}

fn follow(tracked: &Tracked, lineage: Option<&str>, files: Vec<FileChange>) -> Followed {
    Follower::new(&Code::new(change_of(files), None), lineage).follow(tracked.clone())
}

#[test]
fn a_finding_follows_its_code_under_any_name_of_the_branch() {
    let tracked = tracked_in(edited("a.py", "", MEAN), raised(Severity::High));
    let wrapped = MEAN.replace("sum(items) / count", "(\n        sum(items)/count  # Average.\n    )");
    for (path, text, line) in [
        ("a.py", format!("import os\n{MEAN}"), 4),
        ("a.py", wrapped, 3),
        ("b.py", MEAN.to_owned(), 3),
        ("a.py", MEAN.replace("mean", "average"), 3),
        ("a.py", MEAN.replace("    return", "    print(count)\n    return"), 4),
    ] {
        for lineage in [Some("topic"), Some("renamed"), None] {
            let Followed { presence, tracked, .. } = follow(&tracked, lineage, vec![edited(path, "", &text)]);
            assert_eq!((presence, tracked.finding.location()), (Presence::Here, format!("{path}:{line}")), "{text}");
        }
    }
}

#[test]
fn only_its_own_line_of_work_can_find_it_gone() {
    let tracked = tracked_in(edited("a.py", "", MEAN), raised(Severity::High));
    let presence = |lineage, text: &str| follow(&tracked, lineage, vec![edited("a.py", "", text)]).presence;
    for fixed in ["/ count if count else 0", "/ max(count, 1)"] {
        assert_eq!(presence(Some("topic"), &MEAN.replace("/ count", fixed)), Presence::Gone);
        assert_eq!(presence(Some("renamed"), &MEAN.replace("/ count", fixed)), Presence::Gone);
    }
    assert_eq!(presence(Some("topic"), &MEAN.replace("    return", "    # return")), Presence::Gone);
    assert_eq!(presence(Some("other"), "LIMIT = 3\n"), Presence::Unrelated);
    assert_eq!(presence(None, "LIMIT = 3\n"), Presence::Unrelated);
}

#[test]
fn a_copy_in_another_function_does_not_stand_in_for_the_one_that_was_fixed() {
    let twin = MEAN.replace("mean", "share");
    let tracked = tracked_in(edited("a.py", "", &format!("{MEAN}{twin}")), raised(Severity::High));
    let fixed = |text: &str| text.replace("/ count", "/ (count or 1)");
    let presence = |text: String| follow(&tracked, Some("topic"), vec![edited("a.py", "", &text)]).presence;
    assert_eq!(presence(format!("{}{twin}", fixed(MEAN))), Presence::Gone);
    assert_eq!(presence(format!("{MEAN}{}", fixed(&twin))), Presence::Here);
}

#[test]
fn a_line_put_inside_the_quote_does_not_rewrite_it() {
    let mut raised = raised(Severity::High);
    (raised.finding.line, raised.finding.quote) = (2, format!("    count = len(items)\n{QUOTE}"));
    let tracked = tracked_in(edited("a.py", "", MEAN), raised);
    let followed = follow(
        &tracked,
        Some("topic"),
        vec![edited("a.py", "", &MEAN.replace("    return", "    print(count)\n    return"))],
    );
    assert_eq!(followed.presence, Presence::Here);
    assert!(followed.since.cure_by_new_code("a", "", "print(count)").is_some());
    assert!(followed.since.cure_by_new_code("a", "", "count = len(items)").is_none());
}

#[test]
fn merged_code_is_not_held_against_later_work_that_only_passes_by() {
    let tracked = tracked_in(edited("a.py", "", MEAN), raised(Severity::High));
    for later in [format!("{MEAN}LIMIT = 3\n"), MEAN.replace(" / ", "/")] {
        assert_eq!(follow(&tracked, Some("later"), vec![edited("a.py", MEAN, &later)]).presence, Presence::Unrelated);
    }
}

#[test]
fn merged_code_is_gone_when_later_work_rewrites_it() {
    let tracked = tracked_in(edited("a.py", "", MEAN), raised(Severity::High));
    let fixed = edited("a.py", MEAN, &MEAN.replace("/ count", "/ max(count, 1)"));
    assert_eq!(follow(&tracked, Some("later"), vec![fixed]).presence, Presence::Gone);
}

#[test]
fn it_moves_to_another_file_although_a_namesake_stays_behind() {
    let namesake = "def mean(items):\n    return 0\n";
    let tracked = tracked_in(edited("a.py", "", &format!("{MEAN}{namesake}")), raised(Severity::High));
    let followed = follow(&tracked, Some("topic"), vec![edited("a.py", "", namesake), edited("b.py", "", MEAN)]);
    assert_eq!((followed.presence, followed.tracked.finding.location()), (Presence::Here, "b.py:3".to_owned()));
}

#[test]
fn only_a_change_of_code_gives_an_examiner_anything_to_rule_on() {
    let guard = "    if not items: return 0\n";
    let base = "def other(items):\n    release(items)\n";
    let first = format!("{MEAN}{base}{guard}# Teh end.\n");
    let tracked = tracked_in(edited("a.py", base, &first), raised(Severity::High));
    for (from, to, may_cure) in [
        ("count = len(items)", "count=len(items)  # How many.", false),
        ("Teh", "The", false),
        ("    count =", &format!("{guard}    count ="), true),
        ("    release(items)\n", "", true),
        ("sum(items) / count", "sum(items / count)", true),
        (&format!("    count = len(items)\n{QUOTE}\n"), &format!("{QUOTE}\n    count = len(items)\n"), true),
    ] {
        let followed = follow(&tracked, Some("topic"), vec![edited("a.py", base, &first.replace(from, to))]);
        assert_eq!((followed.presence, !followed.since.is_empty()), (Presence::Here, may_cure), "{to}");
    }
}

#[test]
fn a_removal_stands_until_the_code_is_back() {
    let (old, new) = ("check_limits()\nrun()\n", "run()\n");
    let finding = Finding { side: Side::Old, quote: "check_limits()".to_owned(), ..finding(Severity::High) };
    let tracked = tracked_in(
        edited("a.py", old, new),
        Raised { finding, particulars: FindingDetails::default(), ..raised(Severity::High) },
    );
    let presence = |text| follow(&tracked, Some("topic"), vec![edited("a.py", old, text)]).presence;
    assert_eq!(presence("run()\nlog()\n"), Presence::Here);
    assert_eq!(presence("check_limits()\nrun()\nlog()\n"), Presence::Gone);
}

#[test]
fn two_defects_on_one_line_are_not_the_same() {
    let defect = |title: &str, quote: &str| {
        let rationale = format!("{title}, so the call goes wrong at run time.");
        Defect::new(Claim { quote: quote.to_owned(), rationale, ..claim("a.py", 3, title) }, None)
    };
    let division = defect("Division by zero for an empty list", QUOTE);
    for (title, quote, expected) in [
        ("Empty input makes the denominator zero", "return (sum(items)/count)", Some(Sameness::SameCode)),
        ("Division by zero for an empty list", "return sum(items) / size", Some(Sameness::EditedCode)),
        ("Rounding loses cents", QUOTE, None),
        ("Float division loses cents on large invoices", QUOTE, None),
        ("The sum of items overflows", QUOTE, None),
        ("Division by zero for an empty list", "x = 1 / y", None),
    ] {
        assert_eq!(same_defect(&division, &defect(title, quote)), expected, "{title}");
    }
}

#[test]
fn a_judgment_covers_no_graver_claim_no_other_secret_and_no_other_defect_under_its_id() {
    let judged = raised(Severity::High);
    let judgment = FindingJudgment {
        run: "judged".to_owned(),
        worth: Worth::Wrong,
        severity: None,
        note: String::new(),
        finding: judged.finding.clone(),
        particulars: judged.particulars.clone(),
        of_its_class: 1,
    };
    let changed = |change: fn(&mut Raised)| {
        let mut raised = judged.clone();
        change(&mut raised);
        judgments::is_dismissed(&[&judgment], &raised)
    };
    assert!(changed(|it| it.finding.path = "renamed.py".to_owned()));
    assert!(changed(|it| it.finding.quote = "return sum(items)/count".to_owned()));
    assert!(!changed(|it| it.finding.severity = Severity::Critical));
    assert!(!changed(|it| it.particulars.secret_digest = Some("another".to_owned())));
    assert!(!changed(|it| it.finding.title = "Rounding loses cents".to_owned()));
}

#[test]
fn a_cure_by_bumps_alone_holds_for_exactly_those_bumps() {
    let change = |versions: &[&str]| {
        let bump = |version: &&str| {
            let (path, name) = ("go.sum".to_owned(), "pad".to_owned());
            Dependency { path, name, from: None, to: Some((*version).to_owned()), source: None }
        };
        let dependencies = versions.iter().map(bump).collect();
        let mut lock = edited("go.sum", "", "pad\n");
        lock.makeup.lock = Some(std::sync::Arc::new(LockChange { dependencies, ..Default::default() }));
        vec![edited("a.py", "", MEAN), lock]
    };
    for (cured_with, later, presence) in [
        (&["2"][..], &["2"][..], Presence::Settled),
        (&["2"], &[], Presence::Here),
        (&["2"], &["3"], Presence::Here),
        (&[], &[], Presence::Settled),
        (&[], &["2"], Presence::Here),
    ] {
        let mut tracked = tracked_in(edited("a.py", "", MEAN), raised(Severity::High));
        let cure = follow(&tracked, Some("topic"), change(cured_with)).since.cure_by_proof();
        tracked.events.push(FindingEvent { at: Time::now(), run: "second".to_owned(), kind: EventKind::Cured(cure) });
        assert_eq!(follow(&tracked, Some("topic"), change(later)).presence, presence, "{cured_with:?}, {later:?}");
    }
}

#[test]
fn a_finding_on_a_lock_file_follows_its_package_and_new_version() {
    let summarised = |line: &str| {
        let mut file = edited("package-lock.json", "", &format!("{line}\n"));
        let summary = file.hunks[0].lines.clone();
        file.makeup.lock = Some(std::sync::Arc::new(LockChange { summary, ..Default::default() }));
        file
    };
    let bump = "pad 1.0.0 → 1.0.2, from https://registry.example";
    for (then, now, presence) in [
        (bump, "pad 1.0.1 → 1.0.2, from https://registry.example", Presence::Here),
        (bump, "pad added 1.0.2", Presence::Here),
        (bump, "pad 1.0.2, with another source or checksum", Presence::Here),
        ("pad stays at 1.0.0: now bin x.js", "pad stays at 1.0.0: now bin x.js; now dev true", Presence::Here),
        ("the project: now overrides pad", "the project: now needs left; now overrides pad", Presence::Here),
        ("the project: now overrides pad", "pad added 1.0.2", Presence::Gone),
        (bump, "pad 1.0.2 → 1.0.3, from https://registry.example", Presence::Gone),
        (bump, "other 1.0.0 → 1.0.2, from https://registry.example", Presence::Gone),
    ] {
        let mut raised = raised(Severity::High);
        let (path, quote) = ("package-lock.json".to_owned(), then.to_owned());
        raised.finding = Finding { path, line: 1, end_line: 1, quote, ..raised.finding };
        raised.particulars.function = None;
        let tracked = tracked_in(summarised(then), raised);
        assert_eq!(follow(&tracked, Some("topic"), vec![summarised(now)]).presence, presence, "{now}");
    }
}
