//! Which columns are the keys and the time, from their names and the first rows.

use skewless_core::names::spells;
use skewless_core::{Error, Field, Result, Type, Value, format, time};
use skewless_io::Rows;

use super::profile::Profile;
use super::sample::read_sample;
use super::{AddOptions, TimeColumn, keys, times};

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
        let mut sample = read_sample(parts, &fields)?;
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
            sample = read_sample(parts, &fields)?;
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
