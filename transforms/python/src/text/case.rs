//! Letter case, and normal forms.

use icu_casemap::CaseMapper;
use icu_locale_core::LanguageIdentifier;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use super::classes::is_cased;
use super::indexing::part_of;
use crate::arena::arena;
use crate::exception::{Result, ValueError, raise};
use crate::export::{Text, apply, export};
use crate::value::{Str, Value};

#[inline(always)]
fn recased(text: &Str, of_ascii: fn(&mut str), of_any: fn(&str) -> String) -> Value {
    if !text.is_ascii() {
        return of_any(text.text()).into();
    }
    let copy = arena().alloc_str(text.text());
    of_ascii(copy);
    part_of(text, copy)
}

#[apply(export)]
fn str_lower(text: &Str) -> Value {
    recased(text, str::make_ascii_lowercase, str::to_lowercase)
}

#[apply(export)]
fn str_upper(text: &Str) -> Value {
    recased(text, str::make_ascii_uppercase, str::to_uppercase)
}

#[apply(export)]
fn str_casefold(text: &Str) -> Value {
    recased(text, str::make_ascii_lowercase, |text| CaseMapper::new().fold_string(text).into())
}

/// The text in lower case, but for what `raised` adds in place of a character.
fn lowered_but(text: &str, mut raised: impl FnMut(char, &mut String) -> bool) -> String {
    // A sigma's lower case depends on its neighbours, so the whole is lowered at once.
    let (lower, mut all) = (text.to_lowercase(), String::with_capacity(text.len()));
    let mut lower = lower.chars();
    for char in text.chars() {
        let own = lower.by_ref().take(char.to_lowercase().len());
        if raised(char, &mut all) { own.for_each(drop) } else { all.extend(own) }
    }
    all
}

fn push_title(char: char, to: &mut String) {
    if char.is_ascii() {
        return to.push(char.to_ascii_uppercase());
    }
    let (text, language) = (&*char.to_string(), &LanguageIdentifier::UNKNOWN);
    *to += &CaseMapper::new().titlecase_segment_with_only_case_data_to_string(
        text,
        language,
        Default::default(),
    );
}

#[apply(export)]
fn str_title(text: Text) -> String {
    let mut is_in_word = false;
    lowered_but(text, |char, to| {
        let is_first = !std::mem::replace(&mut is_in_word, is_cased(char));
        is_first.then(|| push_title(char, to)).is_some()
    })
}

#[apply(export)]
fn str_capitalize(text: Text) -> String {
    lowered_but(text, |char, to| to.is_empty().then(|| push_title(char, to)).is_some())
}

#[apply(export)]
fn str_swapcase(text: Text) -> String {
    lowered_but(text, |char, to| {
        match char.is_lowercase() {
            true => to.extend(char.to_uppercase()),
            false if char.is_uppercase() => return false,
            false => to.push(char),
        }
        true
    })
}

#[apply(export)]
fn normalize(form: Text, text: Text) -> Result<String> {
    Ok(match form {
        "NFC" => ComposingNormalizerBorrowed::new_nfc().normalize(text).into(),
        "NFKC" => ComposingNormalizerBorrowed::new_nfkc().normalize(text).into(),
        "NFD" => DecomposingNormalizerBorrowed::new_nfd().normalize(text).into(),
        "NFKD" => DecomposingNormalizerBorrowed::new_nfkd().normalize(text).into(),
        _ => return raise(ValueError, "invalid normalization form"),
    })
}
