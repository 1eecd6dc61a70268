//! The two ways to call the library. Neither holds the GIL, and both hold off forks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use pyo3::prelude::*;
use skewless::{Project, Result};
use skewless_core::fork::Busy;
use tracing::{Dispatch, Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::errors::{self, OrRaise};

const SIGNAL_CHECKS_EVERY: Duration = Duration::from_millis(25);

/// Runs a call on this thread. It must not use rayon, whose global pool a forked child would lack.
pub(crate) fn quick<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    let result = py.detach(|| {
        let _busy = Busy::begin();
        work()
    });
    result.or_raise()
}

/// Runs a call on threads of its own, while this one passes on its warnings and heeds signals.
///
/// After Ctrl-C it waits for the call to stop, so that nothing is written later. A second Ctrl-C
/// doesn't wait, since the call may be stuck behind another process's lock.
pub(crate) fn long<T: Send + 'static>(
    py: Python<'_>,
    project: &Project,
    work: impl FnOnce(&Project) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = Arc::new(AtomicBool::new(false));
    let project = project.clone().with_cancel(cancel.clone());
    let (sender, mut events) = mpsc::channel();
    let worker = std::thread::Builder::new().name("skewless".into()).spawn(move || {
        let filter = Targets::new().with_target("skewless", Level::DEBUG);
        let listener = tracing_subscriber::registry().with(filter).with(Events(sender.clone()));
        let result =
            skewless_offline::on_own_threads(|| Dispatch::new(listener), move || work(&project));
        sender.send(None).ok();
        result
    })?;

    let mut raised = None;
    loop {
        let received;
        (received, events) = py.detach(move || (events.recv_timeout(SIGNAL_CHECKS_EVERY), events));
        let heeded = match received {
            Ok(Some(_)) if raised.is_some() => Ok(()),
            Ok(Some((level, message))) if level <= Level::WARN => warn(py, message),
            Ok(Some((_, message))) => log(py, message),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => py.check_signals(),
        };
        if let Err(exception) = heeded {
            if cancel.swap(true, Ordering::Relaxed) {
                return Err(exception);
            }
            raised = Some(exception);
        }
    }
    let result =
        py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    raised.map_or_else(|| result.or_raise(), Err)
}

fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    // Level 1 is the package's own wrapper, and level 2 its caller.
    let arguments = (message, errors::class(py, "SkewlessWarning")?, 2);
    py.import("warnings")?.call_method1("warn", arguments).map(drop)
}

fn log(py: Python<'_>, message: String) -> PyResult<()> {
    let logger = py.import("logging")?.call_method1("getLogger", ("skewless",))?;
    logger.call_method1("info", (message,)).map(drop)
}

/// Sends each of a call's warnings and notes. `None` follows the last.
struct Events(Sender<Option<(Level, String)>>);

impl<S: Subscriber> Layer<S> for Events {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &tracing::field::Field, message: &dyn std::fmt::Debug| {
            // Nobody listens after a second Ctrl-C.
            self.0.send(Some((*event.metadata().level(), format!("{message:?}")))).ok();
        });
    }
}

/// A report as Python's own dicts and lists.
pub(crate) fn plain<'py>(
    py: Python<'py>,
    report: &impl serde::Serialize,
) -> PyResult<Bound<'py, PyAny>> {
    let text = serde_json::to_string(report).expect("reports are plain data");
    py.import("json")?.call_method1("loads", (text,))
}
