//! Turns names into slots on demand, so that a plan holds only what its features need.

use std::collections::{BTreeMap, HashMap};

use super::draft::Draft;
use super::expression::{DEEPEST, Expression};
use super::forms::{Forms, Scope};
use super::joins::{Join, Joins};
use super::parser;
use super::subject::{Locate, Subject};
use crate::plan::{Exports, Op, Plan, Slot};
use crate::{Error, Field, Result, format, nearest};

#[derive(Clone, Copy)]
pub(super) enum Meaning<'a> {
    Field(Slot),
    Derived(&'a str),
    /// Something that the lookup of this alias offers.
    LookedUp(&'a str),
    /// The same of an outcome, which only a label or a weight may read.
    Outcome(&'a str),
    /// The model's label, which nothing may read.
    Label,
}

impl Meaning<'_> {
    fn describe(self) -> &'static str {
        match self {
            Meaning::Field(_) => "an input column",
            Meaning::Derived(_) => "a derived value",
            Meaning::LookedUp(_) => "a lookup's column",
            Meaning::Outcome(_) => "an outcome's column",
            Meaning::Label => "the label",
        }
    }
}

#[derive(Clone)]
pub(super) struct Builder<'a> {
    pub subject: Subject<'a>,
    pub draft: Draft<'a>,
    pub names: BTreeMap<String, Meaning<'a>>,
    /// The request field that overrides each of these names.
    pub overrides: HashMap<String, Slot>,
    /// Whether what is being resolved is for the label or the weight.
    pub may_look_ahead: bool,
    joins: Joins<'a>,
    resolved: HashMap<String, Slot>,
}

impl<'a> Builder<'a> {
    pub fn new(what: &str, name: &str, locate: Locate<'a>, exports: &'a [Exports]) -> Self {
        Builder {
            subject: Subject { name: format!("{what} `{name}`"), locate },
            draft: Draft::new(name, exports),
            names: BTreeMap::new(),
            overrides: HashMap::new(),
            may_look_ahead: false,
            joins: Joins::default(),
            resolved: HashMap::new(),
        }
    }

    pub fn finish(self) -> Plan {
        self.joins.finish(self.draft)
    }

    pub fn declare(&mut self, name: &str, meaning: Meaning<'a>, path: &[&str]) -> Result<()> {
        match self.names.insert(name.to_owned(), meaning) {
            None => Ok(()),
            Some(first) => {
                let (first, second) = (first.describe(), meaning.describe());
                Err(self
                    .subject
                    .refuse(path, format!("`{name}` has two meanings, {first} and {second}"))
                    .hint("rename one of them"))
            }
        }
    }

    pub fn declare_field(&mut self, field: Field, path: &[&str]) -> Result<Slot> {
        let name = field.name.clone();
        let clashes = |a: &Field, b: &Field| {
            a.path.as_deref().is_some_and(|it| b.headings().chain([&*b.name]).any(|own| own == it))
        };
        let mut others = self.draft.plan.fields.iter();
        if let Some(other) = others.find(|other| clashes(&field, other) || clashes(other, &field)) {
            let message = format!("`{name}` and `{}` would have the same name or path", other.name);
            return Err(self
                .subject
                .refuse(path, message)
                .hint("declare it once, and derive the other"));
        }
        let slot = self.draft.field(field);
        self.declare(&name, Meaning::Field(slot), path).map(|()| slot)
    }

    pub fn declare_derived(&mut self, derive: &'a BTreeMap<String, String>) -> Result<()> {
        derive.iter().try_for_each(|(name, text)| {
            self.declare(name, Meaning::Derived(text), &["derive", name])
        })
    }

    pub fn declare_lookup(&mut self, join: Join<'a>) -> Result<()> {
        let alias = join.alias;
        if self.joins.defined.insert(alias, join).is_some() {
            return Err(self
                .subject
                .refuse(&join.path(), format!("`{alias}` is both a lookup and an outcome")));
        }
        let meaning =
            if join.outcome.is_some() { Meaning::Outcome(alias) } else { Meaning::LookedUp(alias) };
        join.columns().try_for_each(|column| {
            self.declare(&format!("{alias}.{column}"), meaning, &join.path())
        })
    }

    /// The slot of a name that the definition at `path` mentions.
    pub fn resolve(&mut self, name: &str, path: &[&str]) -> Result<Slot> {
        if let Some(slot) = self.resolved.get(name) {
            return Ok(*slot);
        }
        let slot = match self.names.get(name).copied() {
            None => return Err(self.unknown(name, path)),
            Some(Meaning::Label) => return Err(self.unknown_yet("the label", name, path)),
            Some(Meaning::Outcome(_)) if !self.may_look_ahead => {
                return Err(self.unknown_yet("the outcome", name, path));
            }
            Some(Meaning::Field(slot)) => slot,
            Some(Meaning::Derived(text)) => self.define(name, text, &["derive", name])?,
            Some(Meaning::LookedUp(alias) | Meaning::Outcome(alias)) => {
                let lookup = self.join(alias)?;
                let read = self.joins.read(&mut self.draft, lookup, &name[alias.len() + 1..]);
                read.map_err(|why| self.subject.refuse(path, why))?
            }
        };
        let slot = match self.overrides.get(name) {
            Some(&given) => {
                self.draft.chain.push(name.to_owned());
                let overridden =
                    self.draft.step(Op::Coalesce, vec![given, slot], self.draft.ty(slot));
                self.draft.chain.pop();
                overridden
            }
            None => slot,
        };
        self.resolved.insert(name.to_owned(), slot);
        Ok(slot)
    }

    /// Compiles the expression that defines `name`.
    pub fn define(&mut self, name: &str, text: &str, path: &[&str]) -> Result<Slot> {
        let tree = parser::parse(text).map_err(|error| self.subject.blame(path, error))?;
        self.define_as(name, &tree, path)
    }

    pub fn define_as(&mut self, name: &str, tree: &Expression, path: &[&str]) -> Result<Slot> {
        self.enter(name, path)?;
        self.draft.plan.derived.insert(name.to_owned(), tree.names());
        let slot = Forms { scope: self, path }.value(tree)?;
        self.draft.chain.pop();
        slot.ok_or_else(|| {
            self.subject.refuse(path, format!("`{name}` is always null, so it has no type"))
        })
    }

    /// Adds a lookup to the plan, once, and returns its index among those that are used.
    pub fn join(&mut self, alias: &str) -> Result<usize> {
        if let Some(index) = self.joins.used.iter().position(|lookup| lookup.alias == alias) {
            return Ok(index);
        }
        let (join, mut keys) = (self.joins.defined[alias], Vec::new());
        join.check(&self.subject, &self.draft.plan)?;
        self.enter(&join.path().join("."), &join.path())?;
        for key in join.table.shape.keys.keys() {
            let name = join.key_source(&self.subject, key, self.names.contains_key(key))?;
            let slot = self.resolve(name, &join.path_of(key))?;
            join.check_key(&self.subject, key, name, self.draft.ty(slot))?;
            keys.push(slot);
        }
        self.draft.chain.pop();
        self.joins.used.push(join.into_lookup(&self.subject, &self.draft, keys)?);
        Ok(self.joins.used.len() - 1)
    }

    /// Starts on a definition. The caller pops `chain` when it is done.
    fn enter(&mut self, name: &str, path: &[&str]) -> Result<()> {
        if let Some(start) = self.draft.chain.iter().position(|member| member == name) {
            let members = self.draft.chain[start..].join("` -> `");
            return Err(self
                .subject
                .refuse(path, format!("these are defined in a cycle: `{members}` -> `{name}`")));
        }
        if self.draft.chain.len() > DEEPEST {
            let message = format!("definitions are nested more than {DEEPEST} deep");
            return Err(self.subject.refuse(path, message));
        }
        self.draft.chain.push(name.to_owned());
        Ok(())
    }

    /// The value of a label or a weight, or null while an outcome that it rests on may still change.
    pub fn once_mature(&mut self, name: &str, path: &[&str]) -> Result<Slot> {
        let value = self.resolve(name, path)?;
        let (draft, maturities) = (&mut self.draft, &mut self.joins);
        let maturities = maturities.maturities(draft, value);
        draft.chain.push(name.to_owned());
        let slot =
            maturities.into_iter().try_fold(value, |it, is| draft.case(&[is], &[Some(it), None]));
        draft.chain.pop();
        slot
    }

    fn unknown_yet(&self, what: &str, name: &str, path: &[&str]) -> Error {
        let reader = self.draft.chain.last().map_or("a feature".into(), |it| format!("`{it}`"));
        let error = self.subject.refuse(path, format!("{reader} reads {what} `{name}`"));
        error.hint(format!(
            "{what} isn't known when a prediction is made, so no feature may rest on it"
        ))
    }

    fn unknown(&self, name: &str, path: &[&str]) -> Error {
        let noun = if path[0] == "features" { "feature" } else { "value" };
        let error = Error::definition(format!("{} has no {noun} `{name}`", self.subject.name))
            .at((self.subject.locate)(path).map(|place| place.narrowed_to(name)));
        let known = || self.names.keys().map(String::as_str);
        let unqualified =
            known().find(|known| known.rsplit_once('.').is_some_and(|(_, column)| column == name));
        match (self.joins.hint(name), unqualified.or_else(|| nearest(name, known()))) {
            (Some(hint), _) => error.hint(hint),
            (None, Some(near)) => error.hint(format!("did you mean `{near}`?")),
            (None, None) => error.hint(format!("it has {}", format::names(known()))),
        }
    }
}

impl<'a> Scope<'a> for Builder<'a> {
    fn draft(&mut self) -> &mut Draft<'a> {
        &mut self.draft
    }

    fn slot_of(&mut self, name: &str, path: &[&str]) -> Result<Slot> {
        self.resolve(name, path)
    }

    fn blame(&self, path: &[&str], error: Error) -> Error {
        self.subject.blame(path, error)
    }

    fn is_written(&self) -> bool {
        self.subject.is_written()
    }
}
