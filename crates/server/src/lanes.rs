//! Work that would hold up other clients runs off the I/O threads, and only so much of it at once.

use std::sync::Arc;
use std::time::Duration;

use skewless_core::{Error, Kind, Result};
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
}

impl Lanes {
    pub fn new() -> Lanes {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Lanes {
            doubtful: Arc::new(Semaphore::new(64)),
            slow: Arc::new(Semaphore::new(128)),
            bulky: Arc::new(Semaphore::new(2 * cores)),
        }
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
