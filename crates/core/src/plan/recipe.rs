//! Reads a *recipe*, which says how a value is computed, back as an expression for messages.
//!
//! A stored table keeps only the recipe of its `where`, such as `<=(lat:float, '90.0':float)`. Steps
//! are joined by `; `, and `#1` is the result of the first.

use super::step::Precedence;
use crate::Type;

/// Where a term's type comes from, which decides whether `90` is enough for the float `90.0`.
#[derive(Clone, Copy, PartialEq)]
enum Typed {
    Itself,
    Widened,
    FloatLiteral,
}

#[derive(Clone)]
struct Term {
    text: String,
    precedence: Precedence,
    typed: Typed,
}

impl Term {
    /// Long text is cut short, since each step may repeat the one before.
    fn new(text: &str, precedence: Precedence) -> Term {
        const LONGEST: usize = 400;
        let kept = &text[..text.floor_char_boundary(LONGEST)];
        let text = format!("{kept}{}", if kept == text { "" } else { "…" });
        Term { text, precedence, typed: Typed::Itself }
    }

    fn bracketed_if(&self, is_looser: bool) -> String {
        if is_looser { format!("({})", self.text) } else { self.text.clone() }
    }
}

/// An expression that compiles to `recipe`, with derived values written out.
pub(super) fn expression(recipe: &str) -> Option<String> {
    let (mut rest, mut steps) = (recipe, Vec::new());
    if let Some((only, "")) = argument(recipe, &[]) {
        return Some(only.text);
    }
    while !rest.is_empty() {
        let (label, mut args) = (rest.split_once('(')?.0, Vec::new());
        rest = &rest[label.len() + 1..];
        while !rest.starts_with(')') {
            let (arg, after) = argument(rest, &steps)?;
            args.push(arg);
            rest = after.strip_prefix(", ").unwrap_or(after);
        }
        rest = rest[1..].trim_start_matches("; ");
        steps.push(step(label, args));
    }
    steps.pop().map(|last| last.text)
}

/// The first argument in `text`, and what follows it.
fn argument<'a>(text: &'a str, steps: &[Term]) -> Option<(Term, &'a str)> {
    let end = |text: &str| text.find([',', ')']).unwrap_or(text.len());
    if let Some(Ok(number)) = text[..end(text)].strip_prefix('#').map(str::parse::<usize>) {
        return Some((steps.get(number.checked_sub(1)?)?.clone(), &text[end(text)..]));
    }
    let (value, ty, rest) = text.match_indices(':').find_map(|(colon, _)| {
        let (value, rest) = (&text[..colon], &text[colon + 1..]);
        let is_in_quotes = value.starts_with('\'') && value.matches('\'').count() % 2 == 1;
        let ty: Type = rest[..end(rest)].parse().ok().filter(|_| !is_in_quotes)?;
        Some((value, ty, &rest[end(rest)..]))
    })?;
    let atom = |text: &str| Term::new(text, Precedence::Atom);
    let term = match (value.strip_prefix('\'').and_then(|value| value.strip_suffix('\'')), ty) {
        (Some(""), _) => atom("null"),
        (Some(number), Type::Float) => Term { typed: Typed::FloatLiteral, ..atom(number) },
        (Some(plain), Type::Bool | Type::Int) => atom(plain),
        (Some(list), _) if ty.item().is_some() => atom(&list.replace('"', "'")),
        (None, _) if !value.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            atom(&format!("\"{value}\""))
        }
        _ => atom(value),
    };
    Some((term, rest))
}

fn step(label: &str, mut args: Vec<Term>) -> Term {
    use Precedence::{Atom, Comparison, Is, Membership, Not, Product, Sum};
    if label == "/" || args.iter().any(|arg| arg.typed == Typed::Itself) {
        for arg in args.iter_mut().filter(|arg| arg.typed == Typed::FloatLiteral) {
            arg.text.truncate(arg.text.trim_end_matches(".0").len());
        }
    }
    let infix = Precedence::of_infix(label);
    let listed = |args: &[Term]| args.iter().map(|arg| &*arg.text).collect::<Vec<_>>().join(", ");
    let (text, precedence) = match (label, &args[..], infix) {
        ("float", [int], _) => return Term { typed: Typed::Widened, ..int.clone() },
        (_, [left, right], Some(own)) => {
            let left = left.bracketed_if(
                left.precedence < own || (left.precedence, own) == (Comparison, Comparison),
            );
            let (symbol, right) =
                (label.trim_matches('?'), right.bracketed_if(right.precedence <= own));
            (format!("{left} {symbol} {right}"), own)
        }
        ("-", [arg], _) => (
            format!("-{}", arg.bracketed_if(arg.precedence < Atom || arg.text.starts_with('-'))),
            Atom,
        ),
        ("is null", [arg], _) => {
            (format!("{} is null", arg.bracketed_if(arg.precedence < Sum)), Is)
        }
        ("not", [arg], _) => match arg.text.strip_suffix(" is null") {
            Some(value) if arg.precedence == Is => (format!("{value} is not null"), Is),
            _ => (format!("not {}", arg.bracketed_if(arg.precedence < Atom)), Not),
        },
        ("in", [value, rest @ ..], _) => (
            format!("{} in ({})", value.bracketed_if(value.precedence <= Membership), listed(rest)),
            Membership,
        ),
        ("[]", items, _) => (format!("[{}]", listed(items)), Atom),
        ("case", [branches @ .., otherwise], _) => {
            let branch =
                |[when, then]: &[Term; 2]| format!("when {} then {} ", when.text, then.text);
            let branches: String = branches.as_chunks().0.iter().map(branch).collect();
            (format!("case {branches}else {} end", otherwise.text), Atom)
        }
        ("+ months" | "+ microseconds", [time, count], _) => {
            (format!("{} + interval ({}) {}", time.text, count.text, &label[2..]), Sum)
        }
        ("microseconds_between", [from, to], _) => (
            format!("epoch({} - {}) * 1000000", to.text, from.bracketed_if(from.precedence <= Sum)),
            Product,
        ),
        _ => match label.split_once(" as ") {
            Some((cast, ty)) => (format!("{cast}({} as {ty})", listed(&args)), Atom),
            // A user's function is followed by its module's hash.
            None => {
                (format!("{}({})", label.split('@').next().unwrap_or(label), listed(&args)), Atom)
            }
        },
    };
    Term::new(&text, precedence)
}
