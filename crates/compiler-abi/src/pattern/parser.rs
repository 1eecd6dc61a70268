//! Reads a pattern's structure.

use super::escapes::{BACKREFERENCE, Result, Text, malformed};
use super::tree::*;

const MOST_NESTING: usize = 100;
const MOST_PARTS: usize = 100_000;

pub fn parse(pattern: &str, flags: u32) -> Result<Pattern> {
    let mut parser = Parser { text: Text(pattern), flags, names: Vec::new(), depth: 0 };
    while let Some(rest) = parser.text.0.strip_prefix("(?") {
        let mut ahead = Text(rest);
        let more = read_flags(&mut ahead);
        if more == 0 || !ahead.take(")") {
            break;
        }
        (parser.text, parser.flags) = (ahead, parser.flags | more);
    }
    let root = parser.either()?;
    if !parser.text.0.is_empty() {
        return malformed("unbalanced parenthesis");
    }
    if root.size() > MOST_PARTS {
        return Err(Refusal::Unsupported("more than 100,000 parts"));
    }
    Ok(Pattern { root, names: parser.names })
}

fn read_flags(text: &mut Text<'_>) -> u32 {
    const LETTERS: [(u8, u32); 6] = [
        (b'i', IGNORE_CASE),
        (b'm', MULTILINE),
        (b's', DOT_ALL),
        (b'u', UNICODE),
        (b'x', VERBOSE),
        (b'a', ASCII),
    ];
    let flag = |letter: &u8| LETTERS.iter().find(|known| known.0 == *letter).map(|known| known.1);
    let letters = text.take_while(usize::MAX, |letter| flag(letter).is_some());
    letters.as_bytes().iter().filter_map(flag).fold(0, |all, flag| all | flag)
}

struct Parser<'a> {
    text: Text<'a>,
    flags: u32,
    names: Vec<Option<String>>,
    depth: usize,
}

impl Parser<'_> {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn either(&mut self) -> Result<Node> {
        let mut choices = vec![self.sequence()?];
        while self.text.take("|") {
            choices.push(self.sequence()?);
        }
        Ok(if choices.len() == 1 { choices.remove(0) } else { Node::Either(choices) })
    }

    fn sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        while !self.text.0.is_empty() && !self.text.0.starts_with(['|', ')']) {
            if self.skip_comment()? {
                continue;
            }
            let node = match self.counts()? {
                Some((least, most)) => self.repeat(nodes.pop(), least, most)?,
                None => self.atom()?,
            };
            nodes.push(node);
        }
        Ok(Node::Sequence(nodes))
    }

    fn skip_comment(&mut self) -> Result<bool> {
        if self.text.take("(?#") {
            return self.text.take_until(')').map(|_| true);
        }
        if self.has(VERBOSE) && self.text.take("#") {
            self.text.take_while(usize::MAX, |byte| *byte != b'\n');
            return Ok(true);
        }
        let is_space = |byte: &u8| b" \t\n\r\x0b\x0c".contains(byte);
        Ok(self.has(VERBOSE) && !self.text.take_while(usize::MAX, is_space).is_empty())
    }

    fn counts(&mut self) -> Result<Option<(usize, Option<usize>)>> {
        for (sign, counts) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.text.take(sign) {
                return Ok(Some(counts));
            }
        }
        let mut ahead = Text(self.text.0);
        if ahead.0.starts_with("{}") || !ahead.take("{") {
            return Ok(None);
        }
        let number = |text: &mut Text<'_>| {
            let digits = text.take_while(usize::MAX, u8::is_ascii_digit);
            (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
        };
        let least = number(&mut ahead);
        let most = if ahead.take(",") { number(&mut ahead) } else { least };
        if !ahead.take("}") {
            return Ok(None);
        }
        if most.is_some() && most < least {
            return malformed("min repeat greater than max repeat");
        }
        self.text = ahead;
        Ok(Some((least.unwrap_or(0), most)))
    }

    fn repeat(&mut self, node: Option<Node>, least: usize, most: Option<usize>) -> Result<Node> {
        let node = match node {
            None | Some(Node::Anchor(_)) => return malformed("nothing to repeat"),
            Some(Node::Repeat { .. }) => return malformed("multiple repeat"),
            Some(node) => Box::new(node),
        };
        if self.text.take("+") {
            return Err(Refusal::Unsupported("a possessive repeat"));
        }
        if node.may_be_empty() && most.is_none_or(|most| most > 1 && most > least) {
            return Err(Refusal::Unsupported("a repeat of what may be empty, as in `(a*)*`"));
        }
        Ok(Node::Repeat { node, least, most, is_greedy: !self.text.take("?") })
    }

    fn atom(&mut self) -> Result<Node> {
        let (flags, is_ascii) = (self.flags, self.has(ASCII));
        let set = |members, is_negated| Node::Char(CharSet { members, is_negated, flags });
        let one = |char: char| vec![Member::Range(char.into(), char.into())];
        Ok(match self.text.next().unwrap_or_default() {
            '(' => self.group()?,
            '[' => {
                let is_negated = self.text.take("^");
                set(self.text.members()?, is_negated)
            }
            '.' => set(if self.has(DOT_ALL) { Vec::new() } else { one('\n') }, true),
            '^' if self.has(MULTILINE) => Node::Anchor(Anchor::LineStart),
            '^' => Node::Anchor(Anchor::Start),
            '$' if self.has(MULTILINE) => Node::Anchor(Anchor::LineEnd),
            '$' => Node::Anchor(Anchor::LastLineEnd),
            '\\' if self.text.take("A") => Node::Anchor(Anchor::Start),
            '\\' if self.text.take("Z") || self.text.take("z") => Node::Anchor(Anchor::End),
            '\\' if self.text.0.starts_with(['b', 'B']) => Node::Anchor(Anchor::Boundary {
                is_negated: self.text.next() == Some('B'),
                is_ascii,
            }),
            '\\' => set(vec![self.text.escape(false)?], false),
            other => set(one(other), false),
        })
    }

    /// What follows `(`.
    fn group(&mut self) -> Result<Node> {
        if !self.text.take("?") {
            return self.capture(None);
        }
        if self.text.take("P<") {
            let name = self.text.take_until('>')?;
            let is_word = name.chars().all(|it| it.is_alphanumeric() || it == '_');
            if !is_word || !name.starts_with(|first: char| !first.is_numeric()) {
                return malformed(format!("bad character in group name '{name}'"));
            }
            if self.names.iter().flatten().any(|known| known == name) {
                return malformed(format!("redefinition of group name '{name}'"));
            }
            return self.capture(Some(name.to_owned()));
        }
        for (opening, is_behind) in [("=", false), ("!", false), ("<=", true), ("<!", true)] {
            if self.text.take(opening) {
                return self.look(is_behind, opening.ends_with('!'));
            }
        }
        if self.text.0.starts_with("P=") || self.text.0.starts_with('(') {
            return Err(BACKREFERENCE);
        }
        if self.text.take(">") {
            return Err(Refusal::Unsupported("an atomic group"));
        }
        let (outer, on) = (self.flags, read_flags(&mut self.text));
        let off = if self.text.take("-") { read_flags(&mut self.text) } else { 0 };
        if !self.text.take(":") {
            return malformed("unknown extension, or global flags not at the start");
        }
        self.flags = (outer | on) & !off & !(if on & UNICODE == 0 { 0 } else { ASCII });
        let inside = self.inside();
        self.flags = outer;
        inside
    }

    fn capture(&mut self, name: Option<String>) -> Result<Node> {
        self.names.push(name);
        Ok(Node::Group(self.names.len(), Box::new(self.inside()?)))
    }

    fn look(&mut self, is_behind: bool, is_negated: bool) -> Result<Node> {
        let Some(runs) = self.inside()?.runs() else {
            return Err(Refusal::Unsupported(
                "a look ahead or behind for more than fixed characters",
            ));
        };
        if is_behind && runs.iter().any(|run| run.len() != runs[0].len()) {
            return malformed("look-behind requires fixed-width pattern");
        }
        Ok(Node::Look { runs, is_behind, is_negated })
    }

    fn inside(&mut self) -> Result<Node> {
        self.depth += 1;
        if self.depth > MOST_NESTING {
            return Err(Refusal::Unsupported("groups nested over 100 deep"));
        }
        let node = self.either()?;
        self.depth -= 1;
        if self.text.take(")") { Ok(node) } else { malformed("missing ), unterminated subpattern") }
    }
}
