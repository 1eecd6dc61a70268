//! Protobuf messages, read by their descriptor. Fields bind by name.

use std::path::Path;

use prost_reflect::prost::encoding::decode_varint;
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage,
    Value as Proto,
};
use skewless_core::convert::{check_not_bare_date, push_digits, push_value};
use skewless_core::defs::not_found;
use skewless_core::{Batch, Column, Error, Field, Result, Type, Value, format, time};

const TIMESTAMP: &str = "google.protobuf.Timestamp";
const WRAPPERS: &str = "google/protobuf/wrappers.proto";

pub(crate) struct ProtobufReader {
    message: MessageDescriptor,
    /// An optional column may have no field.
    bound: Vec<(Field, Option<FieldDescriptor>)>,
}

impl ProtobufReader {
    pub fn new(descriptor: &Path, name: &str, fields: &[Field]) -> Result<ProtobufReader> {
        let bytes =
            std::fs::read(descriptor).map_err(|error| Error::io("read", descriptor, error))?;
        let pool = DescriptorPool::decode(&bytes[..]).map_err(|error| {
            Error::definition(format!("{} is not a descriptor set: {error}", descriptor.display()))
                .hint("`protoc --include_imports -o FILE` writes one")
        })?;
        let message = pool.get_message_by_name(name).ok_or_else(|| {
            let names: Vec<_> = pool.all_messages().map(|it| it.full_name().to_owned()).collect();
            not_found("message", name, names.iter())
        })?;
        let bind = |field: &Field| {
            let found = message.get_field_by_name(&field.name);
            let found = found.or_else(|| message.get_field_by_json_name(&field.name));
            match &found {
                Some(found) => check_fit(found, field.ty).map_err(|error| {
                    error.context(format!("`{}` can't fill its column", found.full_name()))
                })?,
                None if field.optional => {}
                None => {
                    let names = format::names(message.fields().map(|it| it.name().to_owned()));
                    let absent = format!("message `{name}` has no field `{}`", field.name);
                    return Err(Error::definition(absent).hint(format!("its fields are {names}")));
                }
            }
            Ok((field.clone(), found))
        };
        let bound = fields.iter().map(bind).collect::<Result<_>>()?;
        Ok(ProtobufReader { message, bound })
    }

    /// Makes `row` the one row that `bytes` holds.
    pub fn read(&self, bytes: &[u8], row: &mut Batch) -> Result<()> {
        let invalid = |why: String| Error::input(format!("invalid Protobuf: {why}"));
        let bytes = unframed(bytes).ok_or_else(|| invalid("its header is cut short".into()))?;
        let message = DynamicMessage::decode(self.message.clone(), bytes)
            .map_err(|error| invalid(error.to_string()))?;
        row.clear();
        row.rows = 1;
        for ((field, found), column) in self.bound.iter().zip(&mut row.columns) {
            // A field that can't be told from its default is that default, never null.
            let found =
                found.as_ref().filter(|it| !it.supports_presence() || message.has_field(it));
            let Some(found) = found else {
                column.push_null();
                continue;
            };
            let value = message.get_field(found);
            let pushed = push(column, &value, &found.kind()).and_then(|()| match value.as_str() {
                Some(text) if !field.takes_bare_dates => check_not_bare_date(column, text),
                _ => Ok(()),
            });
            pushed.map_err(|error| error.context(format!("column `{}`", field.name)))?;
        }
        Ok(())
    }
}

/// Drops a schema registry's header: a zero, which starts no message, a four-byte id, and a
/// counted list of zigzag varints.
fn unframed(bytes: &[u8]) -> Option<&[u8]> {
    if bytes.first() != Some(&0) {
        return Some(bytes);
    }
    let mut rest = bytes.get(5..)?;
    for _ in 0..decode_varint(&mut rest).ok()? / 2 {
        decode_varint(&mut rest).ok()?;
    }
    Some(rest)
}

/// Refuses a field that would make every message a dead letter, by converting its default.
fn check_fit(field: &FieldDescriptor, ty: Type) -> Result<()> {
    let (kind, item) = (field.kind(), if field.is_list() { ty.item() } else { Some(ty) });
    let item = item.ok_or_else(|| Error::definition(format!("a list is not {}", ty.a())))?;
    push(&mut Column::new(item), &Proto::default_value(&kind), &kind)
}

fn push(column: &mut Column, value: &Proto, kind: &Kind) -> Result<()> {
    let value = match value {
        Proto::Bool(x) => Value::Bool(*x),
        Proto::I32(x) => Value::Int((*x).into()),
        Proto::I64(x) => Value::Int(*x),
        Proto::U32(x) => Value::Int((*x).into()),
        Proto::U64(x) => return push_digits(column, &x.to_string()),
        Proto::F32(x) => Value::Float((*x).into()),
        Proto::F64(x) => Value::Float(*x),
        Proto::String(x) => Value::String(x),
        Proto::EnumNumber(number) => match kind.as_enum().and_then(|it| it.get_value(*number)) {
            Some(named) if column.ty() == Type::String => {
                return push_value(column, Value::String(named.name()));
            }
            _ => Value::Int((*number).into()),
        },
        Proto::List(items) => {
            return column.push_list(|to| items.iter().try_for_each(|item| push(to, item, kind)));
        }
        Proto::Message(message) => return push_well_known(column, message),
        Proto::Bytes(_) | Proto::Map(_) => return Err(no_such_type()),
    };
    push_value(column, value)
}

fn push_well_known(column: &mut Column, message: &DynamicMessage) -> Result<()> {
    let descriptor = message.descriptor();
    if descriptor.full_name() == TIMESTAMP {
        let seconds = message.get_field_by_name("seconds").and_then(|it| it.as_i64());
        let nanos = message.get_field_by_name("nanos").and_then(|it| it.as_i32());
        let (seconds, nanos) = seconds.zip(nanos).ok_or_else(no_such_type)?;
        let micros = seconds
            .checked_mul(1_000_000)
            .zip((0..1_000_000_000).contains(&nanos).then_some(nanos));
        let micros = micros.and_then(|(micros, nanos)| micros.checked_add(i64::from(nanos / 1000)));
        return match micros.filter(|micros| time::RANGE.contains(micros)) {
            Some(micros) => push_value(column, Value::Timestamp(micros)),
            None => {
                Err(Error::input(format!("{seconds} s and {nanos} ns is not a valid Timestamp")))
            }
        };
    }
    match descriptor.get_field_by_name("value") {
        Some(inner) if descriptor.parent_file().name() == WRAPPERS => {
            push(column, &message.get_field(&inner), &inner.kind())
        }
        _ => Err(no_such_type()),
    }
}

fn no_such_type() -> Error {
    Error::definition("no column holds bytes, a map, or a message but a Timestamp or a wrapper")
}
