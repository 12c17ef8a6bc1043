//! What pair mode shows between its questions.

use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::review;
use crate::model::{Confirmation, Finding, FixRuling, PairOutcome, Report, text};

pub(crate) fn opening(report: &Report, roles: &str, width: usize) -> String {
    let mut page = Page::new(width);
    page.line(&[
        (BOLD, &format!("Pairing on {}", report.change.description)),
        (DIM, &format!(" · run {}", report.run)),
    ]);
    page.paragraph(&[], (PLAIN, ""), (PLAIN, roles));
    page.finish()
}

/// `place` is such as "1 of 3".
pub(crate) fn finding(place: &str, finding: &Finding, notes: &[String], width: usize) -> String {
    let mut page = Page::new(width);
    page.line(&[(DIM, &format!("── Finding {place} ──"))]);
    review::finding(&mut page, finding);
    for note in notes {
        page.paragraph(&[(YELLOW, "note: ")], (PLAIN, ""), (PLAIN, &text::one_line(note)));
    }
    format!("\n{}\n", page.finish())
}

/// Every line in full, behind a bar, so that none can pass for Tribunal's own.
pub(crate) fn patch(author: &str, summary: &str, diff: &str, width: usize) -> String {
    let mut page = Page::new(width);
    page.paragraph(&[(BOLD, author), (PLAIN, " ")], (PLAIN, ""), (PLAIN, &text::one_line(summary)));
    for line in diff.lines() {
        let style = match line.chars().next() {
            Some('+') => GREEN,
            Some('-') => RED,
            Some('@') => CYAN,
            _ => PLAIN,
        };
        page.line(&[(DIM, "  │ "), (style, line)]);
    }
    format!("\n{}\n", page.finish())
}

pub(crate) fn ruling(verifier: &str, confirmation: &Confirmation, width: usize) -> String {
    let style = match confirmation.ruling {
        FixRuling::Resolved => GREEN,
        FixRuling::Partial => YELLOW,
        FixRuling::Regressed => RED,
    };
    let mut page = Page::new(width);
    page.line(&[(BOLD, verifier), (PLAIN, " rules: "), (style.bold(), confirmation.ruling.as_str())]);
    if !confirmation.reason.is_empty() {
        page.paragraph(&[(PLAIN, "  ")], (PLAIN, ""), (PLAIN, &text::one_line(&confirmation.reason)));
    }
    page.finish()
}

/// Not wrapped, so that it can be copied.
pub(crate) fn fix_prompt(prompt: &str) -> String {
    let mut page = Page::new(usize::MAX);
    page.heading("Fix prompt");
    prompt.lines().for_each(|line| page.line(&[(PLAIN, line)]));
    format!("\n{}", page.finish())
}

pub(crate) fn tally<'a>(outcomes: impl Iterator<Item = (&'a Finding, PairOutcome)>, width: usize) -> String {
    let mut page = Page::new(width);
    for (finding, outcome) in outcomes {
        let (style, word) = match outcome {
            PairOutcome::Open => (PLAIN, "open"),
            PairOutcome::Deferred => (YELLOW, "deferred"),
            PairOutcome::Rejected => (DIM, "rejected"),
            PairOutcome::Prompted => (CYAN, "agreed"),
            PairOutcome::Fixed(None) => (YELLOW, "unverified"),
            PairOutcome::Fixed(Some(FixRuling::Resolved)) => (GREEN, "resolved"),
            PairOutcome::Fixed(Some(ruling)) => (RED, ruling.as_str()),
        };
        page.item(
            (style, &format!("{word:10}")),
            &format!("{} · {}", finding.location(), text::shorten(&finding.title, 160)),
        );
    }
    format!("\n{}", page.finish())
}
