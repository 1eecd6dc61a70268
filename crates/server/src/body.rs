//! A request's body, within its limit, and the format that its headers name.

use std::sync::Arc;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, EXPECT};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use skewless::{Error, Kind, Result, Rows, format};

use crate::{App, Failure};

#[derive(Clone)]
pub(crate) enum Body {
    Json(Bytes),
    Csv(Bytes),
}

impl Body {
    pub fn len(&self) -> usize {
        let (Body::Json(bytes) | Body::Csv(bytes)) = self;
        bytes.len()
    }
}

pub(crate) fn csv_rows(text: &Bytes) -> Rows {
    Rows::Csv(Arc::from(&text[..]))
}

impl FromRequest<Arc<App>> for Body {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Body, Failure> {
        let ((head, mut body), most) = (request.into_parts(), app.limits.body_bytes);
        let too_large = || {
            Error::new(
                Kind::TooLarge,
                format!("the body is larger than {}", format::count(most, "byte")),
            )
        };
        let refusal = if body.size_hint().lower() > most as u64 {
            too_large()
        } else {
            match Limited::new(&mut body, most).collect().await {
                Ok(collected) => return Ok(format_of(&head.headers)?(collected.to_bytes())),
                Err(error) if error.is::<LengthLimitError>() => too_large(),
                Err(error) => {
                    return Err(Error::input(format!("the body can't be read: {error}")).into());
                }
            }
        };
        // Most clients read no reply until they have sent everything, and would see only a reset.
        if !head.headers.contains_key(EXPECT) {
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(std::time::Duration::from_secs(5), discard));
        }
        Err(refusal.hint("send the rows in several requests").into())
    }
}

fn format_of(headers: &HeaderMap) -> Result<fn(Bytes) -> Body> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let unsupported = |what: &str, value: &str| {
        Error::new(
            Kind::Unsupported,
            format!("the {what} `{}` is not supported", format::excerpt(value)),
        )
    };
    let (media, parameters) =
        header(CONTENT_TYPE).split_once(';').unwrap_or((header(CONTENT_TYPE), ""));
    let charset = parameters
        .split(';')
        .filter_map(|parameter| parameter.split_once('='))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
    let is_any = |text: &str, names: &[&str]| {
        names.iter().any(|name| text.trim().trim_matches('"').eq_ignore_ascii_case(name))
    };
    match charset {
        Some((_, charset)) if !is_any(charset, &["utf-8", "utf8", "us-ascii"]) => {
            Err(unsupported("charset", charset).hint("send UTF-8"))
        }
        _ if !is_any(header(CONTENT_ENCODING), &["", "identity"]) => {
            Err(unsupported("Content-Encoding", header(CONTENT_ENCODING)))
        }
        _ if is_any(media, &["application/json"]) => Ok(Body::Json),
        _ if is_any(media, &["text/csv"]) => Ok(Body::Csv),
        _ => Err(unsupported("Content-Type", media).hint("send application/json or text/csv")),
    }
}
