//! What a check saw, and how that becomes its outcome.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Scene;
use super::provenance::is_foreign;
use super::unit::Unit;
use crate::config::{CheckName, ChecksPolicy};
use crate::mask::mask;
use crate::model::{
    Category, Certainty, CheckFinding, CheckOutcome, CheckResult, Claim, Result, Severity, Side, Sorting, location,
    text,
};

/// More findings from one check than anybody reads, or than an examiner should be paid to read.
const MAX_FINDINGS: usize = 100;
/// An examiner is paid to read each hint, so a check passes on only a few.
const MAX_MINOR_HINTS: usize = 3;
const MAX_QUOTE: usize = 240;
const MAX_TITLE: usize = 160;
const MAX_RATIONALE: usize = 1500;

/// A finding under construction.
#[derive(Clone, Debug)]
pub(super) struct Flag(CheckFinding);

impl Flag {
    pub(super) fn new(severity: Severity, category: Category, title: impl Into<String>) -> Self {
        let claim = Claim { category, ..Claim::unplaced(&title.into(), severity) };
        Self(CheckFinding { claim, certainty: Certainty::Inference })
    }

    pub(super) fn certainty(mut self, certainty: Certainty) -> Self {
        self.0.certainty = certainty;
        self
    }

    /// What is not proved is a hint, and too minor to hold up a change by itself.
    pub(super) fn proved(mut self, is_proved: bool) -> Self {
        if !is_proved {
            self.0.certainty = Certainty::Hint;
            self.0.claim.severity = self.severity().min(Severity::Medium);
        }
        self
    }

    pub(super) fn severity(&self) -> Severity {
        self.0.claim.severity
    }

    pub(super) fn titled(mut self, title: impl Into<String>) -> Self {
        self.0.claim.title = title.into();
        self
    }

    pub(super) fn why(mut self, rationale: impl Into<String>) -> Self {
        self.0.claim.rationale = rationale.into();
        self
    }

    pub(super) fn fix(mut self, fix: impl Into<String>) -> Self {
        self.0.claim.fix = fix.into();
        self
    }

    pub(super) fn at(self, unit: &Unit, line: u32) -> Self {
        self.quoting(unit.path, line, unit.file.new.line(line).unwrap_or_default())
    }

    pub(super) fn at_removed(mut self, unit: &Unit, line: u32) -> Self {
        self.0.claim.side = Side::Old;
        self.quoting(unit.path, line, unit.file.old.line(line).unwrap_or_default())
    }

    pub(super) fn quoting(mut self, path: &str, line: u32, quote: &str) -> Self {
        let claim = &mut self.0.claim;
        (claim.path, claim.line, claim.end_line, claim.quote) = (path.to_owned(), line, line, quote.to_owned());
        self
    }

    pub(super) fn through(mut self, last_line: u32) -> Self {
        self.0.claim.end_line = last_line.max(self.0.claim.line);
        self
    }

    /// Masks before it shortens, since half a secret is no longer recognised.
    fn finish(mut self) -> CheckFinding {
        let claim = &mut self.0.claim;
        claim.quote = mask(claim.quote.trim()).chars().take(MAX_QUOTE).collect();
        claim.title = text::shorten(&text::one_line(&mask(&claim.title)), MAX_TITLE).into_owned();
        claim.rationale = text::shorten(&mask(&claim.rationale), MAX_RATIONALE).into_owned();
        claim.fix = text::shorten(&mask(&claim.fix), MAX_RATIONALE).into_owned();
        self.0
    }
}

pub(super) struct Observed {
    flags: Vec<Flag>,
    notes: Vec<String>,
    /// The result, unless the findings make it worse.
    floor: CheckResult,
}

impl Observed {
    pub(super) fn flags(flags: impl IntoIterator<Item = Flag>) -> Self {
        Self { flags: flags.into_iter().collect(), notes: Vec::new(), floor: CheckResult::Pass }
    }

    /// Flags with one title have one cause, so the gravest speaks for the rest, and lists them.
    pub(super) fn causes(mut flags: Vec<Flag>) -> Self {
        flags.order_by(|a, b| (&a.0.claim.title, rank(&a.0)).cmp(&(&b.0.claim.title, rank(&b.0))));
        Self::flags(flags.chunk_by(|a, b| a.0.claim.title == b.0.claim.title).filter_map(|alike| {
            let (first, rest) = alike.split_first()?;
            let mut first = first.clone();
            if !rest.is_empty() {
                let places: Vec<String> =
                    rest.iter().map(|flag| location(&flag.0.claim.path, flag.0.claim.line)).collect();
                first.0.claim.rationale += &format!(" The same holds at {}.", text::sample(&places));
            }
            Some(first)
        }))
    }

    pub(super) fn not_checked(reason: impl Into<String>) -> Self {
        Self { flags: Vec::new(), notes: vec![reason.into()], floor: CheckResult::NotChecked }
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(super) fn warn(mut self, advice: impl Into<String>) -> Self {
        if self.floor != CheckResult::Fail {
            self.floor = CheckResult::Warn;
        }
        self.note(advice)
    }

    pub(super) fn fail(mut self, reason: impl Into<String>) -> Self {
        self.floor = CheckResult::Fail;
        self.note(reason)
    }

    /// Makes hints of what was read into vendored, bundled or generated code. A change can say
    /// that of its own files, so they keep their severity, and a serious one is held for a person.
    pub(super) fn doubt_foreign(mut self, check: CheckName, scene: &Scene) -> Result<Self> {
        use CheckName::{AiDefects, StaleRefs, StubScan, SyntaxRules, TestDelta, UnknownImports};
        if !matches!(check, StubScan | StaleRefs | UnknownImports | SyntaxRules | TestDelta | AiDefects) {
            return Ok(self);
        }
        let mut foreign = BTreeSet::new();
        for path in self.flags.iter().map(|flag| &flag.0.claim.path).collect::<BTreeSet<_>>() {
            let is_foreign = match (scene.unit(path), scene.evidence.head) {
                (Some(unit), _) => is_foreign(path, &unit.file.new),
                (None, Some(head)) => is_foreign(path, &head.read(path)?),
                (None, None) => false,
            };
            foreign.extend(is_foreign.then(|| path.clone()));
        }
        for flag in self.flags.iter_mut().filter(|flag| foreign.contains(&flag.0.claim.path)) {
            flag.0.certainty = Certainty::Hint;
        }
        Ok(self)
    }

    pub(super) fn conclude(mut self, check: CheckName, policy: &ChecksPolicy) -> CheckOutcome {
        let is_skipped = |path: &str| policy.skip.get(&check).is_some_and(|paths| paths.matches(path));
        self.flags.retain(|flag| !is_skipped(&flag.0.claim.path));
        self.flags.order_by(|a, b| rank(&a.0).cmp(&rank(&b.0)));
        self.flags.dedup_by(|a, b| a.0 == b.0);
        let count = self.flags.len();
        // Masking takes time, so it is spent only on what is kept.
        let mut findings: Vec<CheckFinding> = self.flags.into_iter().take(MAX_FINDINGS).map(Flag::finish).collect();
        findings.dedup();

        // A failed `secrets` check fails the gate by itself, which an examiner could not undo.
        let fails = |found: &CheckFinding| {
            let needed = if check == CheckName::Secrets { Certainty::Fact } else { Certainty::Inference };
            found.claim.severity.is_serious() && found.certainty >= needed
        };
        let result = match self.floor {
            _ if findings.iter().any(fails) => CheckResult::Fail,
            CheckResult::Pass if !findings.is_empty() => CheckResult::Warn,
            floor => floor,
        };
        if let Some(first) = findings.first() {
            let caveat = if first.certainty == Certainty::Hint { "not proved: " } else { "" };
            self.notes.insert(0, format!("{caveat}{}", headline(&first.claim, count)));
        }
        let is_minor_hint =
            |found: &CheckFinding| found.certainty == Certainty::Hint && !found.claim.severity.is_serious();
        let kept = findings.partition_point(|found| !is_minor_hint(found)) + MAX_MINOR_HINTS;
        if findings.len() > kept {
            self.notes.push(format!("{} left out", text::count(findings.len() - kept, "further hint")));
            findings.truncate(kept);
        }
        let summary = if self.notes.is_empty() { "nothing found".into() } else { self.notes.join("; ") };
        let summary = text::one_line(&mask(&summary));
        CheckOutcome { name: check.as_str(), tier: tier(check), result, summary, findings }
    }
}

/// The gravest comes first.
fn rank(CheckFinding { claim, certainty }: &CheckFinding) -> impl Ord {
    (*certainty == Certainty::Hint, Reverse(claim.severity), Reverse(*certainty), claim)
}

fn headline(first: &Claim, count: usize) -> String {
    let place = location(&first.path, first.line);
    match count {
        1 => format!("{} ({place})", first.title),
        2..=MAX_FINDINGS => format!("{} ({place}) and {} more", first.title, count - 1),
        _ => format!("{count} findings, of which the gravest {MAX_FINDINGS} are kept"),
    }
}

fn tier(check: CheckName) -> u8 {
    match check {
        _ if check <= CheckName::Test => 1,
        _ if check <= CheckName::SyntaxRules => 2,
        _ => 3,
    }
}
