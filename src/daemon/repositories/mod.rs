//! Registered repositories, and the copies that the daemon keeps of them. Calls block.

pub(super) mod orders;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::executor::block_on;

use super::logged;
use super::mirror::{Fetched, Mirror};
use super::problem::{Outcome, Problem};
use crate::model::{Error, Repo, Result, Sorting, Time, check_name, text};
use crate::store::Store;
use crate::sys::keyed::KeyedLocks;

pub(super) struct Repositories {
    folder: PathBuf,
    store: Arc<Store>,
    /// Each repository has a lock, since two fetches into one copy would fight over its refs.
    fetching: KeyedLocks,
}

impl Repositories {
    pub(super) fn new(folder: &Path, store: &Arc<Store>) -> Self {
        Self { folder: folder.to_owned(), store: store.clone(), fetching: KeyedLocks::default() }
    }

    pub(super) fn mirror(&self, repo: &Repo) -> Mirror {
        Mirror::of(&self.folder, &repo.name)
    }

    pub(super) fn all(&self) -> Result<Vec<Repo>> {
        Ok(self.store.all_named()?.into_iter().map(|(_, repo)| repo).collect())
    }

    /// Finds a repository by its registered name, its source or the name that reports use.
    pub(super) fn find(&self, name: &str) -> Result<Repo> {
        let mut repos = self.all()?;
        repos.order_by_key(|repo| repo.name != name);
        let found =
            repos.into_iter().find(|repo| [&repo.name, &repo.source, &repo.repository].iter().any(|it| *it == name));
        found.ok_or_else(|| {
            Error::input(format!("the repository `{}` is not registered", text::shorten(name, 100)))
                .hint("`tribunal repo list` shows those that are, and `tribunal repo add` registers one")
        })
    }

    /// What reports call a repository that is named in any of those ways, registered or not.
    pub(super) fn identity(&self, name: String) -> String {
        self.find(&name).map_or(name, |repo| repo.repository)
    }

    pub(super) fn register(&self, name: &str, source: &str) -> Outcome<Repo> {
        check_name(name)?;
        check_source(source)?;
        let _turn = block_on(self.fetching.hold(name));
        match self.store.named::<Repo>(name)? {
            Some(known) if known.source == source => return Ok(known),
            Some(known) => return Err(Problem::conflict(format!("`{name}` is already {}", known.source))),
            None => {}
        }
        let mirror = Mirror::of(&self.folder, name);
        let Fetched { default_branch, repository } = mirror.fetch(source).map_err(|error| {
            let _ = std::fs::remove_dir_all(&mirror.dir);
            Error::input(format!("{source} cannot be fetched: {error}"))
        })?;
        let (name, source) = (name.to_owned(), source.to_owned());
        let repo = Repo { name, source, repository, default_branch, fetched_at: Time::now(), error: None };
        self.store.set_named(&repo.name, repo.clone())?;
        Ok(repo)
    }

    pub(super) fn unregister(&self, name: &str) -> Outcome<()> {
        check_name(name)?;
        let _turn = block_on(self.fetching.hold(name));
        if !self.store.remove_named::<Repo>(name)? {
            return Err(Problem::missing("registered repository", name));
        }
        let _ = std::fs::remove_dir_all(Mirror::of(&self.folder, name).dir);
        Ok(())
    }

    /// Brings the copy up to date, and records how that went.
    pub(super) fn fetch(&self, repo: &Repo) -> Result<Repo> {
        // The fetch that has the turn may hang, and must not keep a job that is cancelled.
        let turn = crate::git::cancellation().run_until_cancelled_owned(self.fetching.hold(&repo.name));
        let _turn = block_on(turn).ok_or_else(Error::interrupted)?;
        let fetched = self.mirror(repo).fetch(&repo.source);
        let updated = self.store.edit_named(&repo.name, |record: &mut Option<Repo>| {
            let record = record.as_mut()?;
            record.error = fetched.as_ref().err().map(|error| error.message.clone());
            if let Ok(Fetched { default_branch, repository }) = fetched.clone() {
                (record.default_branch, record.repository, record.fetched_at) =
                    (default_branch, repository, Time::now());
            }
            Some(record.clone())
        })?;
        fetched.map_err(|error| Error::failure(format!("`{}` cannot be fetched: {error}", repo.name)))?;
        updated.ok_or_else(|| Error::input(format!("`{}` is no longer registered", repo.name)))
    }

    pub(super) fn fetch_all(&self) -> Result<()> {
        for repo in self.all()? {
            logged(self.fetch(&repo));
        }
        Ok(())
    }
}

fn check_source(source: &str) -> Result<()> {
    let url = url::Url::parse(source).ok();
    if url
        .is_some_and(|url| url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty()))
    {
        return Err(Error::input("the source holds a login, and Tribunal stores none")
            .hint("give the daemon's user a git credential helper or an SSH key"));
    }
    match source.starts_with('/') || source.contains(':') {
        true => Ok(()),
        false => Err(Error::input(format!("`{source}` is neither a URL nor an absolute path"))),
    }
}
