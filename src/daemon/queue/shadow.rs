//! A job that is a shadow run of one module, on the default branch of a registered repository.

use tokio::runtime::Handle;

use super::Queue;
use crate::config::Config;
use crate::daemon::mirror::scratch_folder;
use crate::model::shadow::ShadowReport;
use crate::model::{Error, Job, Result, text};
use crate::review::Services;
use crate::shadow::{self, Options, Project};
use crate::sys::task;

impl Queue {
    /// Returns the job's note, which has the score. A refused run is an error. Blocks.
    pub(super) fn run_shadow(
        &self,
        job: &Job,
        (head, module): (&str, &str),
        config: &Config,
        services: &Services,
    ) -> Result<String> {
        let repo = self.repositories.find(job.order.repo.as_deref().unwrap_or_default())?;
        // The last process may have died between storing the run and ending the job.
        if let Some(report) = self.store.shadow_runs(&repo.repository)?.iter().find(|report| report.run == job.id) {
            return note(report);
        }
        let mirror = self.repositories.mirror(&repo);
        if !mirror.is_ready() {
            self.repositories.fetch(&repo)?;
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
        note(&task::wait_for(&Handle::current(), shadow::run(&project, options, config, services))?)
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
