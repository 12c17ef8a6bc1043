//! Where the NATS server is, and how to sign in. No error here repeats a credential.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::config::file;
use crate::model::{Error, Result};

/// `USER:PASSWORD` or a token, for those who keep it out of the process list.
const LOGIN_VARIABLE: &str = "TRIBUNAL_NATS_LOGIN";
const RECONNECT_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Nats {
    pub(crate) url: String,
    pub(crate) credentials: Option<PathBuf>,
    pub(crate) authority: Option<PathBuf>,
    /// A certificate and its key.
    pub(crate) client_certificate: Option<(PathBuf, PathBuf)>,
}

enum Login {
    Password { user: String, password: String },
    Token(String),
}

impl Login {
    fn parse(text: &str, decode: fn(&str) -> String) -> Self {
        match text.split_once(':') {
            Some((user, password)) => Self::Password { user: decode(user), password: decode(password) },
            None => Self::Token(decode(text)),
        }
    }
}

impl Nats {
    /// The client, which reconnects for ever, and the server's name for messages.
    pub(super) async fn connect(&self, client_name: &str) -> Result<(Client, String)> {
        let (address, login) = split(&self.url)?;
        let server = format!("{}://{}:{}", address.scheme(), address.host(), address.port());
        let in_environment = std::env::var(LOGIN_VARIABLE).ok().filter(|login| !login.is_empty());
        let options = match login.or(in_environment.map(|login| Login::parse(&login, str::to_owned))) {
            Some(Login::Password { user, password }) => ConnectOptions::with_user_and_password(user, password),
            Some(Login::Token(token)) => ConnectOptions::with_token(token),
            None => ConnectOptions::new(),
        };
        let options = self
            .with_files(options)?
            .name(client_name)
            .connection_timeout(Duration::from_secs(15))
            // A connection that died silently is given up after a few pings.
            .ping_interval(Duration::from_secs(5))
            .reconnect_delay_callback(|attempts| if attempts > 1 { RECONNECT_EVERY } else { Duration::ZERO })
            .event_callback(async |event| match event {
                Event::Connected => tracing::info!("connected to NATS"),
                Event::Disconnected => tracing::warn!("the connection to NATS is lost; trying again"),
                Event::ServerError(cause) => tracing::warn!(%cause, "NATS refused something"),
                _ => {}
            });
        let client = options.connect(address).await.map_err(|cause| {
            let hint = match cause.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    format!("put USER:PASSWORD or a token in {LOGIN_VARIABLE}, or pass --nats-creds")
                }
                _ if cause.kind() == ConnectErrorKind::Tls || cause.to_string().to_lowercase().contains("certif") => {
                    "check --nats-ca, and --nats-cert and --nats-key if the server wants a certificate".to_owned()
                }
                _ => "check that `nats-server --jetstream` runs there, and whether it uses TLS".to_owned(),
            };
            Error::failure(format!("cannot connect to NATS at {server}: {cause}")).hint(hint)
        })?;
        Ok((client, server))
    }

    fn with_files(&self, mut options: ConnectOptions) -> Result<ConnectOptions> {
        if let Some(path) = &self.credentials {
            let text = read(path)?;
            let is_seed = |word: &str| word.starts_with("SU") && word.chars().all(|c| c.is_ascii_alphanumeric());
            options = match text.trim() {
                seed if is_seed(seed) => options.nkey(seed.to_owned()),
                _ => options.credentials(&text).map_err(|_| {
                    Error::input(format!("{}: neither a NATS credentials file nor a user's NKey seed", path.display()))
                })?,
            };
        }
        if let Some(path) = &self.authority {
            options = options.add_root_certificates(pem(path, "CERTIFICATE")?).require_tls(true);
        }
        if let Some((certificate, key)) = &self.client_certificate {
            let (certificate, key) = (pem(certificate, "CERTIFICATE")?, pem(key, "PRIVATE KEY")?);
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        Ok(options)
    }
}

fn read(path: &std::path::Path) -> Result<String> {
    Ok(crate::model::text::decode(&file::read(path, file::MIB)?).into_owned())
}

/// The client reads the file again whenever it connects, and would not say which one is at fault.
fn pem(path: &std::path::Path, label: &str) -> Result<PathBuf> {
    if read(path)?.contains(&format!("{label}-----")) {
        Ok(path.to_owned())
    } else {
        Err(Error::input(format!("{}: it holds no {} in PEM form", path.display(), label.to_lowercase())))
    }
}

/// The login is cut off first, so that no part of a badly escaped password can pass for a host.
fn split(url: &str) -> Result<(ServerAddr, Option<Login>)> {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or(("nats", url.trim()));
    let (login, place) = rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
    let address = format!("{scheme}://{place}").parse::<ServerAddr>().ok();
    let address = address.filter(|_| matches!(scheme, "nats" | "tls") && place.starts_with(|c| !":/?#".contains(c)));
    let address =
        address.ok_or_else(|| Error::input("--nats takes one URL such as nats://HOST:4222 or tls://HOST:4222"))?;
    let unescape = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok((address, login.map(|login| Login::parse(login, unescape))))
}
