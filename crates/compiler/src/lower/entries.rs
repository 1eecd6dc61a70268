//! The functions that the host calls, and the one that makes the modules' constants.

use ruff_text_size::Ranged;
use skewless_core::Result;
use wasm_encoder::BlockType;
use wasm_encoder::Instruction::*;

use super::lowering::{Flow, Lowering};
use super::state::{Builder, State};
use super::value::{Data, Local, Operand, Value};
use crate::code::{Function, Program, Repr, Step};
use crate::signature::{Annotation, Transform};
use crate::types::{Kind, Site};

/// The function that runs the modules' own code, unless it has.
const CONSTANTS: usize = 0;

impl<'a> Lowering<'a, '_> {
    pub(super) fn program(mut self, transforms: &[Transform<'a>]) -> Result<Program> {
        let is_ready = Self::global_of(0) - 1;
        self.functions.push(Function::default());
        self.builder.is_of_module = true;
        self.emit([GlobalGet(is_ready), If(BlockType::Empty), I32Const(0), Return, End]);
        self.call_runtime("begin_constants");
        let mut entries = Vec::new();
        if self.run_module(&self.sources[0]).is_ok() {
            self.globals = self.builder.state.clone();
            entries.extend(transforms.iter().map(|transform| self.entry(transform)));
        } else {
            _ = self.refuse::<()>(
                "this file always raises an exception before it has defined its transforms",
            );
        }
        for (place, local) in self.kept.clone().into_iter().enumerate() {
            self.emit([LocalGet(local.index), GlobalSet(Self::global_of(place))]);
        }
        self.call_runtime("end_constants");
        self.emit([I32Const(1), GlobalSet(is_ready)]);
        self.end_function(None, Repr::Bool, |_| {});
        self.functions[CONSTANTS] =
            std::mem::replace(&mut self.builder, Builder::new(&[], State::default())).function;
        let globals =
            [Repr::Bool].into_iter().chain(self.kept.iter().map(|local| local.repr)).collect();
        self.finish(entries, globals)
    }

    fn entry(&mut self, transform: &Transform<'a>) -> usize {
        let (index, definition) = (self.functions.len(), transform.definition);
        self.context.place.at = definition.name.start();
        self.context.path = Site::default()
            .with(definition.start().to_u32())
            .with(transform.parameters.len() as u64);
        // The call's address and the count of its rows have 32 bits, as a bool has.
        let call = Data::new(
            Kind::Bool,
            Operand::Local(Local { index: 0, repr: Repr::Bool, is_of_module: false }),
        );
        self.add_function(&[Repr::Bool], |this| {
            this.builder.function.steps.push(Step::Call(CONSTANTS));
            this.emit([Drop]);
            this.check_raised();
            let rows = this.all_rows(transform, call).ok();
            this.end_function(rows, Repr::Bool, |this| {
                this.push(call, Repr::Int);
                this.call_runtime("fail");
            });
        });
        index
    }

    fn all_rows(&mut self, transform: &Transform<'a>, call: Data<'a>) -> Flow<Data<'a>> {
        let call = self.converted(call, Kind::Int.into());
        let parameters = transform
            .parameters
            .iter()
            .map(|(_, annotation)| self.described(*annotation))
            .collect();
        let function = self.definitions[&transform.definition.start()].clone();
        let arguments = [
            call.into(),
            function,
            Value::tuple(self.site(), parameters),
            self.described(transform.result),
        ];
        let rows = self.call_builtin("_run", arguments)?;
        let rows = self.data(&rows)?;
        self.push(rows, Repr::Int);
        self.emit([I32WrapI64]);
        Ok(self.pop(Kind::Bool, Repr::Bool))
    }

    fn described(&mut self, annotation: Annotation) -> Value<'a> {
        let Annotation { is_other_class, is_optional, has_optional_items, .. } = annotation;
        let parts = vec![
            self.text(annotation.letter()),
            is_other_class.into(),
            is_optional.into(),
            has_optional_items.into(),
        ];
        Value::tuple(self.site(), parts)
    }
}
