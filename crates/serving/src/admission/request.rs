//! A request as a transport hands it over: bytes in some format, and who sent them.

use std::sync::Arc;

use bytes::Bytes;
use skewless_core::{Batch, Field, Result};
use skewless_io::{Bounds, Columnar, JsonReader, Rows};
use tokio::sync::OwnedSemaphorePermit;

use crate::{Call, Endpoint, Wants};

/// Text up to this size is parsed on the I/O thread, where a hand-over would cost more than the work.
pub(super) const SMALL_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Csv,
    Columnar(Columnar),
}

/// A name for the metrics and the prediction log. The default is anonymous.
#[derive(Clone, Default)]
pub struct Caller(Option<Arc<str>>);

impl Caller {
    pub fn named(name: &str) -> Caller {
        Caller(Some(name.into()))
    }

    pub fn name(&self) -> &str {
        self.0.as_deref().unwrap_or("anonymous")
    }
}

/// A large body's part of the memory that all of them share.
#[derive(Default)]
pub struct Reservation(pub(super) Option<OwnedSemaphorePermit>);

pub struct Request {
    pub format: Format,
    pub body: Bytes,
    pub caller: Caller,
    pub reservation: Reservation,
}

impl Request {
    /// Whether parsing it may take long, or much memory.
    pub(super) fn is_large(&self) -> bool {
        self.body.len() > SMALL_BYTES || matches!(self.format, Format::Columnar(_))
    }

    pub(super) fn rows(&self, fields: &[Field], bounds: Bounds) -> Result<Batch> {
        match self.format {
            Format::Json => {
                let mut rows = Batch::for_fields(fields);
                JsonReader::new(fields).read(&self.body, bounds.rows, &mut rows).map(|_| rows)
            }
            Format::Csv => Rows::Csv(Arc::from(&self.body[..])).read(fields, bounds.rows),
            Format::Columnar(format) => format.read(self.body.clone(), fields, bounds),
        }
    }

    /// Also returns `wants`, with what the body's `params` add.
    pub(super) fn parse<'e>(
        &self,
        endpoint: &'e Endpoint,
        bounds: Bounds,
        wants: Wants,
    ) -> Result<(Call<'e>, Wants)> {
        if self.format != Format::Json {
            return Ok((endpoint.call_reading(|fields| self.rows(fields, bounds))?, wants));
        }
        let (call, params) = endpoint.call_json(&self.body, bounds.rows)?;
        let features = wants.features || params.features;
        Ok((call, Wants { features, explain: params.explain, ..wants }))
    }
}
