//! Which columns are the keys and the time, from their names and the first rows.

use skewless_core::{Batch, Error, Field, Result, Type, Value, format, time};
use skewless_io::{Columns, Rows, spells, written_bytes};

use super::profile::Profile;
use super::{AddOptions, TimeColumn, keys, times};

const SAMPLE_ROWS: usize = 100_000;
const SAMPLE_BYTES: usize = 128 << 20;

pub(super) struct Roles {
    pub keys: Vec<String>,
    pub time: Option<String>,
    /// Whether the times are days, so that the table must say when they are known.
    pub is_daily: bool,
    /// What each guess rests on. What was given has nothing here.
    pub why_keys: Option<String>,
    pub why_time: Option<String>,
}

impl Roles {
    /// Retypes the profile's columns that turn out to be counts since 1970, or whole keys.
    pub fn choose(profile: &mut Profile, parts: &[Rows], options: &AddOptions) -> Result<Roles> {
        let mut fields = profile.fields();
        let mut sample = sample(parts, &fields)?;
        let given =
            options.keys.iter().map(|key| find(key, &fields)).collect::<Result<Vec<_>>>()?;
        let (time, why_time) = match &options.time {
            TimeColumn::Named(name) => {
                (Some(times::named(find(name, &fields)?, &fields, &sample)?), None)
            }
            TimeColumn::None => (None, None),
            TimeColumn::Guess => times::guess(&fields, &sample, &given),
        };
        times::settle_epoch(profile, &sample, time, &given);
        if profile.epoch.is_some() {
            fields = profile.fields();
            sample = self::sample(parts, &fields)?;
        }
        let (mut keys, why_keys) = match given.is_empty() {
            true => keys::guess(&fields, &sample, time).map(|(keys, why)| (keys, Some(why)))?,
            false => (given, None),
        };
        keys.sort_unstable();
        keys.dedup();
        for &key in &keys {
            // pandas writes ints as floats once one of them is missing.
            let is_whole = |value| !matches!(value, Value::Float(x) if x.fract() != 0.0);
            if fields[key].ty == Type::Float && sample.columns[key].iter().all(is_whole) {
                profile.columns[key].field.ty = Type::Int;
            }
        }
        let is_daily = time.is_some_and(|time| {
            let is_midnight = |value| matches!(value, Value::Timestamp(at) if at % time::DAY == 0);
            let mut times = sample.columns[time].iter().filter(|value| !value.is_null()).peekable();
            profile.columns[time].has_bare_dates
                || (times.peek().is_some() && times.all(is_midnight))
        });
        let name = |at: usize| fields[at].name.clone();
        let keys = keys.into_iter().map(name).collect();
        Ok(Roles { keys, time: time.map(name), is_daily, why_keys, why_time })
    }
}

fn sample(parts: &[Rows], fields: &[Field]) -> Result<Batch> {
    let (mut sample, mut bytes) = (Batch::for_fields(fields), 0);
    for part in parts {
        let reader = part.open(fields, Columns::Bound)?;
        let binder = reader.binder.clone();
        for chunk in reader {
            let batch = binder.convert(&chunk?)?;
            sample.append(batch.rows, &batch.columns);
            bytes += written_bytes(&batch);
            if sample.rows >= SAMPLE_ROWS || bytes >= SAMPLE_BYTES {
                return Ok(sample);
            }
        }
    }
    Ok(sample)
}

fn find(name: &str, fields: &[Field]) -> Result<usize> {
    let names = || fields.iter().map(|field| field.name.as_str());
    let found =
        names().position(|own| own == name).or_else(|| names().position(|own| spells(own, name)));
    found.ok_or_else(|| {
        Error::input(format!("there is no column `{}`", format::excerpt(name)))
            .hint(format!("the columns are {}", format::names(names())))
            .suggest(name, names())
    })
}

/// The lower-case words of a name in snake or camel case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
        after_lower = c.is_lowercase();
    }
    spaced.split(|c: char| !c.is_alphanumeric()).map(String::from).collect()
}

pub(super) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

pub(super) fn nulls(sample: &Batch, column: usize) -> usize {
    sample.columns[column].valid().iter().filter(|is_valid| !**is_valid).count()
}
