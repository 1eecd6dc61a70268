//! Regular expressions, which match in time linear in the text. The module is large, and so is apart.

mod ascii;

use std::cell::RefCell;

use regex::{Regex, RegexBuilder};
use skewless_udf::transform;

/// Whether any part of the text matches. The `options` may be `i` for any letter case, and `s` to let
/// `.` match a line break.
#[transform]
fn regexp_matches(text: &str, pattern: &str) -> Result<bool, String> {
    with_regex(pattern, "", |regex| regex.is_match(text))
}

/// Whether any part of the text matches. The `options` may be `i` for any letter case, and `s` to let
/// `.` match a line break.
#[transform(name = "regexp_matches")]
fn matches_with(text: &str, pattern: &str, options: &str) -> Result<bool, String> {
    with_regex(pattern, options, |regex| regex.is_match(text))
}

/// The first part of the text that matches, or what a numbered `group` matched in it. Null if none does.
#[transform]
fn regexp_extract<'a>(text: &'a str, pattern: &str) -> Result<Option<&'a str>, String> {
    extract_with(text, pattern, 0, "")
}

/// The first part of the text that matches, or what a numbered `group` matched in it. Null if none does.
#[transform(name = "regexp_extract")]
fn extract_group<'a>(text: &'a str, pattern: &str, group: i64) -> Result<Option<&'a str>, String> {
    extract_with(text, pattern, group, "")
}

/// The first part of the text that matches, or what a numbered `group` matched in it. Null if none does.
#[transform(name = "regexp_extract")]
fn extract_with<'a>(
    text: &'a str,
    pattern: &str,
    group: i64,
    options: &str,
) -> Result<Option<&'a str>, String> {
    with_regex(pattern, options, |regex| {
        let found = match usize::try_from(group).ok().filter(|group| *group < regex.captures_len())
        {
            None => return Err(format!("the pattern has no group {group}")),
            Some(0) => regex.find(text),
            Some(group) => regex.captures(text).and_then(|groups| groups.get(group)),
        };
        Ok(found.map(|found| found.as_str()))
    })?
}

fn with_regex<T>(
    pattern: &str,
    options: &str,
    apply: impl FnOnce(&Regex) -> T,
) -> Result<T, String> {
    const KEPT: usize = 64;
    thread_local! {
        /// The last one used comes first.
        static COMPILED: RefCell<Vec<(String, String, Regex)>> = const { RefCell::new(Vec::new()) };
    }
    COMPILED.with_borrow_mut(|compiled| {
        match compiled.iter().position(|known| known.0 == pattern && known.1 == options) {
            Some(index) => compiled[..=index].rotate_right(1),
            None => {
                compiled.truncate(KEPT - 1);
                compiled.insert(0, (pattern.into(), options.into(), compile(pattern, options)?));
            }
        }
        Ok(apply(&compiled[0].2))
    })
}

fn compile(pattern: &str, options: &str) -> Result<Regex, String> {
    const MOST_BYTES: usize = 1 << 20;
    if let Some(option) = options.chars().find(|option| !"cis".contains(*option)) {
        return Err(format!("`{option}` is no option; they are `i` and `s`"));
    }
    let invalid = |why: String| format!("`{pattern}` is not a regular expression: {why}");
    RegexBuilder::new(&ascii::with_ascii_classes(pattern).map_err(invalid)?)
        .case_insensitive(options.rfind('i') > options.rfind('c'))
        .dot_matches_new_line(options.contains('s'))
        .size_limit(MOST_BYTES)
        .dfa_size_limit(MOST_BYTES / 4)
        .build()
        // Its last line says why, below a picture of the pattern.
        .map_err(|error| {
            invalid(error.to_string().rsplit("error: ").next().unwrap_or_default().into())
        })
}
