//! How a CSV was saved, told from its first lines: separator, titles, padding and decimal mark.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};
use skewless_core::{Error, Field, Result, format};

use crate::bind::spells;

#[derive(Clone, Copy)]
pub(crate) struct Style {
    delimiter: u8,
    /// The lines above the header.
    pub titles: usize,
    /// Whether a space follows each separator, as in `a, b, c`.
    is_padded: bool,
    decimal: Decimal,
}

#[derive(Clone, Copy, PartialEq)]
enum Decimal {
    Point,
    /// And a point groups thousands.
    Comma,
    /// Nothing shows which, so `1.200` can't be read.
    Unknown,
}

impl Style {
    pub fn of(head: &[u8], fields: &[Field]) -> Style {
        let (delimiter, titles) = find_header(head, fields);
        let mut style = Style { delimiter, titles, is_padded: false, decimal: Decimal::Point };
        // No parser is built for the usual file, which may be a request of one row.
        if delimiter == b',' && !head.windows(2).any(|pair| pair == b", ") {
            return style;
        }
        let mut lines = lines(head, delimiter).skip(titles);
        let header = lines.next().unwrap_or_default();
        style.is_padded =
            header.len() > 1 && header.iter().skip(1).all(|cell| cell.starts_with(' '));
        // Spreadsheets separate with semicolons where the decimal mark is a comma.
        if delimiter == b';' {
            let is_numeric = |heading| {
                fields.iter().any(|field| field.ty.is_number() && spells(heading, &field.name))
            };
            let numeric: Vec<_> = header.iter().map(is_numeric).collect();
            let marks = |line: StringRecord| {
                let cells = line.iter().zip(&numeric).filter(|(_, is_numeric)| **is_numeric);
                cells.filter_map(|(cell, _)| decimal_mark(cell.trim())).next()
            };
            style.decimal = lines.find_map(marks).unwrap_or(Decimal::Unknown);
        }
        style
    }

    pub fn parser(&self) -> ReaderBuilder {
        parser(self.delimiter)
    }

    /// A cell as a plain file would have it.
    #[inline]
    pub fn clean<'a>(
        &self,
        cell: &'a str,
        is_first: bool,
        is_numeric: bool,
    ) -> Result<Cow<'a, str>> {
        let cell = cell.strip_prefix(' ').filter(|_| self.is_padded && !is_first).unwrap_or(cell);
        if !is_numeric || self.decimal == Decimal::Point {
            return Ok(cell.into());
        }
        let number = cell.trim();
        let refuse = |why: &str| {
            Err(Error::input(format!("`{}` {why}", format::excerpt(number)))
                .hint("save the file with commas as separators, points as decimal marks, and no thousands separators"))
        };
        match self.decimal {
            Decimal::Unknown if is_grouped(number, '.') => {
                refuse("is ambiguous in a file with semicolons: its point may group thousands")
            }
            Decimal::Comma => match number.split(',').next().unwrap_or_default() {
                whole if whole.contains('.') && !is_grouped(whole, '.') => {
                    refuse("has a decimal point, but other numbers have a decimal comma")
                }
                whole => Ok((whole.replace('.', "")
                    + &number[whole.len()..].replacen(',', ".", 1))
                    .into()),
            },
            _ => Ok(cell.into()),
        }
    }
}

/// The mark that a number must be using for decimals, if it shows that.
fn decimal_mark(number: &str) -> Option<Decimal> {
    let mark = number.chars().rfind(|c| ".,".contains(*c))?;
    let is_number = number.replace(['.', ','], "").parse::<f64>().is_ok();
    (is_number && !is_grouped(number, mark)).then_some(if mark == ',' {
        Decimal::Comma
    } else {
        Decimal::Point
    })
}

/// Whether it reads as a whole number whose thousands `mark` groups.
fn is_grouped(number: &str, mark: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    number.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && is_digits(first)
            && !first.starts_with('0')
            && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}

fn parser(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

fn lines(head: &[u8], delimiter: u8) -> impl Iterator<Item = StringRecord> {
    parser(delimiter).from_reader(head).into_records().map_while(Result::ok)
}

/// The separator, and the number of lines above the header, under which most fields are named.
fn find_header(head: &[u8], fields: &[Field]) -> (u8, usize) {
    const MOST_TITLES: usize = 20;
    let mut best = (0, b',', 0);
    for delimiter in *b",;\t|" {
        for (titles, line) in lines(head, delimiter).take(MOST_TITLES).enumerate() {
            let is_named = |field: &&Field| {
                line.iter().any(|cell| cell == field.name)
                    || line.iter().any(|cell| spells(cell, &field.name))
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
    (best.1, best.2)
}
