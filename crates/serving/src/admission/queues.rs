//! Work that would hold up other clients runs off the I/O threads, and only so much of it at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use skewless_core::{Error, Kind};
use tokio::sync::Semaphore;

use super::refusal::Refusal;

#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    /// Probably quick, but not surely. It waits for its turn, and is never refused.
    Short,
    /// When too many of these are in progress, the next is refused.
    Slow,
    /// Slow, and may take much memory, so it also waits until few others like it are running.
    Large,
}

#[derive(Clone)]
pub(super) struct Queues {
    short: Arc<Semaphore>,
    slow: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Queues {
    pub fn new() -> Queues {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Queues {
            short: Arc::new(Semaphore::new(64)),
            slow: Arc::new(Semaphore::new(128)),
            large: Arc::new(Semaphore::new(2 * cores)),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        queue: Queue,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Refusal> {
        let place = (queue != Queue::Short).then(|| self.slow.clone().try_acquire_owned());
        let place = place.transpose().map_err(|_| Refusal::Overloaded)?;
        let turn = match queue {
            Queue::Short => self.short.clone().acquire_owned().await.ok(),
            Queue::Large => self.large.clone().acquire_owned().await.ok(),
            Queue::Slow => None,
        };
        let done = tokio::task::spawn_blocking(move || (work(), drop((place, turn))).0).await;
        Ok(done.map_err(|error| Error::new(Kind::Internal, error.to_string()))??)
    }
}

/// Pushes may wait for a table's lock, so each table has queues of its own. One that is stuck then
/// holds up nothing else.
pub(super) struct PushQueues {
    tables: Mutex<HashMap<String, Queues>>,
    /// Leaves other work some of the runtime's 512 threads.
    all: Arc<Semaphore>,
}

impl PushQueues {
    pub fn new() -> PushQueues {
        PushQueues { tables: Mutex::default(), all: Arc::new(Semaphore::new(256)) }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        table: &str,
        queue: Queue,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Refusal> {
        let place = self.all.clone().try_acquire_owned().map_err(|_| Refusal::Overloaded)?;
        let queues = {
            let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
            tables.entry(table.to_owned()).or_insert_with(Queues::new).clone()
        };
        queues.run(queue, move || (work(), drop(place)).0).await
    }
}
