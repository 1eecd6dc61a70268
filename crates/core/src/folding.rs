//! Names that differ only in letter case and spaces are one name.

/// Whether a heading spells a name, but for letter case and spaces.
pub fn spells(heading: &str, name: &str) -> bool {
    folded(heading).eq(folded(name))
}

pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    name.trim().chars().flat_map(char::to_lowercase).map(fold_space)
}

pub(crate) fn fold_space(c: char) -> char {
    if c == ' ' { '_' } else { c }
}
