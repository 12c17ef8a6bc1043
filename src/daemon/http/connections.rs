//! Accepts connections, and bounds how many there are and how long each may take.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::sys::task;

const MAX_CONNECTIONS: u32 = 512;
/// Also how long a connection may be idle.
const HEADER_DEADLINE: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// Bounds a client that stops reading. It allows for the slowest request, which is a clone.
const LIFETIME: Duration = Duration::from_mins(20);
/// After this, the request under way is a connection's last.
const REUSE: Duration = Duration::from_mins(4);

/// Returns once `closing` is cancelled and the requests under way are answered.
pub(in crate::daemon) async fn accept(listener: TcpListener, router: Router, closing: CancellationToken) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    let next = async || (slots.clone().acquire_owned().await, listener.accept().await);
    while let Some((slot, accepted)) = closing.run_until_cancelled(next()).await {
        match accepted {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                let served = converse(stream, router.clone(), closing.clone());
                task::spawn(async move { (served.await, drop(slot)) });
            }
            Err(cause) => {
                tracing::warn!(%cause, "a connection could not be accepted");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    let _ = slots.acquire_many(MAX_CONNECTIONS).await;
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin + 'static, router: Router, closing: CancellationToken) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_DEADLINE).max_buf_size(MAX_HEADER_BYTES);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    tokio::select! {
        _ = &mut connection => return,
        _ = timeout(REUSE, closing.cancelled()) => connection.as_mut().graceful_shutdown(),
    }
    let _ = timeout(LIFETIME - REUSE, connection).await;
}

#[cfg(test)]
mod tests {
    use axum::extract::Request;
    use axum::routing::post;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::super::route::read_body;
    use super::*;

    /// What the server says to a client that sends this much and stalls, and when it hangs up.
    async fn stall_after(sent: &str) -> (String, u64) {
        let router = Router::new().route("/", post(async |request: Request| read_body(request.into_body(), 100).await));
        let ((mut client, server), started) = (tokio::io::duplex(4096), tokio::time::Instant::now());
        tokio::spawn(converse(server, router, CancellationToken::new()));
        client.write_all(sent.as_bytes()).await.unwrap();
        let mut answer = String::new();
        client.read_to_string(&mut answer).await.unwrap();
        (answer, started.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn a_stalled_client_is_dropped() {
        assert_eq!(stall_after("POST / HTTP/1.1\r\nHost: a").await.1, 10);
        let (answer, seconds) = stall_after("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{").await;
        assert!(answer.starts_with("HTTP/1.1 408") && seconds == 30, "{answer} after {seconds} s");
    }
}
