//! A person's way through one run. Each decision is on disk before the next question. Calls block.

use std::cmp::Reverse;

use crate::mask::mask;
use crate::model::{
    Disposition, Finding, FindingJudgment, Lesson, LogEntry, PairNote, PairNotes, PairOutcome, Result, Run, Severity,
    Sorting, Worth, text,
};
use crate::review::feedback::{self, Judgment};
use crate::store::Store;

const MAX_SETBACK_CHARS: usize = 3000;

pub(crate) struct Session<'a> {
    store: &'a Store,
    run: &'a Run,
    /// The name that goes on judgments.
    pub(crate) by: String,
    notes: PairNotes,
}

/// A finding, at the severity that the person gave it.
pub(crate) struct Item {
    pub(crate) finding: Finding,
    pub(crate) note: PairNote,
}

impl<'a> Session<'a> {
    pub(crate) fn resume(store: &'a Store, run: &'a Run, by: String) -> Result<Self> {
        Ok(Self { notes: store.pair_notes(&run.report.run)?, store, run, by })
    }

    /// The reported and held findings, the most severe first.
    pub(crate) fn items(&self) -> Result<Vec<Item>> {
        let report = &self.run.report;
        // The log decides what is rejected, so that `tribunal judge` counts here too. An older
        // dismissal of a finding that the run still raised no longer covers it.
        let judgments = self.judgments()?;
        let is_dismissed = |id: &str| {
            judgments.iter().any(|(at, it)| it.finding.id == id && it.worth.is_dismissal() && *at >= report.started_at)
        };
        let mut items = Vec::new();
        for (_, finding) in report.all_findings().filter(|(disposition, _)| *disposition != Disposition::Rejected) {
            let mut note = self.notes.get(&finding.id).cloned().unwrap_or_default();
            if is_dismissed(&finding.id) {
                note.outcome = PairOutcome::Rejected;
            }
            let finding = Finding { severity: note.severity.unwrap_or(finding.severity), ..finding.clone() };
            items.push(Item { finding, note });
        }
        items.order_by_key(|item| Reverse(item.finding.severity));
        Ok(items)
    }

    /// What is left to decide, with the deferred last. A driver can take up what was only printed before.
    pub(crate) fn queue(&self, has_driver: bool) -> Result<Vec<Item>> {
        let mut items = self.items()?;
        items.retain(|item| match item.note.outcome {
            PairOutcome::Open | PairOutcome::Deferred => true,
            PairOutcome::Prompted => has_driver,
            PairOutcome::Rejected | PairOutcome::Fixed(_) => false,
        });
        items.order_by_key(|item| item.note.outcome == PairOutcome::Deferred);
        Ok(items)
    }

    /// Leaves an earlier judgment to the same effect as it is, with its severity and note.
    pub(crate) fn agree(&self, item: &Item) -> Result<()> {
        let is_known =
            self.judgments()?.iter().any(|(_, it)| it.finding.id == item.finding.id && it.worth == Worth::Useful);
        if is_known { Ok(()) } else { self.judge(item, Worth::Useful, item.note.severity, String::new()) }
    }

    pub(crate) fn reject(&self, item: &Item, worth: Worth, note: String) -> Result<()> {
        self.judge(item, worth, None, note)
    }

    pub(crate) fn set_severity(&mut self, item: &mut Item, severity: Severity) -> Result<()> {
        self.judge(item, Worth::Useful, Some(severity), String::new())?;
        (item.finding.severity, item.note.severity) = (severity, Some(severity));
        self.save(item)
    }

    pub(crate) fn set_instruction(&mut self, item: &mut Item, instruction: &str) -> Result<()> {
        item.note.instruction = Some(mask(instruction).into_owned());
        self.save(item)
    }

    pub(crate) fn add_setback(&mut self, item: &mut Item, setback: &str) -> Result<()> {
        item.note.outcome = PairOutcome::Open;
        item.note.setbacks.push(text::shorten(&mask(setback), MAX_SETBACK_CHARS).into_owned());
        self.save(item)
    }

    pub(crate) fn settle(&mut self, item: &mut Item, outcome: PairOutcome) -> Result<()> {
        item.note.outcome = outcome;
        self.save(item)
    }

    fn save(&mut self, item: &Item) -> Result<()> {
        self.notes.insert(item.finding.id.clone(), item.note.clone());
        self.store.save_pair_notes(&self.run.report.run, &self.notes)
    }

    fn judge(&self, item: &Item, worth: Worth, severity: Option<Severity>, note: String) -> Result<()> {
        let judgment = Judgment::Finding { id: item.finding.id.clone(), worth, severity, note };
        feedback::judge(self.store, self.run, judgment, &self.by).map(drop)
    }

    /// The last word on each finding, and when it was said.
    fn judgments(&self) -> Result<Vec<(String, Box<FindingJudgment>)>> {
        let of_finding = |entry: LogEntry| match entry.lesson {
            Lesson::Finding(judgment) => Some((entry.at, judgment)),
            _ => None,
        };
        let knowledge = feedback::knowledge(Some(self.store), &self.run.report.repository)?;
        Ok(knowledge.into_entries().into_iter().filter_map(of_finding).collect())
    }
}
