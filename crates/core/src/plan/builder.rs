//! Turns names into slots on demand, so that a plan holds only what its features need.

use std::collections::{BTreeMap, HashMap};

use super::expression::{self, DEEPEST, Expression};
use super::lookup::Joins;
use super::{Exports, Op, Plan, Slot, Step, Wave};
use crate::{Column, Error, Field, Location, Result, Type, format, nearest};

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

/// Finds where a path within the model or table was written.
pub(super) type Place<'a> = &'a dyn Fn(&[&str]) -> Option<Location>;

#[derive(Clone)]
pub(super) struct Builder<'a> {
    /// "model `travel`" or "table `clicks`".
    pub subject: String,
    pub place: Place<'a>,
    pub exports: &'a [Exports],
    pub plan: Plan,
    pub joins: Joins<'a>,
    pub names: BTreeMap<String, Meaning<'a>>,
    /// The request field that overrides each of these names.
    pub overrides: HashMap<String, Slot>,
    resolved: HashMap<String, Slot>,
    /// The first wave in which each slot can be read.
    pub ready: Vec<usize>,
    /// The names being resolved, outermost first.
    pub chain: Vec<String>,
    depth: usize,
}

impl<'a> Builder<'a> {
    pub fn new(what: &str, name: &str, place: Place<'a>, exports: &'a [Exports]) -> Self {
        Builder {
            subject: format!("{what} `{name}`"),
            place,
            exports,
            plan: Plan { name: name.to_owned(), ..Plan::default() },
            joins: Joins::default(),
            names: BTreeMap::new(),
            overrides: HashMap::new(),
            resolved: HashMap::new(),
            ready: Vec::new(),
            chain: Vec::new(),
            depth: 0,
        }
    }

    /// An error about the definition at `path`.
    pub fn refuse(&self, path: &[&str], message: impl std::fmt::Display) -> Error {
        Error::definition(format!("{}: {message}", self.subject)).at((self.place)(path))
    }

    /// False for the definitions in a bundle, which say nothing of sources.
    pub fn is_written(&self) -> bool {
        (self.place)(&[]).is_some()
    }

    pub fn declare(&mut self, name: &str, meaning: Meaning<'a>, path: &[&str]) -> Result<()> {
        match self.names.insert(name.to_owned(), meaning) {
            None => Ok(()),
            Some(first) => {
                let (first, second) = (first.describe(), meaning.describe());
                Err(self
                    .refuse(path, format!("`{name}` has two meanings, {first} and {second}"))
                    .hint("rename one of them"))
            }
        }
    }

    /// Fields come before every other slot.
    pub fn field(&mut self, field: Field) -> Slot {
        debug_assert_eq!(self.plan.fields.len(), self.plan.slots.len());
        let slot = self.slot(field.ty, 0);
        self.plan.fields.push(field);
        slot
    }

    pub fn slot(&mut self, ty: Type, ready: usize) -> Slot {
        self.plan.slots.push(ty);
        self.ready.push(ready);
        self.ready.len() - 1
    }

    pub fn ty(&self, slot: Slot) -> Type {
        self.plan.slots[slot]
    }

    pub fn literal(&mut self, value: Column) -> Slot {
        let slot = self.slot(value.ty(), 0);
        self.plan.literals.push((slot, value));
        slot
    }

    pub fn step(&mut self, op: Op, args: Vec<Slot>, ty: Type) -> Slot {
        let wave = args.iter().map(|&arg| self.ready[arg]).max().unwrap_or(0);
        let out = self.slot(ty, wave);
        let owner = self.chain.last().cloned().unwrap_or_default();
        let label = match op {
            Op::Call { module, function } => self.exports[module].functions[function].name.clone(),
            _ => super::operators::symbol(op).to_owned(),
        };
        self.wave(wave).steps.push(Step { op, args, out, owner, label });
        out
    }

    pub fn wave(&mut self, index: usize) -> &mut Wave {
        if self.plan.waves.len() <= index {
            self.plan.waves.resize_with(index + 1, Wave::default);
        }
        &mut self.plan.waves[index]
    }

    /// The slot of a name that the definition at `path` mentions.
    pub fn resolve(&mut self, name: &str, path: &[&str]) -> Result<Slot> {
        if let Some(slot) = self.resolved.get(name) {
            return Ok(*slot);
        }
        let slot = match self.names.get(name).copied() {
            None => return Err(self.unknown(name, path)),
            Some(Meaning::Label) => {
                let reader =
                    self.chain.last().map_or("a feature".into(), |reader| format!("`{reader}`"));
                let error = self.refuse(path, format!("{reader} reads the label `{name}`"));
                return Err(error.hint("the label isn't known when a prediction is made"));
            }
            Some(Meaning::Field(slot)) => slot,
            Some(Meaning::Derived(text)) => self.define(name, text, &["derive", name])?,
            Some(Meaning::LookedUp(alias)) => {
                self.looked_up(alias, &name[alias.len() + 1..], path)?
            }
        };
        let slot = match self.overrides.get(name) {
            Some(&given) => {
                self.chain.push(name.to_owned());
                let overridden = self.step(Op::Coalesce, vec![given, slot], self.ty(slot));
                self.chain.pop();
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
        let tree = expression::parse(text)
            .map_err(|error| error.context(&self.subject).at((self.place)(path)))?;
        self.plan.derived.insert(name.to_owned(), tree.names());
        let slot = self.compile(&tree, path)?;
        self.chain.pop();
        slot.ok_or_else(|| self.refuse(path, format!("`{name}` is always null, so it has no type")))
    }

    /// Starts on a definition. The caller pops `chain` when it is done.
    pub fn enter(&mut self, name: &str, path: &[&str]) -> Result<()> {
        if let Some(start) = self.chain.iter().position(|member| member == name) {
            let members = self.chain[start..].join("` -> `");
            return Err(
                self.refuse(path, format!("these are defined in a cycle: `{members}` -> `{name}`"))
            );
        }
        if self.chain.len() > DEEPEST {
            return Err(self.too_deep(path));
        }
        self.chain.push(name.to_owned());
        Ok(())
    }

    /// `None` stands for a null that has no type yet.
    fn compile(&mut self, expression: &Expression, path: &[&str]) -> Result<Option<Slot>> {
        let args = match expression {
            Expression::Null => return Ok(None),
            Expression::Literal(value) => return Ok(Some(self.literal(value.clone()))),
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
            Expression::Operator(op, _) => self.operator(*op, &args),
            Expression::Call(name, _) => self.call(name, &args),
            _ => unreachable!("the other forms have no arguments"),
        };
        slot.map(Some).map_err(|error| error.context(&self.subject).at((self.place)(path)))
    }

    fn too_deep(&self, path: &[&str]) -> Error {
        self.refuse(path, format!("definitions are nested more than {DEEPEST} deep"))
    }

    fn unknown(&self, name: &str, path: &[&str]) -> Error {
        let noun = if path[0] == "features" { "feature" } else { "value" };
        let error = Error::definition(format!("{} has no {noun} `{name}`", self.subject))
            .at((self.place)(path).map(|place| place.narrowed_to(name)));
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
