//! What each column of a source holds: the types that it is stored in, and what all of its text reads as.

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use skewless_core::convert::{
    is_csv_null, likely_epoch, parse_bool, plain_number, plain_time, push_text, shown_decimal,
};
use skewless_core::defs::{Csv, Dates, Decimal};
use skewless_core::names::spells;
use skewless_core::{Column, Result, Type, format, time};
use skewless_io::{ArrayRef, Columns, NESTED, Part, Rows, stored_type, to_column};

/// One way to read text.
#[derive(Clone, PartialEq)]
pub(super) enum Reading {
    Number(Type, Decimal),
    Time(Option<Dates>),
    Other(Type),
}

/// What has been seen of one column.
pub(super) struct Evidence {
    pub heading: String,
    /// The types that files have stored it in. `None` is one that can't be declared.
    pub stored: Vec<Option<Type>>,
    /// The ways in which all of its text so far can be read, narrowest first.
    pub readings: Vec<Reading>,
    pub has_text: bool,
    pub has_bare_dates: bool,
    pub is_repeated: bool,
    /// If it is stored as bytes, whether all of those are text.
    pub bytes_are_text: Option<bool>,
    /// A value that shows a decimal comma.
    pub comma: Option<String>,
    pub first: String,
    /// The value that left only `string`, although others fit something narrower.
    misfit: Option<String>,
}

pub(super) fn note_part(part: &Part, csv: &Csv, all: &mut [Evidence]) -> Result<()> {
    let reader = Rows::Part(part.clone().with_every_partition()).open(&[], Columns::All)?;
    let (schema, is_csv) = (reader.binder.schema().clone(), reader.binder.is_csv());
    let (mut texts, mut binaries) = (Vec::new(), Vec::new());
    for (place, given) in schema.fields().iter().enumerate() {
        let name = given.name();
        let exact = all.iter().position(|evidence| evidence.heading == *name);
        let index =
            exact.or_else(|| all.iter().position(|evidence| spells(&evidence.heading, name)));
        let Some(index) = index else { continue };
        let evidence = &mut all[index];
        evidence.is_repeated |=
            schema.fields().iter().filter(|other| other.name() == name).count() > 1;
        let is_partition = part.partitions().any(|partition| partition == name);
        match given.data_type() {
            DataType::Null => {}
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
                // Where numbers can be stored as numbers, text is a string or a time.
                if !is_csv {
                    evidence.readings.retain(|reading| match reading {
                        Reading::Time(dates) => dates.is_none(),
                        _ => is_partition,
                    });
                }
                if given.metadata().contains_key(NESTED) {
                    evidence.stored.push(None);
                }
                texts.push((place, index));
            }
            DataType::Binary | DataType::LargeBinary | DataType::BinaryView
                if given.extension_type_name().is_none() =>
            {
                evidence.stored.push(Some(Type::String));
                binaries.push((place, index));
            }
            stored => {
                evidence.has_bare_dates |= matches!(stored, DataType::Date32 | DataType::Date64);
                evidence.stored.push(stored_type(given));
            }
        }
    }
    for chunk in reader {
        let given = chunk?.given;
        texts.iter().for_each(|&(place, index)| all[index].note_all(given.column(place), csv));
        for &(place, index) in &binaries {
            *all[index].bytes_are_text.get_or_insert(true) &=
                to_column(given.column(place), Type::String).is_ok();
        }
        if texts.iter().all(|&(_, index)| all[index].has_text && all[index].readings.is_empty())
            && binaries.iter().all(|&(_, index)| all[index].bytes_are_text == Some(false))
        {
            break;
        }
    }
    Ok(())
}

impl Evidence {
    pub fn new(heading: &str, csv: &Csv, decimal: Option<Decimal>) -> Evidence {
        let marks = decimal.map_or(vec![Decimal::Point, Decimal::Comma], |mark| vec![mark]);
        let types = Type::NARROWEST_FIRST.into_iter();
        let numbers = (types.clone().filter(|ty| ty.is_number()))
            .flat_map(|ty| marks.iter().map(move |mark| Reading::Number(ty, *mark)));
        let times = match &csv.dates {
            Some(dates) => vec![Some(dates.clone()), None],
            None => vec![None, Some(Dates::DayFirst), Some(Dates::MonthFirst)],
        };
        let others =
            types.filter(|ty| *ty == Type::Bool || ty.item().is_some()).map(Reading::Other);
        Evidence {
            heading: heading.into(),
            stored: Vec::new(),
            // Times come first for the sake of a stated format such as `%Y%m%d`.
            readings: times.into_iter().map(Reading::Time).chain(numbers).chain(others).collect(),
            has_text: false,
            has_bare_dates: false,
            is_repeated: false,
            bytes_are_text: None,
            comma: None,
            first: String::new(),
            misfit: None,
        }
    }

    fn note_all(&mut self, cells: &ArrayRef, csv: &Csv) {
        let note = |cell: &str| self.note(cell.trim_ascii(), csv);
        match cells.data_type() {
            DataType::Utf8 => cells.as_string::<i32>().iter().flatten().for_each(note),
            DataType::LargeUtf8 => cells.as_string::<i64>().iter().flatten().for_each(note),
            _ => cells.as_string_view().iter().flatten().for_each(note),
        }
    }

    fn note(&mut self, cell: &str, csv: &Csv) {
        if is_csv_null(cell) {
            return;
        }
        if self.has_text && self.readings.is_empty() {
            if self.misfit.is_none()
                && self.first.parse::<f64>().is_err()
                && is_number(cell, Type::Float)
            {
                self.misfit = Some(self.first.clone());
            }
            return;
        }
        let had_readings = self.has_text;
        if !std::mem::replace(&mut self.has_text, true) {
            self.first = format::excerpt(cell).into_owned();
        }
        let has_bare_dates = &mut self.has_bare_dates;
        self.readings.retain(|reading| match reading {
            Reading::Number(ty, mark) => {
                plain_number(cell, *mark, csv.thousands).is_some_and(|plain| is_number(&plain, *ty))
            }
            // Any ID or count would pass for seconds since 1970.
            Reading::Time(Some(Dates::Format(form))) if form == "%s" => {
                likely_epoch(cell).is_some_and(|(unit, _)| unit == time::Epoch::Seconds)
            }
            Reading::Time(dates) => {
                let plain =
                    dates.as_ref().map_or(Some(cell.into()), |dates| plain_time(cell, dates));
                let plain = plain.filter(|plain| time::parse(plain).is_ok());
                plain.inspect(|plain| *has_bare_dates |= time::is_bare_date(plain)).is_some()
            }
            Reading::Other(Type::Bool) => {
                parse_bool(cell).is_some() && cell.parse::<f64>().is_err()
            }
            Reading::Other(ty) => push_text(&mut Column::new(*ty), cell).is_ok(),
        });
        if self.comma.is_none() && cell.contains(',') && shown_decimal(cell) == Some(Decimal::Comma)
        {
            self.comma = Some(format::excerpt(cell).into_owned());
        }
        if self.readings.is_empty() && had_readings {
            self.misfit = Some(format::excerpt(cell).into_owned());
        }
    }

    pub fn why_a_string(&self) -> Option<String> {
        let first = &self.first;
        let is_marked = |c: char| c.is_ascii_digit() || ",. '\u{a0}\u{202f}".contains(c);
        let has_marks = first.parse::<f64>().is_err()
            && first.contains(char::is_numeric)
            && first.chars().all(is_marked);
        match &self.misfit {
            _ if self.bytes_are_text.is_some() => {
                Some("stored as bytes, which are all text".into())
            }
            Some(misfit) => Some(format!("a string because of `{misfit}`")),
            None if has_marks || self.comma.is_some() => {
                Some(format!("if `{first}` is a number, state `decimal` or `thousands`"))
            }
            None => first.parse::<f64>().is_ok().then(|| format!("kept as text, like `{first}`")),
        }
    }
}

/// Stricter than the conversion: digits that a number would change, as in `0042`, are a code.
fn is_number(text: &str, ty: Type) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit());
    match digits.as_bytes() {
        [b'0', b'0'..=b'9', ..] | [b'+', ..] => false,
        _ if is_whole || ty == Type::Int => text.parse::<i64>().is_ok(),
        _ => text.parse::<f64>().is_ok(),
    }
}
