//! Which columns are the keys: the likeliest by name, of those that tell rows apart.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use skewless_core::{Batch, Error, Field, Result, Type, format};

use super::sample::nulls;
use super::words::{has_word, is_id};

const MOST_PAIRED: usize = 6;

/// The keys, and a comment on them.
pub(super) fn guess(
    fields: &[Field],
    sample: &Batch,
    time: Option<usize>,
) -> Result<(Vec<usize>, String)> {
    // A spreadsheet's blank rows count against no column.
    let is_blank = |row: &usize| sample.columns.iter().all(|column| column.at(*row).is_null());
    let blank = (0..sample.rows).filter(is_blank).count();
    let can_be_key = |at: &usize| {
        let (field, gaps) = (&fields[*at], nulls(sample, *at) - blank);
        let fits = matches!(field.ty, Type::Int | Type::String)
            || (field.ty == Type::Float && is_id(field));
        // Many events may be nobody's, but few things have no name.
        fits && gaps * if time.is_some() { 2 } else { 10 } <= sample.rows - blank
    };
    let (mut ids, others): (Vec<_>, Vec<_>) =
        (0..fields.len()).filter(can_be_key).partition(|at| is_id(&fields[*at]));
    // A `country_code` is more often said of a thing than its name.
    ids.sort_by_key(|at| has_word(&fields[*at].name, &["code"]));
    let found = match time {
        Some(time) => for_events(fields, sample, time, (&ids, &others)),
        None => {
            let all = [&ids[..], &others[..]].concat();
            let mut choices = singles_and_pairs(&ids).chain(singles_and_pairs(&all));
            let keys = choices.find(|keys| is_unique(sample, keys));
            keys.map(|keys| (keys, "a guess: no two rows share this".into()))
        }
    };
    let (keys, mut why) = found.ok_or_else(|| {
        Error::input("no column, or pair of columns, looks like a key")
            .hint("name the keys with --keys, and if rows repeat them, the time with --time")
    })?;
    let lacks_key = |row: &usize| keys.iter().any(|&key| sample.columns[key].at(*row).is_null());
    if let skipped @ 1.. = (0..sample.rows).filter(lacks_key).count() - blank {
        why += &format!(
            " (it is null in {skipped} of {}, which are skipped)",
            format::count(sample.rows, "row")
        );
    }
    Ok((keys, why))
}

/// A lookup finds only the last of the rows that share a key and a time, so few may.
fn for_events(
    fields: &[Field],
    sample: &Batch,
    time: usize,
    (ids, others): (&[usize], &[usize]),
) -> Option<(Vec<usize>, String)> {
    // A column that never repeats names the event, and not what the event is about.
    let repeats = |at: &usize| !is_unique(sample, &[*at]);
    let (subjects, events): (Vec<_>, Vec<_>) = ids.iter().copied().partition(repeats);
    // Any other number is a measure, which tells rows apart only by chance.
    let first = ids.iter().chain(others).min();
    let is_label = |at: &usize| {
        let name = fields[*at].name.to_lowercase();
        fields[*at].ty == Type::String
            || Some(at) == first
            || ["code", "number", "_no", "zip"].iter().any(|ending| name.ends_with(ending))
    };
    let (groups, names): (Vec<_>, Vec<_>) =
        others.iter().copied().filter(is_label).partition(repeats);
    let repeating = [&subjects[..], &groups[..]].concat();
    let single = |at: &usize| vec![*at];
    let choices: Vec<_> = singles_and_pairs(&subjects)
        .chain(events.iter().chain(&groups).chain(&names).map(single))
        .chain(singles_and_pairs(&repeating))
        .collect();

    let hidden =
        |keys: &[usize]| Seen::default().repeats(sample, &[keys, &[time]].concat()).count();
    let keys = choices.iter().find(|keys| 20 * hidden(keys) <= sample.rows).or(choices.first())?;
    let rivals: Vec<_> =
        ids.iter().filter(|at| !keys.contains(at)).map(|at| &fields[*at].name).collect();
    let over =
        if rivals.is_empty() { String::new() } else { format!(", over {}", format::names(rivals)) };
    let mut why = format!("a guess{over}: is this what a model looks rows up by?");
    if let hidden @ 1.. = hidden(keys) {
        why += &format!(
            " (it repeats at one time in {hidden} of {})",
            format::count(sample.rows, "row")
        );
    }
    Some((keys.clone(), why))
}

fn singles_and_pairs(columns: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let few = &columns[..columns.len().min(MOST_PAIRED)];
    let pairs = (0..few.len()).flat_map(move |b| (0..b).map(move |a| vec![few[a], few[b]]));
    columns.iter().map(|at| vec![*at]).chain(pairs)
}

fn is_unique(sample: &Batch, keys: &[usize]) -> bool {
    Seen::default().repeats(sample, keys).next().is_none()
}

/// The keys met so far, as hashes so wide that two won't collide.
#[derive(Default)]
pub(super) struct Seen(HashSet<[u64; 2]>);

impl Seen {
    /// The rows whose keys were met before. Those with a null key are passed over, as a table does.
    pub fn repeats(&mut self, batch: &Batch, keys: &[usize]) -> impl Iterator<Item = usize> {
        let mut text = Vec::new();
        (0..batch.rows).filter(move |&row| {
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
