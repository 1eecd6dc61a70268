//! The HTTP server: MLflow's scoring protocol, features, pushes and health.

mod body;
mod connections;
mod failure;
mod lanes;
mod openapi;
mod predict;
mod push;
mod reply;
mod status;

use std::net::{SocketAddr, TcpListener};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::routing::{get, post};
use skewless::{Bounds, Error, Kind, Result, Service};
use tokio::sync::Semaphore;

use failure::Failure;
use lanes::Lanes;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    pub rows: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { body_bytes: 64 << 20, rows: 100_000 }
    }
}

impl Limits {
    fn bounds(self) -> Bounds {
        const EXPANSION: usize = 4;
        Bounds { rows: self.rows, bytes: self.body_bytes.saturating_mul(EXPANSION).max(16 << 20) }
    }

    /// How many bytes all the large bodies in hand may hold.
    fn body_memory(self) -> usize {
        self.body_bytes.saturating_mul(16).clamp(256 << 20, Semaphore::MAX_PERMITS)
    }
}

/// Longer than the minute for which load balancers commonly keep an idle connection.
const PATIENCE: Duration = Duration::from_secs(75);

struct App {
    service: Service,
    limits: Limits,
    patience: Duration,
    lanes: Lanes,
    body_memory: Arc<Semaphore>,
    openapi: OnceLock<Bytes>,
}

/// A server that has its address, and is ready to run.
pub struct Server {
    listener: TcpListener,
    app: App,
}

impl Server {
    pub fn bind(address: &str, service: Service, limits: Limits) -> Result<Server> {
        let listener = TcpListener::bind(address)
            .map_err(|error| Error::new(Kind::Io, format!("can't listen on {address}: {error}")))?;
        let app = App {
            lanes: Lanes::new(),
            service,
            limits,
            patience: PATIENCE,
            body_memory: Arc::new(Semaphore::new(limits.body_memory())),
            openapi: OnceLock::new(),
        };
        Ok(Server { listener, app })
    }

    /// Sets how long a client may be idle, or stall, before its connection is closed.
    pub fn with_patience(mut self, patience: Duration) -> Server {
        self.app.patience = patience;
        self
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(failed)
    }

    /// Serves until SIGINT or SIGTERM, and then finishes the requests in hand.
    pub fn run(self) -> Result<()> {
        self.run_with(stop_signal)
    }

    /// The same, until `stop` is ready. It leaves signals alone.
    pub fn run_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        self.run_with(|| Ok(stop))
    }

    fn run_with<F: Future<Output = ()>>(
        self,
        stop: impl FnOnce() -> std::io::Result<F>,
    ) -> Result<()> {
        let mut upkeep = self.app.service.upkeep();
        upkeep.recover();
        let (_running, stopped) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                upkeep.run();
            }
        });
        // On one core, a scheduler that can steal work only costs.
        let mut runtime = match std::thread::available_parallelism().map_or(1, usize::from) {
            1 => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.enable_all().build().map_err(failed)?;
        let served = runtime.block_on(async {
            self.listener.set_nonblocking(true)?;
            let (listener, patience) = (self.listener.try_into()?, self.app.patience);
            connections::serve(listener, routes(Arc::new(self.app)), patience, stop()?).await;
            Ok(())
        });
        // Work whose client has gone, or has been given up on, is not waited for long.
        runtime.shutdown_timeout(Duration::from_secs(2));
        served.map_err(failed)
    }
}

fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/invocations", post(predict::only_model))
        .route("/models/{name}/invocations", post(predict::named_model))
        .route("/features/{name}", post(predict::features))
        .route("/tables/{name}/rows", post(push::rows))
        .route("/ping", get(status::ping))
        .route("/health", get(status::health))
        .route("/version", get(status::version))
        .route("/models", get(status::models))
        .route("/openapi.json", get(status::openapi))
        .fallback(Failure::no_route)
        .method_not_allowed_fallback(Failure::wrong_method)
        .with_state(app)
}

fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn failed(error: std::io::Error) -> Error {
    Error::new(Kind::Io, format!("the server failed: {error}"))
}
