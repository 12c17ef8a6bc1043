//! Resolves what the user named to a base tree, a head tree and the files between them.

use std::path::Path;
use std::sync::Arc;
use std::thread::Scope;

use super::codebase::Codebase;
use super::compare;
use super::own_files::OwnFiles;
use super::patch::Patch;
use super::place::{Placed, place};
use super::selection::{Checkout, Selection};
use super::span::Span;
use super::tree::GitTree;
use crate::git::Branches;
use crate::git::repository::{NO_REPOSITORY, Repository, Revision};
use crate::model::{Change, Commit, Error, FileChange, Reason, Result, Sorting, text};

#[derive(Clone, Debug)]
pub(crate) enum Target {
    /// Part of the repository that the user works in. What it leaves out of their work is warned of.
    Local(Selection, OwnFiles),
    Commit(String),
    /// One commit, under the policy of `HEAD` unless its parent is already part of that.
    Proposed(String),
    Range(String),
    /// `name` is what messages call it.
    Patch {
        name: String,
        bytes: Vec<u8>,
    },
    /// A patch that belongs to no repository, whatever folder it is reviewed in.
    LonePatch(Vec<u8>),
    /// These files as they stand: one part of an audit.
    Audit(Arc<Codebase>, Vec<String>),
}

pub(crate) struct Resolved {
    pub(crate) change: Change,
    /// Changed files that are not under review: those that `--path` leaves out, or uncommitted work during an audit.
    pub(crate) beside: Vec<FileChange>,
    pub(crate) repository: Option<Arc<Repository>>,
    /// `None` for a patch that is reviewed on its hunks alone.
    pub(crate) trees: Option<Trees>,
    /// Where policy and guidelines come from: the base branch, or `HEAD` for a patch that does not apply.
    pub(crate) trusted: Option<Arc<GitTree>>,
    /// Equal for successive versions of one piece of work, which share a rubric and finding ids.
    pub(crate) lineage: String,
    /// What the user should know of the target, such as the work that it leaves out.
    pub(crate) warnings: Vec<Reason>,
}

pub(crate) struct Trees {
    pub(crate) base: Arc<GitTree>,
    pub(crate) head: Arc<GitTree>,
}

pub(crate) fn resolve(dir: &Path, target: &Target) -> Result<Resolved> {
    let needs_no_search = matches!(target, Target::LonePatch(_) | Target::Audit(..));
    let repository = if needs_no_search { None } else { Repository::discover(dir)? };
    let resolved = match (target, repository) {
        (Target::Audit(codebase, files), _) => codebase.resolve(files)?,
        (Target::Patch { name, bytes }, repository) => resolve_patch(repository, name, Patch::read(name, bytes)?, dir)?,
        (Target::LonePatch(bytes), _) => resolve_patch(None, "diff", Patch::read("diff", bytes)?, dir)?,
        (_, Some(repository)) => std::thread::scope(|threads| {
            // Starting git takes most of the time here, so whatever can run side by side does.
            threads.spawn(|| repository.identity());
            resolve_revisions(&repository, target)
        })?,
        (_, None) => {
            return Err(Error::input(format!("{} is not in a git repository", dir.display()))
                .hint("run Tribunal in a repository, or give it a patch with --diff FILE"));
        }
    };
    if resolved.change.files.is_empty() {
        let error = Error::input(format!("nothing to review: there are no changes in {}", resolved.change.description));
        return Err(Error { hint: resolved.warnings.first().map(|warning| warning.message.clone()), ..error });
    }
    Ok(resolved)
}

/// A large patch with its lines counted, but neither kept nor applied. `None` for any other target.
pub(crate) fn count(dir: &Path, target: &Target) -> Result<Option<Resolved>> {
    const LARGE: usize = crate::config::file::MIB;
    let (repository, name, bytes) = match target {
        Target::Patch { name, bytes } if bytes.len() > LARGE => (Repository::discover(dir)?, name.as_str(), bytes),
        Target::LonePatch(bytes) if bytes.len() > LARGE => (None, "diff", bytes),
        _ => return Ok(None),
    };
    resolve_patch(repository, name, Patch::read(name, bytes)?.only_counted(), dir).map(Some)
}

/// The tree of `HEAD`, where a patch's policy is read.
pub(crate) fn checked_out_tree(dir: &Path) -> Result<Option<Arc<GitTree>>> {
    let Some(repository) = Repository::discover(dir)? else { return Ok(None) };
    Ok(repository.find("HEAD")?.map(|head| GitTree::new(&repository, &head.tree)))
}

fn resolve_revisions(repository: &Arc<Repository>, target: &Target) -> Result<Resolved> {
    let checked_out = repository.find("HEAD")?;
    let (span, branches, warnings) = span_of(repository, target, checked_out.as_ref())?;
    let ends = [&span.base, &span.head, &span.destination].into_iter().flatten().map(|commit| commit.id.as_str());
    let uncommitted = span.head.is_none().then_some(span.head_tree.as_str());
    repository.fetch_missing(&ends.chain(uncommitted).collect::<Vec<_>>())?;
    // Uncommitted work stands on the commit that is checked out.
    let last_commit = span.head.as_ref().or(checked_out.as_ref()).filter(|last| span.base.as_ref() != Some(last));
    let (commits, files) = std::thread::scope(|threads| {
        let commits = last_commit.map(|last| threads.spawn(|| repository.commits(span.base.as_ref(), last)));
        let files = compare::trees(repository, &span.base_tree, &span.head_tree);
        (commits.map_or(Ok(Ok(Vec::new())), |commits| commits.join()), files)
    });
    let commits = commits.map_err(|_| Error::failure("the commits could not be listed"))??;
    let default = branches.trunks().first().map(|default| default.name.clone());
    let branch = branches.current.filter(|_| span.head.is_none() || span.head == checked_out);
    // Unrelated changes follow each other on the default branch, so there the start names the work.
    let is_topic = |name: &&String| default.as_ref() != Some(*name);
    let lineage = match (branch.as_ref().filter(is_topic), commits.first()) {
        (Some(topic), _) => format!("branch {topic}"),
        (None, Some(first)) => format!("from commit {}", first.id),
        (None, None) => format!("on tree {}", span.base_tree),
    };
    let mut resolved = between_trees(repository, span, files?, commits)?;
    resolved.change.branch = branch;
    Ok(Resolved { lineage, warnings, ..resolved })
}

fn span_of(
    repository: &Repository,
    target: &Target,
    checked_out: Option<&Revision>,
) -> Result<(Span, Branches, Vec<Reason>)> {
    let span = match target {
        Target::Local(selection, own) => {
            // While git looks at every file, another core has time for the rest.
            let (status, branches) = std::thread::scope(|threads| {
                let status = threads.spawn(|| repository.status());
                if let Some(head) = checked_out {
                    look_ahead(threads, repository, head, selection);
                }
                let branches = repository.branches();
                (status.join(), branches)
            });
            let status = status.map_err(|_| Error::failure("the uncommitted work could not be listed"))??;
            let branches = branches?;
            let (span, warnings) = Checkout::new(repository, &branches, checked_out, status).select(selection, own)?;
            return Ok((span, branches, warnings));
        }
        Target::Commit(name) => Span::commit(repository, "commit", repository.revision(name)?)?,
        Target::Proposed(name) => Span::proposed(repository, name, checked_out)?,
        Target::Range(range) => Span::range(repository, range)?,
        Target::Patch { .. } | Target::LonePatch(_) | Target::Audit(..) => {
            return Err(Error::failure("this target names no revisions"));
        }
    };
    Ok((span, repository.branches()?, Vec::new()))
}

/// Asks for what will be needed next. The repository remembers the answers, and a failure recurs where it matters.
fn look_ahead<'a>(
    threads: &'a Scope<'a, '_>,
    repository: &'a Repository,
    head: &'a Revision,
    selection: &'a Selection,
) {
    // In a partial clone, a listing could start a fetch.
    if !repository.git.is_partial() {
        threads.spawn(|| repository.list(&head.tree));
    }
    if let Selection::Base(name) | Selection::BaseAndUncommitted(name) = selection {
        threads.spawn(|| repository.shared_with(head, name));
    }
}

fn between_trees(
    repository: &Arc<Repository>,
    span: Span,
    files: Vec<FileChange>,
    commits: Vec<Commit>,
) -> Result<Resolved> {
    let trees =
        Trees { base: GitTree::new(repository, &span.base_tree), head: GitTree::new(repository, &span.head_tree) };
    let change = Change {
        description: span.description,
        repository: repository.identity()?,
        branch: None,
        base: span.base.map(|revision| revision.id),
        head: span.head.map(|revision| revision.id),
        digest: text::digest([&span.base_tree, &span.head_tree]),
        base_tree: Some(span.base_tree),
        head_tree: Some(span.head_tree),
        files: sorted(files),
        commits,
    };
    let destination =
        span.destination.filter(|tip| tip.tree != trees.base.id).map(|tip| GitTree::new(repository, &tip.tree));
    let (trusted, lineage) = (Some(destination.unwrap_or(trees.base.clone())), change.digest.clone());
    Ok(Resolved {
        change,
        beside: Vec::new(),
        repository: Some(repository.clone()),
        trusted,
        trees: Some(trees),
        lineage,
        warnings: Vec::new(),
    })
}

fn resolve_patch(repository: Option<Arc<Repository>>, name: &str, patch: Patch, dir: &Path) -> Result<Resolved> {
    let description = format!("patch {name}");
    let checked_out = repository.as_ref().map(|repository| repository.find("HEAD")).transpose()?.flatten();
    let placed = repository
        .as_ref()
        .map(|repository| place(&patch, repository, checked_out.as_ref(), dir))
        .transpose()?
        .flatten();
    let resolved = match (repository, placed) {
        (Some(repository), Some(Placed { base_tree, head_tree, folder })) => {
            let at = |tree: &str| checked_out.clone().filter(|revision| revision.tree == tree);
            let span = Span {
                description,
                base: at(&base_tree),
                head: at(&head_tree),
                base_tree,
                head_tree,
                destination: None,
            };
            let files = compare::trees(&repository, &span.base_tree, &span.head_tree)?;
            between_trees(&repository, span, patch.with_unshown(files, &folder), patch.commits.clone())?
        }
        (repository, _) => {
            let identity = repository.as_ref().map(|repository| repository.identity()).transpose()?;
            let change = Change {
                description,
                repository: identity.unwrap_or_else(|| NO_REPOSITORY.to_owned()),
                digest: patch.digest(),
                files: sorted(patch.files()?),
                commits: patch.commits.clone(),
                ..Change::default()
            };
            let trusted =
                repository.as_ref().zip(checked_out).map(|(repository, head)| GitTree::new(repository, &head.tree));
            Resolved {
                change,
                beside: Vec::new(),
                repository,
                trees: None,
                trusted,
                lineage: String::new(),
                warnings: Vec::new(),
            }
        }
    };
    let paths = resolved.change.files.iter().map(|file| &file.path);
    let lineage = format!("patch of {}", text::digest(resolved.change.base_tree.iter().chain(paths)));
    Ok(Resolved { lineage, ..resolved })
}

fn sorted(mut files: Vec<FileChange>) -> Vec<FileChange> {
    files.order_by(|a, b| a.path.cmp(&b.path));
    files
}
