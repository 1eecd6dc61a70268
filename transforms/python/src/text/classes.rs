//! Classes of characters as Python has them, which is not quite as Rust has them.

use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::PropertyNamesShort;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, NumericType};

use crate::export::{Text, apply, export};

#[inline(never)]
pub fn category(char: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(char)
}

fn numeric_type(char: char) -> NumericType {
    CodePointMapData::<NumericType>::new().get(char)
}

#[inline]
pub fn is_space(char: char) -> bool {
    char.is_whitespace() || ('\x1c'..='\x1f').contains(&char)
}

#[inline]
pub fn is_decimal(char: char) -> bool {
    char.is_ascii_digit() || (!char.is_ascii() && category(char) == GeneralCategory::DecimalNumber)
}

#[inline]
fn is_alpha(char: char) -> bool {
    char.is_ascii_alphabetic()
        || (!char.is_ascii() && GeneralCategoryGroup::Letter.contains(category(char)))
}

#[inline]
pub fn is_alnum(char: char) -> bool {
    let group = GeneralCategoryGroup::Letter.union(GeneralCategoryGroup::Number);
    char.is_ascii_alphanumeric() || (!char.is_ascii() && group.contains(category(char)))
}

pub fn is_printable(char: char) -> bool {
    let unseen = GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator);
    (' '..='~').contains(&char) || (!char.is_ascii() && !unseen.contains(category(char)))
}

fn is_title(char: char) -> bool {
    !char.is_ascii() && category(char) == GeneralCategory::TitlecaseLetter
}

pub fn is_cased(char: char) -> bool {
    char.is_lowercase() || char.is_uppercase() || is_title(char)
}

macro_rules! of_every_character {
    ($($name:ident = $test:expr;)*) => {$(
        #[apply(export)]
        fn $name(text: Text) -> bool {
            !text.is_empty() && text.chars().all($test)
        }
    )*};
}

of_every_character! {
    str_isalnum = is_alnum;
    str_isalpha = is_alpha;
    str_isdecimal = is_decimal;
    str_isspace = is_space;
    str_isdigit = |it| it.is_ascii_digit() || (!it.is_ascii() && [NumericType::Decimal, NumericType::Digit].contains(&numeric_type(it)));
    str_isnumeric = |it| numeric_type(it) != NumericType::None;
}

#[apply(export)]
fn str_isprintable(text: Text) -> bool {
    text.chars().all(is_printable)
}

#[apply(export)]
fn str_islower(text: Text) -> bool {
    text.chars().any(char::is_lowercase)
        && !text.chars().any(|it| it.is_uppercase() || is_title(it))
}

#[apply(export)]
fn str_isupper(text: Text) -> bool {
    text.chars().any(char::is_uppercase)
        && !text.chars().any(|it| it.is_lowercase() || is_title(it))
}

#[apply(export)]
fn str_istitle(text: Text) -> bool {
    let mut is_in_word = false;
    let fits = |char: char| {
        let follows = std::mem::replace(&mut is_in_word, is_cased(char));
        !is_in_word || char.is_lowercase() == follows
    };
    text.chars().all(fits) && text.chars().any(is_cased)
}

#[apply(export)]
fn category_of(code: i64) -> Text {
    let category = category(char::from_u32(code as u32).unwrap_or_default());
    PropertyNamesShort::<GeneralCategory>::new().get(category).unwrap_or("Cn")
}

#[apply(export)]
fn combining_class(code: i64) -> i64 {
    CanonicalCombiningClassMapBorrowed::new().get32_u8(code as u32).into()
}
