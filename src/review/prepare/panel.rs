//! Chooses the engines of a review.

use super::scope::{Answers, Options};
use crate::change::authorship::{Authorship, ModelName};
use crate::config::engine::Vendor;
use crate::config::{Config, EngineSpec};
use crate::engine;
use crate::model::{Cause, Change, Reason, Result, Sorting};

/// The order of the default panel. Within a family, a CLI comes before an API.
const PREFERRED: &[&str] = &["claude", "codex", "gemini", "agy", "anthropic", "openai", "gemini-api"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Panel {
    pub(crate) reviewers: Vec<EngineSpec>,
    /// A small change does not need these engines' reviews, but they examine findings and replace one that fails.
    pub(crate) reserves: Vec<EngineSpec>,
    pub(crate) meta_judge: Option<EngineSpec>,
    pub(crate) refusal: Option<Reason>,
    pub(crate) notes: Vec<Reason>,
}

impl Panel {
    pub(crate) fn everyone(&self) -> impl Iterator<Item = &EngineSpec> {
        self.reviewers.iter().chain(&self.reserves).chain(&self.meta_judge)
    }
}

pub(crate) fn seat(
    options: &Options,
    config: &Config,
    change: &Change,
    authors: &Authorship,
    one_is_enough: bool,
) -> Result<Panel> {
    let named = Some(&options.engines).filter(|names| !names.is_empty()).or(config.panel.as_ref());
    let mut panel = Panel::default();
    match (&options.answers, named) {
        (Answers::None, _) => return Ok(panel),
        (Answers::Replay(recording), _) => return recording.panel(change),
        (Answers::Engines { .. }, Some(names)) => {
            for name in names {
                let engine = config.engine(name)?;
                if !panel.reviewers.iter().any(|seated| seated.name == engine.name) {
                    panel.reviewers.push(engine.clone());
                }
            }
        }
        (Answers::Engines { .. }, None) => {
            panel = found(config);
            if one_is_enough && config.policy.gate.min_families(1) == 1 && !panel.reviewers.is_empty() {
                panel.reviewers.order_by_key(|engine| is_author(engine, authors));
                panel.reserves = panel.reviewers.split_off(1);
            }
        }
    }
    let basis = match (&options.author_model, &options.agent_model) {
        (Some(_), _) => "the stated author",
        (None, Some(_)) => "the agent that asked, or the commits",
        (None, None) => "the commits' authors or trailers",
    };
    avoid_self_grading(&mut panel, authors, basis);
    let meta_judge = config.meta_judge.as_ref().map(|name| config.engine(name)).transpose()?;
    panel.meta_judge = meta_judge.or(panel.reviewers.first()).cloned();
    Ok(panel)
}

pub(crate) fn default_panel(config: &Config) -> Vec<EngineSpec> {
    found(config).reviewers
}

/// One engine for each model family that is present. A scripted engine must be asked for by name.
fn found(config: &Config) -> Panel {
    let is_local = config.on_workers.is_none();
    let is_present = |spec: &EngineSpec| {
        config.on_workers.as_ref().map_or_else(|| engine::is_present(spec), |names| names.contains(&spec.name))
    };
    // Editors install Copilot CLI unasked, and it cannot say whether it is logged in.
    let is_last_resort = |spec: &EngineSpec| spec.is_vendor(Vendor::Copilot) && !spec.is_user_defined();
    let preference =
        |engine: &EngineSpec| PREFERRED.iter().position(|name| *name == engine.name).unwrap_or(PREFERRED.len());
    let mut present: Vec<&EngineSpec> =
        config.engines.values().filter(|engine| !engine.is_scripted() && is_present(engine)).collect();
    present.sort_by_cached_key(|spec| {
        let is_doubtful = is_local && engine::has_doubtful_login(spec);
        (is_last_resort(spec), is_doubtful, !spec.is_cli(), !spec.is_user_defined(), preference(spec))
    });
    let mut panel = Panel::default();
    for spec in present {
        if panel.reviewers.iter().any(|seated| seated.family == spec.family || is_last_resort(spec)) {
            continue;
        }
        match is_local.then(|| engine::unfitness(spec)).flatten() {
            Some(why) => panel
                .notes
                .push(Reason::new("engine_not_seated", format!("an engine was left off the panel, because {why}"))),
            None => panel.reviewers.push(spec.clone()),
        }
    }
    panel.reviewers.order_by_key(preference);
    panel
}

pub(crate) fn is_author(engine: &EngineSpec, authors: &Authorship) -> bool {
    authors.models.iter().any(|author| wrote(author, engine, engine.model.as_deref()))
}

fn wrote(author: &ModelName, engine: &EngineSpec, model: Option<&str>) -> bool {
    let names_the_engine = [&engine.name, &engine.family].iter().any(|name| name.eq_ignore_ascii_case(&author.label));
    let same_family = names_the_engine || author.family == Some(&engine.family);
    let same_model = |name: &str| ModelName::parse(name).is_same_model(author);
    match model {
        // A CLI's own default could be any model of its family.
        None => same_family,
        Some(model) if same_family && (names_the_engine || author.is_only_a_family()) => engine
            .models
            .first()
            .is_none_or(|default| ModelName::parse(default).is_same_model(&ModelName::parse(model))),
        Some(model) => !author.is_only_a_family() && same_model(model),
    }
}

/// `basis` is how the authors are known.
fn avoid_self_grading(panel: &mut Panel, authors: &Authorship, basis: &str) {
    if panel.reviewers.is_empty() || !panel.reviewers.iter().all(|engine| is_author(engine, authors)) {
        return;
    }
    let who = authors.names();
    for engine in &mut panel.reviewers {
        let is_independent = |model: &&String| !authors.models.iter().any(|author| wrote(author, engine, Some(model)));
        if let Some(model) = engine.models.iter().find(is_independent).cloned() {
            let message = format!(
                "{} reviews as {model}, and not as {}: {who} wrote this change, going by {basis}, and no model may be \
                 the only judge of its own work",
                engine.name,
                engine.model.as_deref().unwrap_or("its default model")
            );
            panel.notes.push(Reason::new("author_replaced", message));
            engine.model = Some(model);
            return;
        }
    }
    let message = format!(
        "{who} wrote this change, and no other model is there to review it: add an engine, or list other `models` for this one"
    );
    panel.refusal = Some(Reason::of(Cause::SelfGrading, message));
}
