//! Requests to a forge: paced, bounded, read to the last page, and sent to no other host.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::app::{self, Lease};
use super::{Address, Host};
use crate::config::ForgeKind;
use crate::config::file::MIB;
use crate::mask::mask;
use crate::model::{Error, ErrorKind, root_cause, text};
use crate::sys::task;

pub(super) const ATTEMPTS: u32 = 4;
const TIMEOUT: Duration = Duration::from_mins(1);
/// What GitHub asks for when it names no time.
const USUAL_WAIT: Duration = Duration::from_mins(1);
const LONGEST_WAIT: Duration = Duration::from_mins(3);
const MAX_PAGES: usize = 1000;
const BODY_LIMIT: usize = 64 * MIB;

pub(super) type Reply<T> = Result<T, Fault>;

pub(super) struct Fault {
    /// `None` if no readable answer came.
    pub(super) status: Option<u16>,
    pub(super) error: Error,
    /// The fields of the request that GitLab names as invalid.
    pub(super) invalid_fields: Vec<String>,
}

impl Fault {
    fn new(status: Option<u16>, error: Error) -> Self {
        Self { status, error, invalid_fields: Vec::new() }
    }

    /// Whether the forge may have done the work after all.
    pub(super) fn is_unsure(&self) -> bool {
        self.error.kind != ErrorKind::Interrupted && self.status.is_none_or(|status| status >= 500)
    }

    /// Whether the forge understood, and will not take this content.
    pub(super) fn is_misfit(&self) -> bool {
        matches!(self.status, Some(400 | 422))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

/// `None` where the forge has no such thing, or does not show it to this token.
pub(super) fn unless_denied<T>(reply: Reply<T>) -> Reply<Option<T>> {
    match reply {
        Err(Fault { status: Some(403..=405), .. }) => Ok(None),
        reply => reply.map(Some),
    }
}

struct Answer {
    status: u16,
    headers: HeaderMap,
    text: String,
}

impl Answer {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// How long a rate limit lasts, if this is one.
    fn demanded_wait(&self) -> Option<Duration> {
        let after = self.header("retry-after").parse().ok();
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let reset = self.header("x-ratelimit-reset").parse::<u64>().ok().map(|at| at.saturating_sub(now).max(1));
        let stated = after.or(reset.filter(|_| self.header("x-ratelimit-remaining") == "0"));
        let is_limit = match self.status {
            403 => stated.is_some() || self.text.contains("rate limit"),
            status => status == 429,
        };
        is_limit.then(|| stated.map_or(USUAL_WAIT, Duration::from_secs))
    }
}

#[derive(serde::Deserialize)]
struct Installation {
    id: u64,
}

pub(super) struct Http {
    pub(super) host: Host,
    project: String,
    /// The token that the host's app was last lent.
    lease: RefCell<Option<Lease>>,
    client: reqwest::Client,
    runtime: Handle,
    cancel: CancellationToken,
    last_write: Cell<Option<Instant>>,
}

impl Http {
    pub(super) fn new(address: &Address, runtime: Handle, cancel: CancellationToken) -> Result<Self, Error> {
        let host = address.host.clone();
        if host.app.is_some() {
            host.require_token()?;
        }
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("tribunal/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT);
        if host.api.starts_with("http:") {
            // A proxy could read the token, and loading certificates is slow.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client = builder.build().map_err(|cause| Error::failure(format!("no HTTP client: {cause}")))?;
        let project = address.project.clone();
        Ok(Self { host, project, lease: RefCell::default(), client, runtime, cancel, last_write: Cell::new(None) })
    }

    /// The host's own, or else one that its app is lent afresh whenever the last is about to expire.
    pub(super) fn token(&self) -> Reply<Option<String>> {
        if !self.lease.borrow().as_ref().is_some_and(Lease::is_fresh) {
            self.lease.replace(self.borrow_token(None)?);
        }
        Ok(self.lease.borrow().as_ref().map(|lease| lease.token.clone()).or(self.host.token.clone()))
    }

    /// For this project alone, with these permissions or else all of the app's. `None` if there is no app.
    pub(super) fn borrow_token(&self, permissions: Option<Value>) -> Reply<Option<Lease>> {
        let Some(app) = &self.host.app else { return Ok(None) };
        let proof = app::signed_token(app).map_err(|error| Fault::new(None, error))?;
        let as_app = |method, path: &str, body| self.send_as(Some(&proof), method, &self.url(path), body, true);
        let path = format!("repos/{}/installation", self.project);
        let installation: Installation = self.decode(&path, &as_app(Method::GET, &path, None)?)?;
        let mut wanted = json!({"repositories": [self.project.rsplit('/').next()]});
        if let Some(permissions) = permissions {
            wanted["permissions"] = permissions;
        }
        let path = format!("app/installations/{}/access_tokens", installation.id);
        self.decode(&path, &as_app(Method::POST, &path, Some(&wanted))?).map(Some)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Reply<T> {
        self.decode(path, &self.send(Method::GET, &self.url(path), None, true)?)
    }

    /// Every page. They are asked for by number, since a `Link` could lead anywhere.
    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Reply<Vec<T>> {
        let (key, size) = if self.host.kind == ForgeKind::Gitea { ("limit", 50) } else { ("per_page", 100) };
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let answer =
                self.send(Method::GET, &self.url(&format!("{path}{joint}{key}={size}&page={page}")), None, true)?;
            let items = self.decode::<Option<Vec<T>>>(path, &answer)?.unwrap_or_default();
            let was_empty = items.is_empty();
            all.extend(items);
            // Gitea gives only a total, which also counts items that it hides.
            let total: usize = answer.header("x-total-count").parse().unwrap_or(0);
            let is_short = all.len() < total && (!was_empty || page * size < total);
            if !(is_short
                || answer.header("link").contains(r#"rel="next""#)
                || !answer.header("x-next-page").is_empty())
            {
                return Ok(all);
            }
        }
        Err(Fault::new(None, self.error(&format!("{path} has over {MAX_PAGES} pages"))))
    }

    /// Use this only for a write that does no harm when it is repeated.
    pub(super) fn set(&self, method: Method, path: &str, body: &Value) -> Reply<()> {
        self.pace()?;
        self.send(method, &self.url(path), Some(body), true).map(drop)
    }

    /// Sent again only after a rate limit. After any other failure, the caller must look first.
    pub(super) fn create(&self, path: &str, body: &Value) -> Reply<()> {
        self.pace()?;
        self.send(Method::POST, &self.url(path), Some(body), false).map(drop)
    }

    /// GitHub's answer, with its `data` and `errors`. It is null where the token may not use GraphQL.
    pub(super) fn graphql(&self, query: &str, variables: Value) -> Reply<Value> {
        if query.starts_with("mutation") {
            self.pace()?;
        }
        let url = format!("{}/graphql", self.host.api.trim_end_matches("/v3"));
        let body = json!({"query": query, "variables": variables});
        let answer = unless_denied(self.send(Method::POST, &url, Some(&body), true))?;
        let answer: Option<Value> = answer.map(|answer| self.decode("graphql", &answer)).transpose()?;
        Ok(answer.unwrap_or_default())
    }

    pub(super) fn back_off(&self, attempt: u32) -> Reply<()> {
        self.sleep(Duration::from_millis(250) * 2u32.pow(attempt))
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.host.api)
    }

    /// GitHub asks for a second between writes.
    fn pace(&self) -> Reply<()> {
        let gap = Duration::from_millis(if self.host.kind == ForgeKind::GitHub { 1000 } else { 100 });
        self.last_write.get().map_or(Ok(()), |last| self.sleep(gap.saturating_sub(last.elapsed())))?;
        self.last_write.set(Some(Instant::now()));
        Ok(())
    }

    fn send(&self, method: Method, url: &str, body: Option<&Value>, is_repeatable: bool) -> Reply<Answer> {
        self.send_as(self.token()?.as_deref(), method, url, body, is_repeatable)
    }

    fn send_as(
        &self,
        token: Option<&str>,
        method: Method,
        url: &str,
        body: Option<&Value>,
        is_repeatable: bool,
    ) -> Reply<Answer> {
        let what = format!("{method} {}", url.trim_start_matches(&self.host.api).split('?').next().unwrap_or(url));
        let mut attempt = 0;
        loop {
            attempt += 1;
            let fault = match self.wait_for(self.exchange(token, method.clone(), url, body))? {
                Ok(answer) if (200..300).contains(&answer.status) => return Ok(answer),
                Ok(answer) => match answer.demanded_wait() {
                    Some(wait) if wait <= LONGEST_WAIT && attempt < ATTEMPTS => {
                        self.sleep(wait)?;
                        continue;
                    }
                    Some(wait) => {
                        let wait = humantime::format_duration(wait);
                        let error = self.error(&format!("{what} hit a rate limit that lasts another {wait}"));
                        Fault::new(Some(429), error)
                    }
                    None => self.refusal(&what, &answer, token),
                },
                Err(trouble) => Fault::new(None, self.error(&format!("{what} {trouble}"))),
            };
            if !(is_repeatable && fault.is_unsure() && attempt < ATTEMPTS) {
                return Err(fault);
            }
            self.back_off(attempt)?;
        }
    }

    async fn exchange(
        &self,
        token: Option<&str>,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Answer, String> {
        let unanswered = |cause: reqwest::Error| format!("got no answer: {}", root_cause(&cause));
        let mut request = self.client.request(method, url).header("accept", "application/json");
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(unanswered)?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = crate::sys::response::body(response, BODY_LIMIT).await.map_err(unanswered)?;
        let body = body.ok_or_else(|| format!("was answered with more than {} MiB", BODY_LIMIT / MIB))?;
        Ok(Answer { status, headers, text: String::from_utf8_lossy(&body).into_owned() })
    }

    fn refusal(&self, what: &str, answer: &Answer, token: Option<&str>) -> Fault {
        let text = token.map_or(answer.text.clone(), |token| answer.text.replace(token, "[redacted]"));
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let said = ["message", "error", "errors"].iter().filter_map(|key| body.get(key));
        let said: String = said.map(|it| format!(": {}", it.as_str().map_or(it.to_string(), str::to_owned))).collect();
        let error = self.error(&format!("{what} was answered with {}{said}", answer.status));
        let error = match answer.status {
            300..=399 => error.hint("redirects are not followed: if the project has moved, use its new address"),
            401 | 403 | 404 => error.hint(self.host.token_advice()),
            _ => error,
        };
        let invalid_fields = body["message"].as_object().into_iter().flat_map(|it| it.keys().cloned()).collect();
        Fault { status: Some(answer.status), error, invalid_fields }
    }

    fn decode<T: DeserializeOwned>(&self, path: &str, answer: &Answer) -> Reply<T> {
        serde_json::from_str(&answer.text).map_err(|cause| {
            let error =
                self.error(&format!("the answer for {path} is not in the format of {}: {cause}", self.host.kind));
            Fault::new(None, error)
        })
    }

    /// A forge or a proxy may quote the request.
    fn error(&self, message: &str) -> Error {
        let message = self.host.token.iter().fold(message.to_owned(), |text, token| text.replace(token, "[redacted]"));
        Error::failure(format!("{}: {}", self.host.web, text::shorten(&mask(&text::one_line(&message)), 500)))
    }

    fn sleep(&self, length: Duration) -> Reply<()> {
        self.wait_for(async { tokio::time::sleep(length).await })
    }

    fn wait_for<T>(&self, work: impl Future<Output = T>) -> Reply<T> {
        let finished = task::wait_for(&self.runtime, self.cancel.run_until_cancelled(work));
        finished.ok_or_else(|| Fault::new(None, Error::interrupted()))
    }
}
