//! Pushes.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use skewless_core::{Error, Result, format};
use skewless_io::written_bytes;
use skewless_tables::Arrival;

use crate::access::Caller;
use crate::body::Body;
use crate::lanes::Lane;
use crate::{App, Failure, reply};

pub(crate) async fn rows(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Response, Failure> {
    let (service, table, caller) = (app.service(), name?.0, body.caller.clone());
    let (pusher, arrival) = (service.pusher(&table)?.clone(), arrival(&query.unwrap_or_default())?);
    let (bounds, lane) =
        (app.limits.bounds(), if body.is_bulky() { Lane::Bulky } else { Lane::Slow });
    let push = move || {
        let rows = body.rows(pusher.fields(), bounds)?;
        bounds.check_bytes(written_bytes(&rows)).map_err(|error| error.within("request"))?;
        pusher.push(&rows, arrival)
    };
    let pushed = app.lanes.run(lane, push).await?;
    service
        .pushed(&table)
        .iter()
        .for_each(|rows| rows.add(Caller::name(&caller), pushed.rows as u64));
    Ok(reply::json(serde_json::json!(pushed).to_string().into_bytes()))
}

/// Anything else is refused: a misspelt `backfill` would hide the rows from every earlier time.
fn arrival(query: &str) -> Result<Arrival> {
    match query.to_ascii_lowercase().as_str() {
        "backfill=true" | "backfill=1" => Ok(Arrival::Backfill),
        "" | "backfill=false" | "backfill=0" => Ok(Arrival::Live),
        _ => Err(Error::input(format!("the query `{}` is not understood", format::excerpt(query)))
            .hint("it takes backfill=true")),
    }
}
