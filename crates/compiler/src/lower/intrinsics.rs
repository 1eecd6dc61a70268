//! What the library is made of: single instructions, and statements about types.

use ruff_python_ast::Expr;
use skewless_compiler_abi::pattern::{self, Refusal};
use skewless_udf::abi::MAX_ROWS;
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::MemArg;

use super::convert::offset;
use super::lowering::{Flow, Lowering};
use super::names::CHANGES_A_GLOBAL;
use super::value::{Closure, Data, Items, Static, Value};
use crate::code::{Repr, Step};
use crate::constants::Constants;
use crate::library::library;
use crate::runtime::runtime;
use crate::types::{Kind, Kinds, Part, Type};

const OF_CONTAINERS: &[&str] = &[
    "_item",
    "_value",
    "_holds",
    "_holds_value",
    "_holds_default",
    "_has_default",
    "_like",
    "_changes",
];
const OF_COMPILER: &[&str] = &[
    "_instances",
    "_frozen",
    "_cached",
    "_reads_variables",
    "_rows_at_most",
    "_is_known",
    "_arity",
    "_unrolled",
    "_payload",
    "_refuse",
    "_refuse_order",
    "_was_unordered",
    "_check_pattern",
    "_call_export",
    "_ascii_table",
    "_result_address",
];

/// An instruction, how it takes its operands, and the kind of its result.
fn arithmetic(name: &str) -> Option<(Instruction<'static>, Repr, Kind)> {
    let of_ints = |instruction, result| Some((instruction, Repr::Int, result));
    let of_floats = |instruction, result| Some((instruction, Repr::Float, result));
    match name {
        "_add" => of_ints(I64Add, Kind::Int),
        "_sub" => of_ints(I64Sub, Kind::Int),
        "_mul" => of_ints(I64Mul, Kind::Int),
        "_div" => of_ints(I64DivS, Kind::Int),
        "_rem" => of_ints(I64RemS, Kind::Int),
        "_and" => of_ints(I64And, Kind::Int),
        "_or" => of_ints(I64Or, Kind::Int),
        "_xor" => of_ints(I64Xor, Kind::Int),
        "_shl" => of_ints(I64Shl, Kind::Int),
        "_shr" => of_ints(I64ShrS, Kind::Int),
        "_leading_zeros" => of_ints(I64Clz, Kind::Int),
        "_ones" => of_ints(I64Popcnt, Kind::Int),
        "_eq" => of_ints(I64Eq, Kind::Bool),
        "_lt" => of_ints(I64LtS, Kind::Bool),
        "_le" => of_ints(I64LeS, Kind::Bool),
        "_lt_unsigned" => of_ints(I64LtU, Kind::Bool),
        "_fadd" => of_floats(F64Add, Kind::Float),
        "_fsub" => of_floats(F64Sub, Kind::Float),
        "_fmul" => of_floats(F64Mul, Kind::Float),
        "_fdiv" => of_floats(F64Div, Kind::Float),
        "_fneg" => of_floats(F64Neg, Kind::Float),
        "_fabs" => of_floats(F64Abs, Kind::Float),
        "_sqrt" => of_floats(F64Sqrt, Kind::Float),
        "_floor" => of_floats(F64Floor, Kind::Float),
        "_ceil" => of_floats(F64Ceil, Kind::Float),
        "_trunc" => of_floats(F64Trunc, Kind::Float),
        "_nearest" => of_floats(F64Nearest, Kind::Float),
        "_copysign" => of_floats(F64Copysign, Kind::Float),
        "_to_int" => of_floats(I64TruncSatF64S, Kind::Int),
        "_feq" => of_floats(F64Eq, Kind::Bool),
        "_flt" => of_floats(F64Lt, Kind::Bool),
        "_fle" => of_floats(F64Le, Kind::Bool),
        _ => None,
    }
}

type Access = fn(MemArg) -> Instruction<'static>;

/// A load or a store, and the kinds of its value.
fn access(name: &str) -> Option<(Access, Kinds)> {
    let int = Kinds::from(Kind::Int);
    Some(match name {
        "_load8" => (I64Load8U, int),
        "_load32" => (I64Load32U, int),
        "_load64" => (I64Load, int),
        "_load_float" => (F64Load, Kind::Float.into()),
        "_load_object" => (I64Load, Kinds::ALL),
        "_store8" => (I64Store8, int),
        "_store32" => (I64Store32, int),
        "_store64" => (I64Store, int),
        "_store_float" => (F64Store, Kind::Float.into()),
        "_store_object" => (I64Store, Kinds::ALL),
        _ => return None,
    })
}

impl<'a> Lowering<'a, '_> {
    /// `None` if there is no intrinsic of this name.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        arguments: &'a [Expr],
    ) -> Flow<Option<Value<'a>>> {
        if let Some((instruction, repr, result)) = arithmetic(name) {
            self.operands(arguments)?.into_iter().for_each(|operand| self.push(operand, repr));
            self.emit([instruction]);
            return Ok(Some(self.pop(result, Repr::of(result.into())).into()));
        }
        if let Some((instruction, kinds)) = access(name) {
            return self.access_memory(instruction, kinds, arguments).map(Some);
        }
        match (name, arguments) {
            ("_as" | "_retag" | "_view" | "_typed" | "_lenient", [ty, value]) => {
                self.with_type(name, ty, value).map(Some)
            }
            ("_is", [value, kinds]) => {
                let value = self.expression(value)?;
                Ok(Some(self.is_of(&value, library().annotations.accepts(kinds).kinds).into()))
            }
            ("_may_be", [container, kinds]) => {
                let ty = self.operands(std::slice::from_ref(container))?[0].ty;
                Ok(Some(
                    self.inferred
                        .shapes
                        .part(ty, Part::Items)
                        .kinds
                        .meets(library().annotations.kinds(kinds))
                        .into(),
                ))
            }
            _ if OF_CONTAINERS.contains(&name) => self.of_container(name, arguments).map(Some),
            _ if OF_COMPILER.contains(&name) => self.of_compiler(name, arguments).map(Some),
            _ => Ok(None),
        }
    }

    fn operands(&mut self, arguments: &'a [Expr]) -> Flow<Vec<Data<'a>>> {
        arguments.iter().map(|it| self.expression(it).and_then(|value| self.data(&value))).collect()
    }

    /// An object's address is its low word.
    fn push_address(&mut self, address: Data<'a>) {
        self.push(
            address,
            if address.ty.kinds == Kind::Int.into() { Repr::Int } else { Repr::Boxed },
        );
        self.emit([I32WrapI64]);
    }

    /// It takes an address or an object, a constant offset, and any value to store.
    fn access_memory(
        &mut self,
        instruction: Access,
        kinds: Kinds,
        arguments: &'a [Expr],
    ) -> Flow<Value<'a>> {
        let operands = self.operands(arguments)?;
        self.push_address(operands[0]);
        operands.get(2).into_iter().for_each(|value| self.push(*value, Repr::of(kinds)));
        self.emit([instruction(offset(
            Value::from(operands[1]).as_int().expect("an offset is a constant") as u32,
        ))]);
        Ok(if operands.len() == 2 {
            self.pop(kinds, Repr::of(kinds)).into()
        } else {
            Value::none()
        })
    }

    fn with_type(&mut self, name: &str, annotation: &Expr, value: &'a Expr) -> Flow<Value<'a>> {
        let (data, kinds) = (
            self.operands(std::slice::from_ref(value))?[0],
            library().annotations.kinds(annotation),
        );
        let ty = match name {
            // A number, as another kind of number.
            "_as" => return Ok(self.converted(data, kinds.into()).into()),
            // The same container, seen as another kind.
            "_view" => Type { kinds, ..data.ty },
            _ => Type { is_lenient: name == "_lenient", ..self.annotated(annotation) },
        };
        if let ("_view" | "_retag", Some(kind)) = (name, kinds.only()) {
            self.push(
                data,
                if data.ty.kinds == Kind::Int.into() { Repr::Int } else { Repr::Boxed },
            );
            self.retag(kind);
        } else {
            self.push(data, Repr::Boxed);
        }
        Ok(self.pop(ty, Repr::Boxed).into())
    }

    fn of_container(&mut self, name: &str, arguments: &'a [Expr]) -> Flow<Value<'a>> {
        let operands = self.operands(arguments)?;
        let (container, shapes) = (operands[0], &mut self.inferred.shapes);
        let place = operands.get(2).and_then(|at| usize::try_from(Value::from(*at).as_int()?).ok());
        let part = if name.ends_with("value") {
            Part::Values
        } else {
            place.map_or(Part::Items, Part::Field)
        };
        match (name, container.ty.shape) {
            ("_item" | "_value", _) => {
                let ty = shapes.part(container.ty, part);
                if ty.kinds == Kinds::NEVER {
                    // Nothing is ever put there, or else the next pass will know what is.
                    return self.unreachable();
                }
                self.push(operands[1], Repr::Boxed);
                return Ok(self.pop(ty, Repr::Boxed).into());
            }
            ("_changes", _) if container.ty.is_constant => {
                let what = container
                    .name
                    .map_or("a global".into(), |name| format!("`{name}`, which may be a global"));
                return self.refuse_with(format!("this changes {what}"), CHANGES_A_GLOBAL);
            }
            ("_holds" | "_holds_value", Some(shape)) => shapes.add(shape, part, operands[1].ty),
            ("_holds_default", Some(shape)) => shapes.add(shape, Part::Default, Kind::None.into()),
            ("_has_default", _) => {
                return Ok((shapes.part(container.ty, Part::Default).kinds != Kinds::NEVER).into());
            }
            ("_like", Some(shape)) => {
                for part in [Part::Items, Part::Values, Part::Default] {
                    let held = shapes.part(operands[1].ty, part);
                    shapes.add(shape, part, held);
                }
            }
            _ => {}
        }
        Ok(container.into())
    }

    fn of_compiler(&mut self, name: &str, arguments: &'a [Expr]) -> Flow<Value<'a>> {
        let values = arguments.iter().map(|it| self.expression(it)).collect::<Flow<Vec<_>>>()?;
        let text = |this: &Self, at: usize| {
            values.get(at).and_then(|it| this.known_text(it)).map(str::to_owned)
        };
        match (name, &values[..]) {
            ("_instances", [value, classes]) => {
                let kinds = self.instances_of(classes)?;
                Ok(self.is_of(value, kinds).into())
            }
            ("_frozen", [value]) => Ok(self.frozen(value.clone())),
            ("_cached", [function]) => Ok(match function.as_static() {
                Some(Static::Function(closure)) => {
                    Static::Function(Closure { is_cached: true, ..closure.clone() }).into()
                }
                _ => function.clone(),
            }),
            ("_reads_variables", [function]) => Ok(match function.as_static() {
                Some(Static::Function(closure)) => {
                    closure.names.uses.names().any(|it| !closure.outer.owner_of(it).is_module())
                }
                other => !matches!(other, Some(Static::Builtin(_))),
            }
            .into()),
            ("_rows_at_most", _) => Ok((MAX_ROWS as i64).into()),
            ("_is_known", [value]) => Ok(value.is_literal().into()),
            ("_ascii_table", _) => Ok(i64::from(self.constants.ascii_table()).into()),
            ("_arity", [Value::Tuple(tuple)]) => Ok((tuple.items.len() as i64).into()),
            ("_arity", _) => Ok(Value::none()),
            ("_unrolled", [Value::Tuple(tuple)]) => {
                Ok(self.lazy(Items::Unrolled(tuple.items.clone())))
            }
            ("_unrolled", [other]) => Ok(other.clone()),
            ("_payload", [object]) => {
                let object = self.data(object)?;
                self.push_address(object);
                self.emit([I64ExtendI32U]);
                Ok(self.pop(Kind::Int, Repr::Int).into())
            }
            ("_refuse", _) => self
                .refuse_with(text(self, 0).unwrap_or_default(), text(self, 1).unwrap_or_default()),
            ("_refuse_order", _) => self.refuse_set_order(),
            ("_was_unordered", _) => Ok(self.context.was_unordered.get().into()),
            ("_check_pattern", [_, flags]) => match text(self, 0)
                .zip(flags.as_int())
                .map(|(text, flags)| pattern::parse(&text, flags as u32))
            {
                Some(Err(Refusal::Unsupported(what))) => self.refuse_with(
                    format!("a pattern can't have {what}"),
                    "patterns must run in linear time; capture a group, and test it in Python",
                ),
                Some(Err(Refusal::Malformed(why))) if !self.context.is_in_users_try => {
                    self.refuse(format!("the pattern is wrong: {why}"))
                }
                _ => Ok(Value::none()),
            },
            ("_call_export", [_, call]) => {
                let (function, call) =
                    (runtime().exports[&*text(self, 0).unwrap_or_default()], self.data(call)?);
                self.push_address(call);
                self.builder.function.steps.push(Step::CallRuntime(function));
                Ok(self.pop(Kind::Bool, Repr::Bool).into())
            }
            ("_result_address", _) => Ok(i64::from(Constants::result_address()).into()),
            _ => unreachable!("the library calls `{name}` wrongly"),
        }
    }

    fn instances_of(&mut self, classes: &Value<'a>) -> Flow<Kinds> {
        match (classes, classes.as_static()) {
            (Value::Tuple(tuple), _) => tuple
                .items
                .iter()
                .try_fold(Kinds::NEVER, |all, it| Ok(all | self.instances_of(it)?)),
            (_, Some(Static::Builtin(class))) if class.instances != Kinds::NEVER => {
                Ok(class.instances)
            }
            _ if self.kinds(classes) == Kind::None.into() => Ok(Kind::None.into()),
            _ => self.refuse_with(
                "`isinstance` can't test for this",
                "give it built-in classes, such as `(int, float)`",
            ),
        }
    }
}
