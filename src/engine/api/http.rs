//! The transport that all API engines share.

use std::error::Error;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, Request, RequestBuilder, redirect};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::rejection::Rejection;
use super::stream;
use crate::config::engine::ApiSpec;
use crate::config::file::MIB;
use crate::engine::Failure;
use crate::model::{FailureKind, root_cause, text};
use crate::sys::task;

/// A stream wraps every few letters of an answer in an event of some hundred bytes.
const BODY_LIMIT: usize = 32 * MIB;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A server, with what every request to it carries.
#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) client: Client,
    pub(super) headers: HeaderMap,
    pub(super) query: Option<String>,
}

/// A successful reply. Servers do not always stream when they are asked to, or refrain when they are not.
#[derive(Serialize, Deserialize)]
pub(super) enum Body {
    Whole(Value),
    Events(Vec<Value>),
}

/// Engines that need the same kind of client share one, so that the system's certificates are loaded once.
#[derive(Default)]
pub(in crate::engine) struct Clients([[OnceCell<Client>; 2]; 2]);

impl Clients {
    pub(super) async fn for_api(&self, api: &ApiSpec) -> Result<Client, Failure> {
        let (is_loopback, is_plain) = (api.is_loopback(), api.base_url.scheme() == "http");
        let shared = &self.0[usize::from(is_loopback)][usize::from(is_plain)];
        shared.get_or_try_init(|| client(is_loopback, is_plain)).await.cloned()
    }
}

async fn client(is_loopback: bool, is_plain: bool) -> Result<Client, Failure> {
    // A redirect would carry the key, and the code, to a server that the user did not name.
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("tribunal/", env!("CARGO_PKG_VERSION")));
    if is_loopback {
        builder = builder.no_proxy();
    }
    if is_plain {
        // Loading the system's certificates takes longer than a review by a local server.
        builder = builder.tls_certs_only([]);
    }
    let broken = |cause: &dyn Error| Failure::new(FailureKind::Failed, root_cause(cause));
    let built = task::on_thread(|| builder.build()).await.map_err(|cause| broken(&cause))?;
    built.map_err(|cause| broken(&cause))
}

impl Endpoint {
    pub(super) async fn fetch(&self, request: RequestBuilder) -> Result<Body, Rejection> {
        self.execute(request.build().map_err(|cause| Failure::new(FailureKind::Failed, root_cause(&cause)))?).await
    }

    /// Passes if the server answers and does not refuse the key. It need not know the route.
    pub(super) async fn probe(&self, url: &str) -> Result<(), Failure> {
        match self.fetch(self.client.get(url).timeout(Duration::from_secs(3))).await {
            Err(Rejection { failure, .. }) if failure.kind == FailureKind::Auth => Err(failure),
            Err(Rejection { failure, status: None, .. }) if failure.kind == FailureKind::Unavailable => Err(failure),
            _ => Ok(()),
        }
    }

    pub(super) async fn execute(&self, mut request: Request) -> Result<Body, Rejection> {
        request.headers_mut().extend(self.headers.clone());
        request.url_mut().set_query(self.query.as_deref());
        let url = request.url().to_string();
        let lost =
            |cause: reqwest::Error| Failure::new(FailureKind::Unavailable, format!("{url}: {}", root_cause(&cause)));
        let faulty = |what: &str| Failure::new(FailureKind::Failed, format!("the reply from {url} {what}"));

        let response = self.client.execute(request).await.map_err(lost)?;
        let status = response.status();
        let wait = retry_after(response.headers());
        let body = crate::sys::response::body(response, BODY_LIMIT).await.map_err(lost)?;
        let body = body.ok_or_else(|| faulty(&format!("is more than {} MiB", BODY_LIMIT / MIB)))?;
        let body = text::decode(&body);
        if status.is_success() {
            return Ok(parse(&body).ok_or_else(|| faulty("is not JSON").cure("check its `base_url`"))?);
        }
        if status.is_redirection() {
            return Err(faulty(&format!("is HTTP {status}")).cure("put the final address in its `base_url`").into());
        }
        let mut rejection = Rejection::new(&url, Some(status.as_u16().into()), &body);
        rejection.failure.retry_after = wait.or(rejection.failure.retry_after);
        Err(rejection)
    }
}

/// Goes by the content, since gateways mislabel it.
fn parse(body: &str) -> Option<Body> {
    match serde_json::from_str(body) {
        // Gemini streams a JSON list unless it is asked for events.
        Ok(Value::Array(chunks)) => Some(Body::Events(chunks)),
        Ok(whole) => Some(Body::Whole(whole)),
        Err(_) => {
            let is_stream =
                body.lines().any(|line| ["data:", "event:", ":"].iter().any(|start| line.starts_with(start)));
            is_stream.then(|| Body::Events(stream::events(body)))
        }
    }
}

/// `Retry-After` holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
    Timestamp::now().duration_until(date).try_into().ok()
}
