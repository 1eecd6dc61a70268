//! Pushes.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use skewless_core::{Error, Result, format};
use skewless_serving::Refusal;
use skewless_tables::{Accepted, Arrival, PushOptions};

use crate::app::App;
use crate::body::Body;
use crate::failure::Failure;
use crate::reply;

pub(crate) async fn rows(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    Body(request): Body,
) -> Result<Response, Failure> {
    let service = app.service.current();
    let (pusher, arrival) = (service.pusher(&name?.0)?, arrival(&query.unwrap_or_default())?);
    let options = PushOptions { arrival, idempotency_key: idempotency_key(&headers)? };
    let (status, body) = match app.admission.push(&service, pusher, request, options).await {
        Ok(pushed) => (StatusCode::OK, serde_json::json!(pushed)),
        Err(Refusal::Failed(error)) => {
            // That is not a failure, since clients and proxies send those again.
            let Some(accepted) = error.find_source::<Accepted>() else { return Err(error.into()) };
            let mut body = serde_json::json!(accepted.pushed);
            (body["error_code"], body["message"]) =
                ("NOT_YET_ONLINE".into(), error.to_string().into());
            (StatusCode::ACCEPTED, body)
        }
        Err(refusal) => return Err(refusal.into()),
    };
    Ok((status, reply::json(body.to_string().into_bytes())).into_response())
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let mut keys = headers.get_all("idempotency-key").iter();
    match (keys.next(), keys.next()) {
        (key, None) => Ok(key.map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned())),
        _ => Err(Error::input("a push takes one `Idempotency-Key` header, not several")),
    }
}

/// Anything else is refused: a misspelt `backfill` would hide the rows from every earlier time.
fn arrival(query: &str) -> Result<Arrival> {
    match query.to_ascii_lowercase().as_str() {
        "backfill=true" | "backfill=1" => Ok(Arrival::Backfill),
        "correct=true" | "correct=1" => Ok(Arrival::Correction),
        "" | "backfill=false" | "backfill=0" | "correct=false" | "correct=0" => Ok(Arrival::Live),
        _ => Err(Error::input(format!("the query `{}` is not understood", format::excerpt(query)))
            .hint("it takes backfill=true, or correct=true")),
    }
}
