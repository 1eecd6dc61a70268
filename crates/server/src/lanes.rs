//! Work that would hold up other clients runs off the I/O threads, and only so much of it at once.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use skewless::{Error, Kind, Result, Service};
use tokio::sync::Semaphore;

use crate::Failure;

/// The longest that a request should keep an I/O thread.
pub(crate) const QUICK: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    /// Probably quick, but not surely. It waits for its turn, and is never refused.
    Doubtful,
    /// When too many of these are in hand, the next gets a 429.
    Slow,
    /// Slow, and may take much memory, so it also waits until few others like it are running.
    Bulky,
}

pub(crate) struct Lanes {
    doubtful: Arc<Semaphore>,
    slow: Arc<Semaphore>,
    bulky: Arc<Semaphore>,
    /// By name, for the models that are uneven.
    paces: HashMap<String, Arc<Pace>>,
}

impl Lanes {
    pub fn new(service: &Service) -> Lanes {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let uneven = service.endpoints().filter(|endpoint| endpoint.is_uneven());
        Lanes {
            doubtful: Arc::new(Semaphore::new(64)),
            slow: Arc::new(Semaphore::new(128)),
            bulky: Arc::new(Semaphore::new(2 * cores)),
            paces: uneven.map(|endpoint| (endpoint.name().to_owned(), Arc::default())).collect(),
        }
    }

    pub fn pace(&self, model: &str) -> Option<&Arc<Pace>> {
        self.paces.get(model)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let place = (lane != Lane::Doubtful).then(|| self.slow.clone().try_acquire_owned());
        let place = place.transpose().map_err(|_| Failure::overloaded())?;
        let turn = match lane {
            Lane::Doubtful => self.doubtful.clone().acquire_owned().await.ok(),
            Lane::Bulky => self.bulky.clone().acquire_owned().await.ok(),
            Lane::Slow => None,
        };
        let done = tokio::task::spawn_blocking(move || (work(), drop((place, turn))).0).await;
        Ok(done.map_err(|error| Error::new(Kind::Internal, error.to_string()))??)
    }
}

/// Whether a model has lately met a key so busy that reading it wasn't quick. Nothing in a request
/// shows that, so all the model's requests then leave the I/O threads for a while.
#[derive(Default)]
pub(crate) struct Pace {
    /// In seconds of [`uptime`].
    wary_until: AtomicU64,
}

impl Pace {
    pub fn is_wary(&self) -> bool {
        let until = self.wary_until.load(Relaxed);
        until != 0 && uptime() < until
    }

    /// Runs a request that ought to be quick. Time spent waiting for a shared store doesn't count.
    pub async fn watch<T>(&self, mut request: Pin<&mut (dyn Future<Output = T> + Send)>) -> T {
        /// Well above `QUICK`, since a thread that merely loses its core for a moment also looks slow.
        const STALL: Duration = Duration::from_millis(10);
        const WARY_SECONDS: u64 = 30;
        poll_fn(|context| {
            let started = Instant::now();
            let polled = request.as_mut().poll(context);
            if started.elapsed() > STALL {
                self.wary_until.store(uptime() + WARY_SECONDS, Relaxed);
            }
            polled
        })
        .await
    }
}

fn uptime() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs()
}
