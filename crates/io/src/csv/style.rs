//! How a CSV was saved, from its settings or else its first lines: separator, titles, padding and marks.

use std::borrow::Cow;
use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord};
use skewless_core::convert::{is_csv_null, is_grouped, plain_number, plain_time, shown_decimal};
use skewless_core::defs::{Csv, Decimal, Mark};
use skewless_core::{Error, Field, Result, Type, format};

use super::advice::{advice, choices, for_number};

const MOST_TITLES: usize = 20;

pub(crate) struct Style {
    pub settings: Csv,
    /// False for a request, which has no way to state any.
    takes_settings: bool,
    delimiter: u8,
    /// The records above the header.
    pub titles: usize,
    /// Whether a space follows each separator, as in `a, b, c`.
    is_padded: bool,
    /// `None` if nothing shows which, so that `1.200` can't be read.
    decimal: Option<Decimal>,
    encoding: LikelyEncoding,
}

/// What the first lines show of the encoding.
enum LikelyEncoding {
    /// There are characters beyond ASCII, and they are valid.
    Utf8,
    Utf16(&'static str),
    Other,
}

impl LikelyEncoding {
    fn of(head: &[u8]) -> LikelyEncoding {
        match head {
            [0, 1..=255, ..] => LikelyEncoding::Utf16("utf-16be"),
            [_, 0, ..] => LikelyEncoding::Utf16("utf-16le"),
            _ => {
                let lines =
                    head.utf8_chunks().next().and_then(|valid| valid.valid().rsplit_once('\n'));
                if lines.is_some_and(|(lines, _)| !lines.is_ascii()) {
                    LikelyEncoding::Utf8
                } else {
                    LikelyEncoding::Other
                }
            }
        }
    }
}

impl Style {
    /// `head` starts at the header, if the settings say where that is.
    pub fn of(head: &[u8], settings: Option<&Csv>, fields: &[Field]) -> Result<Style> {
        let (takes_settings, settings) =
            (settings.is_some(), settings.cloned().unwrap_or_default());
        let (delimiter, titles) = find_header(head, &settings, fields);
        let stated = settings.decimal_mark()?;
        let decimal = stated.or(Some(Decimal::Point));
        let encoding =
            if takes_settings { LikelyEncoding::of(head) } else { LikelyEncoding::Other };
        let mut style = Style {
            settings,
            takes_settings,
            delimiter,
            titles,
            is_padded: false,
            decimal,
            encoding,
        };
        // No parser is built for the usual file, which may be a request of one row.
        if delimiter == b',' && !head.windows(2).any(|pair| pair == b", ") {
            return Ok(style);
        }
        let mut lines = lines(head, delimiter, &style.settings).skip(titles);
        let header = lines.next().unwrap_or_default();
        style.is_padded =
            header.len() > 1 && header.iter().skip(1).all(|cell| cell.starts_with(' '));
        // Spreadsheets separate with semicolons where the decimal mark is a comma.
        if delimiter == b';' && stated.is_none() {
            let is_numeric = |heading| {
                fields.iter().any(|field| field.ty.is_number() && field.is_spelt_by(heading))
            };
            let numeric: Vec<_> = header.iter().map(is_numeric).collect();
            let marks = |line: StringRecord| {
                let cells = line.iter().zip(&numeric).filter(|(_, is_numeric)| **is_numeric);
                cells.filter_map(|(cell, _)| shown_decimal(cell.trim())).next()
            };
            style.decimal = lines.find_map(marks);
        }
        Ok(style)
    }

    pub fn parser(&self) -> ReaderBuilder {
        parser(self.delimiter, &self.settings)
    }

    #[inline]
    pub fn unpadded<'a>(&self, cell: &'a str, is_first: bool) -> &'a str {
        cell.strip_prefix(' ').filter(|_| self.is_padded && !is_first).unwrap_or(cell)
    }

    /// Whether [`respell`](Style::respell) could change or refuse any cell of this type.
    pub fn respells(&self, ty: Option<Type>) -> bool {
        !self.settings.nulls.is_empty()
            || match ty {
                Some(Type::Int | Type::Float) => {
                    self.decimal != Some(Decimal::Point) || self.settings.thousands.is_some()
                }
                Some(Type::Timestamp) => self.settings.dates.is_some(),
                Some(Type::String) => self.takes_settings && self.settings.escape.is_none(),
                _ => false,
            }
    }

    /// A cell as a plain file would have it. `ty` is that of the field that reads it.
    #[inline]
    pub fn respell<'a>(&self, cell: &'a str, ty: Option<Type>) -> Result<Cow<'a, str>> {
        if ty == Some(Type::String) && self.settings.nulls.is_empty() && !cell.ends_with('"') {
            return Ok(cell.into());
        }
        self.respell_unusual(cell, ty)
    }

    fn respell_unusual<'a>(&self, cell: &'a str, ty: Option<Type>) -> Result<Cow<'a, str>> {
        if self.settings.nulls.iter().any(|null| null == cell.trim()) {
            return Ok("".into());
        }
        let refuse = |why: &str, hint: &str| {
            let error = Error::input(format!("`{}` {why}", format::excerpt(cell.trim())));
            self.advise(error, hint)
        };
        match (ty, self.decimal, &self.settings.dates) {
            (Some(ty @ (Type::Int | Type::Float)), None, _) if is_grouped(cell.trim(), '.') => {
                let why = "is ambiguous in a file with semicolons: its point may group thousands";
                Err(refuse(why, &for_number(cell.trim(), ty).unwrap_or_default()))
            }
            (Some(Type::Int | Type::Float), decimal, _) => {
                let decimal = decimal.unwrap_or(Decimal::Point);
                plain_number(cell.trim(), decimal, self.settings.thousands).ok_or_else(|| {
                    match (self.settings.decimal, self.settings.thousands) {
                        (None, None) => refuse(
                            "has a decimal point, but other numbers have a decimal comma",
                            "write every number with the same decimal mark, and state it with `decimal`",
                        ),
                        _ => refuse(
                            "is not a number with the stated `decimal` and `thousands`",
                            "correct the cell, or the setting if the other numbers are written so too",
                        ),
                    }
                })
            }
            (Some(Type::Timestamp), _, Some(dates)) if !is_csv_null(cell) => {
                let is_time = |plain: &Cow<'_, str>| skewless_core::time::parse(plain).is_ok();
                plain_time(cell.trim(), dates).filter(is_time).ok_or_else(|| {
                    let why =
                        format!("is not a time in the form `{}`", String::from(dates.clone()));
                    refuse(&why, "`dates` must fit every time: \"dmy\" and \"mdy\" need a year of four digits, and a strptime format takes any other form")
                })
            }
            // What is left of `"a \"b\""` when it is read by the usual rule.
            (Some(Type::String), ..)
                if cell.ends_with('"')
                    && !cell.starts_with('"')
                    && cell.contains("\\\"")
                    && self.settings.escape.is_none() =>
            {
                Err(refuse(
                    "seems to escape its quotes with backslashes, as Spark does",
                    &choices(&[
                        ("it does".into(), "escape", "\\"),
                        ("the backslash is text".into(), "escape", "\""),
                    ]),
                ))
            }
            _ => Ok(cell.into()),
        }
    }

    pub fn not_utf8(&self) -> Error {
        let hint = match self.encoding {
            LikelyEncoding::Utf8 => "earlier text is, so the file is damaged or mixes encodings, and no one `encoding` reads it".into(),
            LikelyEncoding::Utf16(label) => advice("encoding", label),
            LikelyEncoding::Other => {
                let western = "it was saved by Windows in a western European language".into();
                choices(&[(western, "encoding", "windows-1252")])
                    + "; otherwise give its own, such as windows-1250, windows-1251, gbk or shift_jis"
            }
        };
        self.advise(Error::input("the text is not UTF-8"), &hint)
    }

    fn advise(&self, error: Error, hint: &str) -> Error {
        if self.takes_settings { error.hint(hint) } else { error }
    }
}

fn parser(delimiter: u8, settings: &Csv) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder.escape(settings.escape.map(|Mark(mark)| mark).filter(|mark| *mark != b'"'));
    builder
}

/// Text in the wrong encoding is refused later, at its own row.
fn lines<'a>(
    head: &'a [u8],
    delimiter: u8,
    settings: &Csv,
) -> impl Iterator<Item = StringRecord> + use<'a> {
    let records = parser(delimiter, settings).from_reader(head).into_byte_records();
    records.map_while(Result::ok).map(StringRecord::from_byte_record_lossy)
}

/// The separator, and the number of records above the header, under which most fields are named.
fn find_header(head: &[u8], settings: &Csv, fields: &[Field]) -> (u8, usize) {
    let announced = match head {
        [b's', b'e', b'p', b'=', mark, b'\r' | b'\n', ..] => Some(*mark),
        _ => None,
    };
    let stated = settings.separator.map(|Mark(mark)| mark).or(announced);
    let delimiters = if stated.is_some() { stated.as_slice() } else { b",;\t|" };
    if starts_with_names(head, delimiters[0], fields) {
        return (delimiters[0], 0);
    }
    let most_titles = if settings.header.is_some() { 1 } else { MOST_TITLES };
    let mut best = (0, delimiters[0], usize::from(announced.is_some()));
    for &delimiter in delimiters {
        for (titles, line) in lines(head, delimiter, settings).take(most_titles).enumerate() {
            let is_named = |field: &&Field| {
                line.iter().any(|cell| cell == field.heading())
                    || line.iter().any(|cell| field.is_spelt_by(cell))
            };
            let named: Vec<_> = fields.iter().filter(is_named).collect();
            let complete = fields.iter().filter(|field| !field.optional).count()
                == named.iter().filter(|field| !field.optional).count();
            if complete && !named.is_empty() {
                return (delimiter, titles);
            }
            if named.len() > best.0 {
                best = (named.len(), delimiter, titles);
            }
        }
    }
    let only_optional = !fields.is_empty() && fields.iter().all(|field| field.optional);
    let by_shape =
        (best.0 == 0 && !only_optional).then(|| by_shape(head, delimiters, settings, most_titles));
    by_shape.flatten().unwrap_or((best.1, best.2))
}

/// Tells the usual header without a parser, which costs more to build than a request of one row does.
fn starts_with_names(head: &[u8], delimiter: u8, fields: &[Field]) -> bool {
    let line = head.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let is_named = |field: &Field| {
        line.split(|byte| *byte == delimiter).any(|cell| cell == field.heading().as_bytes())
    };
    !line.contains(&b'"')
        && fields.iter().any(is_named)
        && fields.iter().all(|field| field.optional || is_named(field))
}

/// With no names to go by, the header is the first line that fills most of the usual width. The
/// separator is the one under which it has the most words.
fn by_shape(
    head: &[u8],
    delimiters: &[u8],
    settings: &Csv,
    most_titles: usize,
) -> Option<(u8, usize)> {
    let judge = |&delimiter: &u8| {
        let lines: Vec<_> = lines(head, delimiter, settings).take(5 * MOST_TITLES).collect();
        let as_wide = |width: &usize| lines.iter().filter(|line| line.len() == *width).count();
        let usual = lines.iter().map(StringRecord::len).max_by_key(as_wide)?;
        let is_header = |line: &StringRecord| {
            let filled =
                |from| line.iter().skip(from).filter(|cell| !cell.trim().is_empty()).count();
            filled(1) > 0 && 2 * line.len() > usual && 2 * filled(0) >= usual
        };
        let titles = lines.iter().take(most_titles).position(is_header).filter(|_| usual > 1)?;
        let words = lines[titles].iter().filter(|cell| cell.contains(char::is_alphabetic)).count();
        Some(((words, Reverse(titles)), (delimiter, titles)))
    };
    let best = delimiters.iter().rev().filter_map(judge).max_by_key(|(merit, _)| *merit);
    best.map(|(_, found)| found)
}
