//! Registered repositories, and what their names, branches and commits stand for. Calls block.

use futures::executor::block_on;

use super::Daemon;
use super::mirror::{Fetched, Mirror};
use super::problem::{Outcome, Problem};
use crate::config::DEFAULT_RECIPE;
use crate::model::{Error, Order, Repo, Result, Subject, Time, check_name, text};

impl Daemon {
    pub(super) fn mirror(&self, repo: &Repo) -> Mirror {
        Mirror::of(&self.folder, &repo.name)
    }

    pub(super) fn repos(&self) -> Result<Vec<Repo>> {
        Ok(self.store.all_named()?.into_iter().map(|(_, repo)| repo).collect())
    }

    /// By its registered name, its source or the name that reports use.
    pub(super) fn repo(&self, name: &str) -> Result<Repo> {
        let mut repos = self.repos()?;
        repos.sort_by_key(|repo| repo.name != name);
        let found =
            repos.into_iter().find(|repo| [&repo.name, &repo.source, &repo.repository].iter().any(|it| *it == name));
        found.ok_or_else(|| {
            Error::input(format!("the repository `{}` is not registered", text::shorten(name, 100)))
                .hint("`tribunal repo list` shows those that are, and `tribunal repo add` registers one")
        })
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
        let _turn = block_on(self.fetching.hold(&repo.name));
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

    /// An order for what the names stand for now. Only a full id that is here already spares a fetch.
    pub(super) fn resolve(
        &self,
        repo: &Repo,
        commit: Option<&str>,
        branch: Option<&str>,
        base: Option<&str>,
    ) -> Result<Order> {
        let mirror = self.mirror(repo);
        let is_id = |name: &str| matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_known = |name: &str| is_id(name) && mirror.commit(name).is_some();
        let is_settled = mirror.is_ready() && branch.is_none() && commit.into_iter().chain(base).all(is_known);
        let repo = if is_settled { repo.clone() } else { self.fetch(repo)? };
        let unknown =
            |what, name| Error::input(format!("`{}` is not a {what} in `{}`", text::shorten(name, 100), repo.name));
        let find = |name| {
            let by_id = || is_id(name).then(|| mirror.fetch_commit(&repo.source, name)).flatten();
            mirror.commit(name).or_else(by_id).ok_or_else(|| unknown("commit", name).hint("push it first"))
        };
        let head = match (commit, branch) {
            (Some(commit), _) => find(commit)?,
            (None, Some(branch)) => mirror.tip(branch).ok_or_else(|| unknown("branch", branch))?,
            (None, None) => return Err(Error::input("name what to review: `diff`, `commit` or `branch`")),
        };
        let topic = branch.filter(|branch| *branch != repo.default_branch);
        match (base.map(find).transpose()?, topic) {
            (None, None) => Ok(commit_order(&repo, head)),
            (base, topic) => span_order(&repo, &mirror, base.as_deref().unwrap_or("HEAD"), head, topic),
        }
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

/// An order with the default options.
pub(super) fn order(repo: Option<&Repo>, subject: Subject, description: String, lineage: String) -> Order {
    Order {
        repo: repo.map(|repo| repo.name.clone()),
        subject,
        description,
        branch: None,
        onto: None,
        lineage,
        intent: None,
        engines: Vec::new(),
        recipe: DEFAULT_RECIPE.to_owned(),
        author_model: None,
        allow_large: false,
        fresh: false,
    }
}

// Lineages are spelled as `tribunal review` spells them, so that both share one history.
pub(super) fn commit_order(repo: &Repo, head: String) -> Order {
    let (description, lineage) = (format!("commit {}", text::short_id(&head)), format!("from commit {head}"));
    order(Some(repo), Subject::Commits { base: None, head }, description, lineage)
}

/// `head` against its merge base with `other`.
pub(super) fn span_order(
    repo: &Repo,
    mirror: &Mirror,
    other: &str,
    head: String,
    branch: Option<&str>,
) -> Result<Order> {
    let name =
        branch.map_or(text::short_id(&head).to_owned(), |branch| format!("{branch} at {}", text::short_id(&head)));
    let against = if other == "HEAD" { &repo.default_branch } else { text::short_id(other) };
    let base = mirror.merge_base(other, &head);
    let base = base.ok_or_else(|| Error::input(format!("{name} has no history in common with {against}")))?;
    let first = mirror.first_commit(&base, &head)?;
    let first = first.ok_or_else(|| Error::input(format!("nothing to review: {name} is already in {against}")))?;
    let lineage = branch.map_or(format!("from commit {first}"), |branch| format!("branch {branch}"));
    let onto = (other != "HEAD" && other != base).then(|| other.to_owned());
    let subject = Subject::Commits { base: Some(base), head };
    Ok(Order {
        branch: branch.map(str::to_owned),
        onto,
        ..order(Some(repo), subject, format!("{name} against {against}"), lineage)
    })
}
