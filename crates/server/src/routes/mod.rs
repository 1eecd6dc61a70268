//! Which handler answers each path.

mod console;
mod predict;
mod push;
mod status;

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequest, Request, State};
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use crate::app::App;
use crate::body::Body;
use crate::failure::Failure;

pub(crate) fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/invocations", post(predict::only_model))
        .route("/models/{name}/invocations", post(predict::named_model))
        .route("/features/{name}", post(predict::features))
        .route("/trace/{name}", post(predict::trace))
        .route("/tables/{name}/rows", post(push::rows))
        .route("/ping", get(status::ping))
        .route("/health", get(status::health))
        .route("/models/{name}/health", get(status::model_health))
        .route("/version", get(status::version))
        .route("/models", get(status::models))
        .route("/openapi.json", get(status::openapi))
        .route("/metrics", get(status::metrics))
        .route("/status", get(status::status))
        .route("/catalogue", get(status::catalogue))
        .route("/", get(console::file))
        .route("/console/{*file}", get(console::file))
        .fallback(Failure::no_route)
        .method_not_allowed_fallback(Failure::wrong_method)
        .with_state(app)
}

/// The commonest request goes straight to its handler. Through the router, one row of the travel
/// model takes 8% more of the server's CPU time.
pub(crate) async fn dispatch(
    app: &Arc<App>,
    router: &TowerToHyperService<Router>,
    request: Request,
) -> Response {
    if request.method() != Method::POST || request.uri().path() != "/invocations" {
        return router.call(request).await.into_response();
    }
    match Body::from_request(request, app).await {
        Ok(body) => predict::only_model(State(app.clone()), body).await.into_response(),
        Err(failure) => failure.into_response(),
    }
}
