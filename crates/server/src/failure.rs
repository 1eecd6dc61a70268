//! The one place where errors become statuses.

use axum::extract::rejection::PathRejection;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use skewless_core::{Error, Kind, format};
use skewless_serving::Refusal;

use crate::reply;

pub(crate) struct Failure {
    status: StatusCode,
    message: String,
    /// The field of the request that is wrong, if that is known.
    field: Option<String>,
}

impl Failure {
    fn new(status: StatusCode, message: String) -> Failure {
        Failure { status, message, field: None }
    }

    pub fn too_many_connections(most: usize) -> Failure {
        let message = format!(
            "the server has all the {} that it takes; try again shortly",
            format::count(most, "connection")
        );
        Failure::new(StatusCode::TOO_MANY_REQUESTS, message)
    }

    pub fn unknown_caller(has_token: bool) -> Failure {
        let message = if has_token {
            "the token is not known"
        } else {
            "this server needs the header `Authorization: Bearer TOKEN`"
        };
        Failure::new(StatusCode::UNAUTHORIZED, message.into())
    }

    pub fn forbidden(message: String) -> Failure {
        Failure::new(StatusCode::FORBIDDEN, message)
    }

    pub fn stalled() -> Failure {
        let message = "the body stopped arriving, or came too slowly".to_owned();
        Failure::new(StatusCode::REQUEST_TIMEOUT, message)
    }

    pub async fn no_route(uri: Uri) -> Failure {
        Failure::new(
            StatusCode::NOT_FOUND,
            format!("there is no route {}", format::excerpt(uri.path())),
        )
    }

    pub async fn wrong_method(method: Method, uri: Uri) -> Failure {
        let message = format!("{} doesn't take {method}", format::excerpt(uri.path()));
        Failure::new(StatusCode::METHOD_NOT_ALLOWED, message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let status = match error.kind() {
            Kind::Input => StatusCode::BAD_REQUEST,
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::Unsupported => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Kind::Compute | Kind::Transform | Kind::Timeout | Kind::Definition => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Kind::Unavailable | Kind::Conflict | Kind::Io => StatusCode::SERVICE_UNAVAILABLE,
            Kind::InDoubt => StatusCode::GATEWAY_TIMEOUT,
            _ => {
                tracing::error!("{error}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Failure { status, message: error.to_string(), field: error.field().map(str::to_owned) }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        let (status, message) = match refusal {
            Refusal::Failed(error) => return error.into(),
            Refusal::Overloaded => (
                StatusCode::TOO_MANY_REQUESTS,
                "too many large or slow requests are in progress; try again shortly".to_owned(),
            ),
            Refusal::Overdue(limit) => (
                StatusCode::SERVICE_UNAVAILABLE,
                format!("the request took longer than {limit:?}\nhint: send fewer rows at a time"),
            ),
        };
        Failure::new(status, message)
    }
}

impl From<PathRejection> for Failure {
    fn from(rejection: PathRejection) -> Failure {
        Error::input(rejection.body_text()).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        // MLflow's own codes, which its clients turn into exceptions.
        let code = match self.status.as_u16() {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "RESOURCE_DOES_NOT_EXIST",
            408 => "DEADLINE_EXCEEDED",
            413 => "RESOURCE_EXHAUSTED",
            422 => "INVALID_PARAMETER_VALUE",
            429 => "REQUEST_LIMIT_EXCEEDED",
            503 => "TEMPORARILY_UNAVAILABLE",
            504 => "IN_DOUBT",
            500 => "INTERNAL_ERROR",
            _ => "BAD_REQUEST",
        };
        let mut body = serde_json::json!({ "error_code": code, "message": self.message });
        if let Some(field) = self.field {
            body["field"] = field.into();
        }
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS => Some([(RETRY_AFTER, "1")]),
            _ => None,
        };
        (self.status, advice, reply::json(body.to_string().into_bytes())).into_response()
    }
}
