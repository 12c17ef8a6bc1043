//! Shadow validation in the terminal.

use anstyle::Style;

use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::model::shadow::*;
use crate::model::{Reason, text};
use crate::report::shadow::{ROUTES, footer, outcome, score_parts};

const HISTORY_SHOWN: usize = 8;

pub(crate) fn lint(lint: &Lint) -> String {
    let mut page = Page::new(usize::MAX);
    for (style, level, problems) in [(RED.bold(), "error", &lint.errors), (YELLOW.bold(), "warning", &lint.warnings)] {
        for Problem { path, line, rule, message } in problems {
            let (at, rule) = (format!("{path}:{line}: "), format!(" [{rule}]"));
            page.line(&[(CYAN, &at), (style, level), (PLAIN, ": "), (PLAIN, message), (DIM, &rule)]);
        }
    }
    for link in &lint.links_not_followed {
        page.line(&[(DIM, &format!("{link}: a symbolic link that leads out, so it was not followed"))]);
    }
    let counts = [("error", lint.errors.len()), ("warning", lint.warnings.len())];
    let faults = counts.into_iter().filter(|(_, count)| *count > 0).map(|(noun, count)| text::count(count, noun));
    let faults = Some(faults.collect::<Vec<_>>().join(", ")).filter(|faults| !faults.is_empty());
    let blocks = text::count(lint.blocks.len(), "well-formed block");
    page.line(&[(BOLD, &format!("{blocks}; {}.", faults.as_deref().unwrap_or("no rule is broken")))]);
    page.finish()
}

fn score_style(score: f64) -> Style {
    match score {
        0.9.. => GREEN,
        0.7.. => YELLOW,
        _ => RED,
    }
}

fn warnings(page: &mut Page, warnings: &[Reason]) {
    page.gap();
    warnings.iter().for_each(|warning| page.item((YELLOW, "!"), &warning.message));
    page.gap();
}

fn trial(page: &mut Page, name: &str, trial: &Trial) {
    let (style, mark) = if trial.outcome == TrialOutcome::Passed { (GREEN, "✓") } else { (RED, "✗") };
    let time = trial.benchmark_seconds.map(|seconds| format!(", benchmark {seconds:.3} s")).unwrap_or_default();
    page.line(&[(style, &format!("  {mark} ")), (BOLD, &format!("{name:9}")), (PLAIN, &outcome(trial)), (DIM, &time)]);
    if trial.outcome != TrialOutcome::BuildFailed && !trial.failing.is_empty() {
        page.paragraph(&[(DIM, "    not passed: ")], (PLAIN, ""), (PLAIN, &text::sample(&trial.failing)));
    }
    if trial.outcome == TrialOutcome::BuildFailed {
        page.verbatim(&trial.output);
    }
}

pub(crate) fn report(report: &ShadowReport, width: usize) -> String {
    let mut page = Page::new(width);
    let (style, headline) = match &report.scores {
        Some(scores) => (score_style(scores.t_module), format!("T_module {:.3}", scores.t_module)),
        None => (RED, "REFUSED".to_owned()),
    };
    let simulated = if report.simulated { "  SIMULATED: the answers are scripted" } else { "" };
    page.line(&[(BOLD, &format!("{}  ", report.module)), (style.bold(), &headline), (YELLOW, simulated)]);
    report.refusal.iter().for_each(|refusal| page.item((RED, "✗"), &refusal.message));
    for (name, score, basis) in score_parts(report) {
        page.line(&[(PLAIN, &format!("  {name:9}")), (score_style(score), &format!("{score:.3}  ")), (DIM, &basis)]);
    }
    if let (Some(original), Some(shadow)) = (&report.original, &report.shadow) {
        page.heading("Measured");
        trial(&mut page, "original", original);
        trial(&mut page, "shadow", shadow);
    }
    for signature in report.signatures.iter().flat_map(|signatures| &signatures.missing) {
        page.item((RED, "✗"), &format!("the shadow lacks {signature}"));
    }
    assessment(&mut page, report);
    warnings(&mut page, &report.warnings);
    if !report.applied.is_empty() {
        let (files, module) = (text::sample(&report.applied), &report.module);
        let next = format!("The blocks are in {files}. `tribunal shadow merge {module}` resolves them.");
        page.paragraph(&[], (PLAIN, ""), (PLAIN, &next));
    }
    page.paragraph(&[], (PLAIN, ""), (DIM, &footer(report)));
    page.finish()
}

fn assessment(page: &mut Page, report: &ShadowReport) {
    if !report.algorithms.is_empty() {
        page.heading("Algorithms");
    }
    for Algorithm { name, correct, reason, .. } in &report.algorithms {
        page.item(if *correct { (GREEN, "✓") } else { (RED, "✗") }, &format!("{name}: {reason}"));
    }
    for (route, title) in ROUTES {
        for (index, gap) in report.gaps.iter().filter(|gap| gap.route == route).enumerate() {
            if index == 0 {
                page.heading(title);
            }
            page.item((YELLOW.bold(), gap.kind.as_str()), &gap.title);
            for (lead, body) in [("    ", &gap.rationale), ("    Fix: ", &gap.fix)] {
                if !body.is_empty() {
                    page.paragraph(&[(DIM, lead)], (PLAIN, ""), (PLAIN, &text::one_line(body)));
                }
            }
        }
    }
    if let Some(recommendation) = report.recommendation {
        page.heading("Recommendation");
        page.item((CYAN.bold(), recommendation.as_str()), report.reason.as_deref().unwrap_or_default());
    }
}

fn remarks(run: &ScoredRun) -> String {
    let remarks = [(run.simulated, "  simulated"), (run.stale, "  changed since")];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
}

fn total(page: &mut Page, board: &Scoreboard) {
    let scored = Ratio { count: board.modules.iter().flat_map(|it| &it.latest).count(), total: board.modules.len() };
    let Some(total) = board.total else {
        let how = match board.modules.is_empty() {
            true => "No module is configured for this folder. List them under `shadow.modules` in your configuration.",
            false => "No module has a score yet. `tribunal shadow run ID` gives it one.",
        };
        return page.paragraph(&[], (PLAIN, ""), (PLAIN, how));
    };
    let combined = board.combined.map(|combined| format!(", combined {combined:.3}")).unwrap_or_default();
    let basis =
        format!("{combined}, the mean over {scored} modules{}", if board.simulated { " (simulated)" } else { "" });
    page.line(&[(BOLD, "Total "), (score_style(total).bold(), &format!("{total:.3}")), (PLAIN, &basis)]);
}

pub(crate) fn scores(board: &Scoreboard, width: usize) -> String {
    let mut page = Page::new(width);
    if !board.modules.is_empty() {
        page.line(&[(BOLD, "Module    T_test  T_api   T_algo  T_module  Combined  Scored")]);
    }
    for ModuleStanding { module, latest, .. } in &board.modules {
        let name = format!("{module:9} ");
        let Some(run @ ScoredRun { scores, .. }) = latest else {
            page.line(&[(CYAN, &name), (DIM, "not run yet")]);
            continue;
        };
        let combined = scores.combined.map_or("-".to_owned(), |combined| format!("{combined:.3}"));
        page.line(&[
            (CYAN, &name),
            (PLAIN, &format!("{:<8.3}{:<8.3}{:<8.3}", scores.t_test, scores.t_api, scores.t_algo)),
            (score_style(scores.t_module), &format!("{:<10.3}", scores.t_module)),
            (PLAIN, &format!("{combined:10}{}", run.started_at.day())),
            (YELLOW, &remarks(run)),
        ]);
    }
    page.gap();
    total(&mut page, board);
    page.finish()
}

pub(crate) fn status(status: &Status, width: usize) -> String {
    let mut page = Page::new(width);
    page.heading(if status.open_blocks.is_empty() { "No open blocks" } else { "Open blocks" });
    for blocks in status.open_blocks.chunk_by(|a, b| (&a.module, &a.path) == (&b.module, &b.path)) {
        let lines: Vec<String> = blocks.iter().map(|block| block.line.to_string()).collect();
        if let [OpenBlock { module, path, .. }, ..] = blocks {
            page.item((CYAN, module), &format!("{path}:{}", lines.join(", ")));
        }
    }
    for path in &status.faulty_files {
        page.item((RED, "✗"), &format!("{path} has faulty markers; `tribunal shadow lint` shows them"));
    }
    if !status.scoreboard.modules.is_empty() {
        page.heading("T_module, oldest first");
    }
    for ModuleStanding { module, criticality, latest, history } in &status.scoreboard.modules {
        let shown = history.iter().skip(history.len().saturating_sub(HISTORY_SHOWN));
        let shown = shown.map(|run| format!("{:.3}{}", run.scores.t_module, if run.simulated { "*" } else { "" }));
        let scores = latest.as_ref().map_or("not run yet".to_owned(), |_| shown.collect::<Vec<_>>().join(" → "));
        let stale = if latest.as_ref().is_some_and(|run| run.stale) { "  changed since" } else { "" };
        let (module, criticality) = (format!("  {module:6} "), format!("criticality {criticality}  "));
        page.line(&[(CYAN, &module), (DIM, &criticality), (PLAIN, &scores), (YELLOW, stale)]);
    }
    if status.scoreboard.modules.iter().flat_map(|module| &module.history).any(|run| run.simulated) {
        page.line(&[(DIM, "  * simulated")]);
    }
    page.gap();
    total(&mut page, &status.scoreboard);
    if let Some(next) = &status.next {
        page.line(&[(BOLD, "Next: "), (PLAIN, &format!("tribunal shadow run {next}"))]);
    }
    page.finish()
}

/// What a merge is about to resolve.
pub(crate) fn pending(module: &str, blocks: &[BlockSides]) -> String {
    let mut page = Page::new(usize::MAX);
    page.heading(&format!("{module} has {}", text::count(blocks.len(), "block")));
    for BlockSides { at, original, shadow } in blocks {
        let sizes =
            format!("  {} original, {} shadow", text::count(original.lines().count(), "line"), shadow.lines().count());
        page.line(&[(CYAN, &format!("  {}:{}", at.path, at.line)), (DIM, &sizes)]);
    }
    page.finish()
}

pub(crate) fn block(BlockSides { at, original, shadow }: &BlockSides, width: usize) -> String {
    let mut page = Page::new(width);
    page.line(&[]);
    for (side, text) in [(Keep::Original, original), (Keep::Shadow, shadow)] {
        page.line(&[(BOLD, side.as_str()), (CYAN, &format!("  {}:{}", at.path, at.line))]);
        page.verbatim(text.trim_matches('\n'));
    }
    page.finish()
}

pub(crate) fn merge(merge: &Merge, width: usize) -> String {
    let mut page = Page::new(width);
    let done = format!("{}, as SYNCLOG now records.", merge.summary());
    page.paragraph(&[(BOLD, &format!("{}: ", merge.module))], (PLAIN, ""), (PLAIN, &done));
    merge.files.iter().for_each(|path| page.line(&[(CYAN, &format!("  {path}"))]));
    page.gap();
    match (&merge.before, &merge.after) {
        (Some(before), Some(after)) => {
            trial(&mut page, "before", before);
            trial(&mut page, "after", after);
        }
        _ => page.line(&[(DIM, "No test command is configured for it, so nothing was run.")]),
    }
    merge.regressions.iter().for_each(|regression| page.item((RED.bold(), "Regression:"), &regression.message));
    merge.warnings.iter().for_each(|warning| page.item((YELLOW, "!"), &warning.message));
    page.finish()
}
