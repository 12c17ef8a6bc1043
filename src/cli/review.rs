//! `tribunal review`.

use std::sync::Arc;

use super::Place;
use super::args::{PlainOutput, ReviewArgs, TargetArgs};
use super::exit::Exit;
use super::output;
use super::progress::Progress;
use super::runtime::cancel_on_signal;
use crate::change::{MAX_PATCH_BYTES, Selection, Target};
use crate::checks::Supplied;
use crate::config::file;
use crate::engine::Pool;
use crate::model::{Error, IntentSource, Report, Result};
use crate::report::{self, terminal};
use crate::review::gate::{self, Question};
use crate::review::{self, Answers, Options, Recording, RubricChoice, Scope, Services};
use crate::store::Store;

pub(super) fn run(place: &Place, args: &ReviewArgs) -> Result<Exit> {
    super::forge::check_post(args.post, &args.target)?;
    if let Some(client) = place.remote()? {
        return super::daemon::review(place, &client, args);
    }
    let config = place.config()?;
    args.output.check()?;
    args.record.as_deref().map(output::check_writable).transpose()?;
    if let Some(pull_request) = &args.target.pr {
        return super::forge::review(place, pull_request, args);
    }
    let scope = Scope::new(options(place, args, target(place, &args.target)?)?, config)?;
    if args.dry_run {
        return print_plan(place, &scope, args);
    }

    let question = args.gate.then(|| Question::of_scope(&scope));
    let (report, store) = run_and_print(place, scope, args)?;
    let Some(question) = question else { return Ok(Exit::of_review(report.verdict)) };
    Ok(super::gate::exit_after_review(&gate::after_review(&store, &question, &report)?, report.verdict))
}

pub(super) fn print_plan(place: &Place, scope: &Scope, args: &ReviewArgs) -> Result<Exit> {
    let plan = review::plan(scope, Store::open_existing(&place.home.data)?.as_ref())?;
    PlainOutput::from(args.output.format).print(&plan, terminal::plan).map(|()| Exit::Done)
}

pub(super) fn run_and_print(place: &Place, scope: Scope, args: &ReviewArgs) -> Result<(Report, Arc<Store>)> {
    let (finished, store) =
        with_services(place, async |services| Ok((review::run(scope, services).await?, services.store.clone())))?;
    args.output.emit(&finished.report)?;
    if let (Some(path), Some(recording)) = (&args.record, &finished.recording) {
        output::write_file(path, &report::json(recording))?;
    }
    Ok((finished.report, store))
}

/// Runs reviews with the store, a progress display, and signals that stop them.
pub(super) fn with_services<T>(place: &Place, work: impl AsyncFnOnce(&Services) -> Result<T>) -> Result<T> {
    with_progress(place, &Progress::new(), work)
}

pub(super) fn with_progress<T>(
    place: &Place,
    progress: &Progress,
    work: impl AsyncFnOnce(&Services) -> Result<T>,
) -> Result<T> {
    let store = Arc::new(Store::open(&place.home.data)?);
    let services = Services {
        store,
        ledger: None,
        pool: Pool::default(),
        cancel: crate::git::cancellation(),
        events: progress.events(),
    };
    let result = super::block_on(async {
        cancel_on_signal(services.cancel.clone())?;
        work(&services).await
    })?;
    // After a signal, whatever failed is no news.
    result.map_err(|error| match services.cancel.is_cancelled() {
        true => Error::interrupted().hint("finished answers are stored, so running it again resumes"),
        false => error,
    })
}

pub(super) fn options(place: &Place, args: &ReviewArgs, target: Target) -> Result<Options> {
    Ok(Options {
        dir: place.dir.clone(),
        target,
        paths: args.paths.clone(),
        intent: args.intent.clone(),
        intent_source: IntentSource::Flag,
        engines: args.engines.clone(),
        recipe: args.recipe.clone(),
        rubric: match &args.rubric {
            Some(path) => RubricChoice::File(path.clone()),
            None if args.new_rubric => RubricChoice::New,
            None => RubricChoice::Kept,
        },
        supplied: Supplied::load(&args.sarif, &args.junit, &args.cargo_json)?,
        author_model: args.author_model.clone(),
        agent_model: None,
        allow_large: args.allow_large,
        prove: (args.prove || args.no_prove).then_some(args.prove),
        may_be_from_fork: false,
        assignment: None,
        answers: match &args.replay {
            Some(path) => Answers::Replay(Box::new(Recording::load(path)?)),
            None if args.checks_only => Answers::None,
            None => Answers::Engines { use_cache: !args.no_cache, record: args.record.is_some() },
        },
    })
}

pub(super) fn target(place: &Place, args: &TargetArgs) -> Result<Target> {
    let local = |selection| Target::Local(selection, place.own_files.clone());
    Ok(match args {
        TargetArgs { base: Some(name), uncommitted: true, .. } => local(Selection::BaseAndUncommitted(name.clone())),
        TargetArgs { base: Some(name), .. } => local(Selection::Base(name.clone())),
        TargetArgs { commit: Some(name), .. } => local(Selection::Commit(name.clone())),
        TargetArgs { range: Some(range), .. } => local(Selection::Range(range.clone())),
        TargetArgs { staged: true, .. } => local(Selection::Staged),
        TargetArgs { uncommitted: true, .. } => local(Selection::Uncommitted),
        TargetArgs { diff: Some(path), .. } => {
            let (name, bytes) = file::read_or_stdin(path, MAX_PATCH_BYTES)?;
            Target::Patch { name, bytes }
        }
        TargetArgs { pr: Some(_), .. } => {
            return Err(Error::input("--pr works with review, gate and signoff, and not with --server"));
        }
        _ => local(Selection::Default),
    })
}
