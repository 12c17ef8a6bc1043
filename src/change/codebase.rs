//! A repository's files as they stand. An audit takes some of them as a change that adds them whole.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::own_files::OwnFiles;
use super::target::Trees;
use super::tree::GitTree;
use super::{Resolved, compare, roles};
use crate::config::Patterns;
use crate::git::difference::Difference;
use crate::git::repository::{Repository, Revision};
use crate::model::{AUDIT_LINEAGE, Change, Error, FileChange, Result, Sorting, Tree, text};

pub(crate) struct Codebase {
    pub(crate) repository: Arc<Repository>,
    /// The commit that holds the files, or that the working tree stands on.
    commit: Option<Revision>,
    /// That commit's tree, where policy and guidelines are read.
    trusted: Option<Arc<GitTree>>,
    tree: Arc<GitTree>,
    empty: Arc<GitTree>,
    /// Every file, as added to the empty tree. Sorted by path.
    files: Vec<Difference>,
    uncommitted: Vec<FileChange>,
}

impl std::fmt::Debug for Codebase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the files of tree {}", self.tree.id)
    }
}

impl Codebase {
    /// The files on disk that git does not ignore. Edits made afterwards are not seen.
    pub(crate) fn of_working_tree(dir: &Path, own: &OwnFiles) -> Result<Arc<Self>> {
        let repository = repository_at(dir)?;
        let mut status = repository.status()?;
        own.remove_from(&mut status, repository.root());
        let tree = repository.tree_with(&status)?;
        let commit = repository.find("HEAD")?;
        Self::new(repository, commit, &tree)
    }

    pub(crate) fn of_commit(dir: &Path, name: &str) -> Result<Arc<Self>> {
        let repository = repository_at(dir)?;
        let commit = repository.revision(name)?;
        let tree = commit.tree.clone();
        Self::new(repository, Some(commit), &tree)
    }

    fn new(repository: Arc<Repository>, commit: Option<Revision>, tree: &str) -> Result<Arc<Self>> {
        let committed = repository.tree_of(commit.as_ref())?;
        repository.fetch_missing(&[&committed, tree])?;
        let empty = repository.tree_of(None)?;
        let mut files = Difference::all(&repository.git, &empty, tree, &["--no-renames"])?;
        files.order_by(|a, b| a.path.cmp(&b.path));
        let mut uncommitted = Change { files: compare::trees(&repository, &committed, tree)?, ..Change::default() };
        roles::assign(&mut uncommitted, None, &Patterns::default(), &[])?;
        Ok(Arc::new(Self {
            trusted: commit.as_ref().map(|commit| GitTree::new(&repository, &commit.tree)),
            tree: GitTree::new(&repository, tree),
            empty: GitTree::new(&repository, &empty),
            uncommitted: uncommitted.files,
            commit,
            files,
            repository,
        }))
    }

    pub(crate) fn paths(&self) -> Vec<&str> {
        self.files.iter().map(|file| file.path.as_str()).collect()
    }

    pub(crate) fn trusted(&self) -> Option<&dyn Tree> {
        self.trusted.as_deref().map(|tree| tree as &dyn Tree)
    }

    /// How many of the latest commits touched each file.
    pub(crate) fn edit_counts(&self) -> Result<HashMap<String, usize>> {
        self.commit.as_ref().map_or(Ok(HashMap::new()), |commit| self.repository.edit_counts(commit))
    }

    /// A change that adds these files. Its digest depends on them alone.
    pub(crate) fn change(&self, paths: &[impl AsRef<str>]) -> Result<Change> {
        let find = |path: &str| self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok();
        let mut added: Vec<Difference> =
            paths.iter().filter_map(|path| find(path.as_ref())).map(|at| self.files[at].clone()).collect();
        added.order_by(|a, b| a.path.cmp(&b.path));
        let contents = added.iter().flat_map(|file| [file.path.as_str(), &file.new.id]);
        Ok(Change {
            description: "audit".to_owned(),
            repository: self.repository.identity()?,
            head: self.commit.as_ref().filter(|it| it.tree == self.tree.id).map(|it| it.id.clone()),
            base_tree: Some(self.empty.id.clone()),
            head_tree: Some(self.tree.id.clone()),
            digest: text::digest([AUDIT_LINEAGE].into_iter().chain(contents)),
            files: compare::files(&self.repository, added)?,
            ..Change::default()
        })
    }

    pub(super) fn resolve(&self, paths: &[String]) -> Result<Resolved> {
        Ok(Resolved {
            change: self.change(paths)?,
            beside: self.uncommitted.clone(),
            repository: Some(self.repository.clone()),
            trees: Some(Trees { base: self.empty.clone(), head: self.tree.clone() }),
            trusted: self.trusted.clone(),
            lineage: AUDIT_LINEAGE.to_owned(),
            warnings: Vec::new(),
        })
    }
}

fn repository_at(dir: &Path) -> Result<Arc<Repository>> {
    Repository::discover(dir)?.ok_or_else(|| {
        Error::input(format!("{} is not in a git repository", dir.display()))
            .hint("`git init` is enough, since the files need not be committed")
    })
}
