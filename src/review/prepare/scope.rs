//! SCOPE: everything that is known before a model is asked. Bad input is found here, before
//! anything is stored or spent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::assignment::Assignment;
use super::masking;
use super::panel::{self, Panel};
use super::recording::Recording;
use super::rubric;
use crate::change::authorship::Authorship;
use crate::change::code::Code;
use crate::change::guidelines::{self, Guideline};
use crate::change::risk::{self, Assessment};
use crate::change::size::{self, Size};
use crate::change::snapshot::Snapshot;
use crate::change::{self, Resolved, Target, notebook, roles};
use crate::checks::{Rules, Supplied};
use crate::config::{Config, DEFAULT_RECIPE, POLICY_FILE, Recipe, misnamed_policy};
use crate::mask::mask;
use crate::model::{
    Change, Commit, Depth, Error, Extent, FileChange, GuidelineUse, Intent, IntentSource, Reason, Result, Risk, Rubric,
    Tree, text,
};

const MAX_INTENT_CHARS: usize = 8000;
const SMALL_CHANGE_LINES: usize = 50;

/// What the user asked for.
pub(crate) struct Options {
    pub(crate) dir: PathBuf,
    pub(crate) target: Target,
    /// Globs that narrow the review to some of the target's files. Empty for all.
    pub(crate) paths: Vec<String>,
    pub(crate) intent: Option<String>,
    /// Where `intent` came from.
    pub(crate) intent_source: IntentSource,
    /// Empty for the configured or the default panel.
    pub(crate) engines: Vec<String>,
    pub(crate) recipe: String,
    pub(crate) rubric: RubricChoice,
    pub(crate) supplied: Supplied,
    pub(crate) author_model: Option<String>,
    /// The model that asks for the review, by its own word.
    pub(crate) agent_model: Option<String>,
    pub(crate) allow_large: bool,
    pub(crate) answers: Answers,
    /// Whether findings are proved by running them. `None` leaves that to the user's configuration.
    pub(crate) prove: Option<bool>,
    /// It is a pull request that is not known to come from one of the project's own branches.
    pub(crate) may_be_from_fork: bool,
    /// This is set for a review that came from the daemon's queue.
    pub(crate) assignment: Option<Assignment>,
}

impl Options {
    /// A review of the target with every default.
    pub(crate) fn new(dir: PathBuf, target: Target) -> Self {
        Self {
            dir,
            target,
            paths: Vec::new(),
            intent: None,
            intent_source: IntentSource::Flag,
            engines: Vec::new(),
            recipe: DEFAULT_RECIPE.to_owned(),
            rubric: RubricChoice::Kept,
            supplied: Supplied::default(),
            author_model: None,
            agent_model: None,
            allow_large: false,
            answers: Answers::Engines { use_cache: true, record: false },
            prove: None,
            may_be_from_fork: false,
            assignment: None,
        }
    }
}

pub(crate) enum RubricChoice {
    /// The one that this work already has, or else a new one.
    Kept,
    New,
    File(PathBuf),
}

/// Where the engines' answers come from.
pub(crate) enum Answers {
    /// Checks only.
    None,
    Engines {
        use_cache: bool,
        record: bool,
    },
    Replay(Box<Recording>),
}

pub(crate) struct Scope {
    pub(crate) options: Options,
    pub(crate) config: Config,
    pub(crate) recipe: Recipe,
    /// The change with its secrets still in it, which only the checks may see.
    pub(crate) unmasked: Resolved,
    pub(crate) code: Arc<Code>,
    /// The same, with the files that `--path` leaves out. Findings are followed in this.
    pub(crate) whole: Arc<Code>,
    /// `None` for a review of a whole change.
    pub(crate) extent: Option<Extent>,
    pub(crate) snapshot: Option<Arc<Snapshot>>,
    pub(crate) intent: Option<Intent>,
    /// The team's rules, and then its files of guidelines.
    pub(crate) guidelines: Vec<Guideline>,
    pub(crate) guideline_uses: Vec<GuidelineUse>,
    pub(crate) authorship: Authorship,
    pub(crate) risk: Assessment,
    pub(crate) depth: Depth,
    pub(crate) size: Size,
    pub(crate) rules: Rules,
    pub(crate) rubric_from_file: Option<Rubric>,
    pub(crate) panel: Panel,
    /// Why no engine is asked.
    pub(crate) refusal: Option<Reason>,
    /// What is wrong with the repository's policy or rules.
    pub(crate) policy_faults: Vec<String>,
    pub(crate) warnings: Vec<Reason>,
}

impl Scope {
    /// It blocks the calling thread.
    pub(crate) fn new(options: Options, mut config: Config) -> Result<Self> {
        let recipe = Recipe::named(&options.recipe)?;
        let rubric_from_file = match &options.rubric {
            RubricChoice::File(path) => Some(rubric::load(path)?),
            _ => None,
        };
        let mut resolved = resolve(&options, &config)?;
        if let Some(assignment) = &options.assignment {
            resolved.lineage.clone_from(&assignment.lineage);
            resolved.change.description.clone_from(&assignment.description);
            resolved.change.branch.clone_from(&assignment.branch);
        }
        let trusted = resolved.trusted.clone();
        let base = trusted.as_deref().map(|tree| tree as &dyn Tree);

        let mut policy_faults = Vec::new();
        let mut warnings = apply_policy(&mut config, base)?.unwrap_or_else(|fault| {
            policy_faults.push(fault.message);
            Vec::new()
        });
        warnings.extend(resolved.warnings.iter().cloned());
        let rules = Rules::load(base).unwrap_or_else(|fault| {
            policy_faults.push(fault.message);
            Rules::default()
        });

        let root = resolved.repository.as_ref().map(|repository| repository.root());
        let private = private_files(&config, root);
        roles::assign(&mut resolved.change, base, &config.policy.ignore, &private)?;
        let extent = match options.target {
            Target::Audit(..) => Some(Extent::Audit),
            _ => (!options.paths.is_empty()).then_some(Extent::Narrowed),
        };
        let mut whole = None;
        if extent == Some(Extent::Narrowed) {
            whole = Some(masking::masked(&resolved.change));
            change::narrow(&mut resolved, &options.paths, &options.dir)?;
        }
        let size = Size::of(&resolved.change.files);
        let limit = config.policy.size.refuse_over;
        let too_large = if options.allow_large { None } else { size.refusal(limit) };
        if too_large.is_some() && size.is_huge(limit) {
            size::keep_only_counts(&mut resolved.change);
        }
        let change = &resolved.change;

        warnings.extend(change::encoding_warning(change));

        let intent = intent_of(&options, &change.commits);
        if recipe.needs_intent && intent.is_none() {
            return Err(
                Error::input(format!("the recipe `{}` needs an intent", recipe.name)).hint("state it with --intent")
            );
        }
        let authorship =
            Authorship::find(options.author_model.as_deref(), &change.commits, resolved.repository.as_deref())?
                .with_agent(options.agent_model.as_deref(), change);
        let risk = risk::assess(change, &authorship);
        let panel = panel::seat(&options, &config, change, &authorship, is_small(risk.risk, size.lines))?;
        warnings.extend(panel.notes.iter().cloned());

        let guidance = guidelines::read(change, base, &config.policy, &private)?;
        warnings.extend(guidance.warnings);
        let snapshot = resolved
            .trees
            .as_ref()
            .map(|trees| Arc::new(Snapshot::new(trees.head.clone(), change, &private, mask).beside(&resolved.beside)));
        let mut shown = masking::masked(change);
        show_layout_if_nothing_else(&mut shown, config.policy.size.split_over);
        let code_of = |change| Arc::new(Code::new(change, snapshot.clone().map(|snapshot| snapshot as Arc<dyn Tree>)));
        let code = code_of(shown);
        Ok(Self {
            whole: whole.map_or_else(|| code.clone(), code_of),
            code,
            extent,
            guidelines: guidance.guidelines,
            guideline_uses: guidance.uses,
            depth: recipe.depth.unwrap_or(risk.depth()),
            refusal: too_large.or(panel.refusal.clone()),
            unmasked: resolved,
            options,
            config,
            recipe,
            snapshot,
            intent,
            authorship,
            risk,
            size,
            rules,
            rubric_from_file,
            panel,
            policy_faults,
            warnings,
        })
    }

    /// The change as models and reports see it.
    pub(crate) fn change(&self) -> &Change {
        &self.code.change
    }

    /// What stands before the prompts of reviewers and examiners. Empty except in an audit.
    pub(crate) fn preface(&self) -> &'static str {
        preface(self.extent)
    }

    pub(crate) fn stated_intent(&self) -> Option<&Intent> {
        stated(self.intent.as_ref())
    }

    /// The files that engines are sent.
    pub(crate) fn readable(&self) -> Vec<&FileChange> {
        self.change().files.iter().filter(|file| file.is_for_engines()).collect()
    }

    pub(crate) fn asks_engines(&self) -> bool {
        self.refusal.is_none() && !self.panel.reviewers.is_empty() && self.change().has_anything_to_read()
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.panel.everyone().any(|engine| engine.is_scripted())
    }

    /// Whether single files' reviews and single rulings may be taken from earlier runs. A
    /// recording needs whole answers.
    pub(crate) fn reuses_answers(&self) -> bool {
        matches!(self.options.answers, Answers::Engines { use_cache: true, record: false }) && !self.is_simulated()
    }

    pub(crate) fn families_seated(&self) -> usize {
        self.panel.reviewers.iter().map(|engine| &engine.family).collect::<BTreeSet<_>>().len()
    }

    /// The name of the line of work, unless this is a patch that only claims to belong to a branch.
    pub(crate) fn own_lineage(&self) -> Option<&str> {
        let is_patch = matches!(self.options.target, Target::Patch { .. } | Target::LonePatch(_));
        let is_named_by_others = self.options.assignment.as_ref().is_some_and(|it| it.branch.is_some());
        (!(is_patch && is_named_by_others)).then_some(self.unmasked.lineage.as_str())
    }

    /// Scripted findings never mix with real ones.
    pub(crate) fn lineage(&self) -> String {
        format!("{}{}", self.unmasked.lineage, if self.is_simulated() { ", simulated" } else { "" })
    }
}

/// A huge patch is only counted, since it will be refused. Its lines would take many times its size.
fn resolve(options: &Options, config: &Config) -> Result<Resolved> {
    if !options.allow_large
        && options.paths.is_empty()
        && let Some(mut counted) = change::count(&options.dir, &options.target)?
    {
        let base = counted.trusted.as_deref().map(|tree| tree as &dyn Tree);
        let mut config = config.clone();
        // A fault in the policy is reported when it is read again.
        let _ = apply_policy(&mut config, base)?;
        roles::assign(&mut counted.change, base, &config.policy.ignore, &[])?;
        // Most of a notebook is outputs, which will not count.
        let files = counted.change.files.iter().filter(|file| !notebook::is_notebook(&file.path));
        if Size::of(files).is_huge(config.policy.size.refuse_over) {
            return Ok(counted);
        }
    }
    change::resolve(&options.dir, &options.target)
}

/// The user's own configuration file, if it lies in the checkout at `root`.
pub(crate) fn private_files(config: &Config, root: Option<&Path>) -> Vec<String> {
    config.file.iter().filter_map(|file| file.strip_prefix(root?).ok()?.to_str().map(str::to_owned)).collect()
}

pub(crate) fn preface(extent: Option<Extent>) -> &'static str {
    if extent == Some(Extent::Audit) { include_str!("../../../rubrics/prompts/audit.txt") } else { "" }
}

/// Whether one reviewer is enough.
pub(crate) fn is_small(risk: Risk, lines: usize) -> bool {
    risk == Risk::Low && lines < SMALL_CHANGE_LINES
}

/// The outer error is git's; the inner one is a fault in the file.
pub(crate) fn apply_policy(config: &mut Config, base: Option<&dyn Tree>) -> Result<Result<Vec<Reason>>> {
    let Some(base) = base else { return Ok(Ok(Vec::new())) };
    Ok(match base.read(POLICY_FILE)?.whole() {
        Some(yaml) => config.apply_repository(yaml),
        None if base.exists(POLICY_FILE)? => {
            Err(Error::input(format!("{POLICY_FILE}: not a text file of a readable size")))
        }
        None => Ok(Vec::from_iter(misnamed_policy(&base.paths()?, config.file.as_deref()))),
    })
}

pub(crate) fn stated(intent: Option<&Intent>) -> Option<&Intent> {
    intent.filter(|intent| intent.is_stated())
}

/// An intent as it may be stored and sent.
pub(crate) fn kept_intent(intent: &str) -> String {
    text::shorten(&mask(intent), MAX_INTENT_CHARS).into_owned()
}

fn intent_of(options: &Options, commits: &[Commit]) -> Option<Intent> {
    let messages =
        commits.iter().map(|commit| commit.message.as_str()).filter(|message| !message.starts_with("Merge "));
    let (text, source) = match options.intent.as_deref().map(str::trim).filter(|text| !text.is_empty()) {
        Some(text) => (text.to_owned(), options.intent_source),
        None => (messages.collect::<Vec<_>>().join("\n\n"), IntentSource::CommitMessages),
    };
    let text = kept_intent(text.trim());
    (!text.is_empty()).then_some(Intent { text, source })
}

/// A change that only reformats would leave engines nothing to read, and so could never pass.
fn show_layout_if_nothing_else(change: &mut Change, limit: usize) {
    let lines: usize = change
        .files
        .iter()
        .filter(|file| file.is_in_scope())
        .flat_map(|file| &file.hunks)
        .map(|hunk| hunk.size())
        .sum();
    if lines <= limit && !change.has_anything_to_read() {
        change.files.iter_mut().flat_map(|file| &mut file.hunks).for_each(|hunk| hunk.layout_only = false);
    }
}
