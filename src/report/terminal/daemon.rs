//! Jobs, schedules, batches, repositories and tokens in the terminal.

use anstyle::Style;

use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, severity_style, verdict_style};
use crate::model::wire::{BatchView, JobView, ScheduleOrigin, ScheduleView};
use crate::model::{Batch, BatchFindingState, BatchGap, Grant, JobState, Repo, Sorting, Verdict, text};

fn listing<T>(items: &[T], if_none: &str, mut add: impl FnMut(&mut Page, &T)) -> String {
    let mut page = Page::new(usize::MAX);
    if items.is_empty() {
        page.line(&[(PLAIN, if_none)]);
    }
    items.iter().for_each(|item| add(&mut page, item));
    page.finish()
}

fn job(page: &mut Page, id: &str, state: JobState, verdict: Option<Verdict>, description: &str, note: Option<&str>) {
    let (style, outcome): (Style, &str) = match (verdict, state) {
        (Some(verdict), _) => (verdict_style(verdict), verdict.as_str()),
        (_, JobState::Failed) => (RED, state.as_str()),
        (_, JobState::Running) => (GREEN, state.as_str()),
        _ => (DIM, state.as_str()),
    };
    page.line(&[(CYAN, id), (style, &format!("  {outcome:15}  ")), (PLAIN, description)]);
    if let Some(note) = note {
        page.line(&[(DIM, &format!("    {note}"))]);
    }
}

pub(crate) fn jobs(jobs: &[JobView]) -> String {
    listing(jobs, "No jobs. `tribunal submit` queues one.", |page, it| {
        let place = it.repo.as_ref().map(|repo| format!(" in {repo}")).unwrap_or_default();
        let description = format!("{}{place}, by {}", it.description, it.submitted_by);
        job(page, &it.id, it.state, it.verdict, &description, it.note.as_deref());
    })
}

pub(crate) fn repos(repos: &[Repo]) -> String {
    listing(repos, "No repositories. `tribunal repo add` registers one.", |page, repo| {
        let state = format!("  {}, fetched {}", repo.default_branch, repo.fetched_at);
        page.line(&[(CYAN, &format!("{:16} ", repo.name)), (PLAIN, &repo.source), (DIM, &state)]);
        repo.error.iter().for_each(|error| page.line(&[(RED, &format!("    {error}"))]));
    })
}

pub(crate) fn grants(grants: &[Grant]) -> String {
    listing(grants, "No tokens have been issued. `tribunal token add` issues one.", |page, grant| {
        let scopes: Vec<&str> = grant.scopes.iter().map(|scope| scope.as_str()).collect();
        let issued = format!("  issued {}", grant.created_at);
        page.line(&[(CYAN, &format!("{:16} ", grant.name)), (PLAIN, &scopes.join(", ")), (DIM, &issued)]);
    })
}

pub(crate) fn schedules(schedules: &[ScheduleView]) -> String {
    listing(schedules, "No schedules. `tribunal schedule add` makes one.", |page, schedule| {
        let it = &schedule.definition;
        let place = it.repo.as_deref().unwrap_or("every repository");
        let what = format!("{} ({})  {}, up to {}, in {place}", it.cron, it.time_zone, it.over, it.last);
        let next = schedule.next_at.map(|time| format!("  next {time}")).unwrap_or_default();
        let origin = match schedule.origin {
            ScheduleOrigin::BuiltIn => " (built in)",
            ScheduleOrigin::Config => " (from the configuration)",
            ScheduleOrigin::Store => "",
        };
        page.line(&[(CYAN, &format!("{:16} ", schedule.name)), (PLAIN, &what), (DIM, &next), (DIM, origin)]);
    })
}

pub(crate) fn batch(BatchView { batch, completion }: &BatchView, width: usize) -> String {
    let Batch { spent, budget, targets, .. } = batch;
    let mut page = Page::new(width);
    let refused = completion.gaps.get(&BatchGap::Refused).map(|count| format!(", {count} refused")).unwrap_or_default();
    page.line(&[(BOLD, &batch.schedule), (DIM, &format!("  batch {}", batch.id))]);
    let cost = format!("{} of {} calls, ${:.2} of ${:.2}", spent.calls, budget.calls, spent.usd, budget.usd);
    let total = text::count(completion.total, "target");
    page.line(&[(PLAIN, &format!("{} of {total} reviewed{refused}; {cost}", completion.reviewed))]);
    if !completion.gaps.is_empty() {
        page.item((RED, "INCOMPLETE"), &completion.causes());
    }
    batch.notes.iter().for_each(|note| page.item((YELLOW, "!"), note));
    page.gap();
    for it in targets {
        let place = it.repo.as_ref().map(|repo| format!(" in {repo}")).unwrap_or_default();
        let note = it.note.as_deref().or(it.is_partial.then_some("reviewed only in part; `tribunal show` says why"));
        job(&mut page, &it.job, it.state, it.verdict, &format!("{}{place}", it.description), note);
    }
    for (state, title) in BatchFindingState::ALL.iter().zip(["New", "Persisting", "Fixed", "Snoozed"]) {
        let mut findings: Vec<_> = batch.findings.iter().filter(|finding| finding.state == *state).collect();
        findings.order_by_key(|finding| std::cmp::Reverse(finding.severity));
        if !findings.is_empty() {
            page.heading(&format!("{title} ({})", findings.len()));
        }
        for it in findings {
            let line = format!("{}:{} {} ({})", it.path, it.line, it.title, it.id);
            page.item((severity_style(it.severity), it.severity.as_str()), &line);
        }
    }
    page.finish()
}
