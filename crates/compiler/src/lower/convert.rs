//! Puts values on the stack in the form that is wanted, and takes results off it.

use skewless_compiler_abi::layout::{
    CANONICAL_NAN, FIRST_TAGGED, SMALL_INT, SMALL_INT_BITS, WIDE_INT,
};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, MemArg, ValType};

use super::lowering::{Flow, Lowering};
use super::value::{Data, Implication, Local, Operand, Static, Tuple, Value};
use crate::code::{Repr, Step};
use crate::constants::Constants;
use crate::runtime::runtime;
use crate::types::{Kind, Kinds, Part, Site, Type};

/// A longer tuple has one type for all its items.
const MOST_FIELDS: usize = 32;
const LOW_WORD: i64 = u32::MAX as i64;

pub fn offset(offset: u32) -> MemArg {
    MemArg { offset: offset.into(), align: 0, memory_index: 0 }
}

impl<'a> Lowering<'a, '_> {
    /// With what tests have shown of it.
    pub(super) fn narrowed(&self, mut data: Data<'a>) -> Data<'a> {
        if let Some(local) = data.local() {
            data.ty.kinds = data.ty.kinds
                & self.builder.state.narrowed.get(&local).copied().unwrap_or(Kinds::ALL);
            data.ty.is_constant |=
                local.is_of_module && !self.builder.is_of_module && data.ty.shape.is_some();
        }
        data
    }

    /// Most of what only the compiler has is of no kind.
    pub(super) fn kinds(&self, value: &Value<'a>) -> Kinds {
        match value {
            Value::Data(data) => self.narrowed(*data).ty.kinds,
            Value::Tuple(_) => Kind::Tuple.into(),
            Value::Static(known) if matches!(**known, Static::Iterator(_)) => Kinds::ITERATOR,
            Value::Static(_) => Kinds::NEVER,
        }
    }

    /// As a value that exists when the program runs.
    pub(super) fn data(&mut self, value: &Value<'a>) -> Flow<Data<'a>> {
        match value {
            Value::Static(known) => {
                self.refuse_static(known, "can't be stored, compared or returned here")
            }
            Value::Tuple(tuple) if value.is_or_holds_static() => self.data(
                tuple.items.iter().find(|item| item.is_or_holds_static()).expect("it holds one"),
            ),
            _ if self.kinds(value) == Kinds::NEVER => self.unreachable(),
            _ => Ok(self.object(value)),
        }
    }

    pub(super) fn refuse_static<T>(&mut self, known: &Static<'a>, why: &str) -> Flow<T> {
        match known {
            Static::Refused(message, hint) => self.refuse_with(message, *hint),
            Static::Iterator(_) => {
                self.refuse_with(format!("an iterator {why}"), "make a `list(…)` of it")
            }
            _ => self.refuse(format!("{} {why}", known.noun())),
        }
    }

    /// The same, for a value that neither is nor holds a static one.
    pub(super) fn object(&mut self, value: &Value<'a>) -> Data<'a> {
        match value {
            Value::Data(data) => self.narrowed(*data),
            Value::Tuple(tuple) if tuple.stored.get().is_some() || value.is_literal() => {
                *tuple.stored.get_or_init(|| self.stored_tuple(tuple))
            }
            Value::Tuple(tuple) => self.sequence(Kind::Tuple, tuple.site, &tuple.items),
            Value::Static(_) => unreachable!("the caller has checked"),
        }
    }

    fn stored_tuple(&mut self, tuple: &Tuple<'a>) -> Data<'a> {
        let items = Vec::from_iter(tuple.items.iter().map(|item| self.object(item)));
        let bits = Vec::from_iter(items.iter().filter_map(|item| self.boxed_constant(*item)));
        let ty = self.sequence_type(Kind::Tuple, tuple.site, &items);
        Data::new(ty, Operand::Boxed(self.constants.tuple(&bits)))
    }

    /// A new list or tuple.
    pub(super) fn sequence(&mut self, kind: Kind, site: Site, items: &[Value<'a>]) -> Data<'a> {
        let items = Vec::from_iter(items.iter().map(|item| self.object(item)));
        self.emit([I64Const(items.len() as i64)]);
        self.call_runtime("new_list");
        self.retag(kind);
        let ty = self.sequence_type(kind, site, &items);
        let list = self.pop(ty, Repr::Boxed);
        for item in items {
            self.push(list, Repr::Boxed);
            self.push(item, Repr::Boxed);
            self.call_runtime("list_append");
        }
        list
    }

    fn sequence_type(&mut self, kind: Kind, site: Site, items: &[Data<'a>]) -> Type {
        let ty = self.inferred.shapes.container(kind.into(), site);
        for (at, item) in items.iter().enumerate() {
            let part = if kind == Kind::Tuple && items.len() <= MOST_FIELDS {
                Part::Field(at)
            } else {
                Part::Items
            };
            self.inferred.shapes.add(ty.shape.expect("a container has one"), part, item.ty);
        }
        ty
    }

    pub(super) fn text(&mut self, text: &str) -> Value<'a> {
        Data::new(Kind::Str, Operand::Boxed(self.constants.text(Kind::Str, text.as_bytes()))).into()
    }

    /// What a string says, if that is known.
    pub(super) fn known_text(&self, value: &Value<'a>) -> Option<&str> {
        match value.operand()? {
            Operand::Boxed(text) if self.kinds(value) == Kind::Str.into() => {
                Some(self.constants.read(text))
            }
            _ => None,
        }
    }

    /// Returns whether it may raise.
    pub(super) fn call_runtime(&mut self, name: &str) -> bool {
        let (function, may_raise) = runtime().function(name);
        self.builder.function.steps.push(Step::CallRuntime(function));
        may_raise
    }

    /// Gives the low word of what is on the stack another kind.
    pub(super) fn retag(&mut self, kind: Kind) {
        self.emit([I64Const(LOW_WORD), I64And, I64Const(kind.tag() as i64), I64Or]);
    }

    /// Takes a value off the stack, and unboxes it if its type allows.
    pub(super) fn pop(&mut self, ty: impl Into<Type>, repr: Repr) -> Data<'a> {
        let (ty, local) = (ty.into(), self.builder.new_local(repr));
        self.emit([LocalSet(local.index)]);
        let data = Data::new(ty, Operand::Local(local));
        if repr == Repr::Boxed && Repr::of(ty.kinds) != repr {
            self.converted(data, ty)
        } else {
            data
        }
    }

    /// A number as another type of number.
    pub(super) fn converted(&mut self, data: Data<'a>, ty: Type) -> Data<'a> {
        let operand = match (data.operand, Repr::of(ty.kinds)) {
            (Operand::Local(local), repr) if local.repr == repr => data.operand,
            (Operand::Local(_), repr) => {
                self.push(data, repr);
                return self.pop(ty, repr);
            }
            (Operand::Bool(truth), Repr::Int) => Operand::Int(truth.into()),
            (Operand::Bool(truth), Repr::Float) => Operand::Float(f64::from(truth).to_bits()),
            (Operand::Int(int), Repr::Float) => Operand::Float((int as f64).to_bits()),
            (constant, _) => constant,
        };
        Data::new(ty, operand)
    }

    fn boxed_constant(&mut self, data: Data<'a>) -> Option<u64> {
        Some(match (data.operand, data.ty.kinds.only()?) {
            (Operand::Boxed(bits), _) => bits,
            (Operand::Bool(truth), kind) => kind.tag() | u64::from(truth),
            (Operand::Int(int), Kind::Int) => self.constants.int(int),
            (Operand::Float(bits), Kind::Float) => Constants::float(f64::from_bits(bits)),
            _ => return None,
        })
    }

    fn get(&mut self, local: Local) {
        if local.is_of_module && !self.builder.is_of_module {
            let known = self.kept.iter().position(|kept| *kept == local);
            let place = known.unwrap_or_else(|| {
                self.kept.push(local);
                self.kept.len() - 1
            });
            self.emit([GlobalGet(Self::global_of(place))]);
        } else {
            self.emit([LocalGet(local.index)]);
        }
    }

    /// The index of a kept local's global. Before them is one that says whether they have been set.
    pub(super) fn global_of(place: usize) -> u32 {
        (runtime().globals.len() + 1 + place) as u32
    }

    fn push_as_it_is(&mut self, operand: Operand) -> Repr {
        let (constant, repr) = match operand {
            Operand::Local(local) => {
                self.get(local);
                return local.repr;
            }
            Operand::Bool(truth) => (I32Const(truth.into()), Repr::Bool),
            Operand::Int(int) => (I64Const(int), Repr::Int),
            Operand::Float(bits) => (F64Const(f64::from_bits(bits).into()), Repr::Float),
            Operand::Boxed(bits) => (I64Const(bits as i64), Repr::Boxed),
        };
        self.emit([constant]);
        repr
    }

    /// Pushes a value, and then follows it with more instructions.
    fn push_then<const N: usize>(&mut self, data: Data<'a>, then: [Instruction<'static>; N]) {
        self.push_as_it_is(data.operand);
        self.emit(then);
    }

    pub(super) fn push(&mut self, data: Data<'a>, wanted: Repr) {
        let data = self.narrowed(data);
        if let Some(bits) = (wanted == Repr::Boxed).then(|| self.boxed_constant(data)).flatten() {
            return self.emit([I64Const(bits as i64)]);
        }
        match (self.push_as_it_is(data.operand), wanted, data.ty.kinds.only()) {
            (held, _, _) if held == wanted => {}
            (Repr::Bool, Repr::Int, _) => self.emit([I64ExtendI32U]),
            (Repr::Bool, Repr::Float, _) => self.emit([F64ConvertI32U]),
            (Repr::Int, Repr::Float, _) => self.emit([F64ConvertI64S]),
            (Repr::Bool, Repr::Boxed, Some(kind)) => {
                self.emit([I64ExtendI32U, I64Const(kind.tag() as i64), I64Or])
            }
            (Repr::Int, Repr::Boxed, Some(Kind::Int)) => self.box_int(data),
            (Repr::Int, Repr::Boxed, _) => _ = self.call_runtime("box_numpy_int"),
            (Repr::Float, Repr::Boxed, Some(Kind::Float)) => {
                self.emit([I64ReinterpretF64, I64Const(CANONICAL_NAN as i64)]);
                self.push_then(data, []);
                self.push_then(data, [F64Eq, Select]);
            }
            (Repr::Float, Repr::Boxed, _) => _ = self.call_runtime("box_numpy_float"),
            (Repr::Boxed, Repr::Bool, _) => self.emit([I32WrapI64]),
            (Repr::Boxed, Repr::Int, Some(Kind::Int)) => {
                self.emit([
                    I64Const(SMALL_INT as i64),
                    I64GeU,
                    If(BlockType::Result(ValType::I64)),
                ]);
                self.push_then(data, [I64Const(16), I64Shl, I64Const(16), I64ShrS, Else]);
                self.push_then(data, [I32WrapI64, I64Load(offset(0)), End]);
            }
            (Repr::Boxed, Repr::Int, _) => _ = self.call_runtime("unbox_int"),
            (Repr::Boxed, Repr::Float, Some(Kind::Float)) => self.emit([F64ReinterpretI64]),
            (Repr::Boxed, Repr::Float, Some(Kind::NumpyFloat)) => {
                self.emit([I32WrapI64, F64Load(offset(0))])
            }
            (Repr::Boxed, Repr::Float, _) => {
                self.emit([
                    I64Const(FIRST_TAGGED as i64),
                    I64LtU,
                    If(BlockType::Result(ValType::F64)),
                ]);
                self.push_then(data, [F64ReinterpretI64, Else]);
                self.push_then(data, []);
                self.call_runtime("unbox_float");
                self.emit([End]);
            }
            // Only in a pass whose types are yet to grow, or where a test has left no kind.
            _ => self.emit([Unreachable]),
        }
    }

    /// It is on the stack already.
    fn box_int(&mut self, int: Data<'a>) {
        self.emit([
            I64Const(1 << 47),
            I64Add,
            I64Const(48),
            I64ShrU,
            I64Eqz,
            If(BlockType::Result(ValType::I64)),
        ]);
        self.push_then(
            int,
            [I64Const(SMALL_INT_BITS as i64), I64And, I64Const(SMALL_INT as i64), I64Or, Else],
        );
        self.push_then(int, []);
        self.call_runtime("box_int");
        self.emit([End]);
    }

    /// A bool that says whether a value is of one of these kinds.
    pub(super) fn is_of(&mut self, value: &Value<'a>, wanted: Kinds) -> Data<'a> {
        let kinds = self.kinds(value);
        let (within, without) = (kinds & wanted, kinds & !wanted);
        let about = match value.operand() {
            Some(Operand::Local(local)) if within != Kinds::NEVER && without != Kinds::NEVER => {
                local
            }
            _ => return Data::new(Kind::Bool, Operand::Bool(within != Kinds::NEVER)),
        };
        let is_inverted = without.iter().count() < within.iter().count();
        for (index, kind) in if is_inverted { without } else { within }.iter().enumerate() {
            self.get(about);
            match kind {
                Kind::Float => self.emit([I64Const(FIRST_TAGGED as i64), I64LtU]),
                Kind::Int => self.emit([I64Const(WIDE_INT as i64), I64GeU]),
                _ => self.emit([I64Const(32), I64ShrU, I64Const((kind.tag() >> 32) as i64), I64Eq]),
            }
            self.emit((index > 0).then_some(I32Or));
        }
        self.emit(is_inverted.then_some(I32Eqz));
        Data {
            implies: Some(Implication { about, kinds: [!wanted, wanted] }),
            ..self.pop(Kind::Bool, Repr::Bool)
        }
    }
}
