//! `eval --history`: measures the panel, beside each engine with a plain prompt, on the repository's own regressions.

mod account;
mod cases;
mod causes;
mod estimate;
mod matching;
mod mentions;
mod plain;
mod trial;

use std::path::Path;

use self::cases::{Case, Setting};
use self::trial::{PANEL, try_case};
use crate::change::checked_out_tree;
use crate::config::{Config, EngineSpec};
use crate::git::Repository;
use crate::model::{
    Contender, Decision, Error, HistoryEvaluation, HistoryPlan, Regression, Result, Tree, Trial, TrialOutcome, text,
};
use crate::review::prepare::scope::apply_policy;
use crate::review::{Services, default_panel};
use crate::store::{Store, Tab};

pub(crate) struct HistoryOptions {
    pub(crate) commits: usize,
    /// Empty for the usual panel.
    pub(crate) engines: Vec<String>,
    pub(crate) judge: Option<String>,
    /// Whether to drop the answers of earlier starts.
    pub(crate) afresh: bool,
}

/// An evaluation that is planned, and has cost nothing yet.
pub(crate) struct Study {
    pub(crate) plan: HistoryPlan,
    setting: Setting,
    cases: Vec<Case>,
    afresh: bool,
}

impl Study {
    /// It blocks the calling thread.
    pub(crate) fn new(dir: &Path, config: Config, options: HistoryOptions, store: Option<&Store>) -> Result<Self> {
        let repository = Repository::discover(dir)?.ok_or_else(|| {
            Error::input(format!("{} is not in a git repository", dir.display()))
                .hint("run `eval --history` in the repository whose history is to be used")
        })?;
        let setting = seat(dir, config, &options)?;
        let (cases, passed_over) = setting.choose(&repository, options.commits)?;
        let shallow =
            repository.git.is_shallow.then_some("this clone is shallow: `git fetch --unshallow` brings the rest");
        if cases.is_empty() {
            let message = match passed_over.first() {
                Some(first) => format!(
                    "later commits name {} as a cause, and none can be used; of {}: {}",
                    text::count(passed_over.len(), "commit"),
                    text::short_id(&first.commit),
                    first.reason
                ),
                None => "no commit here names an earlier one as the cause of a fault".to_owned(),
            };
            let forms = "it looks for words such as `Fixes: SHA`, `regression from #12` and `This reverts commit SHA`";
            return Err(Error::input(message).hint(shallow.unwrap_or(forms)));
        }
        // Scripted answers are never stored, so scripts alone leave nothing to resume.
        let afresh = options.afresh || setting.engines.iter().all(EngineSpec::is_scripted);
        let estimate = estimate::estimate(&cases, store.filter(|_| !afresh))?;
        let mut notes = Vec::new();
        if cases.len() < options.commits {
            notes.push(format!("the history has only {} of the {} commits asked for", cases.len(), options.commits));
            notes.extend(shallow.map(str::to_owned));
        }
        let plan = HistoryPlan {
            commits: cases.iter().map(|case| case.regression.clone()).collect(),
            passed_over,
            engines: setting.engines.iter().map(|engine| engine.name.clone()).collect(),
            judge: setting.judge.name.clone(),
            estimate,
            notes,
        };
        Ok(Self { plan, setting, cases, afresh })
    }

    /// `starting` is told of each commit, and how many came before it.
    pub(crate) async fn run(
        self,
        services: &Services,
        starting: impl Fn(usize, &Regression),
    ) -> Result<HistoryEvaluation> {
        let Self { plan, setting, cases, afresh } = self;
        if afresh {
            for work in cases.iter().flat_map(|case| case.reviews().chain([&case.matching])) {
                services.store.remove_named::<Tab>(&work.key)?;
            }
        }
        let mut tried = Vec::new();
        for case in &cases {
            starting(tried.len(), &case.regression);
            let one = try_case(&setting, case, services).await?;
            let must_stop = one.must_stop;
            tried.push(one);
            if must_stop {
                break;
            }
        }
        let matching = tried.iter().map(|one| one.matching).sum();
        let spent = tried.iter().map(|one| one.spent).sum();
        let not_started = plan.commits.into_iter().skip(tried.len()).map(|regression| Trial {
            regression,
            outcome: TrialOutcome::NotStarted,
            problems: Vec::new(),
            reviews: Vec::new(),
        });
        let commits: Vec<Trial> = tried.into_iter().map(|one| one.trial).chain(not_started).collect();
        Ok(HistoryEvaluation {
            scored: commits.iter().filter(|trial| trial.outcome == TrialOutcome::Scored).count(),
            simulated: setting.is_simulated(),
            panel: contender(PANEL, 0, &commits),
            engines: (1..).zip(&plan.engines).map(|(place, name)| contender(name, place, &commits)).collect(),
            judge: plan.judge,
            matching,
            spent,
            estimate: plan.estimate,
            commits,
            passed_over: plan.passed_over,
            notes: plan.notes,
        })
    }
}

fn seat(dir: &Path, mut config: Config, options: &HistoryOptions) -> Result<Setting> {
    // Of today's policy only the budget applies, which it can lower and cannot raise.
    let mut today = config.clone();
    if apply_policy(&mut today, checked_out_tree(dir)?.as_deref().map(|tree| tree as &dyn Tree))?.is_ok() {
        config.budget = today.budget;
    }
    let mut engines: Vec<EngineSpec> = Vec::new();
    match Some(&options.engines).filter(|names| !names.is_empty()).or(config.panel.as_ref()) {
        Some(names) => {
            for name in names {
                let engine = config.engine(name)?;
                if !engines.contains(engine) {
                    engines.push(engine.clone());
                }
            }
        }
        None => engines = default_panel(&config),
    }
    let none = || Error::input("there is no engine to evaluate").hint("`tribunal doctor` shows how to add one");
    let first = engines.first().ok_or_else(none)?;
    let judge = options.judge.as_ref().or(config.meta_judge.as_ref());
    let judge = judge.map_or(Ok(first), |name| config.engine(name))?.clone();
    Ok(Setting { dir: dir.to_owned(), config, named: options.engines.clone(), engines, judge })
}

/// `place` is where its review stands among each trial's.
fn contender(name: &str, place: usize, trials: &[Trial]) -> Contender {
    let reviews = || trials.iter().filter_map(|trial| trial.reviews.get(place));
    let count = |decision: Decision| reviews().filter(|review| review.found == decision).count();
    Contender {
        name: name.to_owned(),
        regressions_found: count(Decision::Upheld),
        unsure: count(Decision::Unsure),
        comments: reviews().map(|review| review.comments.len()).sum(),
        cost: reviews().map(|review| review.cost).sum(),
    }
}
