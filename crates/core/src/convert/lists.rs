//! Lists in text that is not JSON: PostgreSQL's `{1,NULL}`, and pandas's `['a', None]` and `[1 2]`.

use std::iter::Peekable;
use std::str::Chars;

type Cursor<'a> = Peekable<Chars<'a>>;

/// Each item's text, or `None` for a null. There are none if it is not a flat list of these forms.
pub(super) fn items(list: &str) -> Option<Vec<Option<String>>> {
    let inside = |open, close| Some(list.strip_prefix(open)?.strip_suffix(close)?.trim());
    let (inside, is_python) = match inside('{', '}') {
        Some(inside) => (inside, false),
        None => (inside('[', ']')?, true),
    };
    let (text, mut items, mut has_commas) = (&mut inside.chars().peekable(), Vec::new(), None);
    while text.peek().is_some() {
        items.push(if is_python { python_item(text)? } else { postgres_item(text)? });
        let is_spaced = skip_spaces(text);
        if text.peek().is_none() {
            break;
        }
        // NumPy prints spaces alone between items.
        let is_comma = text.next_if_eq(&',').is_some();
        skip_spaces(text);
        let is_separated = is_comma || (is_python && is_spaced);
        if !is_separated || *has_commas.get_or_insert(is_comma) != is_comma || text.peek().is_none()
        {
            return None;
        }
    }
    Some(items)
}

fn postgres_item(text: &mut Cursor<'_>) -> Option<Option<String>> {
    if text.next_if_eq(&'"').is_some() {
        return quoted(text, '"', Iterator::next).map(Some);
    }
    let word = take_while(text, |c| !",{}\"\\".contains(c));
    // `{'a', 'b'}` is a Python set, whose quotes are no part of its items.
    let is_quoted = |word: &str| word.starts_with('\'') && word.ends_with('\'');
    let word = Some(word.trim_end()).filter(|word| !word.is_empty() && !is_quoted(word))?;
    Some((!word.eq_ignore_ascii_case("null")).then(|| word.to_owned()))
}

/// Text must be quoted. That also refuses the `...` with which NumPy shortens a long array.
fn python_item(text: &mut Cursor<'_>) -> Option<Option<String>> {
    if let Some(quote) = text.next_if(|c| "'\"".contains(*c)) {
        return quoted(text, quote, python_escape).map(Some);
    }
    match &*take_while(text, |c| c != ',' && !c.is_whitespace()) {
        "None" | "nan" | "<NA>" | "NULL" => Some(None),
        number => number.parse::<f64>().is_ok().then(|| Some(number.to_owned())),
    }
}

fn python_escape(text: &mut Cursor<'_>) -> Option<char> {
    let digits = match text.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        other => return "\\'\"".contains(other).then_some(other),
    };
    char::from_u32((0..digits).try_fold(0, |code, _| Some(code << 4 | text.next()?.to_digit(16)?))?)
}

/// Up to the closing quote. `escaped` reads what follows a backslash.
fn quoted<'a>(
    text: &mut Cursor<'a>,
    quote: char,
    escaped: fn(&mut Cursor<'a>) -> Option<char>,
) -> Option<String> {
    let mut item = String::new();
    loop {
        match text.next()? {
            c if c == quote => return Some(item),
            '\\' => item.push(escaped(text)?),
            c => item.push(c),
        }
    }
}

fn skip_spaces(text: &mut Cursor<'_>) -> bool {
    !take_while(text, char::is_whitespace).is_empty()
}

fn take_while(text: &mut Cursor<'_>, is_taken: impl Fn(char) -> bool) -> String {
    std::iter::from_fn(|| text.next_if(|c| is_taken(*c))).collect()
}
