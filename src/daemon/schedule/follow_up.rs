//! A second look at AI-written changes, in the code as it has become.

use std::collections::HashMap;

use super::Scheduler;
use super::targets::{Selected, Selection, order_like};
use crate::daemon::batches::version;
use crate::model::{DAY, Order, Repo, Result, Run, Schedule, Sorting, Subject, Time};
use crate::store::{FollowedUp, RunSummary};

fn is_mostly_by_ai(run: &RunSummary) -> bool {
    run.ai_share > 0.5 && !run.simulated
}

impl Scheduler {
    pub(super) fn select_follow_ups(
        &self,
        repos: &[Repo],
        schedule: &Schedule,
        now: Time,
        into: &mut Selection,
    ) -> Result<()> {
        let Some(delay) = self.config.daemon.follow_up_after else { return Ok(()) };
        let mut candidates = Vec::new();
        self.store.scan_runs(None, |_, run| {
            let repo = repos.iter().find(|repo| repo.repository == run.repository);
            candidates.extend(repo.filter(|_| is_mostly_by_ai(&run)).map(|repo| (repo, run.run)));
            true
        })?;
        // The first review of each work's last version, so that re-reviews do not put the day off.
        let mut firsts: HashMap<(&str, String), (&Repo, Run)> = HashMap::new();
        for (repo, id) in candidates {
            let Some(run) = self.store.run(&id)?.filter(|run| run.report.change.extent.is_none()) else { continue };
            let work = (repo.name.as_str(), run.lineage.clone());
            if firsts.get(&work).is_none_or(|(_, later)| version(later) == version(&run)) {
                firsts.insert(work, (repo, run));
            }
        }
        let (latest, oldest) = (now.minus(delay.0).to_string(), schedule.since.map(|it| now.minus(it.0).to_string()));
        let mut due: Vec<_> = firsts.into_values().filter(|(_, run)| run.report.started_at <= latest).collect();
        due.retain(|(_, run)| oldest.as_ref().is_none_or(|oldest| run.report.started_at >= *oldest));
        due.order_by(|(_, a), (_, b)| b.report.run.cmp(&a.report.run));
        let mut deferred = 0;
        for (repo, run) in due {
            if self.store.named::<FollowedUp>(&version(&run))?.is_some() {
                continue;
            }
            if into.targets.len() >= schedule.last {
                deferred += 1;
                continue;
            }
            match self.follow_up(repo, &run).transpose() {
                Some(target) => into.offer(target),
                None => self.batches.mark_followed_up(&run.report.run)?,
            }
        }
        into.over_cap(deferred, "until the next batch", schedule);
        Ok(())
    }

    /// `None` if the change never reached the repository, or nothing of it is left.
    fn follow_up(&self, repo: &Repo, run: &Run) -> Result<Option<Selected>> {
        let (mirror, change) = (self.repositories.mirror(repo), &run.report.change);
        let Some(base) = change.base.as_deref().and_then(|base| mirror.commit(base)) else { return Ok(None) };
        let head = change.head.as_deref().and_then(|head| mirror.commit(head));
        let is_merged = head.as_ref().is_some_and(|head| mirror.merge_base("HEAD", head).as_ref() == Some(head));
        let open_branch = change.branch.as_deref().filter(|_| !is_merged).and_then(|branch| mirror.tip(branch));
        let Some(tip) = open_branch.or_else(|| mirror.commit("HEAD")) else { return Ok(None) };
        let paths: Vec<&str> =
            change.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).map(String::as_str).collect();
        let Some((before, after)) = mirror.replay(&base, head.as_deref(), &tip, &paths)? else { return Ok(None) };
        // In a run from an earlier release, only the job names the author.
        let job = self.store.job(&run.report.run)?;
        let author_model = job.and_then(|job| job.order.author_model).or_else(|| run.author_model.clone());
        let order = order_like(repo, run, Subject::Commits { base: Some(before), head: after });
        // Later edits to the same files were not made for the original intent.
        let order =
            Order { description: format!("follow-up of {}", order.description), intent: None, author_model, ..order };
        Ok(Some(Selected { order, patch: None, follows: Some(run.report.run.clone()) }))
    }

    /// Such a run is kept past the retention period, with a week to spare for downtime.
    pub(in crate::daemon) fn may_need_follow_up(&self, run: &RunSummary, now: Time) -> bool {
        let delay = self.config.daemon.follow_up_after;
        is_mostly_by_ai(run) && delay.is_some_and(|delay| run.started_at > now.minus(delay.0 + DAY * 7).to_string())
    }
}
