//! Which columns are the keys and the time, from their names and the first rows.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use skewless_core::{Batch, Error, Field, Result, Type, Value, format, time};
use skewless_io::{Columns, Rows, spells};

use super::profile::Profile;
use super::{AddOptions, TimeColumn};

const SAMPLE_ROWS: usize = 100_000;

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
    pub fn choose(profile: &Profile, parts: &[Rows], options: &AddOptions) -> Result<Roles> {
        let fields: Vec<_> = profile.columns.iter().map(|column| column.field.clone()).collect();
        let sample = sample(parts, &fields)?;
        let given =
            options.keys.iter().map(|key| find(key, &fields)).collect::<Result<Vec<_>>>()?;
        let (time, why_time) = match &options.time {
            TimeColumn::Named(name) => (Some(named_time(name, &fields)?), None),
            TimeColumn::None => (None, None),
            TimeColumn::Guess => guess_time(&fields, &sample, &given),
        };
        let (mut keys, why_keys) = match given.is_empty() {
            true => {
                guess_keys(&fields, &sample, time.is_some()).map(|(keys, why)| (keys, Some(why)))?
            }
            false => (given, None),
        };
        keys.sort_unstable();
        keys.dedup();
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
    let mut sample = Batch::for_fields(fields);
    for part in parts {
        let reader = part.open(fields, Columns::Bound)?;
        let binder = reader.binder.clone();
        for chunk in reader {
            let batch = binder.convert(&chunk?)?;
            sample.append(batch.rows, &batch.columns);
            if sample.rows >= SAMPLE_ROWS {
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

fn named_time(name: &str, fields: &[Field]) -> Result<usize> {
    let at = find(name, fields)?;
    if fields[at].ty == Type::Timestamp {
        return Ok(at);
    }
    Err(Error::input(format!("`{}` can't be the time: not all of its values are times", fields[at].name))
        .hint("for a CSV, say how they are written with --dates, such as '%d.%m.%y', or '%s' for seconds since 1970"))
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

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

fn guess_time(fields: &[Field], sample: &Batch, keys: &[usize]) -> (Option<usize>, Option<String>) {
    // These say something about the thing, and not when its row held.
    const ATTRIBUTES: &[&str] =
        &["birth", "birthday", "born", "dob", "due", "end", "expires", "expiry"];
    let is_candidate = |at: &usize| {
        fields[*at].ty == Type::Timestamp
            && !keys.contains(at)
            && !has_word(&fields[*at].name, ATTRIBUTES)
    };
    let candidates: Vec<_> = (0..fields.len()).filter(is_candidate).collect();
    let demerit = |at: &usize| {
        let nulls = sample.columns[*at].valid().iter().filter(|is_valid| !**is_valid).count();
        let lacks = |words| !has_word(&fields[*at].name, words);
        (
            2 * nulls > sample.rows,
            lacks(&["updated", "modified", "event"]),
            lacks(&["at", "time", "timestamp", "ts"]),
        )
    };
    let Some(time) = candidates.iter().copied().min_by_key(demerit) else {
        return (
            None,
            Some("no column looks like the time of its row, so the table is static".into()),
        );
    };
    let others: Vec<_> =
        candidates.iter().filter(|at| **at != time).map(|at| &fields[*at].name).collect();
    let why = match others.is_empty() {
        true => "a guess: is this when each row began to hold?".into(),
        false => format!("a guess, over {}", format::names(others)),
    };
    (Some(time), Some(why))
}

fn guess_keys(fields: &[Field], sample: &Batch, is_timed: bool) -> Result<(Vec<usize>, String)> {
    const ID_WORDS: &[&str] = &["id", "key", "sku", "uuid", "code"];
    const MOST_PAIRED: usize = 6;
    let is_id = |at: &usize| has_word(&fields[*at].name, ID_WORDS);
    // pandas writes ints as floats once one of them is missing.
    let can_be_key = |at: &usize| {
        let ty = fields[*at].ty;
        (matches!(ty, Type::Int | Type::String) || (ty == Type::Float && is_id(at)))
            && (sample.rows == 0 || sample.columns[*at].valid().contains(&true))
    };
    let (ids, others): (Vec<_>, Vec<_>) = (0..fields.len()).filter(can_be_key).partition(is_id);
    let is_unique = |keys: &[usize]| Seen::default().first_repeat(sample, keys).is_none();
    let found = if is_timed {
        // A column that never repeats names the event, and not what the event is about.
        let repeating = ids.iter().find(|at| !is_unique(&[**at]));
        let text = others.iter().find(|at| fields[**at].ty == Type::String && !is_unique(&[**at]));
        let key = repeating.or(ids.first()).or(text).or(others.first());
        let rivals: Vec<_> =
            ids.iter().filter(|at| Some(*at) != key).map(|at| &fields[*at].name).collect();
        let over = if rivals.is_empty() {
            String::new()
        } else {
            format!(", over {}", format::names(rivals))
        };
        key.map(|key| {
            (vec![*key], format!("a guess{over}: is this what a model looks rows up by?"))
        })
    } else {
        let all = [&ids[..], &others[..]].concat();
        let mut choices = [&ids, &all].into_iter().flat_map(|columns| {
            let few = &columns[..columns.len().min(MOST_PAIRED)];
            let pairs = (0..few.len()).flat_map(move |b| (0..b).map(move |a| vec![few[a], few[b]]));
            columns.iter().map(|at| vec![*at]).chain(pairs)
        });
        choices
            .find(|keys| is_unique(keys))
            .map(|keys| (keys, "a guess: no two rows share this".into()))
    };
    found.ok_or_else(|| {
        Error::input("no column, or pair of columns, looks like a key")
            .hint("name the keys with --keys, and if rows repeat them, the time with --time")
    })
}

/// The keys met so far, as hashes so wide that two won't collide.
#[derive(Default)]
pub(super) struct Seen(HashSet<[u64; 2]>);

impl Seen {
    /// Rows with a null key are passed over, as a table does.
    pub fn first_repeat(&mut self, batch: &Batch, keys: &[usize]) -> Option<usize> {
        let mut text = Vec::new();
        (0..batch.rows).find(|&row| {
            let values = keys.iter().map(|&key| batch.columns[key].at(row));
            if values.clone().any(|value| value.is_null()) {
                return false;
            }
            text.clear();
            format::write_joined(&mut text, b"[]", values, format::write_json);
            !self.0.insert([1, 2].map(|seed| {
                let mut hasher = DefaultHasher::new();
                hasher.write_u8(seed);
                hasher.write(&text);
                hasher.finish()
            }))
        })
    }
}
