//! Feeds one sink, from its topic or from its dead letters.

use skewless_core::Result;

use super::run::Stop;
use super::sink::{Sink, Subscription};
use super::task::SinkTask;
use super::{StreamOptions, Streamed, replay};
use crate::topic::Client;

pub(super) fn feed(
    client: &Client,
    mut subscription: Subscription,
    sink: impl Sink,
    options: StreamOptions,
    stop: &Stop<'_>,
) -> Result<Streamed> {
    subscription.dead_letters.accepts_any = options.accept_dead_letters || options.replay;
    let streamed = match options.replay {
        true => replay::replay(&mut subscription, sink, stop),
        false => SinkTask::new(client, &mut subscription, sink, options, stop).run(),
    };
    let streamed = streamed.inspect_err(|_| stop.fail())?;
    // This topic has been read to its end, so the others may be too.
    if !stop.is_due() {
        subscription.dead_letters.check_run()?;
    }
    Ok(streamed)
}
