//! Nulls and unseen categories: whether training had them too, or had other values in their place.

use std::collections::HashMap;

use serde_json::Value as Json;
use skewless_core::{Result, Value, format};
use skewless_forest::{Cover, Forest};

use super::categories::{fewest_to_judge, scores_unlike_null, unlisted};
use super::{Observed, UNLIKELY};
use crate::bundle::Reason;
use crate::encoding::{Codes, typed};
use crate::profile::mode;

/// What rare categories are usually merged into.
const CATCH_ALLS: [&str; 4] = ["other", "others", "rare", "infrequent"];

/// Whether so many rows are too many to pass over.
fn is_many(count: usize, input: &Observed<'_>) -> bool {
    count * 20 > input.column.len()
}

fn share(count: usize, input: &Observed<'_>) -> f64 {
    count as f64 / input.column.len() as f64
}

/// Refuses nulls that were filled for training, which shows when some fill value makes the trees divide
/// the rows as they did then. Rows that were dropped for a null only get a warning.
///
/// `columns` holds each input's encoded numbers, and `categories` is the length of this one's list.
pub(super) fn check_nulls(
    (forest, cover): (&Forest, &Cover<'_>),
    (index, input): (usize, &Observed<'_>),
    categories: Option<usize>,
    columns: &[&[f64]],
) -> Result<Option<Reason>> {
    let (rows, valid) = (input.column.len(), input.column.valid());
    let nulls = rows - input.values();
    let saw_none = forest.was_never_missing(index);
    if !is_many(nulls, input) || !(saw_none || categories.is_some()) {
        return Ok(None);
    }
    let warning = saw_none.then(|| Reason::NeverNull { share: share(nulls, input) });
    let as_given = cover.chi_squared(columns)[index];
    // The trees read a number that was never null as zero, so a fill value of zero changes nothing.
    let is_amiss =
        if saw_none { input.is_distributed_otherwise() } else { as_given > UNLIKELY / 2.0 };
    if !is_amiss {
        return Ok(warning);
    }
    let if_filled_with = |fill_value: f64| {
        let cells = columns[index].iter().zip(valid);
        let filled: Vec<_> = cells.map(|(&x, &valid)| if valid { x } else { fill_value }).collect();
        let mut columns = columns.to_vec();
        columns[index] = &filled;
        cover.chi_squared(&columns)[index]
    };
    let fill_values = fill_values(forest, index, categories, columns[index]);
    let if_filled = fill_values.into_iter().map(if_filled_with).fold(f64::INFINITY, f64::min);
    let if_dropped = cover.chi_squared_among(columns, |row| valid[row])[index];
    let were_filled = match saw_none {
        true => if_dropped >= if_filled.min(UNLIKELY),
        // It may well have seen nulls, so a fill value must explain the rows.
        false => if_filled < if_dropped.min(as_given / 3.0),
    };
    if !were_filled {
        return Ok(warning);
    }
    let evidence = format!(
        "{nulls} of its {rows} values are null, but the booster seems to have seen other values in \
         their place"
    );
    Err(input.mismatch(evidence).hint(format!(
        "if they were filled for training, do the same in `derive`, with `coalesce`, and make that \
         the feature. If they weren't, list `{}` in the model's `drifting`",
        input.feature.name
    )))
}

/// The likeliest values for nulls to have been given.
fn fill_values(forest: &Forest, index: usize, categories: Option<usize>, own: &[f64]) -> Vec<f64> {
    const MOST_ABSENT: usize = 20;
    let mut sorted: Vec<_> = own.iter().copied().filter(|x| !x.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut fill_values = Vec::from_iter((!sorted.is_empty()).then(|| mode(&sorted)));
    if let Some(count) = categories {
        let told_apart = (0..count).filter(|&code| scores_unlike_null(forest, index, code));
        let is_absent = |code: &f64| sorted.binary_search_by(|x| x.total_cmp(code)).is_err();
        fill_values.extend(told_apart.map(|code| code as f64).filter(is_absent).take(MOST_ABSENT));
    } else if let Some(&median) = sorted.get(sorted.len() / 2) {
        fill_values.extend([median, sorted.iter().sum::<f64>() / sorted.len() as f64]);
        fill_values
            .extend(forest.feature_info(index).span().into_iter().flat_map(<[f64; 2]>::from));
    }
    fill_values
}

/// Refuses values that aren't in the booster's `list` because training had them recoded. Others may
/// just be new.
pub(super) fn check_unseen(
    forest: &Forest,
    (index, input): (usize, &Observed<'_>),
    list: &[Json],
) -> Result<Option<Reason>> {
    let Some(vocabulary) = typed(list, input.feature.ty) else { return Ok(None) };
    let codes = Codes::new(&vocabulary);
    let unseen: Vec<_> = unlisted(input, &codes).map(format::text).collect();
    if unseen.len() < fewest_to_judge(list.len()) || !is_many(unseen.len(), input) {
        return Ok(None);
    }
    let refuse = |examples: &[&String], what: String| {
        let (count, example) = (examples.len(), format::names(&examples[..1]));
        let values = input.values();
        Err(input.mismatch(format!("{count} of its {values} values, such as {example}, {what}")))
    };
    let all: Vec<_> = unseen.iter().collect();
    if unseen.len() * 10 > input.values() * 9 {
        let names = format::names(vocabulary.iter().map(format::text));
        return refuse(&all, format!("are not among the booster's categories: {names}"));
    }

    let plain = |text: &str| text.trim_matches([' ', '_']).to_lowercase();
    let words = list.iter().enumerate().filter_map(|(code, word)| Some((code, word.as_str()?)));
    let by_plain: HashMap<_, _> = words.map(|(code, word)| (plain(word), (code, word))).collect();
    let respelt: Vec<_> =
        unseen.iter().filter(|text| by_plain.contains_key(&plain(text))).collect();
    if is_many(respelt.len(), input) {
        let (_, word) = by_plain[&plain(respelt[0])];
        return refuse(&respelt, format!("are spelt otherwise in its categories, as `{word}` is"));
    }
    let stood_for_them = |(code, word): &&(usize, &str)| {
        let is_it = |value| matches!(value, Value::String(text) if text == *word);
        scores_unlike_null(forest, index, *code) && !input.column.iter().any(is_it)
    };
    match CATCH_ALLS.iter().filter_map(|word| by_plain.get(*word)).find(stood_for_them) {
        Some((_, word)) => {
            refuse(&all, format!("are not among its categories, while no row has its `{word}`"))
        }
        None => Ok(Some(Reason::Unseen { share: share(unseen.len(), input) })),
    }
}
