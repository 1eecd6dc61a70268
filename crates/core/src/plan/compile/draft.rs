//! A plan while it grows. Each step goes in the first wave in which its arguments are ready.

use crate::plan::step::symbol;
use crate::plan::{Exports, Feature, Op, Plan, Slot, Step, Wave};
use crate::{Column, Field, Type};

#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub plan: Plan,
    pub exports: &'a [Exports],
    /// The names being defined, outermost first. New steps belong to the last.
    pub chain: Vec<String>,
    /// The first wave in which each slot can be read.
    ready: Vec<usize>,
}

impl<'a> Draft<'a> {
    pub fn new(name: &str, exports: &'a [Exports]) -> Self {
        let plan = Plan { name: name.to_owned(), ..Plan::default() };
        Draft { plan, exports, chain: Vec::new(), ready: Vec::new() }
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
        let wave = self.first_wave_with(&args);
        let out = self.slot(ty, wave);
        let owner = self.chain.last().cloned().unwrap_or_default();
        let label = match op {
            Op::Call { module, function } => self.exports[module].functions[function].name.clone(),
            _ => symbol(op).to_owned(),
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

    pub fn feature(&mut self, name: &str, slot: Slot, categorical: bool) {
        let (name, ty) = (name.to_owned(), self.ty(slot));
        self.plan.features.push(Feature { name, slot, ty, categorical });
    }

    pub fn first_wave_with(&self, slots: &[Slot]) -> usize {
        slots.iter().map(|&slot| self.ready[slot]).max().unwrap_or(0)
    }
}
