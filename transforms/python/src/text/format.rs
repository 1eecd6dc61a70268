//! The specification after the colon in `f"{x:>8.2f}"`.

use skewless_compiler_abi::Kind;

use super::indexing::chr;
use super::{floats, repr};
use crate::exception::{Result, TypeError, Unsupported, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::time;
use crate::value::{Number, Value};

#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    pub drops_zeros_sign: bool,
    pub is_alternate: bool,
    pub pads_with_zeros: bool,
    pub width: usize,
    pub separator: Option<char>,
    pub precision: Option<usize>,
    pub ty: Option<char>,
}

pub fn take(text: &mut &str, any_of: &str) -> Option<char> {
    let first = text.chars().next().filter(|first| any_of.chars().any(|it| it == *first))?;
    *text = &text[first.len_utf8()..];
    Some(first)
}

pub fn take_number(text: &mut &str) -> Result<Option<usize>> {
    let digits;
    (digits, *text) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    match digits.parse() {
        Ok(number @ ..=60_000) => Ok(Some(number)),
        _ if digits.is_empty() => Ok(None),
        _ => raise(Unsupported, "a width or a precision is over 60,000"),
    }
}

impl Spec {
    fn parse(mut text: &str) -> Result<Spec> {
        let (text, mut spec) = (&mut text, Spec::default());
        let mut chars = text.chars();
        if let (Some(fill), Some('<' | '>' | '^' | '=')) = (chars.next(), chars.next()) {
            (spec.fill, *text) = (Some(fill), &text[fill.len_utf8()..]);
        }
        (spec.align, spec.sign) = (take(text, "<>^="), take(text, "+- "));
        spec.drops_zeros_sign = take(text, "z").is_some();
        (spec.is_alternate, spec.pads_with_zeros) =
            (take(text, "#").is_some(), take(text, "0").is_some());
        (spec.width, spec.separator) = (take_number(text)?.unwrap_or(0), take(text, ",_"));
        if take(text, ".").is_some() {
            spec.precision = take_number(text)?;
            if spec.precision.is_none() {
                return raise(ValueError, "Format specifier missing precision");
            }
        }
        let mut rest = text.chars();
        spec.ty = rest.next();
        if rest.next().is_some() { raise(ValueError, "Invalid format specifier") } else { Ok(spec) }
    }

    fn unknown<T>(&self, of: &str) -> Result<T> {
        let ty = self.ty.unwrap_or_default();
        raise(ValueError, format_args!("Unknown format code '{ty}' for object of type '{of}'"))
    }

    fn padded(&self, prefix: &str, body: String, usual: char) -> String {
        let missing = self.width.saturating_sub(prefix.len() + body.chars().count());
        if missing == 0 && prefix.is_empty() {
            return body;
        }
        let fill = self.fill.unwrap_or(if self.pads_with_zeros { '0' } else { ' ' });
        let fill = |count: usize| fill.to_string().repeat(count);
        match self.align.unwrap_or(usual) {
            '<' => [prefix, &body, &fill(missing)].concat(),
            '>' => [&fill(missing), prefix, &body].concat(),
            '=' => [prefix, &fill(missing), &body].concat(),
            _ => [&fill(missing / 2), prefix, &body, &fill(missing - missing / 2)].concat(),
        }
    }

    /// The first `whole` characters of the body are digits, which may be grouped.
    fn number(
        &self,
        is_negative: bool,
        base: &str,
        mut body: String,
        whole: usize,
        group: usize,
    ) -> String {
        let sign = if is_negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
        let prefix: String = sign.into_iter().chain(base.chars()).collect();
        let usual = if self.pads_with_zeros && self.fill.is_none() { '=' } else { '>' };
        if let Some(separator) = self.separator.filter(|_| whole > 0) {
            let is_zero_filled = self.align.unwrap_or(usual) == '='
                && self.fill.map_or(self.pads_with_zeros, |it| it == '0');
            let mut digits = whole;
            while is_zero_filled && prefix.len() + body.len() + (digits - 1) / group < self.width {
                body.insert(0, '0');
                digits += 1;
            }
            (1..=(digits - 1) / group).for_each(|nth| body.insert(digits - nth * group, separator));
        }
        self.padded(&prefix, body, usual)
    }

    pub fn text(&self, text: &str) -> Result<String> {
        if self.ty.is_some_and(|ty| ty != 's') {
            return self.unknown("str");
        }
        if self.sign.or(self.separator).is_some()
            || self.is_alternate
            || self.drops_zeros_sign
            || self.align == Some('=')
        {
            return raise(ValueError, "that is not allowed in a string's format specifier");
        }
        Ok(self.padded("", text.chars().take(self.precision.unwrap_or(usize::MAX)).collect(), '<'))
    }

    /// Only `%` takes a precision here, as the fewest digits.
    pub fn int(&self, int: i64) -> Result<String> {
        let size = int.unsigned_abs();
        let (base, mut digits) = match (self.ty.unwrap_or('d'), self.separator) {
            ('d', _) | ('n', None) => ("", itoa::Buffer::new().format(size).to_owned()),
            ('b' | 'o' | 'x' | 'X', Some(',')) | ('c' | 'n', Some(_)) => {
                return raise(ValueError, "Cannot specify a separator with that type");
            }
            ('b', _) => ("0b", format!("{size:b}")),
            ('o', _) => ("0o", format!("{size:o}")),
            ('x', _) => ("0x", format!("{size:x}")),
            ('X', _) => ("0X", format!("{size:X}")),
            ('c', _) => return Ok(self.number(false, "", chr(int)?.text().into(), 0, 3)),
            _ => return self.unknown("int"),
        };
        digits.insert_str(0, &"0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())));
        let (whole, group) = (digits.len(), if base.is_empty() { 3 } else { 4 });
        Ok(self.number(int < 0, if self.is_alternate { base } else { "" }, digits, whole, group))
    }

    pub fn float(&self, float: f64) -> Result<String> {
        let size = if self.ty == Some('%') { float.abs() * 100.0 } else { float.abs() };
        let (places, alternate) = (self.precision.unwrap_or(6), self.is_alternate);
        let mut body = match self.ty {
            Some(ty) if !"eEfFgGn%".contains(ty) => return self.unknown("float"),
            _ if !size.is_finite() => floats::shortest(size),
            Some('f' | 'F' | '%') => floats::fixed(size, places, alternate),
            Some('e' | 'E') => floats::scientific(size, places, alternate),
            Some(_) => floats::general(size, Some(places), false, alternate),
            None => floats::general(size, self.precision, true, alternate),
        };
        let is_zero =
            size.is_finite() && !body.bytes().take_while(|it| *it != b'e').any(|it| it > b'0');
        match self.ty {
            Some('E' | 'F' | 'G') => body.make_ascii_uppercase(),
            Some('%') => body.push('%'),
            _ => {}
        }
        let is_negative =
            float.is_sign_negative() && !float.is_nan() && !(is_zero && self.drops_zeros_sign);
        let whole = body.bytes().take_while(u8::is_ascii_digit).count();
        Ok(self.number(is_negative, "", body, whole, 3))
    }
}

#[apply(export)]
fn format_text(text: Text, spec: Text) -> Result<String> {
    Spec::parse(spec)?.text(text)
}

#[apply(export)]
fn format_float(float: f64, spec: Text) -> Result<String> {
    Spec::parse(spec)?.float(float)
}

#[apply(export)]
fn format_int(int: i64, spec: Text) -> Result<String> {
    match Spec::parse(spec)? {
        spec if spec.ty.is_some_and(|ty| "eEfFgG%".contains(ty)) => spec.float(int as f64),
        spec if spec.precision.is_some() || spec.drops_zeros_sign => {
            raise(ValueError, "Precision not allowed in integer format specifier")
        }
        spec => spec.int(int),
    }
}

#[apply(export)]
pub fn format_value(value: Value, spec: Text) -> Result<String> {
    match (value.number(), value.kind()) {
        _ if spec.is_empty() => repr::text_of(value),
        (Some(Number::Int(int)), _) => format_int(int, spec),
        (Some(Number::Float(float)), _) => format_float(float, spec),
        (_, Kind::Str) => format_text(value.text(), spec),
        (_, Kind::Date | Kind::DateTime | Kind::Time) => time::strftime(value, spec),
        (_, kind) => raise(
            TypeError,
            format_args!("unsupported format string passed to {}.__format__", kind.name()),
        ),
    }
}
