//! Runs an audit's parts one after another, until they or the budget run out.

use std::sync::Arc;

use super::outcome::{self, Progress};
use super::survey::{Request, Survey, description_of};
use super::watch::{BUDGET_SPENT, Watch};
use crate::change::{Codebase, Target};
use crate::config::engine::Effort;
use crate::config::{Config, EngineSpec};
use crate::engine::{estimate, expected_usage};
use crate::model::{
    AUDIT_LINEAGE, Allowance, AuditPart, AuditPlan, AuditReport, Depth, Error, Forecast, Report, Result, Risk, Role,
    Time, text,
};
use crate::review::prepare::context::CHARS_PER_TOKEN;
use crate::review::{self, Answers, Assignment, Options, Scope, Services};
use crate::store::Store;

/// One part may defeat an engine, but after this many in a row the fault is not the parts'.
const MAX_FRUITLESS_PARTS: usize = 3;
const PROMPT_TOKENS: usize = 1500;
/// Each line is shown with its number.
const GUTTER_CHARS: usize = 8;

pub(crate) struct Audit {
    codebase: Arc<Codebase>,
    request: Request,
    config: Config,
    survey: Survey,
    budget: Allowance,
}

enum Ending {
    Stored(Box<Report>),
    /// A cap or a quota would have spoilt the run, so it was not stored. Its answers were.
    CutShort(String),
}

impl Audit {
    /// It blocks the calling thread.
    pub(crate) fn new(
        codebase: Arc<Codebase>,
        request: Request,
        config: Config,
        budget: Allowance,
        store: Option<&Store>,
    ) -> Result<Self> {
        let survey = Survey::new(&codebase, &request, &config, store)?;
        Ok(Self { codebase, request, config, survey, budget })
    }

    /// Fails if there are parts to read and no engine to read them. Blocks.
    pub(crate) fn plan(&self) -> Result<AuditPlan> {
        let first = self.survey.parts.first().map(|part| self.scope(part, "")).transpose()?;
        if first.as_ref().is_some_and(|scope| scope.panel.reviewers.is_empty()) {
            return Err(Error::input("no engine was found, and an audit needs one")
                .hint("install claude, codex or gemini, or set an API key; `tribunal doctor` shows how"));
        }
        Ok(AuditPlan {
            description: self.description(),
            panel: first.iter().flat_map(|scope| &scope.panel.reviewers).map(|it| it.name.clone()).collect(),
            estimate: first.map_or_else(|| estimate(&[]), |scope| self.forecast(&scope)),
            budget: self.budget,
            parts: self.survey.parts.clone(),
            other_files: self.survey.other_files.clone(),
        })
    }

    /// `starting` is told how many parts are behind, which comes next, and what has been spent.
    pub(crate) async fn run(
        &self,
        services: &Services,
        starting: impl Fn(usize, &AuditPart, Allowance),
    ) -> Result<AuditReport> {
        let store = &services.store;
        let mut progress = Progress { reports: Vec::new(), spent: Allowance::NONE, stopped: None };
        let mut fruitless = 0;
        for (index, part) in self.survey.parts.iter().enumerate() {
            if progress.spent.has_reached(self.budget) {
                progress.stopped = Some(BUDGET_SPENT.to_owned());
            } else if fruitless == MAX_FRUITLESS_PARTS {
                progress.stopped = Some(format!("the panel failed on {fruitless} parts in a row"));
            }
            if progress.stopped.is_some() {
                break;
            }
            starting(index, part, progress.spent);
            let run = Time::now().new_id();
            let ending = self.review(part, &run, progress.spent, services).await?;
            progress.spent = Allowance::total([progress.spent, store.spent_by(&run)?].into_iter());
            match ending {
                Ending::Stored(report) => {
                    let marks = part.files.iter().map(|path| store.memo::<String>(&self.survey.keys[path]));
                    let has_read_any = marks.collect::<Result<Vec<_>>>()?.contains(&Some(run));
                    fruitless = if has_read_any { 0 } else { fruitless + 1 };
                    progress.reports.push(*report);
                }
                Ending::CutShort(why) => progress.stopped = Some(why),
            }
        }
        let repository = self.codebase.repository.identity()?;
        outcome::report(store, self.description(), repository, &self.survey, self.budget, progress)
    }

    async fn review(&self, part: &AuditPart, run: &str, spent: Allowance, outer: &Services) -> Result<Ending> {
        let mut scope = self.scope(part, run)?;
        let left = Allowance { usd: self.budget.usd - spent.usd, calls: self.budget.calls - spent.calls };
        let caps = &mut scope.config.budget;
        caps.calls_per_run = caps.calls_per_run.min(left.calls);
        caps.usd_per_run = caps.usd_per_run.min(left.usd);
        let watch = Arc::new(Watch::new(outer, run, left, *caps));
        match (review::run(scope, &watch.services()).await, watch.why_stopped()) {
            (Ok(finished), _) => Ok(Ending::Stored(Box::new(finished.report))),
            (Err(_), Some(why)) if !outer.cancel.is_cancelled() => Ok(Ending::CutShort(why)),
            (Err(error), _) => Err(error),
        }
    }

    fn scope(&self, part: &AuditPart, run: &str) -> Result<Scope> {
        let options = Options {
            engines: self.request.engines.clone(),
            recipe: self.request.recipe.clone(),
            allow_large: true,
            answers: Answers::Engines { use_cache: !self.request.afresh, record: false },
            assignment: Some(Assignment {
                run: run.to_owned(),
                description: description_of(part),
                branch: None,
                lineage: AUDIT_LINEAGE.to_owned(),
                shared_rubric: None,
            }),
            ..Options::new(self.request.dir.clone(), Target::Audit(self.codebase.clone(), part.files.clone()))
        };
        Scope::new(options, self.config.clone())
    }

    fn description(&self) -> String {
        format!("audit of {}", text::sample(&self.request.paths))
    }

    /// From the sizes of the files alone, since building every prompt would take as long as a large audit's checks.
    fn forecast(&self, first: &Scope) -> Forecast {
        let mut calls = Vec::new();
        for part in &self.survey.parts {
            let depth = first.recipe.depth.unwrap_or(match part.risk {
                Risk::Low => Depth::Light,
                Risk::Medium => Depth::Standard,
                Risk::High => Depth::Deep,
            });
            let pieces = part.lines.div_ceil(first.config.policy.size.split_over.max(1)).max(1);
            let tokens = PROMPT_TOKENS + (part.bytes + part.lines * GUTTER_CHARS) / CHARS_PER_TOKEN / pieces;
            let call = |engine: &EngineSpec| {
                (engine.name.clone(), expected_usage(engine, Role::Review, Effort::at(depth), tokens as u64))
            };
            calls.extend(first.panel.reviewers.iter().flat_map(|engine| vec![call(engine); pieces]));
        }
        estimate(&calls)
    }
}
