//! Whether a character is in a set.

use skewless_compiler_abi::pattern::{ASCII, CharSet, IGNORE_CASE, Member};

use crate::text::{is_alnum, is_decimal, is_space};

pub struct Set {
    pub ascii: [bool; 128],
    written: CharSet,
}

pub fn is_word(char: char, is_ascii: bool) -> bool {
    char == '_' || (is_alnum(char) && (char.is_ascii() || !is_ascii))
}

fn lower(char: char) -> char {
    char.to_lowercase().next().unwrap_or(char)
}

/// Unless that is several characters.
fn upper(char: char) -> char {
    Some(char.to_uppercase())
        .filter(|it| it.len() == 1)
        .and_then(|mut it| it.next())
        .unwrap_or(char)
}

/// The same for all the cases of a letter, as for `σ`, `ς` and `Σ`.
fn folded(char: char) -> char {
    lower(upper(lower(char)))
}

fn has(set: &CharSet, char: char) -> bool {
    let is_ascii = set.flags & ASCII != 0;
    let is_folded = set.flags & IGNORE_CASE != 0 && (char.is_ascii() || !is_ascii);
    let cases = [char, lower(char), upper(lower(char)), folded(char)];
    let is_member = |member: &Member| match *member {
        Member::Range(low, high) if !is_folded => (low..=high).contains(&u32::from(char)),
        Member::Range(low, high) => {
            let only = char::from_u32(low).filter(|it| low == high && (it.is_ascii() || !is_ascii));
            only.is_some_and(|it| folded(it) == folded(char))
                || cases.iter().any(|it| (low..=high).contains(&u32::from(*it)))
        }
        Member::Class(class) => {
            let is_in = match class.to_ascii_lowercase() {
                'd' => is_decimal(char) && (char.is_ascii() || !is_ascii),
                's' if is_ascii => char.is_ascii() && char.is_whitespace(),
                's' => is_space(char),
                _ => is_word(char, is_ascii),
            };
            is_in == class.is_ascii_lowercase()
        }
    };
    set.members.iter().any(is_member) != set.is_negated
}

impl Set {
    pub fn new(set: &CharSet) -> Set {
        Set {
            ascii: std::array::from_fn(|code| has(set, (code as u8).into())),
            written: set.clone(),
        }
    }

    /// The offset after the character at `at`, if that is in the set.
    #[inline(always)]
    pub fn after(&self, text: &str, at: usize) -> Option<usize> {
        match *text.as_bytes().get(at)? {
            byte @ ..128 => self.ascii[usize::from(byte)].then_some(at + 1),
            _ => self.after_wide(text, at),
        }
    }

    #[inline(never)]
    fn after_wide(&self, text: &str, at: usize) -> Option<usize> {
        text[at..].chars().next().filter(|it| has(&self.written, *it)).map(|it| at + it.len_utf8())
    }
}
