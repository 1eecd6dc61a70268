//! What lowering gives: WebAssembly whose jumps, calls and globals have no numbers yet.

use wasm_encoder::{Instruction, ValType};

use crate::constants::Constants;
use crate::types::{Kind, Kinds};

/// How a value is held.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Repr {
    Bool,
    Int,
    Float,
    /// With its kind, in 64 bits.
    Boxed,
}

impl Repr {
    pub fn of(kinds: Kinds) -> Repr {
        match kinds.only() {
            Some(Kind::Bool | Kind::NumpyBool) => Repr::Bool,
            Some(Kind::Int | Kind::NumpyInt) => Repr::Int,
            Some(Kind::Float | Kind::NumpyFloat) => Repr::Float,
            _ => Repr::Boxed,
        }
    }

    pub fn wasm(self) -> ValType {
        match self {
            Repr::Bool => ValType::I32,
            Repr::Int | Repr::Boxed => ValType::I64,
            Repr::Float => ValType::F64,
        }
    }

    pub fn zero(self) -> Instruction<'static> {
        match self {
            Repr::Bool => Instruction::I32Const(0),
            Repr::Int | Repr::Boxed => Instruction::I64Const(0),
            Repr::Float => Instruction::F64Const(0.0.into()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Label(pub usize);

pub enum Step {
    Wasm(Instruction<'static>),
    /// By its index in the runtime.
    CallRuntime(u32),
    /// By its index in the program.
    Call(usize),
    /// A block, whose label is its end.
    Block(Label),
    Loop(Label),
    End,
    /// First runs one of the function's `moves`. If it is conditional, it takes a bool.
    Jump {
        to: Label,
        moves: usize,
        is_conditional: bool,
    },
    /// A block that turned out not to be needed.
    Nothing,
}

#[derive(Default)]
pub struct Function {
    /// The first of the locals.
    pub parameters: usize,
    pub locals: Vec<Repr>,
    pub result: Option<Repr>,
    pub steps: Vec<Step>,
    /// What is done on the way from a jump to its label, where variables meet.
    pub moves: Vec<Vec<Step>>,
}

pub struct Program {
    pub functions: Vec<Function>,
    /// The function that the host calls, for each transform.
    pub entries: Vec<usize>,
    /// They follow the runtime's own.
    pub globals: Vec<Repr>,
    pub constants: Constants,
}
