//! Loops. The variables that one changes get locals at its top, of the types that the pass before found.

use std::collections::BTreeMap;
use std::rc::Rc;

use wasm_encoder::Instruction;

use super::inferred::{AtTop, Variable};
use super::lowering::{Dead, Flow, Lowering};
use super::state::{Binding, is_bound, undecided};
use super::value::{Data, Local, Operand};
use crate::code::{Repr, Step};
use crate::types::{Site, Type};

/// The local of a carried variable, and of the bool that says whether it is bound.
type Slots<'a> = Vec<(Variable<'a>, Local, Option<Local>)>;

impl<'a> Lowering<'a, '_> {
    /// Runs `body` until it jumps out.
    pub(super) fn repeat<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<T> {
        let site = self.site();
        let carried = self.inferred.loops.get(&site).cloned().unwrap_or_default();
        let variables = Vec::from_iter(
            carried.into_keys().filter(|(scope, _)| self.builder.state.scopes.contains_key(scope)),
        );
        let entering = self.arriving(site, &variables);
        let mut slots = Slots::new();
        for variable in &variables {
            let AtTop { ty, may_be_unbound, .. } = self.inferred.loops[&site][variable];
            let flag = may_be_unbound.then(|| self.builder.new_local(Repr::Bool));
            slots.push((*variable, self.builder.new_local(Repr::of(ty.kinds)), flag));
        }
        self.fill(&slots, &entering);
        for (variable @ (scope, name), local, is_bound) in &slots {
            let AtTop { ty, may_be_static, .. } = self.inferred.loops[&site][variable];
            let value = if may_be_static {
                undecided()
            } else {
                Data::new(ty, Operand::Local(*local)).into()
            };
            let variables = self.builder.state.scopes.get_mut(scope).expect("it has been checked");
            Rc::make_mut(variables).insert(name, Binding { value, is_bound: *is_bound });
        }

        let (top, at_top) = (self.builder.new_label(), self.builder.state.scopes.clone());
        self.builder.function.steps.push(Step::Loop(top));
        self.builder.open_loops.push(top);
        if body(self).is_ok() {
            let again = self.arriving(site, &variables);
            self.fill(&slots, &again);
            self.builder.add_jump(top, false);
            for (scope, before) in &at_top {
                let now =
                    self.builder.state.scopes.get(scope).filter(|now| !Rc::ptr_eq(now, before));
                let names = now
                    .into_iter()
                    .flat_map(|now| now.keys().chain(before.keys()).map(move |name| (now, *name)));
                let is_changed = |(now, name): &(&Rc<_>, &str)| match (
                    before.get(name),
                    BTreeMap::<_, Binding<'_>>::get(now, name),
                ) {
                    (Some(a), Some(b)) => !a.value.is_same(&b.value) || a.is_bound != b.is_bound,
                    _ => true,
                };
                let changed = names.filter(is_changed).map(|(_, name)| (*scope, name));
                let new = Vec::from_iter(changed.filter(|variable| !variables.contains(variable)));
                self.inferred.shapes.has_grown |= !new.is_empty();
                self.arriving(site, &new);
            }
        }
        self.builder.open_loops.pop();
        self.builder.function.steps.push(Step::End);
        self.emit([Instruction::Unreachable]);
        Err(Dead)
    }

    /// The values that some variables bring to a loop's top, and whether they are bound. It notes their types.
    fn arriving(
        &mut self,
        site: Site,
        variables: &[Variable<'a>],
    ) -> Vec<(Option<Data<'a>>, Data<'a>)> {
        let arrive = |variable @ (scope, name): &Variable<'a>| {
            let binding = self.builder.state.scopes.get(scope).and_then(|it| it.get(name)).cloned();
            let is_static = binding.as_ref().is_some_and(|it| it.value.is_or_holds_static());
            let data = binding.as_ref().filter(|_| !is_static).map(|it| self.object(&it.value));
            let flag = self.object(&is_bound(binding.as_ref()));
            let known = self.inferred.loops.entry(site).or_default().entry(*variable).or_default();
            let widened = AtTop {
                ty: self.inferred.shapes.join(known.ty, data.map_or(Type::default(), |it| it.ty)),
                may_be_unbound: known.may_be_unbound || flag.operand != Operand::Bool(true),
                may_be_static: known.may_be_static || is_static,
            };
            self.inferred.shapes.has_grown |= std::mem::replace(known, widened) != widened;
            (data, flag)
        };
        variables.iter().map(arrive).collect()
    }

    /// All are read before any is written, since one's new value may be another's old one.
    fn fill(&mut self, slots: &Slots<'a>, values: &[(Option<Data<'a>>, Data<'a>)]) {
        let pairs = slots.iter().zip(values).flat_map(|((_, local, flag), (data, is_bound))| {
            [data.map(|data| (*local, data)), flag.map(|flag| (flag, *is_bound))]
        });
        let pairs = Vec::from_iter(pairs.flatten());
        pairs.iter().for_each(|(local, data)| self.push(*data, local.repr));
        self.emit(pairs.iter().rev().map(|(local, _)| Instruction::LocalSet(local.index)));
    }
}
