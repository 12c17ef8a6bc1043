//! Runs recorded findings through the review's own clustering, scoring and filtering. Their code
//! is not recorded, so each counts as grounded, and as one that no examiner ruled on.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::data::{Case, Dataset, Recorded};
use super::score::{Tally, measure};
use crate::config::{DEFAULT_RECIPE, Recipe};
use crate::learn::Knowledge;
use crate::model::{
    Cutoff, Disposition, Error, Evaluation, FindingDetails, FindingJudgment, Lesson, LogEntry, Result, ReviewJudgment,
    Severity, Sorting, Worth,
};
use crate::review::sift::anchor::Anchor;
use crate::review::sift::arbitrate;
use crate::review::sift::cluster::{self, Readers};
use crate::review::sift::lessons::Lessons;
use crate::review::sift::normalise::{Origin, PlacedClaim};
use crate::review::sift::sifted::{Sifted, Standards};

#[derive(Serialize)]
pub(crate) struct Prediction {
    id: String,
    shipped: Vec<Group>,
    suppressed: Vec<Group>,
}

#[derive(Serialize)]
struct Group {
    finding: String,
    members: Vec<String>,
    probability: f64,
}

/// A judged cluster, with the recorded findings behind it.
struct Fused<'a> {
    judged: Sifted,
    speaker: &'a Recorded,
    members: Vec<&'a Recorded>,
}

/// With no `engines`, the panel is every engine in the input.
pub(crate) fn recorded(
    train: Option<&Dataset>,
    input: &Dataset,
    engines: &[String],
    cutoff: Cutoff,
) -> Result<(Vec<Prediction>, Evaluation)> {
    let known: BTreeSet<String> = train.into_iter().chain([input]).flat_map(Dataset::engines).collect();
    if let Some(unknown) = engines.iter().find(|engine| !known.contains(*engine)) {
        return Err(Error::input(format!("no finding is from an engine named `{unknown}`"))
            .hint(format!("the engines are {}", Vec::from_iter(known).join(", "))));
    }
    let panel = if engines.is_empty() { input.engines() } else { engines.iter().cloned().collect() };
    let (recipe, readers) = (Recipe::named(DEFAULT_RECIPE)?, Readers { all: panel, by_file: BTreeMap::new() });
    let fuse = |case, lessons: &Lessons| {
        fuse(case, &Standards { recipe: &recipe, fail_on: Severity::High, lessons }, &readers)
    };

    train.map(Dataset::require_labels).transpose()?;
    let untaught = Lessons::new(Knowledge::default(), cutoff);
    let log = train.iter().flat_map(|train| &train.cases).flat_map(|case| judgments(case, fuse(case, &untaught)));
    let taught = Lessons::new(Knowledge::new(log.collect()), cutoff);

    let (mut predictions, mut tallies) = (Vec::new(), Vec::new());
    for case in &input.cases {
        let (shipped, suppressed): (Vec<_>, Vec<_>) =
            fuse(case, &taught).into_iter().partition(|it| it.judged.disposition == Disposition::Reported);
        tallies.push(tally(case, shipped.iter().map(|it| it.speaker)));
        predictions.push(Prediction {
            id: case.id.clone(),
            shipped: groups(&shipped),
            suppressed: groups(&suppressed),
        });
    }
    let alone = |engine: &String| {
        measure(
            engine,
            &input
                .cases
                .iter()
                .map(|case| tally(case, case.findings.iter().filter(|it| it.engine == *engine)))
                .collect::<Vec<_>>(),
        )
    };
    let is_labelled = input.require_labels().is_ok();
    let has_matches = input.cases.iter().flat_map(|case| &case.findings).any(|finding| !finding.matches.is_empty());
    let evaluation = Evaluation {
        changes: input.cases.len(),
        shipped: predictions.iter().map(|prediction| prediction.shipped.len()).sum(),
        panel: is_labelled.then(|| measure("panel", &tallies)),
        engines: readers.all.iter().filter(|_| is_labelled).map(alone).collect(),
        problems: Vec::from_iter(
            (is_labelled && !has_matches).then(|| "no finding in the input has `matches`".to_owned()),
        ),
    };
    Ok((predictions, evaluation))
}

fn fuse<'a>(case: &'a Case, standards: &Standards, readers: &Readers) -> Vec<Fused<'a>> {
    let mut by_engine: BTreeMap<&str, Vec<&Recorded>> = BTreeMap::new();
    let mut claims = Vec::new();
    for finding in case.findings.iter().filter(|finding| readers.all.contains(&finding.engine)) {
        let own = by_engine.entry(&finding.engine).or_default();
        let origin = Origin::Engine { name: finding.engine.clone(), family: finding.engine.clone() };
        claims
            .push(PlacedClaim { rank: own.len(), ..PlacedClaim::new(finding.remark.claim(), origin, Anchor::Quoted) });
        own.push(finding);
    }
    let recorded = |placed: &PlacedClaim| by_engine[placed.origin.name()][placed.rank];
    let fused = |judged: Sifted| Fused {
        speaker: recorded(arbitrate::clearest(&judged.cluster)),
        members: judged.cluster.claims.iter().map(recorded).collect(),
        judged,
    };
    crate::review::sift::without_history(standards, readers, cluster::group(claims)).into_iter().map(fused).collect()
}

/// What a person would have recorded who judged every cluster, and named the defects that all missed.
fn judgments(case: &Case, fused: Vec<Fused>) -> Vec<LogEntry> {
    let entry = |subject: &str, lesson| {
        LogEntry::new(jiff::Timestamp::UNIX_EPOCH, "labels", format!("{} {subject}", case.id), lesson)
    };
    let useful = fused.iter().filter(|it| !it.speaker.matches.is_empty()).count();
    let missed_bugs = case.golden.as_ref().map_or(0, Vec::len).saturating_sub(useful);
    let of_finding = |Fused { judged, speaker, .. }| {
        let worth = if speaker.matches.is_empty() { Worth::Wrong } else { Worth::Useful };
        // Nothing was reported to anyone, so ceilings have nothing to count.
        let particulars = FindingDetails { was_put_forward: false, ..judged.particulars };
        let judgment = FindingJudgment {
            run: case.id.clone(),
            worth,
            severity: None,
            note: String::new(),
            finding: judged.finding,
            particulars,
            of_its_class: 0,
        };
        entry(&format!("finding {}", speaker.remark.id), Lesson::Finding(Box::new(judgment)))
    };
    let review = entry(
        "review",
        Lesson::Review(ReviewJudgment { run: case.id.clone(), missed_bugs, ..ReviewJudgment::default() }),
    );
    fused.into_iter().map(of_finding).chain([review]).collect()
}

fn tally<'a>(case: &Case, shipped: impl Iterator<Item = &'a Recorded>) -> Tally {
    Tally::of(
        &shipped.map(|finding| finding.matches.as_slice()).collect::<Vec<_>>(),
        case.golden.as_ref().map_or(0, Vec::len),
    )
}

/// The likeliest first.
fn groups(fused: &[Fused]) -> Vec<Group> {
    let id = |finding: &&Recorded| finding.remark.id.clone();
    let group = |it: &Fused| Group {
        finding: id(&it.speaker),
        members: it.members.iter().map(id).collect(),
        probability: it.judged.finding.probability,
    };
    let mut groups: Vec<Group> = fused.iter().map(group).collect();
    groups.order_by(|a, b| b.probability.total_cmp(&a.probability));
    groups
}
