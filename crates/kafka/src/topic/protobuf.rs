//! Protobuf messages, read by their descriptor. Fields bind by name.

use std::path::Path;

use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage,
    Value as Proto,
};
use skewless_core::convert::{Dialect, push_value};
use skewless_core::defs::{Topic, not_found};
use skewless_core::names::Names;
use skewless_core::{Batch, Column, Error, Field, Result, Type, Value, format, time};

use super::schema_registry::Header;

const TIMESTAMP: &str = "google.protobuf.Timestamp";
const WRAPPERS: &str = "google/protobuf/wrappers.proto";

pub(crate) struct ProtobufReader {
    message: MessageDescriptor,
    /// Each column's field, after those of the messages that it lies inside. An optional one may have none.
    bound: Vec<(Field, Vec<FieldDescriptor>)>,
    schema_ids: Vec<u32>,
    skips_other_types: bool,
}

impl ProtobufReader {
    pub fn new(
        descriptor: &Path,
        name: &str,
        topic: &Topic,
        fields: &[Field],
    ) -> Result<ProtobufReader> {
        let bytes =
            std::fs::read(descriptor).map_err(|error| Error::io("read", descriptor, error))?;
        let pool = DescriptorPool::decode(&bytes[..]).map_err(|error| {
            Error::wrap(skewless_core::Kind::Definition, error)
                .context(format!("{} is not a descriptor set", descriptor.display()))
                .hint("`protoc --include_imports -o FILE` writes one")
        })?;
        let message = pool.get_message_by_name(name).ok_or_else(|| {
            let names: Vec<_> = pool.all_messages().map(|it| it.full_name().to_owned()).collect();
            not_found("message", name, names.iter())
        })?;
        let names = Names::new(fields);
        let mut binding = names.binding();
        let routes = routes(&message, &names, ("", &[]));
        routes.iter().for_each(|(path, route)| binding.add(path, route.clone()));
        let bind = |(index, field): (usize, &Field)| {
            let by = |name: fn(&FieldDescriptor) -> &str| {
                let is_it = |route: &&Vec<_>| route.iter().map(name).eq(field.heading().split('.'));
                routes.iter().map(|(_, route)| route).find(is_it).cloned()
            };
            let found = match by(FieldDescriptor::name).or_else(|| by(FieldDescriptor::json_name)) {
                None => binding.get(index, "field").map_err(|error| {
                    error.bare().with_kind(skewless_core::Kind::Definition).context(format!("message `{name}`"))
                        .hint("give the column the field's name; or if that is something else, declare it too")
                })?,
                exact => exact,
            };
            let found = found.unwrap_or_default();
            match found.last() {
                Some(found) => check_fit(found, field).map_err(|error| {
                    error.context(format!("`{}` can't fill its column", found.full_name()))
                })?,
                None if field.optional => {}
                None => {
                    let names = format::names(routes.iter().map(|(path, _)| path));
                    let absent = format!("message `{name}` has no field `{}`", field.heading());
                    return Err(Error::definition(absent).hint(format!("its fields are {names}")));
                }
            }
            Ok((field.clone(), found))
        };
        let bound = fields.iter().enumerate().map(bind).collect::<Result<_>>()?;
        let (schema_ids, skips_other_types) = (topic.schema_ids.clone(), topic.skip_other_types);
        Ok(ProtobufReader { message, bound, schema_ids, skips_other_types })
    }

    /// Makes `row` the one row that `bytes` holds, or leaves it empty if their type is skipped.
    pub fn read(&self, mut bytes: &[u8], row: &mut Batch) -> Result<()> {
        row.clear();
        if let Some(header) = Header::take(&mut bytes)?.filter(|header| !self.is_named_by(header)) {
            return if self.skips_other_types { Ok(()) } else { Err(self.other_type(&header)) };
        }
        let message = DynamicMessage::decode(self.message.clone(), bytes).map_err(|error| {
            Error::wrap(skewless_core::Kind::Input, error).context("invalid Protobuf")
        })?;
        row.rows = 1;
        for ((field, route), column) in self.bound.iter().zip(&mut row.columns) {
            let pushed = push_at(column, field, &message, route);
            pushed.map_err(|error| error.context(format!("column `{}`", field.name)))?;
        }
        Ok(())
    }

    fn is_named_by(&self, header: &Header) -> bool {
        header.names(&self.message) && self.is_our_schema(header)
    }

    fn is_our_schema(&self, header: &Header) -> bool {
        self.schema_ids.is_empty() || self.schema_ids.contains(&header.schema_id)
    }

    #[cold]
    fn other_type(&self, header: &Header) -> Error {
        let found = match self.is_our_schema(header) {
            true => {
                format!("{}, not `{}`", header.type_name(&self.message), self.message.full_name())
            }
            false => format!("schema {}, which is not in `schema_ids`", header.schema_id),
        };
        Error::input(format!(
            "its header names {found}; if the topic holds several types, set skip_other_types = true"
        ))
    }
}

/// The fields of a message by their paths, with those of each message that holds a column in its place.
fn routes(
    message: &MessageDescriptor,
    names: &Names,
    (prefix, outer): (&str, &[FieldDescriptor]),
) -> Vec<(String, Vec<FieldDescriptor>)> {
    let of_field = |field: FieldDescriptor| {
        let paths = [field.name(), field.json_name()].map(|name| format!("{prefix}{name}"));
        let route = [outer, std::slice::from_ref(&field)].concat();
        match (field.kind(), paths.iter().find(|path| names.parent(path).is_some())) {
            (Kind::Message(inner), Some(path)) if !field.is_list() && !field.is_map() => {
                let inside = routes(&inner, names, (&format!("{path}."), &route));
                // A timestamp is a message, and may be a column too.
                inside
                    .into_iter()
                    .chain(names.is_heading(path).then(|| (path.clone(), route)))
                    .collect()
            }
            _ => vec![(paths[0].clone(), route)],
        }
    };
    message.fields().flat_map(of_field).collect()
}

fn push_at(
    column: &mut Column,
    field: &Field,
    message: &DynamicMessage,
    route: &[FieldDescriptor],
) -> Result<()> {
    // A field that can't be told from its default is that default, but no time is 1970.
    let is_null = |it: &FieldDescriptor| {
        (it.supports_presence() || field.epoch.is_some()) && !message.has_field(it)
    };
    let Some((first, rest)) = route.split_first().filter(|(first, _)| !is_null(first)) else {
        column.push_null();
        return Ok(());
    };
    let value = message.get_field(first);
    match value.as_message().filter(|_| !rest.is_empty()) {
        Some(inner) => push_at(column, field, inner, rest),
        None => push(column, &value, &first.kind(), Dialect::of(field)),
    }
}

/// Refuses a field that would make every message a dead letter, by converting its default.
fn check_fit(field: &FieldDescriptor, column: &Field) -> Result<()> {
    let ty = column.ty;
    let (kind, item) = (field.kind(), if field.is_list() { ty.item() } else { Some(ty) });
    let item = item.ok_or_else(|| Error::definition(format!("a list is not {}", ty.a())))?;
    push(&mut Column::new(item), &Proto::default_value(&kind), &kind, Dialect::of(column))
}

fn push(column: &mut Column, value: &Proto, kind: &Kind, dialect: Dialect) -> Result<()> {
    let value = match value {
        Proto::Bool(x) => Value::Bool(*x),
        Proto::I32(x) => Value::Int((*x).into()),
        Proto::I64(x) => Value::Int(*x),
        Proto::U32(x) => Value::Int((*x).into()),
        Proto::U64(x) => return dialect.push_digits(column, &x.to_string()),
        Proto::F32(x) => dialect.check_takes_short_floats().map(|()| Value::Float((*x).into()))?,
        Proto::F64(x) => Value::Float(*x),
        Proto::String(x) => Value::String(x),
        Proto::EnumNumber(number) => match kind.as_enum().and_then(|it| it.get_value(*number)) {
            Some(named) if column.ty() == Type::String => {
                return push_value(column, Value::String(named.name()));
            }
            _ => Value::Int((*number).into()),
        },
        Proto::List(items) => {
            return column
                .push_list(|to| items.iter().try_for_each(|item| push(to, item, kind, dialect)));
        }
        Proto::Message(message) => return push_well_known(column, message, dialect),
        Proto::Bytes(_) | Proto::Map(_) => return Err(no_such_type()),
    };
    dialect.push_value(column, value)
}

fn push_well_known(column: &mut Column, message: &DynamicMessage, dialect: Dialect) -> Result<()> {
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
            push(column, &message.get_field(&inner), &inner.kind(), dialect)
        }
        _ => Err(no_such_type()),
    }
}

fn no_such_type() -> Error {
    Error::definition("no column holds bytes, a map, or a message but a Timestamp or a wrapper")
}
