//! Pushes.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::response::Response;
use skewless::{Arrival, Batch, Error, JsonReader, Result, format};

use crate::body::{Body, csv_rows};
use crate::{App, Failure, reply};

pub(crate) async fn rows(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    RawQuery(query): RawQuery,
    body: Body,
) -> Result<Response, Failure> {
    let (pusher, arrival) =
        (app.service.pusher(&name?.0)?.clone(), arrival(&query.unwrap_or_default())?);
    let push = move |app: &App| {
        let (fields, most) = (pusher.fields(), app.limits.rows);
        let mut rows = Batch::for_fields(fields);
        match &body {
            Body::Json(bytes) => JsonReader::new(fields).read(bytes, most, &mut rows).map(drop)?,
            Body::Csv(text) => rows = csv_rows(text).read(fields, most)?,
        }
        pusher.push(&rows, arrival)
    };
    let pushed = app.off_io_threads(push).await?;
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
