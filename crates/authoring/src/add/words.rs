//! What a column's name suggests.

use skewless_core::Field;

pub(super) fn is_id(field: &Field) -> bool {
    has_word(&field.name, &["id", "key", "sku", "uuid", "code"])
}

pub(super) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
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
