//! The HTTP server: MLflow's scoring protocol, features, pushes, metrics and the console.

// A handler's future nests those of the Redis client, and the compiler walks them all to prove it `Send`.
#![recursion_limit = "256"]

mod access;
mod body;
mod chores;
mod connections;
mod console;
mod failure;
mod lanes;
mod metrics;
mod openapi;
mod predict;
mod push;
mod reply;
mod status;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::Router;
use axum::routing::{get, post};
use skewless_core::{Error, Kind, Result};
use skewless_io::Bounds;
use skewless_serving::Service;
use tokio::sync::Semaphore;

pub use access::{Access, Token};
use chores::Chores;
use connections::Traffic;
use failure::Failure;
use lanes::Lanes;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    pub rows: usize,
    pub connections: usize,
    /// For computing one request, with its wait for a turn.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            body_bytes: 64 << 20,
            rows: 100_000,
            connections: 10_000,
            time: Duration::from_secs(300),
        }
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
    current: ArcSwap<Service>,
    access: Access,
    traffic: Traffic,
    limits: Limits,
    patience: Duration,
    lanes: Lanes,
    body_memory: Arc<Semaphore>,
}

impl App {
    /// A request keeps to the service that it starts with.
    fn service(&self) -> Arc<Service> {
        self.current.load_full()
    }
}

/// A server that has its address, and is ready to run.
pub struct Server {
    listener: TcpListener,
    app: App,
}

impl Server {
    /// For programs on this machine. It refuses an address other than loopback.
    pub fn bind(address: &str, service: Service, limits: Limits) -> Result<Server> {
        Server::bind_for(Access::Local, address, service, limits)
    }

    pub fn bind_for(
        access: Access,
        address: &str,
        service: Service,
        mut limits: Limits,
    ) -> Result<Server> {
        // Bundles, logs and the store need descriptors too.
        const SPARE_FILES: usize = 256;
        let refused =
            |error| Error::wrap(Kind::Io, error).context(format!("can't listen on {address}"));
        let addresses: Vec<_> = address.to_socket_addrs().map_err(refused)?.collect();
        if matches!(access, Access::Local)
            && !addresses.iter().all(|address| address.ip().to_canonical().is_loopback())
        {
            return Err(Error::definition(format!(
                "without tokens, whoever can reach {address} could read features and push rows"
            ))
            .hint("set SKEWLESS_TOKENS=NAME:SCOPE:SECRET, or pass --allow-anyone"));
        }
        let files = rlimit::increase_nofile_limit(
            limits.connections.saturating_add(2 * SPARE_FILES) as u64,
        )
        .map_err(failed)? as usize;
        limits.connections =
            limits.connections.min(files.saturating_sub(2 * SPARE_FILES).max(files / 2));
        let app = App {
            lanes: Lanes::new(),
            current: ArcSwap::from_pointee(service),
            access,
            traffic: Traffic::new(),
            limits,
            patience: PATIENCE,
            body_memory: Arc::new(Semaphore::new(limits.body_memory())),
        };
        Ok(Server { listener: TcpListener::bind(&addresses[..]).map_err(refused)?, app })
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
        let app = Arc::new(self.app);
        let chores = Chores::start(&app);
        // On one core, a scheduler that can steal work only costs.
        let mut runtime = match std::thread::available_parallelism().map_or(1, usize::from) {
            1 => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.enable_all().build().map_err(failed)?;
        let served = runtime.block_on(async {
            self.listener.set_nonblocking(true)?;
            connections::serve(self.listener.try_into()?, &app, routes(app.clone()), stop()?).await;
            Ok(())
        });
        // Work whose client has gone, or has been given up on, is not waited for long.
        runtime.shutdown_timeout(Duration::from_secs(2));
        chores.finish();
        served.map_err(failed)
    }
}

fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/invocations", post(predict::only_model))
        .route("/models/{name}/invocations", post(predict::named_model))
        .route("/features/{name}", post(predict::features))
        .route("/trace/{name}", post(predict::trace))
        .route("/tables/{name}/rows", post(push::rows))
        .route("/ping", get(status::ping))
        .route("/health", get(status::health))
        .route("/version", get(status::version))
        .route("/models", get(status::models))
        .route("/openapi.json", get(status::openapi))
        .route("/metrics", get(status::metrics))
        .route("/status", get(status::status))
        .route("/catalogue", get(status::catalogue))
        .route("/", get(console::file))
        .route("/console/{*file}", get(console::file))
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
    Error::wrap(Kind::Io, error).context("the server failed")
}
