//! Replies, written straight from columns.

use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use skewless_core::Value;
use skewless_core::format::{write_joined, write_json};
use skewless_serving::{Answer, Endpoint, Wants};

pub(crate) fn json(body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub(crate) fn answer(endpoint: &Endpoint, answer: Answer<'_>, wants: Wants) -> Vec<u8> {
    let (plan, mut out) = (endpoint.plan(), Vec::with_capacity(32 + 24 * answer.predictions.len()));
    let number = |out: &mut Vec<u8>, x: &f64| write_json(out, Value::Float(*x));
    out.push(b'{');
    if wants.predictions {
        out.extend_from_slice(b"\"predictions\":");
        match answer.predictions.len().checked_div(answer.rows) {
            Some(classes @ 2..) => {
                write_joined(&mut out, b"[]", answer.predictions.chunks(classes), |out, row| {
                    write_joined(out, b"[]", row, number)
                });
            }
            _ => write_joined(&mut out, b"[]", answer.predictions, number),
        }
        out.extend(wants.features.then_some(b','));
    }
    if wants.features {
        out.extend_from_slice(b"\"features\":");
        let names = plan.features.iter().map(|feature| &feature.name);
        write_records(&mut out, names, answer.rows, |feature, row| {
            answer.features.columns[feature].get(row)
        });
        out.extend_from_slice(b",\"lookups\":");
        let aliases = plan.lookups.iter().map(|lookup| &lookup.alias);
        write_records(&mut out, aliases, answer.rows, |lookup, row| {
            Value::String(answer.outcomes[lookup][row].name())
        });
    }
    if wants.explain {
        out.extend_from_slice(b",\"contributions\":");
        write_contributions(&mut out, endpoint, answer.contributions);
    }
    out.push(b'}');
    out
}

/// An object for each row, or a list of them, as for predictions, if there are several classes.
fn write_contributions(out: &mut Vec<u8>, endpoint: &Endpoint, contributions: &[f64]) {
    let keys = keys(endpoint.plan().features.iter().map(|feature| &feature.name));
    let classes = endpoint.bundle().map_or(&[][..], |bundle| &bundle.encoding.classes);
    let write = |out: &mut Vec<u8>, (numbers, class): (&[f64], Option<&String>)| {
        out.push(b'{');
        if let Some(class) = class {
            out.extend_from_slice(b"\"class\":");
            write_json(out, Value::String(class));
            out.push(b',');
        }
        out.extend_from_slice(b"\"base\":");
        write_json(out, Value::Float(numbers[keys.len()]));
        out.extend_from_slice(b",\"features\":");
        write_record(out, &keys, |feature| Value::Float(numbers[feature]));
        out.push(b'}');
    };
    let width = keys.len() + 1;
    write_joined(out, b"[]", contributions.chunks(width * classes.len().max(1)), |out, row| {
        match classes {
            [] | [_] => write(out, (row, None)),
            _ => write_joined(out, b"[]", row.chunks(width).zip(classes.iter().map(Some)), write),
        }
    });
}

/// A list with an object for each row.
fn write_records<'a>(
    out: &mut Vec<u8>,
    names: impl Iterator<Item = &'a String>,
    rows: usize,
    value: impl Fn(usize, usize) -> Value<'a>,
) {
    let keys = keys(names);
    write_joined(out, b"[]", 0..rows, |out, row| {
        write_record(out, &keys, |column| value(column, row));
    });
}

fn write_record<'a>(out: &mut Vec<u8>, keys: &[String], value: impl Fn(usize) -> Value<'a>) {
    write_joined(out, b"{}", keys.iter().enumerate(), |out, (column, key)| {
        out.extend_from_slice(key.as_bytes());
        write_json(out, value(column));
    });
}

fn keys<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    names.map(|name| format!("{}:", serde_json::Value::from(name.as_str()))).collect()
}
