//! Turns names into slots on demand, so that a plan holds only what its features need.

use std::collections::{BTreeMap, HashMap};

use super::draft::Draft;
use super::expression::{self, DEEPEST, Expression};
use super::joins::{Join, Joins};
use super::subject::{Locate, Subject};
use crate::plan::{Exports, Op, Plan, Slot};
use crate::{Error, Field, Result, format, nearest};

#[derive(Clone, Copy)]
pub(super) enum Meaning<'a> {
    Field(Slot),
    Derived(&'a str),
    /// Something that the lookup of this alias offers.
    LookedUp(&'a str),
    /// The model's label, which nothing may read.
    Label,
}

impl Meaning<'_> {
    fn describe(self) -> &'static str {
        match self {
            Meaning::Field(_) => "an input column",
            Meaning::Derived(_) => "a derived value",
            Meaning::LookedUp(_) => "a lookup's column",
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
    joins: Joins<'a>,
    resolved: HashMap<String, Slot>,
    depth: usize,
}

impl<'a> Builder<'a> {
    pub fn new(what: &str, name: &str, locate: Locate<'a>, exports: &'a [Exports]) -> Self {
        Builder {
            subject: Subject { name: format!("{what} `{name}`"), locate },
            draft: Draft::new(name, exports),
            names: BTreeMap::new(),
            overrides: HashMap::new(),
            joins: Joins::default(),
            resolved: HashMap::new(),
            depth: 0,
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
        self.joins.defined.insert(alias, join);
        let mut names = join.table.offers.keys().map(|column| format!("{alias}.{column}"));
        names
            .try_for_each(|name| self.declare(&name, Meaning::LookedUp(alias), &["lookups", alias]))
    }

    /// The slot of a name that the definition at `path` mentions.
    pub fn resolve(&mut self, name: &str, path: &[&str]) -> Result<Slot> {
        if let Some(slot) = self.resolved.get(name) {
            return Ok(*slot);
        }
        let slot = match self.names.get(name).copied() {
            None => return Err(self.unknown(name, path)),
            Some(Meaning::Label) => {
                let reader = self
                    .draft
                    .chain
                    .last()
                    .map_or("a feature".into(), |reader| format!("`{reader}`"));
                let error = self.subject.refuse(path, format!("{reader} reads the label `{name}`"));
                return Err(error.hint("the label isn't known when a prediction is made"));
            }
            Some(Meaning::Field(slot)) => slot,
            Some(Meaning::Derived(text)) => self.define(name, text, &["derive", name])?,
            Some(Meaning::LookedUp(alias)) => {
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
        self.enter(name, path)?;
        let tree = expression::parse(text).map_err(|error| self.subject.blame(path, error))?;
        self.draft.plan.derived.insert(name.to_owned(), tree.names());
        let slot = self.compile(&tree, path)?;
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
        self.enter(&format!("lookups.{alias}"), &["lookups", alias])?;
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
            return Err(self.too_deep(path));
        }
        self.draft.chain.push(name.to_owned());
        Ok(())
    }

    /// `None` stands for a null that has no type yet.
    fn compile(&mut self, expression: &Expression, path: &[&str]) -> Result<Option<Slot>> {
        let args = match expression {
            Expression::Null => return Ok(None),
            Expression::Literal(value) => return Ok(Some(self.draft.literal(value.clone()))),
            Expression::Name(name) => return self.resolve(name, path).map(Some),
            Expression::Operator(_, args) | Expression::Call(_, args) => args,
        };
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(self.too_deep(path));
        }
        let args = args.iter().map(|arg| self.compile(arg, path)).collect::<Result<Vec<_>>>()?;
        self.depth -= 1;
        let slot = match expression {
            Expression::Operator(op, _) => self.draft.operator(*op, &args),
            Expression::Call(name, _) => self.draft.call(name, &args),
            _ => unreachable!("the other forms have no arguments"),
        };
        slot.map(Some).map_err(|error| self.subject.blame(path, error))
    }

    fn too_deep(&self, path: &[&str]) -> Error {
        self.subject.refuse(path, format!("definitions are nested more than {DEEPEST} deep"))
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
