//! A request's body, within its limits of size and time, and the format that its headers name.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, EXPECT};
use http_body_util::BodyExt;
use skewless_core::{Error, Kind, Result, format};
use skewless_io::Columnar;
use skewless_serving::{Format, Reservation};
use tokio::time::{Instant, timeout, timeout_at};

use crate::app::App;
use crate::failure::Failure;
use crate::limits::transfer_time;

pub(crate) const JSON: &str = "application/json";
pub(crate) const CSV: &str = "text/csv";
pub(crate) const PARQUET: &str = "application/vnd.apache.parquet";
pub(crate) const ARROW_STREAM: &str = "application/vnd.apache.arrow.stream";

pub(crate) struct Body(pub skewless_serving::Request);

impl FromRequest<Arc<App>> for Body {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Body, Failure> {
        let ((head, mut body), mut reservation) = (request.into_parts(), Reservation::default());
        match receive(&mut body, app, &mut reservation).await {
            Ok(body) => Ok(Body(skewless_serving::Request {
                format: format_of(&head.headers)?,
                body,
                caller: head.extensions.get().cloned().unwrap_or_default(),
                reservation,
            })),
            Err(refusal) => {
                discard(&head.headers, body, app);
                Err(refusal)
            }
        }
    }
}

/// Reads on in a refused request. Most clients read no reply until they have sent everything, and
/// would see only a reset.
pub(crate) fn discard(headers: &HeaderMap, mut body: axum::body::Body, app: &App) {
    if !headers.contains_key(EXPECT) {
        let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
        tokio::spawn(timeout(app.idle_timeout.min(Duration::from_secs(5)), discard));
    }
}

async fn receive(
    body: &mut axum::body::Body,
    app: &App,
    reservation: &mut Reservation,
) -> Result<Bytes, Failure> {
    let most = app.limits.body_bytes;
    let (mut received, mut deadline) = (Vec::new(), None::<Instant>);
    loop {
        if body.size_hint().lower().saturating_add(received.len() as u64) > most as u64 {
            let message = format!("the body is larger than {}", format::count(most, "byte"));
            let error = Error::new(Kind::TooLarge, message);
            return Err(error.hint("send the rows in several requests").into());
        }
        let frame = {
            // A small body has come with its head, and needs no timer.
            let mut next = pin!(body.frame());
            match poll_fn(|context| Poll::Ready(next.as_mut().poll(context))).await {
                Poll::Ready(frame) => frame,
                Poll::Pending => {
                    let latest = Instant::now() + app.idle_timeout;
                    let due = *deadline.insert(deadline.map_or(latest, |due| due.min(latest)));
                    Box::pin(timeout_at(due, next)).await.map_err(|_| Failure::stalled())?
                }
            }
        };
        let Some(frame) = frame else { return Ok(received.into()) };
        let frame = frame.map_err(|error| Error::input(format!("the body can't be read: {error}")));
        let Ok(data) = frame?.into_data() else { continue };
        app.admission.reserve(reservation, received.len(), data.len())?;
        if received.is_empty() && body.is_end_stream() && data.len() <= most {
            return Ok(data);
        }
        deadline = deadline.map(|due| due + transfer_time(data.len() as u64));
        received.extend_from_slice(&data);
    }
}

fn format_of(headers: &HeaderMap) -> Result<Format> {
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
        _ if is_any(media, &[JSON]) => Ok(Format::Json),
        _ if is_any(media, &[CSV]) => Ok(Format::Csv),
        _ if is_any(media, &[PARQUET]) => Ok(Format::Columnar(Columnar::Parquet)),
        _ if is_any(media, &[ARROW_STREAM]) => Ok(Format::Columnar(Columnar::ArrowStream)),
        _ => Err(unsupported("Content-Type", media)
            .hint(format!("send {JSON}, {CSV}, {PARQUET} or {ARROW_STREAM}"))),
    }
}
