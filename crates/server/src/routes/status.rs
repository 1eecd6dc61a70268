//! What the server says of itself.

use std::sync::Arc;

use axum::Extension;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use skewless_core::{Error, Kind};
use skewless_serving::Queue;

use crate::access::Stranger;
use crate::app::App;
use crate::failure::Failure;
use crate::{metrics, openapi, reply};

/// Liveness. MLflow's server also answers with a newline.
pub(crate) async fn ping() -> &'static str {
    "\n"
}

/// Readiness: the online store answers, and so can some model, if there is any.
pub(crate) async fn health(
    State(app): State<Arc<App>>,
    stranger: Option<Extension<Stranger>>,
) -> Result<&'static str, Failure> {
    let service = app.service.current();
    service.ping().await?;
    verdict(service.check_any_ready().await, stranger, "no model can be answered")
}

/// One model's readiness.
pub(crate) async fn model_health(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
    stranger: Option<Extension<Stranger>>,
) -> Result<&'static str, Failure> {
    let (service, Path(name)) = (app.service.current(), name?);
    let ready = async { service.endpoint(&name)?.check_ready().await };
    verdict(ready.await, stranger, "the model can't be answered")
}

/// The reason names the project's models and tables, so it is only for those who may read them.
fn verdict(
    ready: Result<(), Error>,
    stranger: Option<Extension<Stranger>>,
    bare: &str,
) -> Result<&'static str, Failure> {
    let hidden = || Error::new(Kind::Unavailable, bare).hint("a caller that may read is told why");
    ready.map(|()| "\n").map_err(|why| stranger.map_or(why, |_| hidden()).into())
}

pub(crate) async fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

pub(crate) async fn openapi(State(app): State<Arc<App>>) -> Response {
    reply::json(openapi::document(&app.service.current(), &app.access).to_string())
}

pub(crate) async fn models(State(app): State<Arc<App>>) -> Response {
    let service = app.service.current();
    let models = service.endpoints().map(|endpoint| {
        let request: Map<_, _> = endpoint.request_fields().iter().map(|field| (field.heading().to_owned(), field.spelling().into())).collect();
        let features: Map<_, _> = endpoint.plan().features.iter().map(|feature| (feature.name.clone(), json!(feature.ty))).collect();
        let bundle = endpoint.bundle().ok();
        json!({
            "name": endpoint.name(),
            "fitted": bundle.is_some(),
            "hash": bundle.map(|bundle| bundle.hash()),
            "deprecated": endpoint.deprecated(),
            "request": request,
            "features": features,
            "classes": bundle.map(|bundle| &bundle.encoding.classes).filter(|classes| !classes.is_empty()),
        })
    });
    reply::json(json!({ "models": models.collect::<Value>() }).to_string().into_bytes())
}

/// It is never refused for load, since that is when it is most wanted.
pub(crate) async fn metrics(State(app): State<Arc<App>>) -> Result<Response, Failure> {
    let of = app.clone();
    let text = app.admission.run(Queue::Short, move || metrics::text(of)).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

pub(crate) async fn status(State(app): State<Arc<App>>) -> Result<Response, Failure> {
    let service = app.service.current();
    let status = app.admission.run(Queue::Slow, move || Ok(json!(service.status()).to_string()));
    Ok(reply::json(status.await?))
}

pub(crate) async fn catalogue(State(app): State<Arc<App>>) -> Result<Response, Failure> {
    let service = app.service.current();
    let defined =
        app.admission.run(Queue::Slow, move || Ok(json!(service.catalogue()).to_string()));
    Ok(reply::json(defined.await?))
}
