//! The types and CSV settings that a source's columns call for.

use skewless_core::defs::{Csv, Dates, Decimal};
use skewless_core::names::spells;
use skewless_core::time::Epoch;
use skewless_core::{Error, Field, Result, Type, format};
use skewless_io::{Rows, source_columns};

use super::evidence::{Evidence, Reading, note_part};

pub(super) struct Profile {
    pub columns: Vec<Profiled>,
    /// Each heading that can't be declared, and why.
    pub left_out: Vec<(String, &'static str)>,
    /// The settings given, and those that the text calls for.
    pub csv: Csv,
    /// Why each of the latter was added.
    pub reasons: Vec<String>,
    /// The unit of the times that are numbers, and what shows it.
    pub epoch: Option<(Epoch, String)>,
}

pub(super) struct Profiled {
    pub field: Field,
    pub has_bare_dates: bool,
    pub doubt: Option<String>,
}

impl Profile {
    pub fn of(parts: &[Rows], csv: &Csv) -> Result<Profile> {
        let stated = csv.decimal_mark()?;
        let columns = source_columns(parts)?;
        let mut all: Vec<_> =
            columns.iter().map(|(name, _)| Evidence::new(name, csv, stated)).collect();
        for rows in parts {
            rows.parts()?.iter().try_for_each(|part| note_part(part, csv, &mut all))?;
        }
        let mut profile = Profile {
            columns: Vec::new(),
            left_out: Vec::new(),
            csv: csv.clone(),
            reasons: Vec::new(),
            epoch: None,
        };
        profile.settle_decimal(&all, stated);
        profile.settle_dates(&all)?;
        all.iter().for_each(|evidence| profile.declare(evidence, &all));
        Ok(profile)
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    fn settle_decimal(&mut self, all: &[Evidence], stated: Option<Decimal>) {
        let needs = |evidence: &&Evidence, mark, other| {
            let fits = |mark| evidence.readings.contains(&Reading::Number(Type::Float, mark));
            fits(mark) && !fits(other)
        };
        let has_points =
            all.iter().any(|evidence| needs(&evidence, Decimal::Point, Decimal::Comma));
        let mut commas =
            all.iter().filter(|evidence| needs(evidence, Decimal::Comma, Decimal::Point));
        if let (None, false, Some(shown)) =
            (stated, has_points, commas.find_map(|it| it.comma.as_ref()))
        {
            self.csv.decimal = Some(Decimal::Comma);
            self.reasons.push(format!("`{shown}` has a decimal comma"));
        }
    }

    fn settle_dates(&mut self, all: &[Evidence]) -> Result<()> {
        let fits = |evidence: &Evidence, dates: Option<&Dates>| {
            evidence.has_text && evidence.readings.contains(&Reading::Time(dates.cloned()))
        };
        let mut orders = vec![Dates::DayFirst, Dates::MonthFirst];
        let is_local =
            |it: &&Evidence| !fits(it, None) && orders.iter().any(|order| fits(it, Some(order)));
        let local: Vec<_> = all.iter().filter(is_local).collect();
        let (None, Some(example)) = (&self.csv.dates, local.first()) else { return Ok(()) };
        orders.retain(|order| local.iter().all(|evidence| fits(evidence, Some(order))));
        let [order] = &orders[..] else {
            let message = format!(
                "column `{}` has dates like `{}`, and day and month are never guessed",
                format::excerpt(&example.heading),
                example.first
            );
            return Err(Error::input(message).hint("pass --dates dmy or --dates mdy"));
        };
        self.csv.dates = Some(order.clone());
        self.reasons.push("the dates are valid in no other order".into());
        Ok(())
    }

    fn declare(&mut self, evidence: &Evidence, all: &[Evidence]) {
        let heading = evidence.heading.clone();
        let decimal = self.csv.decimal_mark().ok().flatten().unwrap_or(Decimal::Point);
        let read_as = evidence.readings.iter().find_map(|reading| match reading {
            Reading::Number(ty, mark) => (*mark == decimal).then_some(*ty),
            Reading::Time(dates) => {
                (dates.is_none() || *dates == self.csv.dates).then_some(Type::Timestamp)
            }
            Reading::Other(ty) => Some(*ty),
        });
        let read_as = evidence.has_text.then(|| Some(read_as.unwrap_or(Type::String)));
        let types = [&evidence.stored, read_as.as_slice()].concat();
        let (ty, doubt) = match Type::common(types.iter().copied()) {
            _ if heading.trim().is_empty() || heading.starts_with("__index_level_") => {
                return self.left_out.push((heading, "it has no name of its own"));
            }
            _ if evidence.is_repeated => {
                return self.left_out.push((heading, "two columns have this name"));
            }
            _ if evidence.bytes_are_text == Some(false) => {
                return self.left_out.push((heading, "it holds bytes that are not text"));
            }
            _ if types.is_empty() => (Type::String, Some("a guess: it has no values".into())),
            None => return self.left_out.push((heading, "no one type holds its values")),
            Some(Type::String) => (Type::String, evidence.why_a_string()),
            Some(ty) => (ty, None),
        };
        // Headings bind whatever their case and spaces, and a plain name needs no quotes in expressions.
        let plain = heading.trim().to_lowercase().replace(' ', "_");
        let is_alone = all.iter().filter(|other| spells(&other.heading, &plain)).count() == 1;
        let name = if is_alone && heading.contains(' ') { plain } else { heading.clone() };
        let has_bare_dates = evidence.has_bare_dates;
        self.columns.push(Profiled { field: Field::new(name, ty), has_bare_dates, doubt });
    }
}
