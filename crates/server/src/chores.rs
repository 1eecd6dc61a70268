//! What a server does between requests. Each chore has a thread, so that a slow one holds up no other.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::App;

pub(crate) struct Chores {
    app: Arc<App>,
    stops: Vec<Sender<()>>,
    housekeeping: JoinHandle<()>,
}

impl Chores {
    pub fn start(app: &Arc<App>) -> Chores {
        let (mut upkeep, mut rollouts, mut stops) =
            (app.service().upkeep(), app.service().rollouts(), Vec::new());
        upkeep.recover();
        let mut repeat = |interval: Duration, mut chore: Box<dyn FnMut(&App) + Send>| {
            let ((stop, stopped), app) = (mpsc::channel::<()>(), app.clone());
            stops.push(stop);
            std::thread::spawn(move || {
                while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    chore(&app);
                }
            })
        };
        let tidy = move |app: &App| {
            upkeep.serve(app.service().plans());
            upkeep.run();
        };
        repeat(Duration::from_secs(1), Box::new(tidy));
        let interval = rollouts.interval();
        repeat(
            interval,
            Box::new(move |app| {
                rollouts.poll().into_iter().for_each(|next| app.current.store(Arc::new(next)))
            }),
        );
        let housekeeping =
            repeat(Duration::from_millis(100), Box::new(|app| app.service().keep_house(false)));
        Chores { app: app.clone(), stops, housekeeping }
    }

    /// Writes the last of the prediction log.
    pub fn finish(self) {
        drop(self.stops);
        self.housekeeping.join().ok();
        self.app.service().keep_house(true);
    }
}
