//! Finds the input that each list in `pandas_categorical` belongs to.
//!
//! The lists are those of the training frame's `category` columns, in order, but nothing says which
//! columns those were. LightGBM's own categorical features are no sure guide: it takes an ordered
//! category for a number, and `categorical_feature` can name a plain column. So each way to hand out
//! the lists is weighed by how many of the rows' values it leaves unexplained.

use serde_json::Value as Json;
use skewless_core::{Error, Kind, Result, Type, Value, format};
use skewless_forest::{FeatureInfo, Forest};

use super::Observed;
use crate::encoding::{Codes, typed};

/// One way to hand out the first few lists.
#[derive(Clone, Default)]
struct Assignment {
    /// The input that takes each list.
    owners: Vec<usize>,
    unexplained: usize,
}

/// Each input that has a list, with that list.
pub(super) fn bind(forest: &Forest, inputs: &[Observed<'_>]) -> Result<Vec<(usize, Vec<Json>)>> {
    let lists: Vec<Vec<Json>> = serde_json::from_str(forest.pandas_categorical().unwrap_or("[]"))
        .map_err(|error| {
        Error::wrap(Kind::Input, error).context("the booster's `pandas_categorical` can't be read")
    })?;
    let margin = inputs.first().map_or(0, |input| input.column.len() / 100).max(1);

    // The two best assignments of the inputs so far, by how many lists they have handed out.
    let mut best: Vec<Vec<Assignment>> = vec![Vec::new(); lists.len() + 1];
    best[0].push(Assignment::default());
    for (index, input) in inputs.iter().enumerate() {
        let mut next = vec![Vec::new(); lists.len() + 1];
        let as_itself = unexplained_without_a_list(input);
        for (taken, assignments) in best.iter().enumerate().filter(|(_, found)| !found.is_empty()) {
            let as_codes = lists.get(taken).and_then(|list| unexplained_with(input, list, margin));
            for Assignment { owners, unexplained } in assignments {
                let assignment =
                    |owners, more| Assignment { owners, unexplained: unexplained + more };
                next[taken].extend(as_itself.map(|more| assignment(owners.clone(), more)));
                if let Some(more) = as_codes {
                    next[taken + 1].push(assignment([owners, &[index][..]].concat(), more));
                }
            }
        }
        for assignments in &mut next {
            assignments.sort_by_key(|assignment| assignment.unexplained);
            // Assignments that differ only in inputs which no tree reads give the same scores.
            assignments.dedup_by_key(|assignment| {
                let read =
                    assignment.owners.iter().map(|&owner| forest.reads(owner).then_some(owner));
                read.collect::<Vec<_>>()
            });
            assignments.truncate(2);
        }
        best = next;
    }

    let described = format!(
        "the booster's categories ({} in `pandas_categorical`)",
        format::count(lists.len(), "list")
    );
    let names = |which: &dyn Fn(usize) -> bool| {
        let chosen = (0..inputs.len()).filter(|&index| which(index));
        format::names(chosen.map(|index| &inputs[index].feature.name))
    };
    match &best[lists.len()][..] {
        [] => {
            let is_categorical =
                |index: usize| inputs[index].feature.categorical || forest.is_categorical(index);
            let names = names(&is_categorical);
            Err(Error::input(format!("{described} don't fit its categorical features: {names}"))
                .hint(
                    "train on a pandas frame in which each string feature is a `category`, and \
                     each `category` holds values of its feature's declared type",
                ))
        }
        [first, second] if second.unexplained < first.unexplained + margin => {
            let names =
                names(&|index| first.owners.contains(&index) != second.owners.contains(&index));
            Err(Error::input(format!("{described} are ambiguous among {names}")).hint(
                "give rows that hold more of these features' values, or train with plain numbers \
                 in place of the `category`",
            ))
        }
        [first, ..] => Ok(first.owners.iter().copied().zip(lists).collect()),
    }
}

/// How many values the booster can't have seen, if it was given them as they are.
fn unexplained_without_a_list(input: &Observed<'_>) -> Option<usize> {
    (input.feature.ty != Type::String).then(|| input.outside_record())
}

/// The same, if it was given their positions in `list`. `None` if it recorded what is no such position.
fn unexplained_with(input: &Observed<'_>, list: &[Json], margin: usize) -> Option<usize> {
    let vocabulary = typed(list, input.feature.ty)?;
    let last = list.len() as f64 - 1.0;
    let (min, max) = input.recorded.span().unwrap_or((0.0, last));
    let is_code = |code: f64| code.fract() == 0.0 && (0.0..=last).contains(&code);
    if *input.recorded != FeatureInfo::Nothing && !(is_code(min) && is_code(max)) {
        return None;
    }
    // The usual owner is categorical, and had the last value in training.
    let is_number = !matches!(input.recorded, FeatureInfo::Categories(_));
    let oddities = usize::from(is_number) + usize::from(max < last);
    // Where the values are their own codes the rows can't tell, and it bears only on unseen values.
    // Elsewhere one oddity proves nothing, since the other assignment may have the other.
    let is_own_code = |(value, code): (Value<'_>, u32)| value.number() == Some(code.into());
    let oddities =
        if vocabulary.iter().zip(0..).all(is_own_code) { oddities } else { oddities / 2 };
    Some(unlisted(input, &Codes::new(&vocabulary)).count() + oddities * margin)
}

pub(super) fn unlisted<'a>(
    input: &'a Observed<'_>,
    codes: &'a Codes,
) -> impl Iterator<Item = Value<'a>> {
    input.column.iter().filter(|value| !value.is_null() && codes.get(*value).is_nan())
}

/// Whether the trees may tell a category from a null.
pub(super) fn scores_unlike_null(forest: &Forest, index: usize, code: usize) -> bool {
    let is_listed = forest.categories(index).binary_search(&(code as u32)).is_ok();
    is_listed || !forest.thresholds(index).is_empty()
}

/// Refuses a category that no row can ever have, unless the trees treat it as they do a null.
pub(super) fn check_no_empty_string(
    forest: &Forest,
    index: usize,
    name: &str,
    list: &[Json],
) -> Result<()> {
    let Some(code) = list.iter().position(|category| category == "") else { return Ok(()) };
    if !scores_unlike_null(forest, index, code) {
        return Ok(());
    }
    Err(Error::input(format!(
        "the booster has \"\" as a category of `{name}`, but an empty string is read as null, so \
         those rows would be scored differently"
    ))
    .hint("train with nulls in place of the empty strings, or with a word for them in every row"))
}

/// How many unseen values it takes to show a mismatch. A few rows may well bring only new ids.
pub(super) fn fewest_to_judge(categories: usize) -> usize {
    if categories > 50 { 20 } else { 3 }
}
