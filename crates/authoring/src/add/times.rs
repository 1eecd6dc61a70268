//! Which column is the time, and which numbers are times.

use skewless_core::convert::{compact_time, likely_epoch};
use skewless_core::time::{self, Epoch};
use skewless_core::{Batch, Error, Field, Result, Type, format};

use super::profile::Profile;
use super::sample::nulls;
use super::words::{has_word, is_id};

const TIME_WORDS: &[&str] = &[
    "at",
    "created",
    "date",
    "datetime",
    "day",
    "dt",
    "epoch",
    "hour",
    "modified",
    "time",
    "timestamp",
    "ts",
    "unix",
    "unixtime",
    "updated",
];

/// What a column of numbers spells, going by all of its sample.
enum Digits {
    /// A count since 1970, with its first value and the time of that.
    Count(Epoch, String, i64),
    /// Such as `20240301`, with its form for `--dates`.
    Compact(&'static str),
}

impl Digits {
    fn of(fields: &[Field], sample: &Batch, at: usize) -> Option<Digits> {
        if !matches!(fields[at].ty, Type::Int | Type::Float | Type::String) {
            return None;
        }
        let texts = || sample.columns[at].iter().filter(|value| !value.is_null()).map(format::text);
        let first = texts().next()?;
        if let Some((form, _)) = compact_time(&first)
            && texts().all(|text| compact_time(&text).is_some())
        {
            return Some(Digits::Compact(form));
        }
        let (unit, time) = likely_epoch(&first)?;
        let are_alike = texts().all(|text| likely_epoch(&text).is_some_and(|(own, _)| own == unit));
        are_alike.then(|| Digits::Count(unit, format::excerpt(&first).into_owned(), time))
    }

    /// An ID or an amount may be as large as a time, so the name must agree.
    fn if_named_so(fields: &[Field], sample: &Batch, at: usize) -> Option<Digits> {
        let is_named_so = has_word(&fields[at].name, TIME_WORDS) && !is_id(&fields[at]);
        is_named_so.then(|| Digits::of(fields, sample, at))?
    }
}

/// Checks the column that the user named.
pub(super) fn named(at: usize, fields: &[Field], sample: &Batch) -> Result<usize> {
    let hint = match Digits::of(fields, sample, at) {
        _ if fields[at].ty == Type::Timestamp => return Ok(at),
        Some(Digits::Count(..)) => return Ok(at),
        Some(Digits::Compact(form)) => format!("for a CSV, pass --dates '{form}'"),
        None => "for a CSV, give their form with --dates, as strptime takes it; numbers must all fall in the years 1990 to 2099, in one unit".into(),
    };
    let message =
        format!("`{}` can't be the time: not all of its values are times", fields[at].name);
    Err(Error::input(message).hint(hint))
}

pub(super) fn guess(
    fields: &[Field],
    sample: &Batch,
    keys: &[usize],
) -> (Option<usize>, Option<String>) {
    // These say something about the thing, and not when its row held.
    const ATTRIBUTES: &[&str] =
        &["birth", "birthday", "born", "dob", "due", "end", "expires", "expiry"];
    let free = (0..fields.len())
        .filter(|at| !keys.contains(at) && !has_word(&fields[*at].name, ATTRIBUTES));
    let is_time = |at: &usize| {
        fields[*at].ty == Type::Timestamp
            || matches!(Digits::if_named_so(fields, sample, *at), Some(Digits::Count(..)))
    };
    let (candidates, rest): (Vec<_>, Vec<_>) = free.partition(is_time);
    let demerit = |at: &usize| {
        let lacks = |words| !has_word(&fields[*at].name, words);
        (
            2 * nulls(sample, *at) > sample.rows,
            lacks(&["updated", "modified", "event"]),
            lacks(&["at", "datetime", "time", "timestamp", "ts"]),
        )
    };
    let Some(time) = candidates.iter().copied().min_by_key(demerit) else {
        let compact =
            rest.into_iter().find_map(|at| match Digits::if_named_so(fields, sample, at) {
                Some(Digits::Compact(form)) => Some((format::excerpt(&fields[at].name), form)),
                _ => None,
            });
        let why = match compact {
            Some((name, form)) => format!(
                "static, but `{name}` may be the time: a CSV's is read with --dates '{form}'"
            ),
            None => "no column looks like the time of its row, so the table is static".into(),
        };
        return (None, Some(why));
    };
    let others: Vec<_> =
        candidates.iter().filter(|at| **at != time).map(|at| &fields[*at].name).collect();
    let why = match others.is_empty() {
        true => "a guess: is this when each row began to hold?".into(),
        false => format!("a guess, over {}", format::names(others)),
    };
    (Some(time), Some(why))
}

/// A table has one `epoch`: its time's, or else the first found. Counts in another unit stay numbers.
pub(super) fn settle_epoch(
    profile: &mut Profile,
    sample: &Batch,
    time: Option<usize>,
    keys: &[usize],
) {
    let fields = profile.fields();
    let others = (0..fields.len()).filter(|at| Some(*at) != time && !keys.contains(at));
    let others = others.map(|at| (at, Digits::if_named_so(&fields, sample, at)));
    for (at, digits) in
        time.map(|at| (at, Digits::of(&fields, sample, at))).into_iter().chain(others)
    {
        let Some(Digits::Count(unit, first, time)) = digits else { continue };
        let why = || (unit, format!("a guess: `{first}` is then {}", time::display(time)));
        let column = &mut profile.columns[at];
        if profile.epoch.get_or_insert_with(why).0 == unit {
            column.field = Field::new(&fields[at].name, Type::Timestamp).with_epoch(Some(unit));
            column.doubt = None;
        } else {
            column.doubt = Some(format!("it may be a time, but in `{}`", unit.name()));
        }
    }
}
