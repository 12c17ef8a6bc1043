//! How a project's modules have scored, and which to take next.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::materials::Materials;
use super::survey::Survey;
use crate::config::ShadowSettings;
use crate::config::shadow::ShadowModule;
use crate::git::Repository;
use crate::model::shadow::{ModuleStanding, Scoreboard, ScoredRun, ShadowReport, Status};
use crate::model::{Error, Result, Sorting, text, thousandths};
use crate::store::Store;

/// The folder that the configuration's paths start from.
pub(crate) struct Project {
    pub(crate) root: PathBuf,
    /// What its runs are stored under.
    pub(crate) name: String,
}

impl Project {
    /// In a repository, the name is the same in every clone.
    pub(crate) fn at(root: &Path) -> Result<Self> {
        let name = match Repository::discover(root)? {
            Some(repository) => match root.strip_prefix(repository.root()).unwrap_or(root) {
                inside if inside.as_os_str().is_empty() => repository.identity()?,
                inside => format!("{}:{}", repository.identity()?, inside.display()),
            },
            None => root.display().to_string(),
        };
        Ok(Self { root: root.to_owned(), name })
    }

    pub(super) fn module<'a>(&self, id: &str, settings: &'a ShadowSettings) -> Result<(&'a str, &'a ShadowModule)> {
        let modules = &settings.modules.0;
        let in_any_case = || modules.iter().find(|(known, _)| known.eq_ignore_ascii_case(id));
        let Some((id, module)) = modules.get_key_value(id).or_else(in_any_case) else {
            return Err(Error::input(format!("no module `{id}` is configured")).hint(match modules.is_empty() {
                true => "list it under `shadow.modules` in your configuration, or in a file given with --config".into(),
                false => format!("the modules are {}", text::sample(&modules.keys().collect::<Vec<_>>())),
            }));
        };
        if !self.root.join(module.card.as_str()).exists() {
            let error = Error::input(format!("{}, the card of {id}, is not in this folder", module.card.as_str()));
            return Err(error.hint("run this in the project's folder, or name that with -C"));
        }
        Ok((id, module))
    }

    fn runs(&self, store: Option<&Store>) -> Result<Vec<ShadowReport>> {
        store.map_or(Ok(Vec::new()), |store| store.shadow_runs(&self.name))
    }

    /// The report of the run that gives the module its score.
    pub(crate) fn latest_report(&self, id: &str, store: Option<&Store>) -> Result<ShadowReport> {
        let runs = self.runs(store)?.into_iter().filter(|run| run.module.eq_ignore_ascii_case(id));
        runs.max_by_key(|run| !run.simulated).ok_or_else(|| {
            Error::input(format!("{id} has no score here")).hint(format!("`tribunal shadow run {id}` gives it one"))
        })
    }

    pub(crate) fn status(&self, settings: &ShadowSettings, store: Option<&Store>) -> Result<Status> {
        let (survey, runs) = (Survey::of(&self.root, settings, None)?, self.runs(store)?);
        let configured: Vec<_> = settings.modules_in(&self.root).collect();
        let mut ids: BTreeSet<&str> = configured.iter().map(|(id, _)| *id).collect();
        // Without the configuration, the store still knows the modules.
        if ids.is_empty() {
            ids.extend(runs.iter().map(|run| run.module.as_str()));
        }
        let standing = |id: &str| {
            let module = configured.iter().find(|(known, _)| *known == id).map(|(_, module)| *module);
            let digest = |module| Materials::load(&self.root, id, module, &survey.ids).map(|it| it.digest());
            standing(id, module, &runs, module.map(|module| digest(module).unwrap_or_default()).as_deref())
        };
        let modules: Vec<ModuleStanding> = ids.into_iter().map(standing).collect();
        let open_blocks: Vec<_> = survey.blocks().collect();
        // One with open blocks is waiting for a merge, not for a run.
        let is_free = |it: &&ModuleStanding| open_blocks.iter().all(|block| block.module != it.module);
        let next = modules.iter().filter(is_free).min_by(|a, b| urgency(b).total_cmp(&urgency(a)));
        let faulty = survey.files.iter().filter(|file| !file.marked.faults.is_empty());
        Ok(Status {
            next: next.map(|module| module.module.clone()),
            faulty_files: faulty.map(|file| file.marked.path.clone()).collect(),
            open_blocks,
            scoreboard: scoreboard(modules),
        })
    }
}

/// The configured modules whose card the project has, the weakest and most critical first.
pub(crate) fn by_urgency(
    project: &str,
    settings: &ShadowSettings,
    store: &Store,
    has_file: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let runs = store.shadow_runs(project)?;
    let present = settings.modules.0.iter().filter(|(_, module)| has_file(module.card.as_str()));
    let mut modules: Vec<_> = present.map(|(id, module)| standing(id, Some(module), &runs, None)).collect();
    modules.order_by(|a, b| urgency(b).total_cmp(&urgency(a)));
    Ok(modules.into_iter().map(|standing| standing.module).collect())
}

fn standing(id: &str, module: Option<&ShadowModule>, runs: &[ShadowReport], digest: Option<&str>) -> ModuleStanding {
    let scored = |report: &ShadowReport| {
        Some(ScoredRun {
            run: report.run.clone(),
            started_at: report.started_at,
            simulated: report.simulated,
            stale: digest.is_some_and(|digest| digest != report.digest),
            scores: report.scores?,
        })
    };
    let history: Vec<ScoredRun> = runs.iter().filter(|run| run.module == id).filter_map(scored).collect();
    ModuleStanding {
        module: id.to_owned(),
        criticality: module.map_or(1, |module| module.criticality),
        latest: history.iter().max_by_key(|run| !run.simulated).cloned(),
        history,
    }
}

/// A module that has never been run counts as the weakest. Among perfect ones, criticality decides.
fn urgency(module: &ModuleStanding) -> f64 {
    let score = module.latest.as_ref().map_or(0.0, |run| run.scores.t_module);
    (1.0 - score).max(1e-6) * f64::from(module.criticality)
}

fn scoreboard(modules: Vec<ModuleStanding>) -> Scoreboard {
    let latest = || modules.iter().filter_map(|module| module.latest.as_ref());
    let mean = |all: Vec<f64>| (!all.is_empty()).then(|| thousandths(all.iter().sum::<f64>() / all.len() as f64));
    let total = mean(latest().map(|run| run.scores.t_module).collect());
    let combined = latest().map(|run| run.scores.combined).collect::<Option<_>>().and_then(mean);
    Scoreboard { total, combined, simulated: latest().any(|run| run.simulated), modules }
}
