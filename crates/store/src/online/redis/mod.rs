//! The shared back end: Redis or Valkey, alone or as a cluster.

mod client;
mod commit;
mod links;
mod names;
mod nodes;
mod session;
mod settings;
mod topology;
mod write;

use std::sync::Arc;
use std::time::Duration;

use skewless_core::fork::PerProcess;
use skewless_core::{Error, Result};
use tokio::runtime::{Builder, Runtime};

pub use session::{Answered, Session};

use client::{Batch, Client};
use names::Names;
use settings::Settings;

/// The longest that a read waits for a server that is down or hung.
pub const TIMEOUT: Duration = Duration::from_secs(2);

/// Its futures need a tokio runtime with I/O and time enabled, or [`Shared::block_on`].
pub struct Shared {
    client: Client,
    namespace: String,
}

impl Shared {
    pub const TIMEOUT: Duration = TIMEOUT;

    /// Checks the settings. It connects only when it is used.
    pub fn new(url: &str, namespace: &str) -> Result<Arc<Shared>> {
        let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        if namespace.is_empty() || !namespace.chars().all(is_plain) {
            return Err(Error::definition(format!("`{namespace}` can't be a namespace"))
                .hint("use letters, digits, `_`, `-` and `.`"));
        }
        let client = Client::new(Settings::parse(url)?);
        Ok(Arc::new(Shared { client, namespace: namespace.to_owned() }))
    }

    /// Runs a future for a caller that has no runtime.
    ///
    /// # Panics
    /// If it is called from async code.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        // Never dropped, so that a `Shared` can be, even within async code.
        static RUNTIME: PerProcess<Runtime> = PerProcess::new();
        let runtime = RUNTIME.get_or_init(|| {
            let mut builder = Builder::new_multi_thread();
            builder.worker_threads(1).thread_name("skewless-redis").enable_all();
            builder.build().expect("the system can start a thread")
        });
        runtime.block_on(future)
    }

    /// Checks that reads are being answered, by the nodes of a cluster too.
    pub async fn ping(&self) -> Result<()> {
        // A node answers PING even while its cluster is down.
        let mut batch = Batch::default();
        for key in self.names("").registries() {
            batch.add("EXISTS", &key);
        }
        self.client.read(&batch).await.map(drop)
    }

    fn names<'a>(&'a self, table: &'a str) -> Names<'a> {
        Names { namespace: &self.namespace, table }
    }
}
