//! Questions about a finding. Every front end goes through [`ask`].
//!
//! Nothing here writes a finding, a judgment or a run, so talk cannot change a verdict or the gate.

mod material;
mod prompts;
mod topic;

use std::sync::Arc;

use futures::future::BoxFuture;

use self::material::Material;
pub(crate) use self::material::Whereabouts;
use self::prompts::{CLAIM_ID, Prompts};
pub(crate) use self::topic::Topic;
use super::Services;
use super::ask::examine::{self, Case, Hearing};
use super::prepare::scope;
use super::sift::anchor;
use super::sift::ground::Examination;
use crate::change::{self, Export};
use crate::config::{Config, EngineSpec};
use crate::engine::{Caller, ClaimRef, Workspace};
use crate::mask::mask;
use crate::model::{AskAnswer, Consultation, Error, Result, SecondOpinion, Time, Tree, text};
use crate::sys::task::blocking;

const MAX_QUESTION_CHARS: usize = 4000;

/// What somebody wants to know.
pub(crate) struct Inquiry {
    pub(crate) question: String,
    pub(crate) by: String,
    /// The engine to ask. The default is one that took part in the finding's review.
    pub(crate) engine: Option<String>,
    /// The finding is examined again whether or not the engine takes the question for a rebuttal.
    pub(crate) reexamine: bool,
    /// The forge's comment that asks it.
    pub(crate) origin: Option<String>,
}

impl Inquiry {
    pub(crate) fn new(question: String, by: String) -> Self {
        Self { question, by, engine: None, reexamine: false, origin: None }
    }
}

/// Answers the question, has the finding examined again if it is a rebuttal, and adds both to the conversation.
#[inline(never)]
pub(crate) fn ask(
    topic: Topic,
    inquiry: Inquiry,
    whereabouts: Whereabouts,
    config: Config,
    services: &Services,
) -> BoxFuture<'_, Result<Consultation>> {
    // It is boxed, as `pipeline::run` is, so that it is compiled once.
    Box::pin(consult(topic, inquiry, whereabouts, config, services))
}

async fn consult(
    topic: Topic,
    inquiry: Inquiry,
    whereabouts: Whereabouts,
    mut config: Config,
    services: &Services,
) -> Result<Consultation> {
    let question = kept_question(&inquiry.question)?;
    let chosen = inquiry.engine.as_deref().map(|name| config.engine(name).cloned()).transpose()?;
    let (store, cancel, asked) = (services.store.clone(), services.cancel.clone(), question.clone());
    let prepare = move || {
        let repository = whereabouts.open(&topic.repository)?;
        // Only the budget matters here, which any version of the policy can lower and none can raise.
        let policy = repository.as_ref().map(|it| change::checked_out_tree(it.root())).transpose()?.flatten();
        let _ = scope::apply_policy(&mut config, policy.as_deref().map(|tree| tree as &dyn Tree))?;
        let checkout = repository.as_ref().map(|repository| (repository, &whereabouts));
        let material = Material::gather(&store, &topic, &asked, checkout, &config)?;
        Ok((material, topic.conversation(&store)?, topic.engines(&config), config.budget, topic))
    };
    let (material, earlier, mut engines, budget, topic) =
        blocking(move || crate::git::until_cancelled(&cancel, prepare)).await?;

    let sitting = Sitting {
        prompts: Prompts { topic: &topic, material: &material, question: &question },
        caller: services.caller(&topic.run, budget, true),
        is_local: !services.pool.is_remote(),
    };
    let (engine, answer) = sitting.answer(chosen.as_ref().map_or(&engines, std::slice::from_ref), &earlier).await?;
    let mut rulings = Vec::new();
    if answer.is_rebuttal || inquiry.reexamine {
        // Among equals, the engine that has already given its view comes last.
        engines.retain(|it| it.name != engine.name);
        engines.push(engine.clone());
        rulings = sitting.reexamine(&engines).await?;
    }
    let consultation = Consultation {
        finding: topic.finding.id.clone(),
        at: Time::now(),
        by: inquiry.by,
        question: question.clone(),
        engine: engine.name,
        answer: mask(&answer.answer).into_owned(),
        code: material.shown,
        rulings,
        origin: inquiry.origin,
    };
    let (store, repository, simulated) = (services.store.clone(), topic.repository.clone(), topic.simulated);
    blocking(move || store.add_consultation(&repository, simulated, &consultation).map(|()| consultation)).await
}

fn kept_question(question: &str) -> Result<String> {
    let question = question.trim();
    if question.is_empty() {
        return Err(Error::input("the question is empty"));
    }
    if question.chars().count() > MAX_QUESTION_CHARS {
        return Err(Error::input(format!("the question is longer than {MAX_QUESTION_CHARS} characters"))
            .hint("name the files and functions that you mean, and they are read for you"));
    }
    Ok(mask(question).into_owned())
}

/// The engine calls of one question, which share the budget of one run.
struct Sitting<'a> {
    prompts: Prompts<'a>,
    caller: Caller,
    is_local: bool,
}

impl Sitting<'_> {
    /// Asks the engines in turn, and returns the first answer that one gives.
    async fn answer(&self, engines: &[EngineSpec], earlier: &[Consultation]) -> Result<(EngineSpec, AskAnswer)> {
        let mut failures = Vec::new();
        for engine in engines {
            let (workspace, _export) = self.workspace(engine).await?;
            let (prompt, claim) = (self.prompts.ask(engine, earlier), self.claim(&self.prompts.topic.finding.id));
            match self.caller.checked(self.caller.answer_question(engine, prompt, claim, workspace).await)? {
                Ok(answer) => return Ok((engine.clone(), answer)),
                Err(failure) => failures.push(failure),
            }
        }
        Err(match failures.is_empty() {
            true => Error::input("there is no engine to ask").hint("`tribunal doctor` shows how to set one up"),
            false => Error::failure(format!("no engine answered: {}", failures.join("; "))),
        })
    }

    /// As in a review, a family that did not raise it is asked first, and a doubted serious finding is heard twice.
    async fn reexamine(&self, engines: &[EngineSpec]) -> Result<Vec<SecondOpinion>> {
        let (finding, code) = (&self.prompts.topic.finding, &self.prompts.material.code);
        let raised_it = engines.iter().filter(|engine| finding.sources.contains(&engine.name));
        let mut case = Case {
            claim: finding.claim(),
            families: raised_it.map(|engine| engine.family.clone()).collect(),
            hearing: if finding.severity.is_serious() { Hearing::TwiceIfDoubted } else { Hearing::Once },
            also_shown: Vec::new(),
            examinations: Vec::new(),
        };
        let mut examiners: Vec<&EngineSpec> = engines.iter().collect();
        let mut opinions = Vec::new();
        while let Some(engine) = case.next_examiner(&examiners) {
            let (workspace, _export) = self.workspace(engine).await?;
            let (prompt, claims) = (self.prompts.examine(engine), vec![self.claim(CLAIM_ID)]);
            let answer =
                self.caller.checked(self.caller.verify(engine, prompt, claims, Vec::new(), workspace).await)?;
            let unsure = |reason: &str| Examination::unsure(&engine.name, &engine.family, reason);
            let heard = match answer.as_ref().map(|rulings| rulings.first()) {
                Err(failure) => unsure(failure),
                Ok(None) => unsure("it gave no ruling"),
                Ok(Some(ruling)) => {
                    let (decision, reason) = examine::weigh(code, &case.claim, ruling);
                    let quote = Some(mask(&ruling.quote)).filter(|it| anchor::is_real_code(code, &finding.path, it));
                    Examination {
                        decision,
                        has_ruled: true,
                        quote: quote.unwrap_or_default().into(),
                        ..unsure(&reason)
                    }
                }
            };
            opinions.push(SecondOpinion {
                examiner: engine.name.clone(),
                ruling: heard.decision,
                reason: text::shorten(&heard.reason, 1000).into_owned(),
                quote: text::shorten(&heard.quote, 1000).into_owned(),
            });
            // Another stands in for an examiner that gave no ruling.
            examiners.retain(|it| it.name != engine.name);
            if heard.has_ruled {
                case.examinations.push(heard);
            }
        }
        Ok(opinions)
    }

    fn claim(&self, id: &str) -> ClaimRef {
        let finding = &self.prompts.topic.finding;
        ClaimRef { id: id.to_owned(), path: finding.path.clone(), line: finding.line, title: finding.title.clone() }
    }

    /// The export must outlive the call.
    async fn workspace(&self, engine: &EngineSpec) -> Result<(Option<Workspace>, Option<Export>)> {
        let Some(snapshot) = self.prompts.material.snapshot.clone() else { return Ok((None, None)) };
        let on_disk = (self.is_local && engine.reads_snapshot()).then(|| Arc::clone(&snapshot));
        let export = blocking(move || on_disk.map(|snapshot| snapshot.export()).transpose()).await?;
        let dir = export.as_ref().map(|export| export.path().to_owned());
        Ok((Some(Workspace { digest: snapshot.digest(), dir, tree: snapshot }), export))
    }
}
