//! Scheduled shadow runs: a job for each module, on the default branch of a registered repository.

use tokio::runtime::Handle;

use super::targets::Selection;
use crate::config::Config;
use crate::daemon::mirror::scratch_folder;
use crate::daemon::{Daemon, repos};
use crate::model::shadow::ShadowReport;
use crate::model::{Error, Job, Repo, Result, Schedule, Subject, text};
use crate::review::Services;
use crate::shadow::{self, Options, Project};

impl Daemon {
    pub(super) fn select_modules(&self, repos: &[Repo], schedule: &Schedule, into: &mut Selection) -> Result<()> {
        for repo in repos {
            let mirror = self.mirror(repo);
            let Some(head) = mirror.commit("HEAD") else { continue };
            let has_file = |path: &str| mirror.has_file(&head, path);
            let modules = shadow::by_urgency(&repo.repository, &self.config.shadow, &self.store, has_file)?;
            for module in modules.into_iter().take(schedule.last) {
                let (description, lineage) = (format!("shadow of {module}"), format!("shadow {module}"));
                let subject = Subject::Shadow { head: head.clone(), module };
                into.targets.push(repos::order(Some(repo), subject, description, lineage).into());
            }
        }
        if into.targets.is_empty() {
            into.notes.push("no registered repository has the card of a module in `shadow.modules`".to_owned());
        }
        Ok(())
    }

    /// Returns the job's note, which has the score. A refused run is an error. Blocks.
    pub(in crate::daemon) fn run_shadow(
        &self,
        job: &Job,
        (head, module): (&str, &str),
        config: &Config,
        services: &Services,
    ) -> Result<String> {
        let repo = self.repo(job.order.repo.as_deref().unwrap_or_default())?;
        // The last process may have died between storing the run and ending the job.
        if let Some(report) = self.store.shadow_runs(&repo.repository)?.iter().find(|report| report.run == job.id) {
            return note(report);
        }
        let mirror = self.mirror(&repo);
        if !mirror.is_ready() {
            self.fetch(&repo)?;
        }
        let folder = scratch_folder()?;
        let root = mirror.export(head, folder.path())?;
        let engine = |index: usize| job.order.engines.get(index).map(String::as_str);
        let options = Options {
            run: job.id.clone(),
            module,
            developer: engine(0),
            reviewer: engine(1),
            apply: false,
            use_cache: !job.order.fresh,
        };
        let project = Project { root, name: repo.repository };
        note(&Handle::current().block_on(shadow::run(&project, options, config, services))?)
    }
}

fn note(report: &ShadowReport) -> Result<String> {
    let (Some(scores), Some(recommendation)) = (report.scores, report.recommendation) else {
        return Err(Error::input(report.refusal.as_ref().map_or("it has no score", |refusal| &refusal.message)));
    };
    let simulated = if report.simulated { " (simulated)" } else { "" };
    let gaps = text::count(report.gaps.len(), "gap");
    Ok(format!("T_module {:.3}{simulated}, {gaps}, {recommendation}", scores.t_module))
}
