//! Predictions and features.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::response::Response;
use skewless::{Endpoint, Kind, Result, TIME_LIMIT, Wants};

use crate::body::{Body, csv_rows};
use crate::{App, Failure, reply};

/// A body up to this size is computed on the I/O thread, where a hand-over would cost more than the work.
const SMALL_BODY: usize = 64 << 10;
/// A transform that takes longer there is stopped, and the request is done again elsewhere. That
/// is safe because transforms are pure.
const QUICK: Duration = Duration::from_millis(2);

type Name = Result<Path<String>, PathRejection>;

pub(crate) async fn only_model(
    State(app): State<Arc<App>>,
    body: Body,
) -> Result<Response, Failure> {
    respond(&app, app.service.only_model()?, body, Wants::PREDICTIONS).await
}

pub(crate) async fn named_model(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    let endpoint = app.service.endpoint(&name?.0)?;
    endpoint.bundle()?;
    respond(&app, endpoint, body, Wants::PREDICTIONS).await
}

pub(crate) async fn features(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    respond(&app, app.service.endpoint(&name?.0)?, body, Wants::FEATURES).await
}

async fn respond(
    app: &Arc<App>,
    endpoint: &Arc<Endpoint>,
    body: Body,
    wants: Wants,
) -> Result<Response, Failure> {
    if body.len() <= SMALL_BODY {
        match compute(app, endpoint, &body, wants, QUICK).await {
            Err(error) if error.kind() == Kind::Timeout => {}
            computed => return Ok(reply::json(computed?)),
        }
    }
    let (endpoint, runtime) = (endpoint.clone(), tokio::runtime::Handle::current());
    let work = move |app: &App| runtime.block_on(compute(app, &endpoint, &body, wants, TIME_LIMIT));
    app.off_io_threads(work).await.map(reply::json)
}

async fn compute(
    app: &App,
    endpoint: &Endpoint,
    body: &Body,
    mut wants: Wants,
    time_limit: Duration,
) -> Result<Vec<u8>> {
    let mut call = endpoint.call();
    call.time_limit = time_limit;
    match body {
        Body::Json(bytes) => wants.features |= call.read_json(bytes, app.limits.rows)?.features,
        Body::Csv(text) => call.read_rows(&csv_rows(text), app.limits.rows)?,
    }
    Ok(reply::answer(endpoint, call.answer(wants).await?, wants))
}
