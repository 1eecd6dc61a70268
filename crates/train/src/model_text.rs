//! Checks a text model before LightGBM parses it.
//!
//! LightGBM follows a model's children, features, category sets and tree sizes without a check, and
//! scans for `=` and a line's end past the end of the text. [`Forest`] checks the trees. The rest
//! makes sure that LightGBM reads the same trees out of the text as `Forest` did.

use skewless_core::{Error, Result};
use skewless_forest::Forest;

use crate::ffi::c_count;

/// LightGBM explains a tree by recursion, and sizes a buffer by the square of its depth in 32 bits.
const MOST_DEPTH: usize = 4096;

/// Fields that `Forest` doesn't need, and LightGBM parses all the same.
const INTEGER_KEYS: [&str; 4] =
    ["label_index", "monotone_constraints", "leaf_count", "internal_count"];
const FLOAT_KEYS: [&str; 4] = ["leaf_weight", "internal_value", "internal_weight", "shrinkage"];

/// The model as LightGBM may be given it, which is without `tree_sizes`. With them it parses trees
/// in parallel, and an error there aborts the process.
pub fn checked_model(text: &str) -> Result<String> {
    c_count(text.len(), "bytes")?;
    let text = &text.replace("\r\n", "\n");
    let depth = Forest::parse(text)?.depth();
    let checked = match depth {
        ..=MOST_DEPTH => check_sections(text),
        _ => Err(Error::bundle(format!("a tree is {depth} splits deep, past {MOST_DEPTH}"))),
    };
    checked.map_err(|error| error.context("LightGBM can't load the model"))?;
    Ok(text.split_inclusive('\n').filter(|line| !line.starts_with("tree_sizes=")).collect())
}

fn check_sections(text: &str) -> Result<()> {
    // The two parsers differ on whether these end a line or a word.
    if text.contains(|c: char| c.is_ascii_control() && c != '\n') {
        return Err(Error::bundle("it holds a control character"));
    }
    let end = text.find("\nend of trees");
    let end = end.ok_or_else(|| Error::bundle("the line `end of trees` is missing"))?;
    let starts = text[..end].match_indices("\nTree=").map(|(at, _)| at);
    let bounds: Vec<_> = starts.chain([end]).map(|line_end| line_end + 1).collect();
    let header = &text[..bounds[0]];
    let trees: Vec<_> = bounds.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect();

    check_numbers(header)?;
    let sizes = trees.iter().map(|tree| Ok(tree.len()));
    if field(header, "tree_sizes").is_some()
        && !words(header, "tree_sizes").map(str::parse).eq(sizes)
    {
        return Err(Error::bundle("`tree_sizes` are not the sizes of the trees"));
    }
    trees.iter().enumerate().try_for_each(|(index, tree)| {
        check_tree(tree).map_err(|error| error.context(format_args!("tree {index}")))
    })
}

fn check_tree(tree: &str) -> Result<()> {
    if !tree.ends_with("\n\n") || !tree.trim_end_matches('\n').lines().all(|l| l.contains('=')) {
        return Err(Error::bundle("it must be lines of `key=value`, and then a blank line"));
    }
    // A categorical split's threshold is an index, and how LightGBM reads a fraction can depend on
    // the locale.
    let is_categorical = |decision: &str| decision.parse().is_ok_and(|bits: u8| bits & 1 == 1);
    let mut splits = words(tree, "decision_type").zip(words(tree, "threshold"));
    match splits.find(|(decision, set)| is_categorical(decision) && set.parse::<u32>().is_err()) {
        Some((_, set)) => Err(cant_be("threshold", set)),
        None => check_numbers(tree),
    }
}

fn check_numbers(section: &str) -> Result<()> {
    let check = |keys: [&str; 4], is_number: fn(&str) -> bool| {
        keys.iter().try_for_each(|key| match words(section, key).find(|word| !is_number(word)) {
            Some(word) => Err(cant_be(key, word)),
            None => Ok(()),
        })
    };
    check(INTEGER_KEYS, |word| word.parse().is_ok_and(|n: i32| n != i32::MIN))?;
    check(FLOAT_KEYS, |word| word.parse::<f64>().is_ok())
}

fn field<'a>(section: &'a str, key: &str) -> Option<&'a str> {
    section.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
}

fn words<'a>(section: &'a str, key: &str) -> std::str::SplitAsciiWhitespace<'a> {
    field(section, key).unwrap_or_default().split_ascii_whitespace()
}

fn cant_be(key: &str, word: &str) -> Error {
    Error::bundle(format!("`{key}` can't be `{word:.40}`"))
}
