//! A plan while it grows. Each step goes in the first wave in which its arguments are ready.

use std::collections::BTreeMap;

use super::recipe::recipe;
use crate::plan::{Exports, Feature, Op, Plan, Slot, Step, Test, Wave};
use crate::{Column, Field, Type, Value};

/// One of the conditions under which a branch is taken.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    value: Slot,
    test: Test,
    /// Whether a row passes it and those before it, once a step has needed that.
    passed: Option<Slot>,
}

impl Guard {
    pub fn new(value: Slot, test: Test) -> Guard {
        Guard { value, test, passed: None }
    }
}

/// What a null means, in text that is written to be `''` at times.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NullIs {
    EmptyText,
    Either,
}

#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub plan: Plan,
    pub exports: &'a [Exports],
    /// The names being defined, outermost first. New steps belong to the last.
    pub chain: Vec<String>,
    /// What a row must pass to take the branch that is being compiled.
    pub guards: Vec<Guard>,
    /// How many operators and calls that is inside.
    pub depth: usize,
    pub empty_texts: BTreeMap<Slot, NullIs>,
    /// The first wave in which each slot can be read.
    ready: Vec<usize>,
}

impl<'a> Draft<'a> {
    pub fn new(name: &str, exports: &'a [Exports]) -> Self {
        let plan = Plan { name: name.to_owned(), ..Plan::default() };
        let (chain, guards, empty_texts, ready) = Default::default();
        Draft { plan, exports, chain, guards, depth: 0, empty_texts, ready }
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
        let guard = if op.may_fail(ty) { self.guard() } else { None };
        let wave = self.first_wave_with(&args).max(self.first_wave_with(guard.as_slice()));
        let out = self.slot(ty, wave);
        let owner = self.chain.last().cloned().unwrap_or_default();
        let label = match op {
            Op::Call { module, function } => self.exports[module].functions[function].name.clone(),
            Op::Cast { .. } => format!("{} as {ty}", op.symbol()),
            _ => op.symbol().to_owned(),
        };
        let null_is = self.null_of(op, &args);
        self.empty_texts.extend(null_is.map(|it| (out, it)));
        self.wave(wave).steps.push(Step { op, args, guard, out, owner, label });
        out
    }

    fn guard(&mut self) -> Option<Slot> {
        let known = self.guards.partition_point(|guard| guard.passed.is_some());
        let mut passed = self.guards[..known].last().and_then(|guard| guard.passed);
        for index in known..self.guards.len() {
            let Guard { value, test, .. } = self.guards[index];
            passed = Some(self.step(
                Op::Guard(test),
                [value].into_iter().chain(passed).collect(),
                Type::Bool,
            ));
            self.guards[index].passed = passed;
        }
        passed
    }

    fn null_of(&self, op: Op, args: &[Slot]) -> Option<NullIs> {
        let (of, (last, others)) =
            (|slot: &Slot| self.empty_texts.get(slot).copied(), args.split_last()?);
        let results: Vec<_> = match op {
            Op::Coalesce if others.iter().all(|it| of(it).is_none()) => return of(last),
            Op::Coalesce => return Some(NullIs::Either),
            Op::Concat { takes_null: [true, true] } => return Some(NullIs::EmptyText),
            Op::Case => others.iter().skip(1).step_by(2).chain([last]).collect(),
            _ => return None,
        };
        let is_sure = |slot: &&Slot| {
            of(slot) == Some(NullIs::EmptyText)
                || self.literal_at(**slot).is_some_and(|it| !it.is_null())
        };
        let null_is = if results.iter().all(is_sure) { NullIs::EmptyText } else { NullIs::Either };
        results.into_iter().find_map(of).map(|_| null_is)
    }

    pub fn wave(&mut self, index: usize) -> &mut Wave {
        if self.plan.waves.len() <= index {
            self.plan.waves.resize_with(index + 1, Wave::default);
        }
        &mut self.plan.waves[index]
    }

    pub fn feature(&mut self, name: &str, slot: Slot, categorical: bool) {
        let (name, ty) = (name.to_owned(), self.ty(slot));
        self.plan.features.push(Feature { name, slot, ty, categorical });
    }

    pub fn literal_at(&self, slot: Slot) -> Option<Value<'_>> {
        let index = self.plan.literals.binary_search_by_key(&slot, |(slot, _)| *slot).ok()?;
        Some(self.plan.literals[index].1.get(0))
    }

    pub fn recipe(&self, slot: Slot) -> String {
        recipe(&self.plan, slot, self.exports)
    }

    pub fn first_wave_with(&self, slots: &[Slot]) -> usize {
        slots.iter().map(|&slot| self.ready[slot]).max().unwrap_or(0)
    }
}
