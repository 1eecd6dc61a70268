//! JSON request bodies, in the forms of MLflow's scoring server, parsed straight into columns.

use skewless_core::convert::json_error;
use skewless_core::{Batch, Field, Result};

use super::body::{Body, FieldIndex};
use super::forms::Params;
use super::walk::{members, parser, skip};

/// Reads bodies for one list of fields.
pub struct JsonReader(FieldIndex);

impl JsonReader {
    pub fn new(fields: &[Field]) -> JsonReader {
        JsonReader(FieldIndex::new(fields))
    }

    /// Fills `batch`, refusing more than `most` rows. A field of the `context` becomes a constant.
    pub fn read(&self, body: &[u8], most: usize, batch: &mut Batch) -> Result<Params> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        Body::new(&self.0, batch, most).read(body).map_err(|error| error.within("request"))
    }

    /// Makes `batch` the one row that `object` holds, as a message on a topic does.
    pub fn read_record(&self, object: &[u8], batch: &mut Batch) -> Result<()> {
        let (mut body, json) = (Body::new(&self.0, batch, 1), &mut parser(object));
        body.record(json)?;
        json.finish().map_err(json_error)?;
        body.fill_in(None)
    }

    /// One of `names` that is a key of `object`, if any is.
    pub fn find_key<'n>(object: &[u8], names: &'n [String]) -> Result<Option<&'n String>> {
        let (json, mut found) = (&mut parser(object), None);
        let find = |key: &str| names.iter().find(|name| *name == key);
        members(json, "a row", find, |json, name| {
            found = found.or(name);
            skip(json).map(drop)
        })?;
        Ok(found)
    }
}
