//! Feeds one sink, from its topic or from its dead letters.

use skewless_core::Result;

use super::reader::Reader;
use super::run::Stop;
use super::sink::{Route, Sink};
use super::{StreamOptions, Streamed, replay};
use crate::topic::Client;

pub(super) fn feed(
    client: &Client,
    mut route: Route,
    sink: impl Sink,
    options: StreamOptions,
    stop: &Stop<'_>,
) -> Result<Streamed> {
    route.dead_letters.accepts_any = options.accept_dead_letters || options.replay;
    let streamed = match options.replay {
        true => replay::replay(&mut route, sink, stop),
        false => Reader::new(client, &mut route, sink, options, stop).run(),
    };
    let streamed = streamed.inspect_err(|_| stop.fail())?;
    // This topic has been read to its end, so the others may be too.
    if !stop.is_due() {
        route.dead_letters.check_run()?;
    }
    Ok(streamed)
}
