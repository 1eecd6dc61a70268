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
use skewless_core::{Batch, Error, Field, Kind, Result, format};
use skewless_io::{Bounds, Columnar, JsonReader, Rows};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout, timeout_at};

use crate::access::Caller;
use crate::connections::transfer_time;
use crate::{App, Failure};

pub(crate) const JSON: &str = "application/json";
pub(crate) const CSV: &str = "text/csv";
pub(crate) const PARQUET: &str = "application/vnd.apache.parquet";
pub(crate) const ARROW_STREAM: &str = "application/vnd.apache.arrow.stream";

/// Text up to this size is parsed on the I/O thread, where a hand-over would cost more than the work.
const SMALL: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Json,
    Csv,
    Columnar(Columnar),
}

pub(crate) struct Body {
    pub format: Format,
    pub bytes: Bytes,
    pub caller: Option<Caller>,
    /// A large body's part of the memory that all of them share.
    _held: Option<OwnedSemaphorePermit>,
}

impl Body {
    /// Whether reading it may take long, or much memory.
    pub fn is_bulky(&self) -> bool {
        self.bytes.len() > SMALL || matches!(self.format, Format::Columnar(_))
    }

    pub fn rows(&self, fields: &[Field], bounds: Bounds) -> Result<Batch> {
        match self.format {
            Format::Json => {
                let mut rows = Batch::for_fields(fields);
                JsonReader::new(fields).read(&self.bytes, bounds.rows, &mut rows).map(|_| rows)
            }
            Format::Csv => Rows::Csv(Arc::from(&self.bytes[..])).read(fields, bounds.rows),
            Format::Columnar(format) => format.read(self.bytes.clone(), fields, bounds),
        }
    }
}

impl FromRequest<Arc<App>> for Body {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Body, Failure> {
        let ((head, mut body), mut held) = (request.into_parts(), None);
        match receive(&mut body, app, &mut held).await {
            Ok(bytes) => Ok(Body {
                format: format_of(&head.headers)?,
                bytes,
                caller: head.extensions.get().cloned(),
                _held: held,
            }),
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
        tokio::spawn(timeout(app.patience.min(Duration::from_secs(5)), discard));
    }
}

async fn receive(
    body: &mut axum::body::Body,
    app: &App,
    held: &mut Option<OwnedSemaphorePermit>,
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
                    let latest = Instant::now() + app.patience;
                    let due = *deadline.insert(deadline.map_or(latest, |due| due.min(latest)));
                    Box::pin(timeout_at(due, next)).await.map_err(|_| Failure::stalled())?
                }
            }
        };
        let Some(frame) = frame else { return Ok(received.into()) };
        let frame = frame.map_err(|error| Error::input(format!("the body can't be read: {error}")));
        let Ok(data) = frame?.into_data() else { continue };
        if received.len() + data.len() > SMALL {
            let permit = app.body_memory.clone().try_acquire_many_owned(data.len() as u32);
            let permit = permit.map_err(|_| Failure::overloaded())?;
            match held {
                Some(held) => held.merge(permit),
                None => *held = Some(permit),
            }
        }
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
