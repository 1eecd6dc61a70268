//! Labels and jumps, and what variables hold where paths meet.
//!
//! Each value gets a local of its own. Where paths bring different values for a variable, they
//! copy them to a new local on their way.

use std::collections::BTreeSet;
use std::rc::Rc;

use wasm_encoder::Instruction;

use super::lowering::{Dead, Flow, Lowering};
use super::state::{Binding, EXIT, Edge, State, is_bound, undecided};
use super::value::{Data, Operand, Value};
use crate::code::{Function, Label, Repr, Step};
use crate::types::{Kinds, Type};

impl<'a> Lowering<'a, '_> {
    pub(super) fn emit(&mut self, instructions: impl IntoIterator<Item = Instruction<'static>>) {
        self.builder.function.steps.extend(instructions.into_iter().map(Step::Wasm));
    }

    pub(super) fn unreachable<T>(&mut self) -> Flow<T> {
        self.emit([Instruction::Unreachable]);
        Err(Dead)
    }

    /// Lowers some code that may jump to its own end. Its value is that of whichever path got there.
    pub(super) fn labelled(
        &mut self,
        lower: impl FnOnce(&mut Self, Label) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (label, start) = (self.builder.new_label(), self.builder.function.steps.len());
        self.builder.function.steps.push(Step::Nothing);
        let ending = lower(self, label);
        if self.builder.edges[label.0].is_empty() {
            return ending;
        }
        if let Ok(value) = ending {
            self.add_edge(label, value, false);
        }
        let (edges, steps) =
            (std::mem::take(&mut self.builder.edges[label.0]), &mut self.builder.function.steps);
        let is_last = |step: &mut Step| matches!(step, Step::Jump { to, is_conditional: false, .. } if *to == label);
        if edges.len() > 1 || steps.pop_if(is_last).is_none() {
            steps[start] = Step::Block(label);
            steps.push(Step::End);
        }
        Ok(self.merge(edges))
    }

    /// The same, for code that has no value.
    pub(super) fn block(&mut self, lower: impl FnOnce(&mut Self, Label) -> Flow<()>) -> Flow<()> {
        self.labelled(|this, end| lower(this, end).map(|()| Value::none())).map(drop)
    }

    /// Returns the number of its moves.
    pub(super) fn add_edge(&mut self, to: Label, value: Value<'a>, is_conditional: bool) -> usize {
        let moves = self.builder.add_jump(to, is_conditional);
        if to != EXIT {
            self.builder.edges[to.0].push(Edge { state: self.builder.state.clone(), value, moves });
        }
        moves
    }

    pub(super) fn jump_with<T>(&mut self, to: Label, value: Value<'a>) -> Flow<T> {
        self.add_edge(to, value, false);
        Err(Dead)
    }

    pub(super) fn jump<T>(&mut self, to: Label) -> Flow<T> {
        self.jump_with(to, Value::none())
    }

    /// Jumps if a bool is `when`.
    pub(super) fn branch(&mut self, condition: Data<'a>, when: bool, to: Label) -> Flow<()> {
        if let Operand::Bool(truth) = condition.operand {
            return if truth == when { self.jump(to) } else { Ok(()) };
        }
        self.push(condition, Repr::Bool);
        self.emit((!when).then_some(Instruction::I32Eqz));
        self.add_edge(to, Value::none(), true);
        let taken = self.builder.edges[to.0].last_mut().expect("it has just been added");
        taken.state.narrow(condition.implies, when);
        self.builder.state.narrow(condition.implies, !when);
        Ok(())
    }

    /// The value of one of two paths. `test` jumps to its label to choose the second.
    pub(super) fn either(
        &mut self,
        test: impl FnOnce(&mut Self, Label) -> Flow<()>,
        first: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
        second: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        self.labelled(|this, end| {
            this.block(|this, otherwise| {
                test(this, otherwise)?;
                let value = first(this)?;
                this.jump_with(end, value)
            })?;
            second(this)
        })
    }

    /// Adds steps to those on the way of a jump.
    pub(super) fn on_the_way<T>(&mut self, moves: usize, lower: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |function: &mut Function| {
            std::mem::swap(&mut function.steps, &mut function.moves[moves])
        };
        swap(&mut self.builder.function);
        let result = lower(self);
        swap(&mut self.builder.function);
        result
    }

    fn on_edge<T>(&mut self, edge: &Edge<'a>, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.builder.state.narrowed = edge.state.narrowed.clone();
        self.on_the_way(edge.moves, lower)
    }

    fn merge(&mut self, edges: Vec<Edge<'a>>) -> Value<'a> {
        let value =
            self.merged_value(&Vec::from_iter(edges.iter().map(|edge| (edge, &edge.value))));
        self.builder.state = self.merged_state(&edges);
        value
    }

    fn merged_state(&mut self, edges: &[Edge<'a>]) -> State<'a> {
        let (mut state, others) = (edges[0].state.clone(), &edges[1..]);
        state
            .scopes
            .retain(|scope, _| others.iter().all(|edge| edge.state.scopes.contains_key(scope)));
        for (scope, variables) in &mut state.scopes {
            let all = Vec::from_iter(edges.iter().map(|edge| &edge.state.scopes[scope]));
            if all.iter().any(|own| !Rc::ptr_eq(own, variables)) {
                let names = BTreeSet::from_iter(all.iter().flat_map(|own| own.keys().copied()));
                let merged = |name| {
                    (
                        name,
                        self.merged_binding(
                            edges,
                            &Vec::from_iter(all.iter().map(|own| own.get(name))),
                        ),
                    )
                };
                *variables = Rc::new(names.into_iter().map(merged).collect());
            }
        }
        for State { narrowed, spent, .. } in others.iter().map(|edge| &edge.state) {
            if !Rc::ptr_eq(narrowed, &state.narrowed) {
                Rc::make_mut(&mut state.narrowed).retain(|local, kinds| {
                    *kinds = *kinds | narrowed.get(local).copied().unwrap_or(Kinds::ALL);
                    *kinds != Kinds::ALL
                });
            }
            if !Rc::ptr_eq(spent, &state.spent) {
                Rc::make_mut(&mut state.spent).extend(spent.iter());
            }
        }
        state
    }

    fn merged_binding(
        &mut self,
        edges: &[Edge<'a>],
        bindings: &[Option<&Binding<'a>>],
    ) -> Binding<'a> {
        let brought =
            edges.iter().zip(bindings).filter_map(|(edge, it)| Some((edge, &(*it)?.value)));
        let value = self.merged_value(&Vec::from_iter(brought));
        let flags = Vec::from_iter(bindings.iter().map(|binding| is_bound(*binding)));
        let flag = self.merged_value(&Vec::from_iter(edges.iter().zip(&flags)));
        let is_bound =
            if let Some(Operand::Local(local)) = flag.operand() { Some(local) } else { None };
        Binding { value, is_bound }
    }

    fn merged_value(&mut self, brought: &[(&Edge<'a>, &Value<'a>)]) -> Value<'a> {
        let first = brought[0].1;
        if brought.iter().all(|(_, value)| value.is_same(first)) {
            let implies =
                |value: &Value<'a>| if let Value::Data(data) = value { data.implies } else { None };
            return match first {
                Value::Data(data) if brought.iter().any(|(_, it)| implies(it) != data.implies) => {
                    Data { implies: None, ..*data }.into()
                }
                _ => first.clone(),
            };
        }
        if let Value::Tuple(tuple) = first {
            let items = |value: &Value<'a>| matches!(value, Value::Tuple(it) if it.items.len() == tuple.items.len());
            if brought.iter().all(|(_, value)| items(value)) {
                let item = |at: usize| {
                    let own = brought.iter().filter_map(|(edge, it)| {
                        if let Value::Tuple(it) = it { Some((*edge, &it.items[at])) } else { None }
                    });
                    self.merged_value(&Vec::from_iter(own))
                };
                let items = (0..tuple.items.len()).map(item).collect();
                return Value::tuple(self.site(), items);
            }
        }
        if brought.iter().any(|(_, value)| value.is_or_holds_static()) {
            return undecided();
        }
        let all = Vec::from_iter(
            brought.iter().map(|(edge, value)| self.on_edge(edge, |this| this.object(value))),
        );
        let ty =
            all.iter().fold(Type::default(), |ty, data| self.inferred.shapes.join(ty, data.ty));
        let local = self.builder.new_local(Repr::of(ty.kinds));
        for ((edge, _), data) in brought.iter().zip(&all) {
            self.on_edge(edge, |this| {
                this.push(*data, local.repr);
                this.emit([Instruction::LocalSet(local.index)]);
            });
        }
        Data::new(ty, Operand::Local(local)).into()
    }
}
