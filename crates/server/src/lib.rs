//! The HTTP server: MLflow's scoring protocol, features, pushes and health.

mod body;
mod failure;
mod predict;
mod push;
mod reply;
mod status;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use skewless::{Error, Kind, Result, Service};
use tokio::sync::Semaphore;

use failure::Failure;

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

/// How many large or slow requests may be computed at once, off the I/O threads. The next gets a 429.
const SLOW_REQUESTS: usize = 128;

struct App {
    service: Service,
    limits: Limits,
    slow_requests: Arc<Semaphore>,
}

impl App {
    /// Runs work that would hold up other clients on a thread of its own.
    async fn off_io_threads<T: Send + 'static>(
        self: &Arc<App>,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let permit =
            self.slow_requests.clone().try_acquire_owned().map_err(|_| Failure::overloaded())?;
        let app = self.clone();
        let done = tokio::task::spawn_blocking(move || (work(&app), drop(permit)).0).await;
        Ok(done.map_err(|error| Error::new(Kind::Internal, error.to_string()))??)
    }
}

/// A server that has its address, and is ready to run.
pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
}

impl Server {
    pub fn bind(address: &str, service: Service, limits: Limits) -> Result<Server> {
        let listener = TcpListener::bind(address)
            .map_err(|error| Error::new(Kind::Io, format!("can't listen on {address}: {error}")))?;
        Ok(Server {
            listener,
            app: Arc::new(App {
                service,
                limits,
                slow_requests: Arc::new(Semaphore::new(SLOW_REQUESTS)),
            }),
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(failed)
    }

    /// Serves until SIGINT or SIGTERM, and then finishes the requests in hand.
    pub fn run(self) -> Result<()> {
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
        runtime
            .enable_all()
            .build()
            .and_then(|runtime| runtime.block_on(self.serve()))
            .map_err(failed)
    }

    async fn serve(self) -> std::io::Result<()> {
        const DRAIN: Duration = Duration::from_secs(10);
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let served = axum::serve(listener, routes(self.app)).with_graceful_shutdown(stop_signal()?);
        let signal = stop_signal()?;
        tokio::select! {
            served = served => served,
            () = async { signal.await; tokio::time::sleep(DRAIN).await } => Ok(()),
        }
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
