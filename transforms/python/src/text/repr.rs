//! `str` and `repr`.

use skewless_compiler_abi::Kind;

use super::classes::is_printable;
use super::floats::shortest;
use crate::arena::arena;
use crate::exception::{Result, Thrown, Unsupported, raise};
use crate::export::{Text, apply, export};
use crate::table::Table;
use crate::time;
use crate::value::{Str, Value};

#[apply(export)]
fn int_text(int: i64) -> Text {
    arena().alloc_str(itoa::Buffer::new().format(int))
}

#[apply(export)]
fn float_text(float: f64) -> String {
    shortest(float)
}

#[apply(export)]
pub fn text_of(value: Value) -> Result<String> {
    Ok(match value.kind() {
        Kind::Str => value.text().into(),
        Kind::NumpyBool => repr_of((value.int() != 0).into())?,
        Kind::NumpyInt => int_text(value.int()).into(),
        Kind::NumpyFloat => shortest(value.float()),
        Kind::Exception => value.object::<Thrown>().message.into(),
        Kind::Date | Kind::DateTime | Kind::Time | Kind::TimeDelta | Kind::Zone => {
            time::text_of(value)
        }
        _ => repr_of(value)?,
    })
}

#[apply(export)]
pub fn repr_of(value: Value) -> Result<String> {
    let items =
        || Ok(value.items().iter().map(|it| repr_of(*it)).collect::<Result<Vec<_>>>()?.join(", "));
    Ok(match value.kind() {
        Kind::None => "None".into(),
        Kind::Bool => (if value.int() == 0 { "False" } else { "True" }).into(),
        Kind::Int => int_text(value.int()).into(),
        Kind::Float => shortest(value.float()),
        Kind::Str => quoted(value.text()),
        Kind::Bytes => {
            let text: String =
                value.object::<Str>().bytes().iter().map(|byte| char::from(*byte)).collect();
            format!("b{}", ascii_only(&quoted(&text)))
        }
        Kind::List => format!("[{}]", items()?),
        Kind::Tuple => format!("({}{})", items()?, if value.items().len() == 1 { "," } else { "" }),
        Kind::Dict if value.object::<Table>().default.is_none() => {
            let entry = |(key, value)| Ok(format!("{}: {}", repr_of(key)?, repr_of(value)?));
            let entries =
                value.object::<Table>().entries().map(entry).collect::<Result<Vec<_>>>()?;
            format!("{{{}}}", entries.join(", "))
        }
        Kind::Set | Kind::Bag => {
            return raise(Unsupported, "the text of a set depends on its order; use `sorted`");
        }
        kind => {
            return raise(Unsupported, format_args!("can't give the `repr` of a {}", kind.name()));
        }
    })
}

/// For a message, where any text will do.
#[apply(export)]
pub fn shown(value: Value) -> String {
    let text =
        repr_of(value).or_else(|_| text_of(value)).unwrap_or_else(|_| value.kind().name().into());
    Thrown::clear();
    text
}

pub fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for char in text.chars() {
        match char {
            '\n' | '\r' | '\t' | '\\' => quoted.extend(char.escape_default()),
            _ if char == quote => quoted.extend(['\\', quote]),
            _ if is_printable(char) => quoted.push(char),
            _ => quoted += &escaped(char),
        }
    }
    quoted.push(quote);
    quoted
}

fn escaped(char: char) -> String {
    match u32::from(char) {
        code @ ..=0xff => format!("\\x{code:02x}"),
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

pub fn ascii_only(text: &str) -> String {
    text.chars().map(|char| if char.is_ascii() { char.into() } else { escaped(char) }).collect()
}

#[apply(export)]
pub fn ascii(value: Value) -> Result<String> {
    Ok(ascii_only(&repr_of(value)?))
}
