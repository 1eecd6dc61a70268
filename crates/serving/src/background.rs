//! What a service does between requests: edits and rollouts, the upkeep of its tables, and flushing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use arc_swap::ArcSwap;
use skewless_registry::{DefinitionsWatch, Pace, Section};
use skewless_tables::{Pusher, Served, Upkeep, Watch};

use crate::Service;
use crate::rollout::Rollouts;

const TICK: Duration = Duration::from_millis(100);
const SECOND: Duration = Duration::from_secs(1);

/// Requests and pushes in progress use what these name, so they change only with a restart.
const KEPT: &[Section] = &[Section::Online, Section::History, Section::Bundles, Section::Log];

/// The newest service, which each rollout replaces.
#[derive(Clone)]
pub struct LiveService(Arc<ArcSwap<Service>>);

/// Each task has a thread, so that a slow one holds up no other.
pub struct BackgroundTasks {
    live: LiveService,
    stops: Vec<Sender<()>>,
    flusher: JoinHandle<()>,
    _watch: Option<Watch>,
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

    /// First compares the online tables with history, and brings them up to date with their push logs.
    pub fn start_background_tasks(&self) -> BackgroundTasks {
        let (mut stops, shared) = (Vec::new(), &self.current().shared);
        let watch = |store| Watch::start(store, &shared.registry().paths, self.clone());
        let _watch = shared.store.clone().map(watch);
        self.repeat(SECOND, &mut stops, keep_up(self.current()));
        self.repeat(TICK, &mut stops, roll_out(&self.current()));
        let mut review = Pace::new(SECOND);
        let flusher = self.repeat(TICK, &mut stops, move |live| {
            let monitoring = &live.current().shared.monitoring;
            review.run(false, || monitoring.review(false));
            monitoring.flush(false);
        });
        BackgroundTasks { live: self.clone(), stops, flusher, _watch }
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

impl Served for LiveService {
    fn tables(&self) -> BTreeSet<String> {
        let service = self.current();
        let read = service.endpoints().flat_map(|endpoint| &endpoint.plan().lookups);
        // The others too, for a bundle that is yet to be rolled out.
        let definitions = &service.shared.registry().definitions;
        let defined = definitions.tables.keys().map(|table| definitions.stored_in(table));
        read.map(|lookup| &*lookup.stored_in).chain(defined).map(str::to_owned).collect()
    }

    fn pusher(&self, table: &str) -> Option<Arc<Pusher>> {
        self.current().pusher(table).ok().cloned()
    }
}

impl BackgroundTasks {
    /// Stops them, and writes the last of the prediction log.
    pub fn finish(self) {
        drop(self.stops);
        self.flusher.join().ok();
        let monitoring = &self.live.current().shared.monitoring;
        monitoring.flush(true);
        monitoring.review(true);
    }
}

fn keep_up(first: Arc<Service>) -> impl FnMut(&LiveService) + use<> {
    let pushers = |service: &Service| service.pushers().cloned().collect();
    let mut upkeep = Upkeep::new(pushers(&first));
    upkeep.recover();
    let mut known = Arc::downgrade(&first);
    move |live| {
        let service = live.current();
        if known.as_ptr() != Arc::as_ptr(&service) {
            upkeep.set_pushers(pushers(&service));
            known = Arc::downgrade(&service);
        }
        upkeep.run();
    }
}

fn roll_out(first: &Service) -> impl FnMut(&LiveService) + use<> {
    let mut watch = DefinitionsWatch::new(first.shared.registry().clone(), KEPT);
    let (mut rollouts, mut pace) = (Rollouts::new(first), Pace::new(SECOND));
    move |live| {
        let is_settling = watch.is_settling();
        let look = || watch.look(|registry| rollouts.redefine(registry));
        let is_edited = pace.run(is_settling, look) == Some(true);
        if rollouts.poll() || is_edited {
            rollouts.service.definitions = watch.state().clone();
            live.0.store(Arc::new(rollouts.service.clone()));
        }
    }
}
