//! Runs the stages in order.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::ask::inspect::inspect;
use super::ask::memo::Memos;
use super::ask::proof::{self, Prover};
use super::ask::session::{RunLedger, Session};
use super::ask::{deliberate, fan_out};
use super::assemble::Results;
use super::history::{Past, Settled};
use super::prepare::briefing::Briefing;
use super::prepare::context::Context;
use super::prepare::recording::Recording;
use super::prepare::rubric;
use super::prepare::scope::{Answers, Scope};
use super::sift::lessons::Lessons;
use super::sift::sifted::Standards;
use super::sift::{cluster, normalise, sifted};
use super::{audit, feedback};
use crate::change::Export;
use crate::config::Budget;
use crate::engine::{Caller, CallerOptions, Ledger, Pool, Workspace};
use crate::model::{Claim, Error, Event, Events, Report, Result, RubricSource, RunDiff, Stage, Time, Verdict};
use crate::report;
use crate::store::Store;
use crate::sys::task::{blocking, discard};

/// What outlives a single review.
pub(crate) struct Services {
    pub(crate) store: Arc<Store>,
    /// Where answers and spending are kept, if not in `store`.
    pub(crate) ledger: Option<Arc<dyn Ledger>>,
    pub(crate) pool: Pool,
    pub(crate) cancel: CancellationToken,
    pub(crate) events: Events,
}

impl Services {
    /// A caller for work other than a review. Its calls are logged under `id`, and count towards
    /// the day's caps. Without `use_cache`, every question is asked afresh.
    pub(crate) fn caller(&self, id: &str, budget: Budget, use_cache: bool) -> Caller {
        let options = CallerOptions {
            budget,
            ledger: self.ledger(id, false),
            use_cache,
            replay: None,
            cancel: self.cancel.clone(),
            events: self.events.clone(),
        };
        Caller::new(self.pool.clone(), options)
    }

    fn ledger(&self, run: &str, is_fresh: bool) -> Arc<dyn Ledger> {
        let own = || RunLedger { store: self.store.clone(), run: run.to_owned(), is_fresh };
        self.ledger.clone().unwrap_or_else(|| Arc::new(own()))
    }
}

pub(crate) struct Finished {
    pub(crate) report: Report,
    /// If one was asked for.
    pub(crate) recording: Option<Recording>,
    /// What each engine said, before any of it was checked.
    pub(super) claims: Vec<(String, Vec<Claim>)>,
}

/// Reviews the change and stores the run.
// An async function is compiled again for each part of the program that awaits it, and a boxed one only once.
#[inline(never)]
pub(crate) fn run(scope: Scope, services: &Services) -> BoxFuture<'_, Result<Finished>> {
    Box::pin(run_stages(scope, services))
}

async fn run_stages(scope: Scope, services: &Services) -> Result<Finished> {
    let (scope, started_at) = (Arc::new(scope), Timestamp::now());
    let run = scope.options.assignment.as_ref().map_or_else(|| Time(started_at).new_id(), |it| it.run.clone());
    tracing::info!(run, change = scope.change().description, "review started");
    (services.events)(Event::Scoped(describe(&scope)));
    let enter = |stage| {
        (services.events)(Event::Stage(stage));
        if services.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
    };
    let (lab, why_no_lab) = proof::open_lab(&scope, &services.cancel).await?;
    let store = &*services.store;
    let caller = caller(&scope, services, &run);
    let earlier = store.history(&scope.change().repository, &scope.lineage())?.unwrap_or_default();

    enter(Stage::Rubric)?;
    // The engines wait for the materials and not for the checks, so the materials get the cores first.
    let prepare = async {
        let materials = gather_materials(&scope, &services.pool).await;
        materials.map(|materials| (materials, tokio::spawn(inspect(scope.clone(), services.cancel.clone()))))
    };
    let ((chosen, rubric_warning), prepared, lessons) =
        tokio::join!(rubric::choose(&scope, &earlier, &caller, &run), prepare, learn(&scope, services));
    let (((context, export), inspection), lessons) = (prepared?, lessons?);
    let standards = Standards::of(&scope, &lessons);
    enter(Stage::FanOut)?;
    let rubric_yaml = serde_yaml::to_string(&chosen.rubric)
        .map_err(|cause| Error::failure(format!("the rubric cannot be saved: {cause}")))?;
    let rubric_path = store.save_beside(&run, &format!("rubric-{run}.yaml"), &rubric_yaml)?.display().to_string();
    let dir = export.as_ref().map(|export| export.path().to_owned());
    let session = Session {
        briefing: Briefing::new(&scope, &chosen.rubric, &context),
        memos: Memos::new(&scope, Some(store)),
        caller: &caller,
        workspace: scope.snapshot.clone().map(|tree| Workspace { digest: tree.digest(), dir, tree }),
    };
    let reviews = if scope.asks_engines() { fan_out::gather(&session).await? } else { Vec::new() };
    let inspection = inspection.await.map_err(|cause| Error::failure(format!("the checks stopped: {cause}")))??;

    enter(Stage::Normalize)?;
    let claims = normalise::placed_claims(&scope.code, &scope.guidelines, &reviews, &inspection.outcomes);
    enter(Stage::Cluster)?;
    let readers = deliberate::readers_of(&scope, &reviews);
    let mut clusters = cluster::group(claims);
    let mut past = Past::recall(store, &session.briefing, &standards, &reviews, &earlier)?;
    past.recognise(&mut clusters, &standards);
    enter(Stage::Ground)?;
    let mut prover = lab.as_ref().and_then(|lab| Prover::new(&session, lab, &services.events));
    if let Some(prover) = &mut prover {
        prover.run_stored(&mut past.findings).await?;
    }
    let objections =
        deliberate::cross_examine(&session, &standards, &reviews, &readers, &mut clusters, &mut past.findings).await?;
    past.hand_on_proofs(&mut clusters);
    if let Some(prover) = &mut prover {
        let engines = deliberate::examiners(&scope, &reviews);
        prover.prove(&standards, &engines, &readers, &mut clusters, &past.findings).await?;
    }
    let proof_warnings = prover.map_or_else(|| Vec::from_iter(why_no_lab), Prover::into_warnings);
    enter(Stage::Arbitrate)?;
    let mut sifted = sifted::arbitrate_all(&standards, &readers, clusters);
    sifted::describe_code(&session.briefing, &mut sifted);
    enter(Stage::Filter)?;
    past.filter(&mut sifted, &standards, &readers);
    // Code that could not be read must not be taken for code that is gone.
    caller.ledger_error().or_else(|| scope.code.read_error().or(scope.whole.read_error())).map_or(Ok(()), Err)?;
    let Settled { carried, fixed, mut history } =
        past.settle(store, &mut sifted, &inspection.outcomes, &readers, &run)?;
    if chosen.source == RubricSource::MetaJudge {
        history.rubrics.insert(scope.recipe.name.clone(), chosen.rubric.clone());
    }

    (services.events)(Event::Stage(Stage::Verdict));
    let results = Results {
        scope: &scope,
        run: &run,
        started_at,
        rubric: &chosen,
        rubric_path,
        rubric_warning,
        proof_warnings,
        caller: &caller,
        reviews: &reviews,
        readers: &readers,
        inspection,
        objections,
        sifted,
        carried,
        fixed: fixed.iter().map(|it| it.finding.clone()).collect(),
        lessons: &lessons,
    };
    let finished = results.into_run(store)?;
    if finished.report.verdict == Verdict::Refused {
        store.save_beside(&run, "REFUSAL.md", &report::markdown(&finished.report))?;
    }
    let outcomes = feedback::outcomes(&finished, &scope.recipe, fixed);
    let shared = services.store.clone();
    let memos = [session.memos.take(), audit::marks(&scope, &readers, &run)].concat();
    let diff = RunDiff::new(scope.change(), &chosen.rubric);
    let is_recorded = matches!(scope.options.answers, Answers::Engines { record: true, .. });
    let recording =
        is_recorded.then(|| Recording::new(&scope.unmasked.change, &scope.panel, chosen.clone(), caller.tape()));
    let claims = reviews.iter().map(|review| (review.engine.name.clone(), review.claims.clone())).collect();

    let saving = blocking(move || shared.save_run(&finished, &diff, &history, &memos, &outcomes).map(|()| finished));
    // Ending git and deleting scratch files takes as long as saving the run.
    drop(session);
    let (saved, _) = tokio::join!(saving, discard((scope, export)));
    let report = saved?.report;
    tracing::info!(run, verdict = %report.verdict, "review finished");
    Ok(Finished { report, recording, claims })
}

fn describe(scope: &Scope) -> String {
    if scope.refusal.is_some() {
        return format!("{}: the review is refused, so no engine is asked", scope.change().description);
    }
    let names: Vec<&str> =
        scope.panel.reviewers.iter().filter(|_| scope.asks_engines()).map(|engine| engine.name.as_str()).collect();
    let who =
        if names.is_empty() { "only the checks run".to_owned() } else { format!("the panel is {}", names.join(", ")) };
    format!("{}: {who}", scope.change().description)
}

fn caller(scope: &Scope, services: &Services, run: &str) -> Caller {
    let is_fresh = !matches!(scope.options.answers, Answers::Engines { use_cache: true, .. });
    let options = CallerOptions {
        budget: scope.config.budget,
        ledger: services.ledger(run, is_fresh),
        // Even a job that asks afresh resumes from its own answers.
        use_cache: !is_fresh || scope.options.assignment.is_some(),
        replay: match &scope.options.answers {
            Answers::Replay(recording) => Some(Arc::new(recording.answers.clone())),
            _ => None,
        },
        cancel: services.cancel.clone(),
        events: services.events.clone(),
    };
    Caller::new(services.pool.clone(), options).at_depth(scope.depth).with_rules(!scope.guidelines.is_empty())
}

async fn learn(scope: &Scope, services: &Services) -> Result<Lessons> {
    let (store, repository) = (services.store.clone(), scope.change().repository.clone());
    let cutoff = scope.config.policy.calibration.cutoff;
    blocking(move || Ok(Lessons::new(feedback::knowledge(Some(&store), &repository)?, cutoff))).await
}

/// The context for prompts, and the snapshot if an engine reads it from disk.
async fn gather_materials(scope: &Arc<Scope>, pool: &Pool) -> Result<(Context, Option<Export>)> {
    let (scope, is_local) = (scope.clone(), !pool.is_remote());
    blocking(move || {
        if !scope.asks_engines() {
            return Ok((Context::default(), None));
        }
        let on_disk = scope.snapshot.as_ref().filter(|_| is_local).filter(|_| {
            scope.panel.reviewers.iter().chain(&scope.panel.reserves).any(|engine| engine.reads_snapshot())
        });
        std::thread::scope(|threads| {
            let export = on_disk.map(|snapshot| threads.spawn(|| snapshot.export()));
            let context = Context::gather(&scope.code, &scope.readable(), scope.depth)?;
            let export =
                export.map(|it| it.join().unwrap_or_else(|_| Err(Error::failure("the snapshot was not made"))));
            Ok((context, export.transpose()?))
        })
    })
    .await
}
