//! Reads a pattern's text: its escapes, and its sets in brackets.

use super::tree::{Member, Refusal};

pub(super) type Result<T> = std::result::Result<T, Refusal>;

pub(super) fn malformed<T>(why: impl Into<String>) -> Result<T> {
    Err(Refusal::Malformed(why.into()))
}

pub(super) const BACKREFERENCE: Refusal = Refusal::Unsupported("a reference back to a group");

pub(super) struct Text<'a>(pub &'a str);

impl<'a> Text<'a> {
    pub fn next(&mut self) -> Option<char> {
        let next = self.0.chars().next()?;
        self.0 = &self.0[next.len_utf8()..];
        Some(next)
    }

    pub fn take(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).inspect(|rest| self.0 = rest).is_some()
    }

    pub fn take_while(&mut self, most: usize, test: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(test).count());
        taken
    }

    pub fn take_until(&mut self, end: char) -> Result<&'a str> {
        let Some((taken, rest)) = self.0.split_once(end) else {
            return malformed(format!("missing {end}"));
        };
        self.0 = rest;
        Ok(taken)
    }

    /// What follows a backslash, unless that is an anchor.
    pub fn escape(&mut self, is_in_set: bool) -> Result<Member> {
        let is_octal = |digit: &u8| (b'0'..=b'7').contains(digit);
        let one = |code: u32| Ok(Member::Range(code, code));
        let octal = self.0.bytes().take(3).take_while(is_octal).count();
        if octal == 3 || (octal > 0 && (is_in_set || self.0.starts_with('0'))) {
            let code = u32::from_str_radix(self.take_while(3, is_octal), 8).unwrap_or(u32::MAX);
            return if code > 0o377 { malformed("octal escape out of range") } else { one(code) };
        }
        match self.next() {
            None => malformed("bad escape (end of pattern)"),
            Some(class @ ('d' | 'D' | 's' | 'S' | 'w' | 'W')) => Ok(Member::Class(class)),
            Some('a') => one(7),
            Some('b') => one(8),
            Some('t') => one(9),
            Some('n') => one(10),
            Some('v') => one(11),
            Some('f') => one(12),
            Some('r') => one(13),
            Some(letter @ ('x' | 'u' | 'U')) => {
                let wanted = 2 << "xuU".find(letter).unwrap_or_default();
                let digits = self.take_while(wanted, u8::is_ascii_hexdigit);
                match u32::from_str_radix(digits, 16) {
                    Ok(code @ ..=0x10ffff) if digits.len() == wanted => one(code),
                    _ => malformed(format!("incomplete escape \\{letter}{digits}")),
                }
            }
            Some('N') => Err(Refusal::Unsupported("a character by its name")),
            Some('1'..='9') if !is_in_set => Err(BACKREFERENCE),
            Some(other) if other.is_ascii_alphanumeric() => {
                malformed(format!("bad escape \\{other}"))
            }
            Some(other) => one(other.into()),
        }
    }

    /// What follows `[` or `[^`.
    pub fn members(&mut self) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        while members.is_empty() || !self.take("]") {
            let first = self.member()?;
            if self.0.starts_with("-]") || !self.take("-") {
                members.push(first);
                continue;
            }
            match (first, self.member()?) {
                (Member::Range(low, _), Member::Range(high, _)) if low <= high => {
                    members.push(Member::Range(low, high));
                }
                _ => return malformed("bad character range"),
            }
        }
        Ok(members)
    }

    fn member(&mut self) -> Result<Member> {
        match self.next() {
            None => malformed("unterminated character set"),
            Some('\\') => self.escape(true),
            Some(other) => Ok(Member::Range(other.into(), other.into())),
        }
    }
}
