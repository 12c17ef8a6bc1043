//! Sentences that every format for people shares, not yet escaped, and what makes any text safe to print.

use crate::model::{
    AgreementState, EngineSummary, Finding, FindingState, IntentAlignment, Proof, Report, Side, Tier, text,
};

pub(super) fn change(report: &Report) -> String {
    let change = &report.change;
    let (files, lines) = (text::count(change.files.len(), "file"), text::count(change.lines, "line"));
    let why = Some(change.risk_reasons.join("; "))
        .filter(|why| !why.is_empty())
        .map(|why| format!(": {why}"))
        .unwrap_or_default();
    let time = match change.reading_minutes {
        minutes @ ..120 => format!("{minutes} min"),
        minutes => format!("{:.1} h", minutes as f64 / 60.0),
    };
    format!("{files}, {lines}, {time} to read · {} risk{why}", change.risk.as_str().to_lowercase())
}

pub(super) fn percent(share: Option<f64>) -> String {
    share.map_or("-".to_owned(), |share| format!("{:.0}%", share * 100.0))
}

pub(super) fn place(finding: &Finding) -> String {
    format!("{}{}", finding.location(), if finding.side == Side::Old { " (removed code)" } else { "" })
}

/// A note on one line.
pub(crate) fn note(finding: &Finding) -> String {
    text::one_line(&format!("{}: {} ({})", place(finding), finding.title, finding.id))
}

/// Why a finding was held or rejected, and what else has been said against it.
pub(super) fn reason(finding: &Finding) -> String {
    let said: Vec<&str> = finding.reason.iter().chain(&finding.caveats).map(|it| it.trim_end_matches('.')).collect();
    said.join(". ")
}

/// Who agreed.
pub(super) fn support(finding: &Finding) -> String {
    let mut parts = vec![match finding.tier {
        Tier::Check => format!("found by the {} check", finding.sources.join(" and ")),
        tier => format!("{tier} · found by {}", finding.sources.join(", ")),
    }];
    parts.extend((!finding.upheld_by.is_empty()).then(|| format!("upheld by {}", finding.upheld_by.join(", "))));
    let checker = finding.working_proof().and_then(|proof| proof.examiner.as_ref());
    parts.extend(checker.map(|name| format!("proof checked by {name}")));
    parts.extend((finding.state == FindingState::Persisting).then(|| "persisting".to_owned()));
    parts.join(" · ")
}

/// The files, the command and the outputs, each under a title.
pub(super) fn proof_parts(proof: &Proof) -> Vec<(String, &str)> {
    let files = proof.script.files.iter().map(|file| (file.path.clone(), file.content.trim_end()));
    let command = Some(("Command".to_owned(), proof.script.command.as_str())).filter(|(_, line)| !line.is_empty());
    let runs = proof.runs().map(|(side, run)| (format!("At the {side} it {}", run.ending()), run.output.as_str()));
    files.chain(command).chain(runs).collect()
}

pub(super) fn engine(engine: &EngineSummary) -> String {
    let score = engine.score.map(|score| format!("score {score:.1}"));
    let is_prompt_only = engine.score.is_some() && engine.access == Some(crate::model::EngineAccess::PromptOnly);
    let parts = [
        engine.model.clone(),
        is_prompt_only.then(|| "prompt only".to_owned()),
        score,
        Some(text::count(engine.calls, "call")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Agreement, intent, signal to noise, cost and time, as far as each applies.
pub(super) fn totals(report: &Report) -> String {
    let Report { agreement, snr, usage, .. } = report;
    let agreement = match agreement.state {
        AgreementState::Unanimous => Some("all families agree"),
        AgreementState::Majority => Some("most families agree"),
        AgreementState::Split => Some("the families disagree"),
        AgreementState::Single => Some("one family reviewed it"),
        AgreementState::None => None,
    };
    let intent = match report.intent_alignment {
        IntentAlignment::Pass => Some("it matches its intent"),
        IntentAlignment::Fail => Some("it does not match its intent"),
        IntentAlignment::NotChecked => None,
    };
    let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
    let parts = [
        agreement.map(str::to_owned),
        intent.map(str::to_owned),
        snr.ratio.map(|_| format!("{} of {} reported", snr.kept, text::count(snr.raw, "claim"))),
        Some(text::count(usage.calls, "call")),
        (tokens > 0).then(|| format!("{tokens} tokens")),
        usage
            .usd
            .map(|usd| format!("${usd:.*}", if usd < 0.1 { 4 } else { 2 }))
            .or((tokens > 0).then(|| "cost unknown".to_owned())),
        Some(format!("{:.1} s", usage.seconds)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Each changed package, as its lock file and a phrase.
pub(super) fn dependencies(report: &Report) -> Vec<(&str, String)> {
    report.dependencies.iter().map(|it| (it.path.as_str(), format!("{} {}", it.name, it.movement()))).collect()
}

/// Files that are more than edited, new or deleted text, each with what it is.
pub(super) fn unusual_files(report: &Report) -> impl Iterator<Item = (&str, &str)> {
    let noted = report.change.files.iter().filter_map(|file| Some((file.path.as_str(), file.note.as_deref()?)));
    noted.filter(|(_, note)| !matches!(*note, "new" | "deleted"))
}

/// Makes control and direction characters visible, so that text cannot drive a terminal or read
/// differently from how it runs.
pub(super) fn visible(text: &str) -> String {
    let show = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => c,
    };
    text.chars().map(show).collect()
}

/// CI runners obey these anywhere in their logs, and `::` at the start of a line.
pub(super) const RUNNER_COMMANDS: [&str; 2] = ["##[", "##vso["];

/// Text that drives neither a terminal nor a CI runner.
pub(crate) fn harmless(text: &str) -> String {
    let defuse =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() };
    harmless_within_line(text).split_inclusive('\n').map(defuse).collect()
}

pub(super) fn harmless_within_line(text: &str) -> String {
    RUNNER_COMMANDS.iter().fold(visible(text), |text, start| text.replace(start, &start.replace("##", "## ")))
}
