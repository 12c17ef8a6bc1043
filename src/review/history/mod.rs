//! Brings earlier findings into a review: which of them its claims repeat, and which still stand
//! although nobody repeats them.

mod proofs;
mod reach;
mod settle;

use std::collections::BTreeSet;

pub(super) use self::settle::{Carried, Settled};
use super::ask::fan_out::EngineReview;
use super::prepare::briefing::Briefing;
use super::prepare::context;
use super::sift::arbitrate;
use super::sift::cluster::Cluster;
use super::sift::filter::{self, Memory};
use super::sift::ground::Examination;
use super::sift::sifted::{Sifted, Standards};
use super::site;
use crate::findings::identity::{self, Defect};
use crate::findings::judgments::{self, Subject};
use crate::findings::{Followed, Follower, Presence};
use crate::model::{
    ContentId, Cure, Decision, FileChange, FindingJudgment, FindingState, Impact, LineKind, Proof, Raised, Result,
    Side, Tier, text,
};
use crate::review::sift::cluster::Readers;
use crate::store::{History, Store};
use crate::verdict::could_stop_a_merge;

/// An earlier finding that concerns this change.
pub(crate) struct Earlier {
    pub(crate) followed: Followed,
    /// The finding as people have left it, if it stands against this change until it is cured.
    pub(crate) standing: Option<Raised>,
    pub(crate) could_stop_a_merge: bool,
    /// The run has not read enough to say what became of it.
    is_beyond_reach: bool,
    /// What examiners said of it, if no claim of this review repeats it.
    pub(crate) examinations: Vec<Examination>,
    pub(crate) is_dismissed: bool,
    /// Its stored proof, if that was run again and passed.
    pub(crate) passed_proof: Option<Proof>,
    /// What `standing` becomes if its code is gone, and its proof still shows the defect.
    standing_if_proved: Option<Raised>,
}

impl Earlier {
    /// One examiner is enough if it quotes code that is new. Without that, a serious finding takes
    /// two. Nothing is cured while another examiner upholds it.
    fn cure(&self, examinations: &[Examination]) -> Option<Cure> {
        if examinations.iter().any(|it| it.decision == Decision::Upheld) || self.is_proved() {
            return None;
        }
        let since = &self.followed.since;
        if self.passed_proof.is_some() {
            return Some(since.cure_by_proof());
        }
        let refutations = || examinations.iter().filter(|it| it.decision == Decision::Refuted);
        refutations().find_map(|it| since.cure_by_new_code(&it.examiner, &it.reason, &it.quote)).or_else(|| {
            let last_needed = refutations().nth(usize::from(self.could_stop_a_merge))?;
            since.cure_without_new_code(&last_needed.examiner, &last_needed.reason)
        })
    }
}

pub(super) struct Past<'a> {
    briefing: &'a Briefing<'a>,
    reviews: &'a [EngineReview],
    /// What the last review of this line of work left.
    history: &'a History,
    judgments: Vec<&'a FindingJudgment>,
    /// The lines have the form in which `Work::lines` keeps them.
    work_lines: Vec<u32>,
    pub(super) findings: Vec<Earlier>,
}

impl<'a> Past<'a> {
    /// Reads the store, so it blocks.
    pub(super) fn recall(
        store: &Store,
        briefing: &'a Briefing<'a>,
        standards: &Standards<'a>,
        reviews: &'a [EngineReview],
        history: &'a History,
    ) -> Result<Self> {
        let scope = briefing.scope;
        let change = scope.change();
        let follower = Follower::new(&scope.whole, scope.own_lineage());
        let mut tagged = store.findings_tagged(&change.repository, scope.is_simulated(), &follower.tags())?;
        tagged.retain(|it| reach::may_concern(scope, it));
        let mut followed: Vec<Followed> =
            tagged.into_iter().map(|it| follower.follow(it)).filter(|it| it.presence != Presence::Unrelated).collect();

        // A scripted review stands alone, so that a policy can be tried on one script after another.
        let carries = !scope.is_simulated() && reviews.iter().any(|review| review.scorecard.is_some());
        if carries {
            let content = ContentId { repository: change.repository.clone(), digest: change.digest.clone() };
            let runs = store.runs_of(&content)?;
            for raised in store.kept_findings(&content)?.into_iter().chain(runs.iter().flat_map(|run| run.raised())) {
                note_raised_on_this_content(&mut followed, raised, standards);
            }
        }

        for proof in followed.iter_mut().filter_map(|it| it.tracked.finding.proof.as_mut()) {
            proof.outdated = change.head_tree.as_ref() != Some(&proof.head_tree);
        }

        let judgments: Vec<&FindingJudgment> = standards.lessons.knowledge.judged().collect();
        let raised: Vec<Raised> = followed.iter().map(|it| it.tracked.raised()).collect();
        let earlier = |(followed, left): (Followed, Option<Raised>)| {
            let stops = left
                .as_ref()
                .is_some_and(|it| could_stop_a_merge(it.disposition, it.finding.severity, standards.fail_on));
            let is_wanted = |Raised { finding, .. }: &Raised| {
                let is_asked_for = standards.recipe.asks_for.contains(&finding.category) || finding.rule.is_some();
                stops || is_asked_for || (finding.impact == Impact::Breaks && finding.severity >= standards.floor())
            };
            // A check finds its findings again by itself.
            let stands = carries && followed.presence == Presence::Here && followed.tracked.finding.tier != Tier::Check;
            let is_beyond_reach = reach::is_beyond(scope, &followed);
            // With no changes to show, it is not examined and cannot be cured.
            let followed =
                if is_beyond_reach { Followed::unchanged(followed.tracked, followed.presence) } else { followed };
            Earlier {
                is_beyond_reach,
                is_dismissed: left.is_none(),
                passed_proof: None,
                standing_if_proved: left.clone().filter(is_wanted).filter(|_| carries),
                standing: left.filter(is_wanted).filter(|_| stands),
                followed,
                could_stop_a_merge: stops,
                examinations: Vec::new(),
            }
        };
        let findings = followed.into_iter().zip(judgments::apply(&judgments, &raised)).map(earlier).collect();
        Ok(Self { briefing, reviews, history, judgments, work_lines: follower.work_lines(), findings })
    }

    /// Tells each cluster which earlier finding it repeats.
    pub(super) fn recognise(&self, clusters: &mut [Cluster], standards: &Standards) {
        if self.findings.is_empty() {
            return;
        }
        let code = &self.briefing.scope.code;
        let defect = |cluster: &Cluster| {
            let claim = arbitrate::provisional(cluster, standards).claim;
            let function = code.document(&claim.path, claim.side).function_at(claim.line).map(|it| it.name.clone());
            Defect::new(claim, function)
        };
        let current: Vec<Defect> = clusters.iter().map(defect).collect();
        let tracked = self.findings.iter().map(|it| &it.followed.tracked);
        let earlier: Vec<Defect> = tracked.map(|it| judgments::defect(&it.finding, &it.particulars)).collect();
        clusters.iter_mut().zip(identity::pair_up(&current, &earlier)).for_each(|(cluster, it)| cluster.earlier = it);
    }

    /// FILTER, with all that is remembered of each finding.
    pub(super) fn filter(&self, all: &mut [Sifted], standards: &Standards, readers: &Readers) {
        let scope = self.briefing.scope;
        for sifted in all.iter_mut() {
            if let Some(Earlier { followed, .. }) = sifted.cluster.earlier.map(|index| &self.findings[index]) {
                sifted.finding.id = followed.tracked.id().to_owned();
                sifted.finding.state =
                    if followed.tracked.is_open() { FindingState::Persisting } else { FindingState::New };
            }
        }
        let subjects: Vec<Subject> =
            all.iter().map(|it| Subject { finding: &it.finding, particulars: &it.particulars, run: "" }).collect();
        let judgments = judgments::of_each(&self.judgments, &subjects);
        for (sifted, judgment) in all.iter_mut().zip(judgments) {
            let earlier = sifted.cluster.earlier.map(|index| &self.findings[index]);
            // A claim that is made again needs an examiner's word too, since the proof may cover only part of it.
            let is_refuted = sifted.cluster.ruled(Decision::Refuted).next().is_some();
            let is_cured = earlier.is_some_and(|it| is_refuted && it.cure(&sifted.cluster.examinations).is_some());
            let is_uncured = |it: &&Earlier| it.could_stop_a_merge && !is_cured;
            let finding = &sifted.finding;
            let memory = Memory {
                judgment,
                is_cured_by_proof: is_cured && earlier.is_some_and(|it| it.passed_proof.is_some()),
                standing: earlier.filter(is_uncured).and_then(|it| it.standing.as_ref()),
                is_afterthought: earlier.is_none()
                    && scope.reuses_answers()
                    && self.history.reviewed_sites.contains(&self.reviewed_site(
                        &finding.path,
                        finding.side,
                        finding.line,
                    )),
            };
            sifted.judged_id = judgment.map(|(judgment, _)| judgment.finding.id.clone());
            filter::apply(sifted, standards, readers, &memory);
        }
    }

    /// The function around a line, as this panel was asked about it.
    fn reviewed_site(&self, path: &str, side: Side, line: u32) -> String {
        let site = site::site(&self.briefing.scope.code, path, side, line);
        let panel: BTreeSet<&str> = self.reviews.iter().map(|review| review.key.as_str()).collect();
        text::digest(panel.into_iter().chain([path, &site, self.briefing.context.digest(path)]))[..16].to_owned()
    }

    fn reviewed_sites(&self) -> BTreeSet<String> {
        if self.reviews.is_empty() {
            return self.history.reviewed_sites.clone();
        }
        let mut sites = BTreeSet::new();
        let read_by_all = |file: &&FileChange| self.reviews.iter().all(|review| review.reviewed.contains(&file.path));
        for file in self.briefing.scope.readable().into_iter().filter(read_by_all) {
            let document = self.briefing.scope.code.document(&file.path, Side::New);
            let mut lines: Vec<u32> = file.lines(LineKind::Added).map(|line| line.new).collect();
            lines.dedup_by_key(|line| context::surroundings(&document, *line, 0));
            sites.extend(lines.into_iter().map(|line| self.reviewed_site(&file.path, Side::New, line)));
        }
        sites
    }
}

/// Nothing has changed since such a finding was raised, so nothing can have cured it.
fn note_raised_on_this_content(followed: &mut Vec<Followed>, raised: Raised, standards: &Standards) {
    if raised.finding.tier == Tier::Check
        || !could_stop_a_merge(raised.disposition, raised.finding.severity, standards.fail_on)
    {
        return;
    }
    let Some(known) = followed.iter_mut().find(|it| it.tracked.id() == raised.finding.id) else {
        return followed.push(Followed::unchanged(raised.into(), Presence::Here));
    };
    let mut tracked = known.tracked.clone();
    if known.presence != Presence::Here || !tracked.raised().says_as_much_as(&raised) {
        (tracked.finding, tracked.disposition, tracked.particulars) =
            (raised.finding, raised.disposition, raised.particulars);
    }
    *known = Followed::unchanged(tracked, Presence::Here);
}
