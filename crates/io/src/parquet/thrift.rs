//! Just enough of Thrift's compact protocol to see the sizes in Parquet's headers, which the
//! `parquet` crate acts on without showing them.

use skewless_core::Result;

use crate::damage::{damaged, take};

const DEEPEST: usize = 16;

/// A value, as it is met. Those inside a list or a struct come after it.
#[derive(Clone, Copy)]
pub enum Item {
    Bool(bool),
    Int(i64),
    /// Its length.
    Binary(u64),
    /// How many bytes are left from its start.
    List(usize),
    Struct,
    Other,
}

/// Takes a struct off the front of `bytes`, showing each value under its path of field numbers.
pub fn walk(bytes: &mut &[u8], visit: impl FnMut(&[i16], Item) -> Result<()>) -> Result<()> {
    Walker { bytes, path: Vec::new(), visit }.fields(0)
}

struct Walker<'w, 'b, V> {
    bytes: &'w mut &'b [u8],
    path: Vec<i16>,
    visit: V,
}

impl<V: FnMut(&[i16], Item) -> Result<()>> Walker<'_, '_, V> {
    fn fields(&mut self, depth: usize) -> Result<()> {
        let mut field = 0i16;
        loop {
            let header = take(self.bytes, 1)?[0];
            field = match (header >> 4, header & 15) {
                (_, 0) => return Ok(()),
                (0, _) => zigzag(self.bytes)? as i16,
                (step, _) => field.wrapping_add(step.into()),
            };
            self.path.push(field);
            match header & 15 {
                kind @ (1 | 2) => (self.visit)(&self.path, Item::Bool(kind == 1))?,
                kind => self.value(kind, depth)?,
            }
            self.path.pop();
        }
    }

    fn value(&mut self, kind: u8, depth: usize) -> Result<()> {
        let item = match kind {
            _ if depth > DEEPEST => return Err(damaged("a header is nested too deeply")),
            1..=3 => take(self.bytes, 1).map(|_| Item::Other)?,
            4..=6 => Item::Int(zigzag(self.bytes)?),
            7 => take(self.bytes, 8).map(|_| Item::Other)?,
            8 => {
                let length = varint(self.bytes)?;
                take(self.bytes, length).map(|_| Item::Binary(length))?
            }
            9 | 10 => Item::List(self.bytes.len()),
            12 => Item::Struct,
            _ => return Err(damaged("a header holds a value of an unknown type")),
        };
        (self.visit)(&self.path, item)?;
        match item {
            Item::Struct => self.fields(depth + 1),
            Item::List(_) => {
                let header = take(self.bytes, 1)?[0];
                let count =
                    if header >> 4 == 15 { varint(self.bytes)? } else { (header >> 4).into() };
                (0..count).try_for_each(|_| self.value(header & 15, depth + 1))
            }
            _ => Ok(()),
        }
    }
}

pub fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = take(bytes, 1)?[0];
        number |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(number);
        }
    }
    Err(damaged("a number is too long"))
}

pub fn zigzag(bytes: &mut &[u8]) -> Result<i64> {
    varint(bytes).map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
}
