//! Pushes.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use skewless_core::{Error, Result, format};
use skewless_tables::Arrival;

use crate::app::App;
use crate::body::Body;
use crate::failure::Failure;
use crate::reply;

pub(crate) async fn rows(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    RawQuery(query): RawQuery,
    Body(request): Body,
) -> Result<Response, Failure> {
    let service = app.service.current();
    let (pusher, arrival) = (service.pusher(&name?.0)?, arrival(&query.unwrap_or_default())?);
    let pushed = app.admission.push(&service, pusher, request, arrival).await?;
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
