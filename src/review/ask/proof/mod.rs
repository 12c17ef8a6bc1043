//! The last step of GROUND, if the user asks for it: showing a defect by running it.

mod author;
mod bench;
mod lab;
mod prompts;
mod setup;
mod trial;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Instant;

use futures::future::try_join_all;
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

use self::author::Commission;
use self::bench::Bench;
use self::lab::Lab;
pub(crate) use self::trial::{run_proof, try_proofs};
use super::examine::{self, Case, Hearing};
use super::session::Session;
use crate::change::snapshot::Snapshot;
use crate::config::EngineSpec;
use crate::model::{Claim, Decision, Event, Events, Proof, ProofResult, ProofRun, Reason, Result, Sorting, Tree, text};
use crate::review::history::Earlier;
use crate::review::prepare::scope::{Answers, Scope};
use crate::review::sift::cluster::{Cluster, Readers};
use crate::review::sift::ground::{self, Standing};
use crate::review::sift::sifted::Standards;
use crate::review::sift::{arbitrate, filter};

const CLAIMS_AT_ONCE: usize = 4;

/// The lab of a review that proves, or else any warning that says why it does not. It is opened
/// before any engine is paid.
pub(crate) async fn open_lab(scope: &Scope, cancel: &CancellationToken) -> Result<(Option<Lab>, Option<Reason>)> {
    let (options, name) = (&scope.options, &scope.change().repository);
    let checkout = scope.unmasked.repository.as_ref().map(|repository| repository.root());
    let settings = scope.config.proof.for_project(name, checkout);
    let by_default = settings.enabled && matches!(options.answers, Answers::Engines { .. });
    if !options.prove.unwrap_or(by_default) || scope.refusal.is_some() {
        return Ok((None, None));
    }
    let skip = |why: &str| Ok((None, Some(Reason::new("proofs_skipped", format!("no proof was run: {why}")))));
    match checkout.filter(|_| scope.snapshot.is_some()) {
        None => skip("only a patch is at hand, and not the project that it applies to"),
        Some(_) if options.may_be_from_fork && !settings.forks => {
            skip("the pull request may come from a fork, and `proof.forks` is not set")
        }
        Some(checkout) => Ok((Some(Lab::open(&scope.config, name, checkout, cancel).await?), None)),
    }
}

pub(crate) struct Prover<'a> {
    session: &'a Session<'a>,
    lab: &'a Lab,
    events: &'a Events,
    base: Arc<Snapshot>,
    head: Arc<Snapshot>,
    /// Nothing is set up until there is something to prove.
    sides: OnceCell<Sides<'a>>,
    warnings: Vec<Reason>,
}

struct Sides<'a> {
    /// `None` if the base has no files, as in an audit.
    base: Option<Bench<'a>>,
    head: Bench<'a>,
    head_tree: String,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(session: &'a Session<'a>, lab: &'a Lab, events: &'a Events) -> Option<Self> {
        let scope = session.briefing.scope;
        let head = scope.snapshot.clone()?;
        let base = Arc::new(head.at(scope.unmasked.trees.as_ref()?.base.clone()));
        Some(Self { session, lab, events, base, head, sides: OnceCell::new(), warnings: Vec::new() })
    }

    pub(crate) fn into_warnings(self) -> Vec<Reason> {
        let unreachable =
            self.lab.unreachable_interpreters().into_iter().map(|it| Reason::new("proof_environment", it));
        self.warnings.into_iter().chain(unreachable).collect()
    }

    /// Runs the proofs of earlier findings again. No engine is asked.
    pub(crate) async fn run_stored(&mut self, findings: &mut [Earlier]) -> Result<()> {
        for earlier in findings {
            let Some(stored) = earlier.proof_to_run().cloned() else { continue };
            let sides = self.sides().await?;
            (self.events)(Event::Proving(format!("Running the stored proof of {}", earlier.followed.tracked.id())));
            let is_same_code = stored.head_tree == sides.head_tree;
            let proof = sides.run(stored).await?;
            let doubt = match proof.result {
                ProofResult::Inconclusive => proof.head.as_ref().map(ProofRun::ending),
                ProofResult::NotReproduced if is_same_code => Some("passes on the code that it failed on".to_owned()),
                _ => None,
            };
            match doubt {
                Some(doubt) => {
                    let message =
                        format!("the proof of {} settles nothing, since it {doubt}", earlier.followed.tracked.id());
                    self.warnings.push(Reason::new("proof_unusable", message));
                }
                None => earlier.take_proof(proof),
            }
        }
        Ok(())
    }

    /// Gives a proof to each cluster that breaks something, and has those heard again that were not reproduced.
    pub(crate) async fn prove(
        &mut self,
        standards: &Standards<'_>,
        engines: &[&EngineSpec],
        readers: &Readers,
        clusters: &mut [Cluster],
        earlier: &[Earlier],
    ) -> Result<()> {
        let is_dismissed = |cluster: &Cluster| cluster.earlier.is_some_and(|index| earlier[index].is_dismissed);
        let worth_proving = |(index, cluster): (usize, &Cluster)| {
            let claim = arbitrate::decide(cluster, readers, standards).claim;
            let is_rejected = filter::objection(cluster, &claim, standards).is_some()
                || matches!(ground::standing(cluster, readers, claim.severity), Standing::Rejected(..));
            let is_wanted =
                !claim.is_note() && !is_rejected && !cluster.families().is_empty() && !is_dismissed(cluster);
            is_wanted.then_some((index, claim))
        };
        let mut claims: Vec<(usize, Claim)> = clusters.iter().enumerate().filter_map(worth_proving).collect();
        claims.order_by_key(|(index, claim)| (Reverse(claim.severity), Reverse(clusters[*index].votes(readers))));

        let has_passed = |cluster: &Cluster| cluster.earlier.is_some_and(|index| earlier[index].passed_proof.is_some());
        let needs_one = |(index, _): &&(usize, Claim)| !clusters[*index].is_proved() && !has_passed(&clusters[*index]);
        let wanted: Vec<&(usize, Claim)> = claims.iter().filter(needs_one).collect();
        let chosen = &wanted[..wanted.len().min(self.lab.settings.max_findings)];
        let written = self.write_proofs(engines, clusters, chosen).await?;
        let untried = wanted.len() - written.len();
        if untried > 0 {
            let message =
                format!("`proof.max_findings` or `proof.time_budget` left {} untried", text::count(untried, "finding"));
            self.warnings.push(Reason::new("proof_budget", message));
        }
        for (index, proof) in written {
            // A stored proof that has stopped working is still worth more than none.
            if proof.result != ProofResult::Inconclusive
                || !clusters[index].proof.as_ref().is_some_and(Proof::is_proved)
            {
                clusters[index].proof = Some(proof);
            }
        }
        self.hear_again(engines, clusters, &claims).await
    }

    async fn write_proofs(
        &mut self,
        engines: &[&EngineSpec],
        clusters: &[Cluster],
        claims: &[&(usize, Claim)],
    ) -> Result<Vec<(usize, Proof)>> {
        if claims.is_empty() {
            return Ok(Vec::new());
        }
        let (session, sides) = (self.session, self.sides().await?);
        let tools = match sides.head.tools().await? {
            Ok(tools) => tools.join(", "),
            Err(cause) => {
                let none = sides.no_proof("the project could not be set up");
                self.warnings.push(Reason::new("proof_setup_failed", format!("no proof was run: {cause}")));
                return Ok(claims.iter().map(|(index, _)| (*index, none.clone())).collect());
            }
        };
        let (deadline, turns) = (Instant::now() + self.lab.settings.time_budget, Semaphore::new(CLAIMS_AT_ONCE));
        let (tools, turns) = (tools.as_str(), &turns);
        let mut commissions = Vec::new();
        for (index, claim) in claims {
            let Some((author, examiner)) = seats(session, engines, &clusters[*index]) else { continue };
            commissions.push(async move {
                let _turn = turns.acquire().await;
                if Instant::now() > deadline {
                    return Ok(None);
                }
                let commission = Commission { session, sides, claim, author, examiner, tools, deadline };
                commission.carry_out().await.map(|proof| Some((*index, proof)))
            });
        }
        Ok(try_join_all(commissions).await?.into_iter().flatten().collect())
    }

    /// An examiner's new ruling replaces its old one. The usual rules then decide, so a serious claim still takes two refutations.
    async fn hear_again(
        &self,
        engines: &[&EngineSpec],
        clusters: &mut [Cluster],
        claims: &[(usize, Claim)],
    ) -> Result<()> {
        let case = |(index, claim): &(usize, Claim)| {
            let cluster = &clusters[*index];
            let proof = cluster.proof.as_ref().filter(|it| it.result == ProofResult::NotReproduced && !it.outdated)?;
            let case = Case {
                claim: prompts::with_failed_proof(claim, proof),
                families: cluster.families().into_iter().map(str::to_owned).collect(),
                hearing: if claim.severity.is_serious() { Hearing::TwiceIfDoubted } else { Hearing::Once },
                also_shown: Vec::new(),
                examinations: Vec::new(),
            };
            Some((*index, case))
        };
        let (indexes, mut cases): (Vec<usize>, Vec<Case>) = claims.iter().filter_map(case).unzip();
        examine::hear(self.session, engines, &mut cases).await?;
        for (index, case) in indexes.into_iter().zip(cases) {
            for heard in case.examinations.into_iter().filter(|it| it.decision != Decision::Unsure) {
                clusters[index].examinations.retain(|it| it.family != heard.family);
                clusters[index].examinations.push(heard);
            }
        }
        Ok(())
    }

    async fn sides(&self) -> Result<&Sides<'a>> {
        let scope = self.session.briefing.scope;
        let prepare = || async {
            if self.lab.settings.setup.is_some() {
                (self.events)(Event::Proving("Setting up the project for proofs".to_owned()));
            }
            let (head, work) = (self.head.clone(), scope.unmasked.lineage.as_str());
            let base =
                if self.base.paths()?.is_empty() { None } else { Some(self.lab.bench(self.base.clone(), None).await?) };
            let head = match &base {
                Some(base) => base.for_change(head, work).await?,
                None => self.lab.bench(head, Some(work)).await?,
            };
            Ok(Sides { base, head, head_tree: scope.change().head_tree.clone().unwrap_or_default() })
        };
        self.sides.get_or_try_init(prepare).await
    }
}

/// The author, who should be able to read the project, and an examiner of another family if there is one.
fn seats<'e>(
    session: &Session,
    engines: &[&'e EngineSpec],
    cluster: &Cluster,
) -> Option<(&'e EngineSpec, &'e EngineSpec)> {
    let raised_it = |engine: &EngineSpec| cluster.families().contains(engine.family.as_str());
    let author = *engines.iter().min_by_key(|it| (!session.briefing.can_read(it), !raised_it(it)))?;
    Some((author, *engines.iter().min_by_key(|it| (it.family == author.family, raised_it(it)))?))
}

impl Sides<'_> {
    /// The base is not tried if the script does not work at the head.
    async fn run(&self, proof: Proof) -> Result<Proof> {
        let head = self.head.run(&proof.script).await?;
        let base = match &self.base {
            Some(base) if head.passes() || head.shows_defect() => Some(base.run(&proof.script).await?),
            _ => None,
        };
        let result = ProofResult::of(base.as_ref().and_then(|run| run.exit_code), head.exit_code);
        Ok(Proof { result, base, head: Some(head), head_tree: self.head_tree.clone(), outdated: false, ..proof })
    }

    fn no_proof(&self, reason: &str) -> Proof {
        Proof {
            result: ProofResult::Inconclusive,
            script: Default::default(),
            base: None,
            head: None,
            author: None,
            repairs: 0,
            examiner: None,
            reason: reason.to_owned(),
            head_tree: self.head_tree.clone(),
            outdated: false,
        }
    }
}
