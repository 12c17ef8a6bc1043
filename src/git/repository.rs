//! A repository: its identity, its commits and its objects.

use std::collections::{BTreeMap, btree_map};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::difference::Difference;
use super::listing::{Entry, Lister};
use super::objects::{Object, ObjectReader};
use super::overlay::Git;
use crate::model::{Commit, Error, Result, text};

/// The repository of a patch that was reviewed outside of one.
pub(crate) const NO_REPOSITORY: &str = "(no repository)";

#[derive(Debug)]
pub(crate) struct Repository {
    pub(crate) git: Git,
    /// Started on first use, since many commands need only the identity.
    objects: OnceLock<Result<Mutex<ObjectReader>>>,
    lister: Lister,
    identity: OnceLock<Result<String>>,
    /// Merge bases are cached by the commits' ids, since the target and its warnings ask for the same one.
    merge_bases: Mutex<BTreeMap<String, Option<String>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Revision {
    pub(crate) id: String,
    pub(crate) tree: String,
    pub(crate) first_parent: Option<String>,
}

impl Repository {
    pub(crate) fn discover(dir: &Path) -> Result<Option<Arc<Self>>> {
        let Some(git) = Git::discover(dir)? else {
            return Ok(None);
        };
        let (objects, identity, merge_bases) = Default::default();
        Ok(Some(Arc::new(Self { git, objects, lister: Lister::default(), identity, merge_bases })))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.git.root
    }

    /// The normalised remote, or else the root commit, so that clones share one history.
    pub(crate) fn identity(&self) -> Result<String> {
        self.identity.get_or_init(|| self.identify()).clone()
    }

    fn identify(&self) -> Result<String> {
        let remotes = self.git.attempt(&["config", "--get-regexp", r"^remote\..*\.url$"], None)?.unwrap_or_default();
        let remotes: Vec<(&str, &str)> = remotes.lines().filter_map(|line| line.split_once(' ')).collect();
        let remote = remotes.iter().find(|(key, _)| *key == "remote.origin.url").or(remotes.first());
        if let Some(name) = remote.and_then(|(_, url)| normalise_remote(url)) {
            return Ok(name);
        }
        let root = self.git.attempt(&["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"], None)?;
        Ok(root.unwrap_or_else(|| self.root().display().to_string()))
    }

    pub(crate) fn commit_id(&self, name: &str) -> Result<String> {
        Ok(self.revision(name)?.id)
    }

    pub(crate) fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.git.attempt(&["merge-base", "--is-ancestor", older, newer], None)?.is_some())
    }

    /// A patch from one tree to another, which `git apply` accepts.
    pub(crate) fn patch(&self, base_tree: &str, head_tree: &str) -> Result<Vec<u8>> {
        let options = ["-r", "-M", "--patch", "--binary", "--no-textconv", "--no-ext-diff"];
        self.git.bytes(&[&["diff-tree"], &options[..], &[base_tree, head_tree]].concat())
    }

    /// The name that git would put on a commit.
    pub(crate) fn user_name(&self) -> Result<Option<String>> {
        self.git.attempt(&["config", "user.name"], None)
    }

    pub(crate) fn object(&self, name: &str) -> Result<Option<Object>> {
        self.objects()?.read(name)
    }

    fn objects(&self) -> Result<MutexGuard<'_, ObjectReader>> {
        let reader = self.objects.get_or_init(|| ObjectReader::start(&self.git).map(Mutex::new));
        Ok(reader.as_ref().map_err(Error::clone)?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn list(&self, tree: &str) -> Result<Arc<[Entry]>> {
        self.lister.list(&self.git, tree)
    }

    /// The files that differ, with renames found.
    pub(crate) fn compare(&self, base: &str, head: &str) -> Result<Vec<Difference>> {
        self.lister.compare(&self.git, base, head)
    }

    /// Shows `visit` each entry's content, or `None` if it is too large, for as long as it returns true.
    pub(crate) fn read_each(
        &self,
        entries: &[&Entry],
        mut visit: impl FnMut(&Entry, Option<&[u8]>) -> Result<bool>,
    ) -> Result<()> {
        let ids: Vec<&str> = entries.iter().map(|entry| entry.id.as_str()).collect();
        for (entry, blob) in entries.iter().zip(self.blobs(&ids)) {
            if !visit(entry, blob?.as_ref().filter(|blob| blob.is_whole).map(|blob| blob.bytes.as_slice()))? {
                break;
            }
        }
        Ok(())
    }

    /// One item for each id, in order. They are read a few at a time, as they are needed.
    pub(crate) fn blobs(&self, ids: &[&str]) -> impl Iterator<Item = Result<Option<Object>>> {
        const AT_ONCE: usize = 16;
        ids.chunks(AT_ONCE).flat_map(|ids| match self.objects().and_then(|mut reader| reader.read_all(ids)) {
            Ok(blobs) => blobs.into_iter().map(Ok).collect::<Vec<_>>(),
            Err(error) => ids.iter().map(|_| Err(error.clone())).collect(),
        })
    }

    pub(crate) fn find(&self, name: &str) -> Result<Option<Revision>> {
        // Git exits on some names that it cannot resolve, which would end the shared reader.
        let name = match name.contains("@{") {
            true => self.git.attempt(&["rev-parse", "--verify", "--quiet", "--end-of-options", name], None)?,
            false => Some(name.to_owned()),
        };
        let Some(object) = name.map(|name| self.object(&format!("{name}^{{commit}}"))).transpose()?.flatten() else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(&object.bytes);
        let header = |key: &str| {
            text.lines().take_while(|line| !line.is_empty()).find_map(|line| line.strip_prefix(key)).map(str::to_owned)
        };
        Ok(header("tree ").map(|tree| Revision { id: object.id, tree, first_parent: header("parent ") }))
    }

    pub(crate) fn revision(&self, name: &str) -> Result<Revision> {
        self.find(name)?.ok_or_else(|| {
            let error = Error::input(format!("`{name}` is not a commit in this repository"));
            if self.git.is_shallow { error.hint(DEEPEN) } else { error }
        })
    }

    pub(crate) fn parent(&self, commit: &Revision) -> Result<Option<Revision>> {
        let missing = || {
            Error::input(format!("the parent of {} is not in this shallow clone", text::short_id(&commit.id)))
                .hint(DEEPEN)
        };
        commit.first_parent.as_ref().map(|parent| self.find(parent)?.ok_or_else(missing)).transpose()
    }

    /// The latest commit that `head` shares with any of `others`, which errors call `name`.
    pub(crate) fn merge_base(&self, head: &Revision, others: &[&str], name: &str) -> Result<Revision> {
        self.latest_shared(head, others)?.ok_or_else(|| self.no_merge_base(head, name))
    }

    fn latest_shared(&self, head: &Revision, others: &[&str]) -> Result<Option<Revision>> {
        let args = [&["merge-base", &head.id], others].concat();
        let id = match self.merge_bases.lock().unwrap_or_else(PoisonError::into_inner).entry(args.join(" ")) {
            btree_map::Entry::Occupied(known) => known.get().clone(),
            btree_map::Entry::Vacant(new) => new.insert(self.git.attempt(&args, None)?).clone(),
        };
        id.map(|id| self.revision(&id)).transpose()
    }

    pub(crate) fn no_merge_base(&self, head: &Revision, name: &str) -> Error {
        if self.git.is_shallow {
            return Error::input(format!("this shallow clone lacks the merge base with {name}")).hint(DEEPEN);
        }
        Error::input(format!("{} has no history in common with {name}", text::short_id(&head.id)))
            .hint("name what to review with --commit, --range or --uncommitted")
    }

    /// The latest commit that `head` shares with `name`, if there is such a ref and such a commit.
    pub(crate) fn shared_with(&self, head: &Revision, name: &str) -> Result<Option<Revision>> {
        let Some(other) = self.find(name)? else { return Ok(None) };
        self.latest_shared(head, &[&other.id])
    }

    /// How many commits are in `head` and in none of `others`.
    pub(crate) fn count_commits(&self, head: &str, others: &[&str]) -> Result<usize> {
        let count = self.git.text(&[&["rev-list", "--count", head, "--not"], others, &["--"]].concat())?;
        count.parse().map_err(|_| Error::failure(format!("git gave `{count}` as a number of commits")))
    }

    pub(crate) fn tree_of(&self, revision: Option<&Revision>) -> Result<String> {
        match revision {
            Some(revision) => Ok(revision.tree.clone()),
            None => self.git.text(&["hash-object", "-t", "tree", "/dev/null"]),
        }
    }

    /// The tree that results from applying a patch to `tree`, if it applies.
    pub(crate) fn apply(&self, tree: &str, patch: &[u8], options: &[&str]) -> Result<Option<String>> {
        self.git.bytes(&["read-tree", tree])?;
        let args = [&["apply", "--cached", "--whitespace=nowarn"], options].concat();
        self.git.attempt(&args, Some(patch))?.map(|_| self.write_tree()).transpose()
    }

    /// The commits in `head` and not in `base`, oldest first.
    pub(crate) fn commits(&self, base: Option<&Revision>, head: &Revision) -> Result<Vec<Commit>> {
        let range = base.map_or(head.id.clone(), |base| format!("{}..{}", base.id, head.id));
        let log = self.git.text(&[
            "log",
            "-z",
            "--reverse",
            "--max-count=500",
            "--format=%H%n%an <%ae>%n%B",
            &range,
            "--",
        ])?;
        let commit = |entry: &str| {
            let (id, rest) = entry.split_once('\n')?;
            let (author, message) = rest.split_once('\n').unwrap_or((rest, ""));
            Some(Commit { id: id.to_owned(), author: author.to_owned(), message: message.trim().to_owned() })
        };
        Ok(log.split('\0').filter_map(commit).collect())
    }

    /// Added plus removed lines in each file of each commit, in the order given. A merge has none.
    pub(crate) fn commit_sizes(&self, commits: &[Commit]) -> Result<Vec<BTreeMap<String, usize>>> {
        let ids: String = commits.iter().map(|commit| format!("{}\n", commit.id)).collect();
        let args =
            ["diff-tree", "--stdin", "--always", "--root", "-r", "-M", "--numstat", "--no-textconv", "--no-ext-diff"];
        let mut sizes: Vec<BTreeMap<String, usize>> = Vec::new();
        for line in self.git.attempt(&args, Some(ids.as_bytes()))?.unwrap_or_default().lines() {
            match (sizes.last_mut(), &line.splitn(3, '\t').collect::<Vec<_>>()[..]) {
                (Some(files), [added, removed, path]) => {
                    files.insert(
                        (*path).to_owned(),
                        [added, removed].iter().filter_map(|count| count.parse::<usize>().ok()).sum(),
                    );
                }
                _ => sizes.push(BTreeMap::new()),
            }
        }
        Ok(sizes)
    }
}

const DEEPEN: &str =
    "run `git fetch --unshallow`, or `git fetch --deepen=200`; in GitHub Actions, check out with `fetch-depth: 0`";

/// `host/owner/name`, without scheme, credentials, port or suffix. `None` for a local path.
pub(crate) fn normalise_remote(remote: &str) -> Option<String> {
    let url = match remote.split_once(':') {
        Some((_, rest)) if rest.starts_with("//") => remote.to_owned(),
        Some((host, path)) if !host.contains('/') => format!("ssh://{host}/{path}"),
        _ => return None,
    };
    let url = url::Url::parse(&url).ok()?;
    let path = url.path().trim_matches('/');
    Some(format!("{}/{}", url.host_str()?, path.strip_suffix(".git").unwrap_or(path)).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::normalise_remote;

    #[test]
    fn every_spelling_of_a_remote_is_one_repository() {
        for url in [
            "git@example.com:Shop/api.git",
            "ssh://git@example.com:2222/shop/api",
            "https://ci:token@EXAMPLE.com/shop/api.git/",
        ] {
            assert_eq!(normalise_remote(url).as_deref(), Some("example.com/shop/api"), "{url}");
        }
        assert_eq!(normalise_remote("/srv/git/api"), None);
        assert_eq!(normalise_remote("file:///srv/git/api"), None);
    }
}
