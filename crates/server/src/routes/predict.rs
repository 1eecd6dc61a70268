//! Predictions and features.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use skewless_core::{Error, Kind};
use skewless_serving::{Endpoint, Format, Queue, Wants};

use crate::app::App;
use crate::body::Body;
use crate::failure::Failure;
use crate::reply;

const BUNDLE: HeaderName = HeaderName::from_static("skewless-bundle");
const DEPRECATED: HeaderName = HeaderName::from_static("skewless-deprecated");

type Name = Result<Path<String>, PathRejection>;

pub(crate) async fn only_model(
    State(app): State<Arc<App>>,
    body: Body,
) -> Result<Response, Failure> {
    respond(&app, app.service.current().only_model()?, body, Wants::PREDICTIONS).await
}

pub(crate) async fn named_model(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    let service = app.service.current();
    respond(&app, service.fitted(&name?.0)?, body, Wants::PREDICTIONS).await
}

pub(crate) async fn features(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    respond(&app, app.service.current().endpoint(&name?.0)?, body, Wants::FEATURES).await
}

pub(crate) async fn trace(
    State(app): State<Arc<App>>,
    name: Name,
    Body(request): Body,
) -> Result<Response, Failure> {
    let endpoint = app.service.current().endpoint(&name?.0)?.clone();
    if request.format != Format::Json {
        return Err(Error::new(Kind::Unsupported, "a trace takes a JSON body").into());
    }
    let trace = app.admission.run(Queue::Large, move || endpoint.trace(&request.body)).await?;
    Ok(reply::json(trace.to_string()))
}

/// Names the bundle that answered, on a failure too.
async fn respond(
    app: &App,
    endpoint: &Arc<Endpoint>,
    Body(request): Body,
    wants: Wants,
) -> Result<Response, Failure> {
    let answered = app.admission.answer(endpoint, request, wants, reply::answer).await;
    let mut response = answered.map(reply::json).map_err(Failure::from).into_response();
    let deprecated = endpoint.deprecated().iter().map(|name| (DEPRECATED, name.as_str()));
    for (header, text) in endpoint.hash().map(|hash| (BUNDLE, hash)).into_iter().chain(deprecated) {
        if let Ok(value) = HeaderValue::from_str(text) {
            response.headers_mut().append(header, value);
        }
    }
    Ok(response)
}
