//! A join's input. It is read in order on one thread, and each piece is converted on any.

use std::ops::Range;
use std::sync::Arc;

use skewless_core::{Batch, Error, Result};
use skewless_io::{Binder, Chunk, Reader};

/// A piece that has been read. Calling it converts it.
pub(crate) type Unconverted<'i, P> = Box<dyn FnOnce() -> Result<P> + Send + 'i>;

pub(crate) trait Input<'i, P>: Iterator<Item = Result<Unconverted<'i, P>>> + Send {}

impl<'i, P, I: Iterator<Item = Result<Unconverted<'i, P>>> + Send> Input<'i, P> for I {}

/// Some rows of an input, converted to their types.
pub(crate) trait Piece: Send + Sync {
    /// Its first columns are the plan's fields.
    fn fields(&self) -> &Batch;

    /// The rows of `fields` that are to be computed.
    fn rows(&self) -> Range<usize> {
        0..self.fields().rows
    }

    /// A number for the first row of `fields`, the same on each reading. The others follow on from
    /// it, and no two rows of the input share one.
    fn first_number(&self) -> usize;

    /// How much of the input is done with this piece, from 0 to 1.
    fn share(&self) -> f64;

    /// Places an error about a row of `fields` in the input.
    fn locate(&self, error: Error) -> Error;
}

/// A chunk of a file or a frame, and its fields.
pub(crate) struct Converted {
    binder: Arc<Binder>,
    pub chunk: Chunk,
    pub fields: Batch,
    share: f64,
}

impl Converted {
    pub fn all(reader: Reader) -> impl Input<'static, Converted> {
        let (binder, gauge) = (reader.binder.clone(), reader.gauge());
        reader.map(move |chunk| {
            let (binder, chunk, share) = (binder.clone(), chunk?, gauge.share());
            let convert =
                move || Ok(Converted { fields: binder.convert(&chunk)?, binder, chunk, share });
            Ok(Box::new(convert) as Unconverted<'_, _>)
        })
    }

    /// `None` if those are all of its rows.
    pub fn slice(&self, rows: Range<usize>) -> Option<Converted> {
        (rows.len() < self.fields.rows).then(|| {
            let given = self.chunk.given.slice(rows.start, rows.len());
            let chunk = Chunk { first_row: self.chunk.first_row + rows.start, given };
            let fields = self.fields.take(&rows.map(|row| row as u32).collect::<Vec<_>>());
            Converted { binder: self.binder.clone(), chunk, fields, share: self.share }
        })
    }
}

impl Piece for Converted {
    fn fields(&self) -> &Batch {
        &self.fields
    }

    fn first_number(&self) -> usize {
        self.chunk.first_row
    }

    fn share(&self) -> f64 {
        self.share
    }

    fn locate(&self, error: Error) -> Error {
        self.binder.locate(&self.chunk, error)
    }
}
