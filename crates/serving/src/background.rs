//! What a service does between requests: rollouts, the upkeep of its tables, and flushing.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use arc_swap::ArcSwap;

use crate::Service;
use crate::rollout::Rollouts;

/// The newest service, which each rollout replaces.
#[derive(Clone)]
pub struct LiveService(Arc<ArcSwap<Service>>);

/// Each task has a thread, so that a slow one holds up no other.
pub struct BackgroundTasks {
    live: LiveService,
    stops: Vec<Sender<()>>,
    flusher: JoinHandle<()>,
}

impl LiveService {
    pub fn new(service: Service) -> LiveService {
        LiveService(Arc::new(ArcSwap::from_pointee(service)))
    }

    /// A request keeps to the service that it starts with.
    #[inline]
    pub fn current(&self) -> Arc<Service> {
        self.0.load_full()
    }

    /// First brings the online tables up to date with their push logs.
    pub fn start_background_tasks(&self) -> BackgroundTasks {
        let (mut upkeep, mut rollouts) = (self.current().upkeep(), Rollouts::new(&self.current()));
        upkeep.recover();
        let mut stops = Vec::new();
        self.repeat(Duration::from_secs(1), &mut stops, move |live| {
            upkeep.set_served(live.current().plans());
            upkeep.run();
        });
        self.repeat(rollouts.interval(), &mut stops, move |live| {
            if let Some(next) = rollouts.poll() {
                live.0.store(Arc::new(next));
            }
        });
        let flusher = self.repeat(Duration::from_millis(100), &mut stops, |live| {
            live.current().shared.monitoring.flush(false);
        });
        BackgroundTasks { live: self.clone(), stops, flusher }
    }

    /// Runs a task after each interval, until what it adds to `stops` is dropped.
    fn repeat(
        &self,
        interval: Duration,
        stops: &mut Vec<Sender<()>>,
        mut task: impl FnMut(&LiveService) + Send + 'static,
    ) -> JoinHandle<()> {
        let ((stop, stopped), live) = (mpsc::channel(), self.clone());
        stops.push(stop);
        std::thread::spawn(move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                task(&live);
            }
        })
    }
}

impl BackgroundTasks {
    /// Stops them, and writes the last of the prediction log.
    pub fn finish(self) {
        drop(self.stops);
        self.flusher.join().ok();
        self.live.current().shared.monitoring.flush(true);
    }
}
