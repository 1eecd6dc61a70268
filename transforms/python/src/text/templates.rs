//! `template.format(...)` and `template % values`.

use skewless_compiler_abi::Kind;

use super::format::{Spec, format_value, take, take_number};
use super::repr::{ascii, repr_of, text_of};
use crate::dict::dict_getitem;
use crate::exception::{
    IndexError, OverflowError, Result, TypeError, Unsupported, ValueError, overflow, raise,
};
use crate::export::{Text, apply, export};
use crate::table::Table;
use crate::value::{Number, Value};

fn converted(value: Value, conversion: char) -> Result<String> {
    match conversion {
        's' => text_of(value),
        'r' => repr_of(value),
        'a' => ascii(value),
        _ => raise(ValueError, format_args!("Unknown conversion specifier {conversion}")),
    }
}

#[apply(export)]
fn fill_braces(template: Text, positional: Value, named: &Table) -> Result<String> {
    Fields { positional: positional.items(), named, next: 0, is_numbered: false }.fill(template)
}

struct Fields<'a> {
    positional: &'a [Value],
    named: &'a Table,
    next: usize,
    is_numbered: bool,
}

impl Fields<'_> {
    fn fill(&mut self, mut rest: Text) -> Result<String> {
        let mut text = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            text += &rest[..at];
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let mut depth = 0;
            let closes = |byte| {
                depth += i32::from(byte == b'{') - i32::from(byte == b'}');
                depth <= 0
            };
            let Some(end @ 1..) = rest.bytes().position(closes) else {
                return raise(ValueError, "Single brace encountered in format string");
            };
            text += &self.field(&rest[1..end])?;
            rest = &rest[end + 1..];
        }
        Ok(text + rest)
    }

    fn field(&mut self, field: Text) -> Result<String> {
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
        let mut value = match name.parse::<usize>() {
            _ if name.contains(['.', '[']) => {
                return raise(Unsupported, "a field has `.` or `[`; use an f-string");
            }
            Err(_) if !name.is_empty() => dict_getitem(self.named, name.into())?,
            number => {
                let index = number.clone().unwrap_or(self.next);
                self.is_numbered |= number.is_ok();
                self.next += usize::from(number.is_err());
                match self.positional.get(index) {
                    _ if self.is_numbered && self.next > 0 => {
                        return raise(
                            ValueError,
                            "cannot switch between manual and automatic field numbering",
                        );
                    }
                    Some(value) => *value,
                    None => {
                        return raise(
                            IndexError,
                            format_args!(
                                "Replacement index {index} out of range for positional args tuple"
                            ),
                        );
                    }
                }
            }
        };
        if let Some(conversion) = conversion.chars().next() {
            value = converted(value, conversion)?.into();
        }
        format_value(value, Value::from(self.fill(spec)?).text())
    }
}

#[apply(export)]
fn fill_percents(template: Text, values: Value) -> Result<String> {
    let mut given = if values.kind() == Kind::Tuple {
        values.items().iter()
    } else {
        std::slice::from_ref(&values).iter()
    };
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('%') {
        (text, rest) = (text + before, after);
        if take(&mut rest, "%").is_some() {
            text.push('%');
            continue;
        }
        let value = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            Some((name, after)) if values.kind() == Kind::Dict => {
                rest = after;
                Some(dict_getitem(values.object(), name.into())?)
            }
            Some(_) => return raise(TypeError, "format requires a mapping"),
            None => given.next().copied(),
        };
        let spec = percent_spec(&mut rest)?;
        let Some(value) = value else {
            return raise(TypeError, "not enough arguments for format string");
        };
        text += &percent(spec, value)?;
    }
    if given.len() > 0 && !matches!(values.kind(), Kind::Dict | Kind::List) {
        return raise(TypeError, "not all arguments converted during string formatting");
    }
    Ok(text + rest)
}

fn percent_spec(rest: &mut &str) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take(rest, "-+ #0")).collect();
    let width = take_number(rest)?.unwrap_or(0);
    let precision = if take(rest, ".").is_some() { take_number(rest)?.or(Some(0)) } else { None };
    take(rest, "hlL");
    let ty = match take(rest, "sradiuoxXeEfFgG") {
        None if rest.starts_with(['*', 'c']) => {
            return raise(Unsupported, "`%*` and `%c` can't be used; use an f-string");
        }
        None => return raise(ValueError, "unsupported format character"),
        Some('i' | 'u') => Some('d'),
        ty => ty,
    };
    let (align, sign) =
        (flags.contains('-').then_some('<'), "+ ".chars().find(|it| flags.contains(*it)));
    let (is_alternate, pads_with_zeros) =
        (flags.contains('#'), flags.contains('0') && align.is_none());
    Ok(Spec { align, sign, is_alternate, pads_with_zeros, width, precision, ty, ..Spec::default() })
}

fn percent(spec: Spec, value: Value) -> Result<String> {
    match (spec.ty.unwrap_or_default(), value.number()) {
        (conversion @ ('s' | 'r' | 'a'), _) => {
            let Spec { align, width, precision, .. } = spec;
            Spec { align: align.or(Some('>')), width, precision, ..Spec::default() }
                .text(&converted(value, conversion)?)
        }
        ('d' | 'o' | 'x' | 'X', Some(Number::Int(int))) => spec.int(int),
        ('d', Some(Number::Float(float))) if float.abs() < 9e18 => spec.int(float as i64),
        ('d', Some(_)) if value.float().is_nan() => {
            raise(ValueError, "cannot convert float NaN to integer")
        }
        ('d', Some(_)) if value.float().is_infinite() => {
            raise(OverflowError, "cannot convert float infinity to integer")
        }
        ('d', Some(_)) => overflow(),
        ('e' | 'E' | 'f' | 'F' | 'g' | 'G', Some(_)) => spec.float(value.float()),
        (ty, _) => raise(
            TypeError,
            format_args!("%{ty} format: a number is required, not {}", value.kind().name()),
        ),
    }
}
