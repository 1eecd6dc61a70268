//! Accepts connections up to a limit, closes those that stall, and drains the rest at the end.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::body::HttpBody;
use axum::response::IntoResponse;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use crate::app::App;
use crate::body::discard;
use crate::failure::Failure;
use crate::limits::SLOWEST_RATE;
use crate::routes::dispatch;

/// The idle timeout is counted in ticks of a shared clock, so that a request sets no timer of its own.
const IDLE_TICKS: u32 = 16;
const DRAIN: Duration = Duration::from_secs(10);
const HEAD_BYTES: usize = 64 << 10;

/// This many connections beyond the limit get one reply. A newer one displaces the oldest.
const TURNED_AWAY: usize = 128;

/// Counts a connection for as long as it is open.
struct Open(Arc<App>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.traffic.connections.fetch_sub(1, Relaxed);
    }
}

pub(crate) async fn serve(
    listener: TcpListener,
    app: &Arc<App>,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let tick = (app.idle_timeout / IDLE_TICKS).max(Duration::from_millis(1));
    let (mut ticks, mut stop) = (interval(tick), std::pin::pin!(stop));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // Every tick is a message, which says whether the server is stopping.
    let clock = watch::Sender::new(false);
    let mut surplus = VecDeque::<JoinHandle<()>>::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let (others, open) = (app.traffic.connections.fetch_add(1, Relaxed), Open(app.clone()));
                    if others < app.limits.connections {
                        tokio::spawn(serve_connection(stream, open, router.clone(), clock.subscribe(), tick));
                        continue;
                    }
                    surplus.retain(|task| !task.is_finished());
                    surplus.push_back(tokio::spawn(turn_away(stream, open, router.clone())));
                    if surplus.len() > TURNED_AWAY && let Some(oldest) = surplus.pop_front() {
                        oldest.abort();
                        oldest.await.ok();
                    }
                }
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
                // Most likely no file descriptor is left, until some connection closes.
                Err(error) => {
                    tracing::warn!("can't accept a connection: {error}");
                    sleep(Duration::from_millis(250)).await;
                }
            },
            _ = ticks.tick() => drop(clock.send_replace(false)),
            () = &mut stop => break,
        }
    }
    drop(listener);
    clock.send_replace(true);
    timeout(DRAIN, clock.closed()).await.ok();
}

/// A full server is still alive, and that is when its metrics are most wanted.
async fn turn_away(stream: TcpStream, open: Open, router: Router) {
    let (app, router) = (&open.0, &TowerToHyperService::new(router));
    let refuse = |mut request: Request<Incoming>| async move {
        let is_probe = request.method() != Method::POST
            && matches!(request.uri().path(), "/ping" | "/metrics");
        if is_probe && app.access.authorize(&mut request).is_ok() {
            return Ok(router.call(request).await.into_response());
        }
        // Unread bytes would turn the close into a reset, which hides the reply.
        let mut body = request.into_body();
        while let Some(Ok(_)) = body.frame().await {}
        app.traffic.count(429);
        Ok::<_, Infallible>(Failure::too_many_connections(app.limits.connections).into_response())
    };
    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_header_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service_fn(refuse));
    timeout(Duration::from_secs(1), connection).await.ok();
}

async fn serve_connection(
    stream: TcpStream,
    open: Open,
    router: Router,
    mut clock: watch::Receiver<bool>,
    tick: Duration,
) {
    stream.set_nodelay(true).ok();
    let (router, tick_ms) = (TowerToHyperService::new(router), tick.as_millis() as u64);
    let tick_bytes = SLOWEST_RATE * tick_ms / 1000;
    // How long the client has left to take its reply and send the head of its next request.
    let ticks_left = &AtomicU64::new(IDLE_TICKS.into());
    let app = &open.0;
    let service = service_fn(|mut request: Request<Incoming>| {
        ticks_left.store(u64::MAX, Relaxed);
        let is_post = request.method() == Method::POST;
        // Probes, scrapes and the console would dilute the share of errors.
        let is_counted = is_post && !request.uri().path().starts_with("/trace/");
        let authorized = app.access.authorize(&mut request);
        let (request, router) = (request.map(axum::body::Body::new), &router);
        async move {
            let reply = match authorized {
                Ok(()) => dispatch(app, router, request).await,
                Err(refusal) => {
                    let (head, body) = request.into_parts();
                    discard(&head.headers, body, app);
                    refusal.into_response()
                }
            };
            let to_take = reply.body().size_hint().lower() / tick_bytes;
            ticks_left.store(u64::from(IDLE_TICKS) + to_take, Relaxed);
            if is_counted {
                app.traffic.count(reply.status().as_u16());
            }
            Ok::<_, Infallible>(reply)
        }
    });
    let connection = http1::Builder::new()
        .max_header_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection);
    loop {
        tokio::select! {
            biased;
            _ = &mut connection => return,
            ticked = clock.changed() => {
                if ticked.is_err() || ticks_left.fetch_sub(1, Relaxed) == 0 {
                    return;
                }
                if *clock.borrow() {
                    connection.as_mut().graceful_shutdown();
                }
            }
        }
    }
}
