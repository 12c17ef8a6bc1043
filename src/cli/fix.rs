//! `tribunal fix`: pair mode with no terminal. Standard output holds the patch and nothing else.

use std::io::IsTerminal;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde::Serialize;

use super::args::{PlainFormat, PlainOutput};
use super::exit::Exit;
use super::history::{self, Source};
use super::{Place, output, pair, review};
use crate::model::{Disposition, Error, FixAttempt, FixOutcome, PairOutcome, Result, Run, text};
use crate::pair::{Crew, Item, Proving, Session, Unattended, WholePatch, Worktree};
use crate::report::terminal::pair as page;
use crate::report::{self, harmless};
use crate::store::Store;

#[derive(Args)]
pub(super) struct FixArgs {
    /// Findings' ids, or the starts of them [default: all that the review reported]
    #[arg(value_name = "FINDING")]
    findings: Vec<String>,
    /// The engine that writes the patches; another model verifies them
    #[arg(long, value_name = "NAME")]
    driver: String,
    /// The review to take them from [default: the latest that has the first finding, or else the latest]
    #[arg(long)]
    run: Option<String>,
    /// Ask the engines again, instead of using their stored answers
    #[arg(long)]
    no_cache: bool,
    /// Do not run a finding's proof on its patch
    #[arg(long)]
    no_prove: bool,
    #[command(flatten)]
    output: PlainOutput,
}

/// The JSON output of `fix`. Programs depend on these fields: add, but never rename or remove.
#[derive(Serialize)]
struct Fixes<'a> {
    run: &'a str,
    findings: &'a [FixAttempt],
    /// The patch as text. If it is not valid UTF-8, this is null and `patch_base64` holds it.
    patch: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_base64: Option<String>,
}

pub(super) fn run(place: &Place, args: &FixArgs) -> Result<Exit> {
    place.refuse_server("`fix`")?;
    let mut config = place.config()?;
    let driver = config.engine(&args.driver)?.clone();
    let store = history::store(place)?;
    let run = find_run(place, &store, args)?;
    let repository = pair::checkout_of(place, &run.report, &mut config)?;
    let items = choose(&run, Session::resume(&store, &run, place.user()?)?.items()?, &args.findings)?;
    let crew = Crew::around(&driver, &config, &run.report).ok_or_else(|| {
        Error::input(format!("no other model could verify what {} writes", driver.name))
            .hint("add an engine with another model; `tribunal explain ID` prints a finding's fix prompt")
    })?;
    let worktree = Worktree::new(repository, &run.report, &config);
    let (attempts, WholePatch { bytes: patch, shows_a_secret }) = review::with_services(place, async |services| {
        let caller = services.caller(&run.report.run, config.budget, !args.no_cache);
        let proving = (!args.no_prove).then_some(Proving { config: &config, lineage: &run.lineage });
        let mut unattended = Unattended::new(&crew, &caller, &worktree, proving, &services.cancel);
        let mut attempts = Vec::new();
        for item in items {
            attempts.push(unattended.fix(item).await?);
        }
        Ok((attempts, unattended.patch()?))
    })?;

    match args.output.format {
        PlainFormat::Json => {
            let exact = std::str::from_utf8(&patch).ok();
            let patch_base64 = exact.is_none().then(|| BASE64_STANDARD.encode(&patch));
            let fixes = Fixes { run: &run.report.run, findings: &attempts, patch: exact, patch_base64 };
            output::print_bytes(report::json(&fixes).as_bytes())?;
        }
        PlainFormat::Text if std::io::stdout().is_terminal() => output::print(&harmless(&text::decode(&patch)))?,
        PlainFormat::Text => output::print_bytes(&patch)?,
    }
    output::print_aside(&page::attempts(&attempts, output::width()));
    if attempts.is_empty() {
        let which = if args.run.is_some() { "the review" } else { "the latest review," };
        output::note(&format!(
            "note: this looked only at {which} {}. `tribunal findings` lists what is open in any review, \
             and `tribunal fix ID --driver NAME` fixes one of those",
            run.report.run
        ));
    }
    if shows_a_secret {
        output::note("note: the patch holds a secret from your files, since it would not apply without it");
    }
    let is_complete = attempts.iter().all(|it| matches!(it.outcome, FixOutcome::Fixed { .. }));
    Ok(if is_complete { Exit::Done } else { Exit::ChangesRequested })
}

fn find_run(place: &Place, store: &Store, args: &FixArgs) -> Result<Run> {
    let Some(first) = args.findings.first() else { return history::find_run(place, store, args.run.as_deref()) };
    match history::source_of(place, store, first, args.run.as_deref())? {
        Source::Run(run) => Ok(*run),
        Source::Remembered(it) => Err(Error::input(format!("the review that raised {} is not stored", it.id()))
            .hint("run `tribunal review` again, which carries the finding if it still stands")),
    }
}

/// Picks the findings to fix. A held finding waits for a person, so it is taken only if it is named.
fn choose(run: &Run, mut items: Vec<Item>, named: &[String]) -> Result<Vec<Item>> {
    let report = &run.report;
    items.retain(|item| item.note.outcome != PairOutcome::Rejected);
    let mut wanted = Vec::new();
    for id in named {
        let (disposition, finding) = report.finding(id)?;
        if items.iter().all(|item| item.finding.id != finding.id) {
            let fate = if disposition == Disposition::Rejected { "was not reported" } else { "has been dismissed" };
            return Err(Error::input(format!("the finding {} {fate}, so there is nothing to fix", finding.id))
                .hint(format!("`tribunal explain {}` shows it", finding.id)));
        }
        wanted.push(&finding.id);
    }
    if named.is_empty() {
        wanted.extend(report.findings.iter().map(|finding| &finding.id));
    }
    let (chosen, others): (Vec<Item>, Vec<Item>) = items.into_iter().partition(|it| wanted.contains(&&it.finding.id));
    if named.is_empty() && !others.is_empty() {
        let ids: Vec<&str> = others.iter().map(|item| item.finding.id.as_str()).collect();
        output::note(&format!("note: a held finding is fixed only if you name it: {}", text::sample(&ids)));
    }
    Ok(chosen)
}
