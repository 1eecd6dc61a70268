//! Which text a spreadsheet would run, were it a cell of a CSV.

/// What a CSV does with text that a spreadsheet would run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Formulas {
    /// It gets a leading `'`.
    #[default]
    Escaped,
    Verbatim,
}

/// Numbers, phone numbers and handles start as formulas do, but can't call or refer to anything.
#[inline]
pub(crate) fn is_formula(cell: &str) -> bool {
    if cell.as_bytes().first().is_none_or(u8::is_ascii_alphanumeric) {
        return false;
    }
    // Some spreadsheets trim a cell first, and some take the full-width signs too.
    let mut rest = cell.trim_start_matches(|c: char| c.is_whitespace() || c.is_control()).chars();
    let (first, rest) = (rest.next(), rest.as_str().trim());
    match first {
        _ if rest.chars().all(|c| Some(c) == first) => false,
        Some('=' | '＝') => true,
        Some('-' | '－') => !is_number(rest, "") && !is_duration(rest),
        Some('+' | '＋') => !is_number(rest, "()-/"),
        Some('@' | '＠') => rest.contains(|c| "(（|![+*/^&=<>".contains(c)),
        _ => false,
    }
}

/// As we write one. A cell's address would end in a digit.
fn is_duration(text: &str) -> bool {
    let seconds = text.strip_prefix("PT").and_then(|text| text.strip_suffix('S'));
    seconds.is_some_and(|seconds| seconds.parse::<f64>().is_ok())
}

/// Digits with their marks, and then perhaps a unit or a phone's extension.
fn is_number(text: &str, more_marks: &str) -> bool {
    const MARKS: &str = ".,:'’%°$€£¥₹";
    let (number, words) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let is_mark = |c: char| c.is_whitespace() || MARKS.contains(c) || more_marks.contains(c);
    let is_plain = number.contains(char::is_numeric)
        && number.chars().all(|c| c.is_numeric() || is_mark(c))
        && (words.is_empty() || !number.trim_end().ends_with(['(', '-', '/', ':']))
        && words.chars().all(|c| c.is_alphanumeric() || " .".contains(c));
    is_plain || text.replace(',', ".").parse::<f64>().is_ok()
}
