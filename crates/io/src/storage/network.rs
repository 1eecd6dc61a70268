//! Runs requests for callers that block.

use std::error::Error;
use std::io;
use std::sync::mpsc;

use skewless_core::fork::PerProcess;
use tokio::runtime::{Builder, Runtime};

/// Any thread may call this, one of another runtime too, since the work is done elsewhere.
pub(crate) fn wait_for<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime().spawn(async move { drop(sender.send(work.await)) });
    receiver.recv().expect("the request doesn't panic")
}

/// HTTP clients may be built once this has been called.
pub(super) fn runtime() -> &'static Runtime {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    RUNTIME.get_or_init(|| {
        // This fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "it is the only provider that is built")]
        drop(rustls::crypto::ring::default_provider().install_default());
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(2).thread_name("skewless-http").enable_all();
        builder.build().expect("the system can start a thread")
    })
}

pub(super) fn causes<'e>(
    error: &'e (dyn Error + 'static),
) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// Such as "Connection refused". Unlike the errors that wrap it, it quotes no URL.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// Gives `error` the system's error within `failure` as its source. The rest of `failure` may quote
/// a URL or a signature, and is left out.
pub(crate) fn with_os_source(
    error: skewless_core::Error,
    failure: &(dyn Error + 'static),
) -> skewless_core::Error {
    match causes(failure).find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error()) {
        Some(code) => error.caused_by(io::Error::from_raw_os_error(code)),
        None => error,
    }
}
