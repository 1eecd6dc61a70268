//! Values as bytes. Keys, online rows and the hashes in records of publishes are stored, so none
//! of this can change without a new version of those formats.

use crate::{Column, Type, Value};

/// Ends a string. UTF-8 never holds this byte.
const END: u8 = 0xff;

/// A value of fixed size as 64 bits. Null is zero.
#[inline]
pub fn word(value: Value<'_>) -> Option<u64> {
    match value {
        Value::Null => Some(0),
        Value::Bool(x) => Some(x.into()),
        Value::Int(x) | Value::Timestamp(x) => Some(x as u64),
        Value::Float(x) => Some(x.to_bits()),
        Value::String(_) | Value::List(_) => None,
    }
}

#[inline]
pub fn from_word(word: u64, ty: Type) -> Value<'static> {
    match ty {
        Type::Bool => Value::Bool(word == 1),
        Type::Float => Value::Float(f64::from_bits(word)),
        Type::Timestamp => Value::Timestamp(word as i64),
        _ => Value::Int(word as i64),
    }
}

/// Appends any value: a byte for validity, and then a little-endian number, a string, or a list's
/// length and items.
pub fn write(value: Value<'_>, out: &mut Vec<u8>) {
    out.push(u8::from(!value.is_null()));
    write_scalar(value, u64::to_le_bytes, out);
    if let Value::List(list) = value {
        out.extend((list.len() as u64).to_le_bytes());
        list.iter().for_each(|item| write(item, out));
    }
}

/// Takes what [`write()`] wrote off the front, and adds it to a column of the value's type.
/// `None` means that the bytes are not such a value.
pub fn read(bytes: &mut &[u8], to: &mut Column) -> Option<()> {
    match bytes.split_off_first()? {
        0 => to.push_null(),
        _ if to.ty().item().is_none() => to.push(read_scalar(bytes, to.ty(), u64::from_le_bytes)?),
        _ => {
            let length = u64::from_le_bytes(*bytes.split_off(..8)?.first_chunk()?);
            to.push_list(|items| (0..length).try_for_each(|_| read(bytes, items).ok_or(())))
                .ok()?;
        }
    }
    Some(())
}

/// Appends a single value, with numbers in this byte `order`. For null or a list, it adds nothing.
#[inline(always)]
pub(crate) fn write_scalar(value: Value<'_>, order: impl Fn(u64) -> [u8; 8], out: &mut Vec<u8>) {
    match value {
        Value::Bool(x) => out.push(x.into()),
        Value::Int(x) | Value::Timestamp(x) => out.extend(order(x as u64)),
        Value::Float(x) => out.extend(order(x.to_bits())),
        Value::String(text) => {
            out.extend_from_slice(text.as_bytes());
            out.push(END);
        }
        Value::Null | Value::List(_) => {}
    }
}

#[inline]
pub(crate) fn read_scalar<'a>(
    bytes: &mut &'a [u8],
    ty: Type,
    order: impl Fn([u8; 8]) -> u64,
) -> Option<Value<'a>> {
    Some(match ty {
        Type::Bool => Value::Bool(*bytes.split_off_first()? == 1),
        Type::String => {
            let text = bytes.utf8_chunks().next()?.valid();
            bytes.split_off(..=text.len())?.ends_with(&[END]).then_some(Value::String(text))?
        }
        _ => from_word(order(*bytes.split_off(..8)?.first_chunk()?), ty),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::List;

    #[test]
    fn values_have_their_stored_bytes_and_are_read_back() {
        let items = Column::of(Type::String, [Value::String("é"), Value::Null]);
        let cases: [(Type, Value<'_>, &[u8]); 6] = [
            (Type::Float, Value::Null, b"\0"),
            (Type::Bool, Value::Bool(false), b"\x01\0"),
            (Type::Int, Value::Int(-2), b"\x01\xfe\xff\xff\xff\xff\xff\xff\xff"),
            (Type::Timestamp, Value::Timestamp(258), b"\x01\x02\x01\0\0\0\0\0\0"),
            (Type::Float, Value::Float(-0.0), b"\x01\0\0\0\0\0\0\0\x80"),
            (
                Type::StringList,
                Value::List(List::of(&items)),
                b"\x01\x02\0\0\0\0\0\0\0\x01\xc3\xa9\xff\0",
            ),
        ];
        for (ty, value, mut stored) in cases {
            let (mut written, mut column) = (Vec::new(), Column::new(ty));
            write(value, &mut written);
            assert_eq!(written, stored);
            assert_eq!(read(&mut &stored[..stored.len() - 1], &mut Column::new(ty)), None);
            assert_eq!(read(&mut stored, &mut column), Some(()));
            assert_eq!((column.get(0), stored.len()), (value, 0));
        }
    }
}
