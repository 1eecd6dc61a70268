//! SQL's `LIKE`.

use std::str::Chars;

use skewless_udf::transform;

/// `text like pattern`: whether all of it matches, where `%` is any text and `_` any one code point.
#[transform]
fn like(text: &str, pattern: &str) -> Result<bool, String> {
    matches(text, pattern, None, |c| c)
}

/// `text like pattern`: whether all of it matches, where `%` is any text and `_` any one code point.
#[transform(name = "like")]
fn like_escaped(text: &str, pattern: &str, escape: &str) -> Result<bool, String> {
    matches(text, pattern, Some(escape), |c| c)
}

/// `text ilike pattern`: as `like`, in any letter case.
#[transform]
fn ilike(text: &str, pattern: &str) -> Result<bool, String> {
    matches(text, pattern, None, lower)
}

/// `text ilike pattern`: as `like`, in any letter case.
#[transform(name = "ilike")]
fn ilike_escaped(text: &str, pattern: &str, escape: &str) -> Result<bool, String> {
    matches(text, pattern, Some(escape), lower)
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Only the last `%` is ever tried again, so the time is at most the two lengths' product.
fn matches(
    text: &str,
    pattern: &str,
    escape: Option<&str>,
    fold: impl Fn(char) -> char,
) -> Result<bool, String> {
    crate::similarity::check_pairs(text, pattern)?;
    let escape = escape.map(str::parse::<char>).transpose();
    let escape = escape.map_err(|_| "the escape must be one character")?;
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    let mut retry: Option<(Chars<'_>, Chars<'_>)> = None;
    loop {
        let agrees = match pattern.next() {
            Some(c) if Some(c) == escape => {
                let wanted = pattern.next().ok_or("the pattern ends with its escape")?;
                text.next().map(&fold) == Some(fold(wanted))
            }
            Some('%') if pattern.as_str().is_empty() => return Ok(true),
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some(wanted) => text.next().map(&fold) == Some(fold(wanted)),
            None if text.as_str().is_empty() => return Ok(true),
            None => false,
        };
        if !agrees {
            let Some((rest, after)) = &mut retry else { return Ok(false) };
            if rest.next().is_none() {
                return Ok(false);
            }
            (text, pattern) = (rest.clone(), after.clone());
        }
    }
}
