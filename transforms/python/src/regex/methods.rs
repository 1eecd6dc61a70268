//! Patterns and matches as objects.

use std::cell::RefCell;

use foldhash::HashMap;
use skewless_compiler_abi::{Kind, pattern};

use super::matcher::{Matcher, Reach, UNSET};
use super::program::Program;
use crate::arena::{Buffer, arena, buffer};
use crate::exception::{IndexError, PatternError, Result, Unsupported, raise};
use crate::export::{Text, apply, export};
use crate::text::{char_index, offset_of, part_of};
use crate::value::{List, Str, Value};

struct Match {
    program: &'static Program,
    text: &'static Str,
    marks: &'static [usize],
}

impl Match {
    fn group(&self, number: usize) -> Option<Text> {
        let (start, end) = (self.marks[number * 2], self.marks[number * 2 + 1]);
        (end != UNSET).then(|| &self.text.text()[start..end])
    }
}

/// Programs are kept for good. If they fill the memory, the host starts another instance.
#[apply(export)]
fn compile_pattern(source: Text, flags: i64) -> Result<Value> {
    thread_local! {
        static COMPILED: RefCell<HashMap<(Text, i64), &'static Program>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(program) = compiled.get(&(source, flags)) {
            return Ok(Value::of(Kind::Pattern, *program));
        }
        let parsed = pattern::parse(source, flags as u32).or_else(|refusal| match refusal {
            pattern::Refusal::Malformed(why) => raise(PatternError, why),
            pattern::Refusal::Unsupported(what) => {
                raise(Unsupported, format_args!("a pattern can't have {what}"))
            }
        })?;
        let program = &*Box::leak(Box::new(Program::new(source.to_owned().leak(), parsed)));
        compiled.insert((program.source, flags), program);
        Ok(Value::of(Kind::Pattern, program))
    })
}

#[apply(export)]
fn pattern_source(program: &Program) -> Text {
    program.source
}

/// Of each group from the first, or `None`.
#[apply(export)]
fn group_names(program: Value) -> List {
    program.object::<Program>().names.iter().map(Option::as_deref).collect()
}

fn matches(program: Value, text: Value, reach: Reach, from: i64) -> impl Iterator<Item = Match> {
    let (program, text) = (program.object(), text.object::<Str>());
    let mut matcher = Matcher::new(program, text.text());
    matcher.skip_to(offset_of(text, from.clamp(0, text.chars as i64) as usize));
    std::iter::from_fn(move || {
        matcher.find(reach).then(|| Match {
            program,
            text,
            marks: arena().alloc_slice_copy(matcher.marks),
        })
    })
}

/// `reach` is 0 for `search`, 1 for `match` and 2 for `fullmatch`.
#[apply(export)]
fn first_match(program: Value, text: Value, reach: i64, from: i64) -> Value {
    let reach = [Reach::Anywhere, Reach::Start, Reach::Whole][reach as usize];
    matches(program, text, reach, from).next().map(|it| Value::new(Kind::Match, it)).into()
}

/// No more than `most`, unless that is zero.
#[apply(export)]
fn all_matches(program: Value, text: Value, most: i64) -> List {
    let most = if most == 0 { usize::MAX } else { most.clamp(0, i32::MAX.into()) as usize };
    matches(program, text, Reach::Anywhere, 0)
        .take(most)
        .map(|it| Value::new(Kind::Match, it))
        .collect()
}

#[apply(export)]
fn pattern_of(found: &Match) -> Value {
    Value::of(Kind::Pattern, found.program)
}

#[apply(export)]
fn group_count(program: &Program) -> i64 {
    program.names.len() as i64
}

#[apply(export)]
fn group_number(found: &Match, group: Value) -> Result<i64> {
    let names = &found.program.names;
    let number = match group.kind() {
        Kind::Str => {
            names.iter().position(|it| it.as_deref() == Some(group.text())).map(|at| at as i64 + 1)
        }
        _ => Some(group.int()).filter(|number| (0..=names.len() as i64).contains(number)),
    };
    number.map_or_else(|| raise(IndexError, "no such group"), Ok)
}

#[apply(export)]
fn group_text(found: &Match, number: i64) -> Value {
    found.group(number as usize).map(|part| part_of(found.text, part)).into()
}

/// In code points, or -1.
#[apply(export)]
fn group_edge(found: &Match, number: i64, is_end: bool) -> i64 {
    let offset = found.marks[number as usize * 2 + usize::from(is_end)];
    found.group(number as usize).map_or(-1, |_| char_index(found.text, offset) as i64)
}

/// Python refuses a bad template even where nothing matches.
#[apply(export)]
fn substituted(program: Value, text: Value, found: &List, template: Text) -> Result<Buffer> {
    let parts = template_parts(program.object(), template)?;
    let (mut all, mut done) = (buffer(text.text().len()), 0);
    for found in found.items().iter().map(|it| it.object::<Match>()) {
        all.push_str(&text.text()[done..found.marks[0]]);
        for (literal, group) in parts {
            all.push_str(literal);
            all.push_str(group.and_then(|number| found.group(number)).unwrap_or_default());
        }
        done = found.marks[1];
    }
    all.push_str(&text.text()[done..]);
    Ok(all)
}

/// Runs of text, each with the group that follows it.
fn template_parts(program: &Program, mut rest: Text) -> Result<&'static [(Text, Option<usize>)]> {
    let mut parts = bumpalo::collections::Vec::new_in(arena());
    while let Some((before, after)) = rest.split_once('\\') {
        let digits = after.bytes().take(3).take_while(u8::is_ascii_digit).count();
        let (name, len) = match after.strip_prefix("g<").and_then(|it| it.split_once('>')) {
            Some((name, _)) => (name, name.len() + 3),
            None if digits == 3 || after.starts_with('0') => {
                return raise(
                    Unsupported,
                    "a template has an octal escape; write `\\g<1>` for a group",
                );
            }
            None if digits > 0 => (&after[..digits], digits),
            None => {
                let (literal, len) = match after.get(..1).and_then(|first| "abfnrtv\\".find(first))
                {
                    Some(at) => (&"\x07\x08\x0c\n\r\t\x0b\\"[at..=at], 1),
                    None if after.starts_with(|it: char| !it.is_ascii_alphabetic()) => ("\\", 0),
                    None => return raise(PatternError, "bad escape"),
                };
                parts.extend([(before, None), (literal, None)]);
                rest = &after[len..];
                continue;
            }
        };
        let named =
            program.names.iter().position(|it| it.as_deref() == Some(name)).map(|at| at + 1);
        match name.parse::<usize>() {
            Ok(number) if number > program.names.len() => {
                return raise(PatternError, format_args!("invalid group reference {number}"));
            }
            Err(_) if named.is_none() => {
                return raise(IndexError, format_args!("unknown group name '{name}'"));
            }
            number => parts.push((before, number.ok().or(named))),
        }
        rest = &after[len..];
    }
    parts.push((rest, None));
    Ok(parts.into_bump_slice())
}
