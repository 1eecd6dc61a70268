//! Accepts connections, closes those that stall, and drains the rest at the end.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::body::HttpBody;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

/// A client must send a body, and take a reply, at this many bytes a second or more.
const SLOWEST_RATE: u64 = 128 << 10;
/// Patience is counted in ticks of a shared clock, so that a request sets no timer of its own.
const PATIENT_TICKS: u32 = 16;
const DRAIN: Duration = Duration::from_secs(10);
const HEAD_BYTES: usize = 64 << 10;

/// How long the slowest client takes over so many bytes.
pub(crate) fn transfer_time(bytes: u64) -> Duration {
    Duration::from_micros(bytes.saturating_mul(1_000_000) / SLOWEST_RATE)
}

pub(crate) async fn serve(
    listener: TcpListener,
    routes: Router,
    patience: Duration,
    stop: impl Future<Output = ()>,
) {
    let tick = (patience / PATIENT_TICKS).max(Duration::from_millis(1));
    let (mut ticks, mut stop) = (interval(tick), std::pin::pin!(stop));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // Every tick is a message, which says whether the server is stopping.
    let clock = watch::Sender::new(false);
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    tokio::spawn(converse(stream, routes.clone(), clock.subscribe(), tick));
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

async fn converse(
    stream: TcpStream,
    routes: Router,
    mut clock: watch::Receiver<bool>,
    tick: Duration,
) {
    stream.set_nodelay(true).ok();
    let (routes, tick_ms) = (TowerToHyperService::new(routes), tick.as_millis() as u64);
    let tick_bytes = SLOWEST_RATE * tick_ms / 1000;
    // How long the client has left to take its reply and send the head of its next request.
    let ticks_left = &AtomicU64::new(PATIENT_TICKS.into());
    let service = service_fn(|request| {
        ticks_left.store(u64::MAX, Relaxed);
        let reply = routes.call(request);
        async move {
            reply.await.inspect(|reply| {
                let to_take = reply.body().size_hint().lower() / tick_bytes;
                ticks_left.store(u64::from(PATIENT_TICKS) + to_take, Relaxed);
            })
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
