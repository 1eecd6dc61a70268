//! What the server says of itself.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde_json::{Map, Value, json};

use crate::{App, Failure, openapi, reply};

/// Liveness. MLflow's server also answers with a newline.
pub(crate) async fn ping() -> &'static str {
    "\n"
}

/// Readiness: the online store answers.
pub(crate) async fn health(State(app): State<Arc<App>>) -> Result<&'static str, Failure> {
    app.service.ping().await?;
    Ok("\n")
}

pub(crate) async fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

pub(crate) async fn openapi(State(app): State<Arc<App>>) -> Response {
    reply::json(app.openapi.get_or_init(|| openapi::document(&app).to_string().into()).clone())
}

pub(crate) async fn models(State(app): State<Arc<App>>) -> Response {
    let models = app.service.endpoints().map(|endpoint| {
        let request: Map<_, _> = endpoint.fields().iter().map(|field| (field.name.clone(), field.spelling().into())).collect();
        let features: Map<_, _> = endpoint.plan().features.iter().map(|feature| (feature.name.clone(), json!(feature.ty))).collect();
        let bundle = endpoint.bundle().ok();
        json!({
            "name": endpoint.name(),
            "fitted": bundle.is_some(),
            "hash": bundle.map(|bundle| bundle.hash()),
            "request": request,
            "features": features,
            "classes": bundle.map(|bundle| &bundle.encoding.classes).filter(|classes| !classes.is_empty()),
        })
    });
    reply::json(json!({ "models": models.collect::<Value>() }).to_string().into_bytes())
}
