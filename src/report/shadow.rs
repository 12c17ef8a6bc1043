//! A shadow run as Markdown, and the phrases that it shares with the terminal.

use super::markdown::{code, escape, fenced, folded, list, prose, section};
use crate::model::shadow::{Gap, GapRoute, Seat, ShadowReport, Trial, TrialOutcome};
use crate::model::text;

pub(super) const ROUTES: [(GapRoute, &str); 2] =
    [(GapRoute::KnowledgeBase, "For the knowledge base"), (GapRoute::Code, "For the code")];

pub(crate) fn markdown(report: &ShadowReport) -> String {
    let headline = report.scores.map_or("REFUSED".to_owned(), |scores| format!("T_module {:.3}", scores.t_module));
    let simulated = if report.simulated { " (simulated)" } else { "" };
    let scores = score_parts(report).into_iter().map(|(name, score, basis)| format!("{name} {score:.3}: {basis}"));
    let trials =
        [("original", &report.original), ("shadow", &report.shadow)].into_iter().filter_map(|(name, trial)| {
            let trial = trial.as_ref()?;
            let time = trial.benchmark_seconds.map(|seconds| format!(", benchmark {seconds:.3} s")).unwrap_or_default();
            Some(format!("{name}: {}{time}", outcome(trial)))
        });
    let failing = report.shadow.iter().flat_map(|it| &it.failing).map(|name| format!("not passed: {}", escape(name)));
    let missing =
        report.signatures.iter().flat_map(|it| &it.missing).map(|it| format!("the shadow lacks {}", code(it)));
    let algorithms = report.algorithms.iter().map(|it| {
        format!("{} ({}): {}", prose(&it.name), if it.correct { "correct" } else { "not correct" }, prose(&it.reason))
    });
    let gap =
        |it: &Gap| format!("**{}** {}. {} Fix: {}", it.kind, prose(&it.title), prose(&it.rationale), prose(&it.fix));
    let advice = report.recommendation.map(|it| format!("**{it}** {}", prose(report.reason.as_deref().unwrap_or(""))));
    let mut blocks = vec![
        format!("## Shadow of {}: {headline}{simulated}", escape(&report.module)),
        list(report.refusal.iter().map(|refusal| prose(&refusal.message)).chain(scores)),
        section("Measured", list(trials.chain(failing).chain(missing))),
        section("Algorithms", list(algorithms)),
    ];
    for (route, title) in ROUTES {
        blocks.push(section(title, list(report.gaps.iter().filter(|gap| gap.route == route).map(gap))));
    }
    blocks.push(section("Recommendation", advice.unwrap_or_default()));
    blocks.push(section("Warnings", list(report.warnings.iter().map(|warning| prose(&warning.message)))));
    if let Some(draft) = &report.draft {
        let files =
            draft.files.iter().map(|(path, content)| format!("{}\n\n{}", code(path), fenced(content.trim_end())));
        blocks.push(folded("The shadow", files.collect::<Vec<_>>().join("\n\n")));
        blocks.push(folded("Its card", fenced(draft.card.trim_end())));
    }
    blocks.push(escape(&footer(report)));
    blocks.retain(|block| !block.is_empty());
    super::harmless(&(blocks.join("\n\n") + "\n"))
}

/// Each score's name, its value, and what it rests on.
pub(super) fn score_parts(report: &ShadowReport) -> Vec<(&'static str, f64, String)> {
    let (Some(scores), Some(shadow), Some(signatures)) = (&report.scores, &report.shadow, &report.signatures) else {
        return Vec::new();
    };
    let correct = report.algorithms.iter().filter(|algorithm| algorithm.correct).count();
    let mut parts = vec![
        ("T_test", scores.t_test, outcome(shadow)),
        ("T_api", scores.t_api, format!("{} signatures match", signatures.matching)),
        ("T_algo", scores.t_algo, format!("{correct} of {} algorithms are correct", report.algorithms.len())),
    ];
    parts.extend(scores.combined.map(|score| ("combined", score, "with the card's Q, C, K and F".to_owned())));
    parts
}

pub(super) fn outcome(trial: &Trial) -> String {
    match trial.outcome {
        TrialOutcome::BuildFailed => "does not build".to_owned(),
        TrialOutcome::TimedOut => format!("timed out; {} tests pass", trial.tests),
        TrialOutcome::Failed if trial.failing.is_empty() => format!("{} tests pass, but the run fails", trial.tests),
        _ => format!("{} tests pass", trial.tests),
    }
}

pub(super) fn footer(report: &ShadowReport) -> String {
    let seat = |verb: &str, seat: &Seat| {
        format!("{verb} by {}{}", seat.name, seat.model.as_ref().map(|it| format!(" ({it})")).unwrap_or_default())
    };
    let mut parts = vec![format!("Run {}", report.run)];
    parts.extend(report.developer.iter().map(|developer| seat("written", developer)));
    parts.extend(report.reviewer.iter().map(|reviewer| seat("reviewed", reviewer)));
    parts.extend(report.original.iter().map(|it| format!("confinement {}", it.confinement.level).to_lowercase()));
    parts.push(text::count(report.usage.calls, "call"));
    parts.extend(report.usage.usd.map(|usd| format!("${usd:.2}")));
    parts.join(", ")
}
