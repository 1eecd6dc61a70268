//! How the names in a file, request, message or dict bind to fields.
//!
//! A field takes its exact name, or else the one name that spells it, or an earlier name of it,
//! loosely. If it may be absent and is, an unknown name one typo from its own is refused, since a
//! null would hide the mistake.
//!
//! The members of an object or a struct go by their paths, such as `device.score`.

use std::collections::BTreeSet;

pub use crate::folding::spells;
use crate::folding::{fold_space, folded};
use crate::{Error, Field, Result, format};

/// A shorter name is one typo from too many others.
const FEWEST_LETTERS: usize = 5;

/// A longer one fits only a field of exactly that name.
const MOST_BYTES: usize = 1024;

/// Whether a heading spells a name, or is one typo from it.
pub fn resembles(heading: &str, name: &str) -> bool {
    heading.len() <= MOST_BYTES && Spelling::of(heading).is_near(&Spelling::of(name))
}

/// Whether an object of this name would hold that path.
fn holds(name: &str, path: &str) -> bool {
    path.match_indices('.').any(|(dot, _)| spells(name, &path[..dot]))
}

fn is_separator(c: &char) -> bool {
    matches!(c, '_' | '-' | '.')
}

/// A name, made ready to be compared with many.
#[derive(PartialEq)]
struct Spelling {
    /// How many of its characters aren't separators.
    letters: usize,
    folded: Vec<char>,
}

impl Spelling {
    fn of(name: &str) -> Spelling {
        let folded: Vec<_> = match name.is_ascii() {
            true => {
                name.trim().bytes().map(|it| fold_space(it.to_ascii_lowercase().into())).collect()
            }
            false => folded(name).collect(),
        };
        Spelling { letters: letters(&folded).count(), folded }
    }

    /// Whether they differ at most in separators, or by one letter added, dropped, changed or swapped.
    fn is_near(&self, other: &Spelling) -> bool {
        let (own, others) = (&self.folded[..], &other.folded[..]);
        match self.letters.abs_diff(other.letters) {
            0 => letters(own).eq(letters(others)) || is_one_typo(own, others),
            1 => is_one_typo(own, others),
            _ => false,
        }
    }
}

fn letters(name: &[char]) -> impl Iterator<Item = &char> {
    name.iter().filter(|c| !is_separator(c))
}

/// Sibling names are not typos. They differ in a number, as `address1` and `address2` do, in its unit, as
/// `count_1h` and `count_1d` do, or in a word of one letter, as `coord_x` and `coord_y` do.
fn is_one_typo(a: &[char], b: &[char]) -> bool {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (before, a, b) = (a[..start].last(), &a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    let (after, a, b) = (a.get(a.len() - end), &a[..a.len() - end], &b[..b.len() - end]);
    let is_digit = |c: Option<&char>| c.is_some_and(char::is_ascii_digit);
    match (a, b) {
        ([], [c]) | ([c], []) => !(c.is_ascii_digit() && (is_digit(before) || is_digit(after))),
        ([a], [b]) => {
            let is_suffix = before.is_none_or(is_separator) || is_digit(before);
            let is_label = is_suffix && after.is_none_or(is_separator);
            !(is_label || (a.is_ascii_digit() && b.is_ascii_digit()))
        }
        ([a, b], [c, d]) => (a, b) == (d, c) && !(a.is_ascii_digit() && b.is_ascii_digit()),
        _ => false,
    }
}

/// How well a name fits a field, from worst to best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Fit {
    Typo,
    Loose,
    Exact,
}

/// Some fields, made ready for names to be compared with theirs.
pub struct Names {
    fields: Vec<Field>,
    spellings: Vec<Spelling>,
    /// The paths of the objects that may hold a field.
    parents: Vec<String>,
}

impl Names {
    pub fn new(fields: &[Field]) -> Names {
        let spellings = fields.iter().map(|field| Spelling::of(field.heading())).collect();
        let headings = fields.iter().flat_map(Field::headings);
        let parents =
            headings.flat_map(|it| it.match_indices('.').map(|(dot, _)| it[..dot].to_owned()));
        let parents = BTreeSet::from_iter(parents).into_iter().collect();
        Names { fields: fields.to_vec(), spellings, parents }
    }

    #[inline]
    pub fn parents(&self) -> &[String] {
        &self.parents
    }

    /// Which of the [`parents`](Names::parents) this path spells.
    #[inline]
    pub fn parent(&self, path: &str) -> Option<usize> {
        let exact = self.parents.iter().position(|parent| parent == path);
        exact.or_else(|| self.parents.iter().position(|parent| spells(path, parent)))
    }

    pub fn is_heading(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.heading() == name)
    }

    /// The fields that lie inside one of the parents.
    pub fn inside(&self, parent: usize) -> impl Iterator<Item = usize> {
        let is_inside = move |heading: &str| {
            heading.strip_prefix(&self.parents[parent]).is_some_and(|rest| rest.starts_with('.'))
        };
        (0..self.fields.len()).filter(move |&field| is_inside(self.fields[field].heading()))
    }

    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Whether a name spells one of these fields loosely, or is a typo from one.
    pub fn resembles_any(&self, name: &str, mut fields: impl Iterator<Item = usize>) -> bool {
        name.len() <= MOST_BYTES && {
            let spelling = Spelling::of(name);
            fields.any(|field| self.resemblance(name, &spelling, field).is_some())
        }
    }

    /// Binds names that are all at hand, each to its position.
    pub fn bind<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Binding<'_, usize> {
        let mut binding = self.binding();
        names.into_iter().zip(0..).for_each(|(name, position)| binding.add(name, position));
        binding
    }

    /// Binds names as they are read, each with a `T` that leads to its value.
    pub fn binding<T: Clone>(&self) -> Binding<'_, T> {
        Binding { names: self, best: vec![None; self.fields.len()] }
    }

    fn fits(&self, name: &str) -> impl Iterator<Item = (usize, Fit)> {
        let is_exact = self.is_heading(name);
        let spelling = (!is_exact && name.len() <= MOST_BYTES).then(|| Spelling::of(name));
        let fit = move |field: usize| match &spelling {
            Some(spelling) => self.resemblance(name, spelling, field),
            None => (self.fields[field].heading() == name).then_some(Fit::Exact),
        };
        (0..self.fields.len()).filter_map(move |field| Some((field, fit(field)?)))
    }

    #[inline]
    fn resemblance(&self, name: &str, spelling: &Spelling, field: usize) -> Option<Fit> {
        let own = &self.spellings[field];
        if spelling == own || self.fields[field].headings().skip(1).any(|other| spells(name, other))
        {
            return Some(Fit::Loose);
        }
        let declared = self.fields[field].declared_with.as_ref()?;
        let field = &self.fields[field];
        let is_near = field.is_any_name_a_typo
            || (own.folded.len() >= FEWEST_LETTERS && spelling.is_near(own))
            || holds(name, field.heading());
        let is_typo = (is_near && !declared.iter().any(|declared| spells(name, declared)))
            || (field.path.is_some() && spells(name, &field.name));
        (is_typo && !self.spellings.contains(spelling)).then_some(Fit::Typo)
    }
}

/// For each field, the names of one header or one row that fit it best.
pub struct Binding<'a, T> {
    names: &'a Names,
    best: Vec<Option<Candidate<T>>>,
}

#[derive(Clone)]
struct Candidate<T> {
    fit: Fit,
    name: String,
    value: T,
    /// How many names fit as well as this one.
    count: usize,
}

impl<T: Clone> Binding<'_, T> {
    pub fn add(&mut self, name: &str, value: T) {
        for (field, fit) in self.names.fits(name) {
            match &mut self.best[field] {
                Some(best) if best.fit > fit => {}
                Some(best) if best.fit == fit => best.count += 1,
                best => {
                    *best =
                        Some(Candidate { fit, name: name.into(), value: value.clone(), count: 1 })
                }
            }
        }
    }

    /// The name that fits a field best, and how well.
    pub fn best(&self, field: usize) -> Option<(&str, Fit)> {
        self.best[field].as_ref().map(|best| (&*best.name, best.fit))
    }

    /// A field's value, unless it is absent. `noun` is what errors call a name: a column or a field.
    pub fn get(&self, field: usize, noun: &str) -> Result<Option<T>> {
        let wanted = self.names.fields[field].heading();
        match &self.best[field] {
            None => Ok(None),
            Some(Candidate { fit: Fit::Typo, name, .. }) => {
                let (is_parent, name) = (holds(name, wanted), format::excerpt(name));
                let remedy = match is_parent {
                    true => format!("make `{name}` an object that holds it"),
                    false => "correct the name".to_owned(),
                };
                Err(Error::input(format!("there is no {noun} `{wanted}`, but there is `{name}`"))
                    .hint(format!(
                        "{remedy}; or if `{name}` is something else, declare it too, or give `{wanted}` as well"
                    ))
                    .in_field(wanted))
            }
            Some(Candidate { value, count: 1, .. }) => Ok(Some(value.clone())),
            Some(Candidate { count, .. }) => {
                Err(Error::input(format!("there are {count} {noun}s named `{wanted}`"))
                    .in_field(wanted))
            }
        }
    }
}
