//! The HTTP server: MLflow's scoring protocol, features, pushes, metrics and the console.
//!
//! A request comes in through `connections`, passes `access`, has its `body` read, and goes from one
//! of the `routes` to `skewless_serving`. It leaves as a `reply` or a `failure`.

// A handler's future nests those of the Redis client, and the compiler walks them all to prove it `Send`.
#![recursion_limit = "256"]

mod access;
mod app;
mod body;
mod connections;
mod failure;
mod limits;
mod metrics;
mod openapi;
mod reply;
mod routes;
mod traffic;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use skewless_core::{Error, Kind, Result};
use skewless_serving::{Admission, LiveService, Service};

pub use access::{Access, Token};
use app::App;
use limits::IDLE_TIMEOUT;
pub use limits::Limits;
use traffic::Traffic;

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
            service: LiveService::new(service),
            admission: Admission::new(limits.body_bytes, limits.rows, limits.time),
            access,
            traffic: Traffic::new(),
            limits,
            idle_timeout: IDLE_TIMEOUT,
        };
        Ok(Server { listener: TcpListener::bind(&addresses[..]).map_err(refused)?, app })
    }

    /// Sets how long a client may be idle, or stall, before its connection is closed.
    pub fn with_idle_timeout(mut self, idle_timeout: Duration) -> Server {
        self.app.idle_timeout = idle_timeout;
        self
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(failed)
    }

    /// Serves until SIGINT or SIGTERM, and then finishes the requests in progress.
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
        let background = app.service.start_background_tasks();
        // On one core, a scheduler that can steal work only costs.
        let mut runtime = match std::thread::available_parallelism().map_or(1, usize::from) {
            1 => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.enable_all().build().map_err(failed)?;
        let served = runtime.block_on(async {
            self.listener.set_nonblocking(true)?;
            connections::serve(
                self.listener.try_into()?,
                &app,
                routes::router(app.clone()),
                stop()?,
            )
            .await;
            Ok(())
        });
        // Work whose client has gone, or has been given up on, is not waited for long.
        runtime.shutdown_timeout(Duration::from_secs(2));
        background.finish();
        served.map_err(failed)
    }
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
