//! What an expression comes to while it is compiled.

use std::cell::OnceCell;
use std::rc::Rc;

use ruff_python_ast::{Comprehension, Expr, Parameters};

use super::scope::Scope;
use crate::code::{Label, Repr};
use crate::library::Builtin;
use crate::scopes::{Body, Names};
use crate::types::{Kind, Kinds, Site, Type};

#[derive(Clone)]
pub enum Value<'a> {
    Data(Data<'a>),
    /// Its items are kept apart until it has to be an object.
    Tuple(Rc<Tuple<'a>>),
    Static(Rc<Static<'a>>),
}

/// A value that exists when the program runs.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub ty: Type,
    pub operand: Operand,
    /// The user's variable that it was read from.
    pub name: Option<&'a str>,
    /// What a bool says of some other value.
    pub implies: Option<Implication>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Local(Local),
    Bool(bool),
    Int(i64),
    /// Its bits.
    Float(u64),
    Boxed(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Local {
    pub index: u32,
    pub repr: Repr,
    /// Whether it belongs to a module's own code, which runs once.
    pub is_of_module: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Implication {
    pub about: Local,
    /// The kinds that it may be if the bool is false, and if it is true.
    pub kinds: [Kinds; 2],
}

pub struct Tuple<'a> {
    pub site: Site,
    pub items: Vec<Value<'a>>,
    /// If it is a constant, the object in the module's data.
    pub stored: OnceCell<Data<'a>>,
    /// Its items, and theirs.
    pub size: usize,
}

/// A value that only the compiler has.
pub enum Static<'a> {
    Function(Closure<'a>),
    Builtin(&'static Builtin),
    Method(Value<'a>, &'static Builtin),
    LibraryModule(&'static str),
    UsersModule(Rc<Scope<'a>>),
    /// The folder of the user's modules.
    Package,
    ExceptionClass(Class<'a>),
    Iterator(Lazy<'a>),
    /// Something from `typing`, or a type such as `list[float]`.
    Annotation,
    /// Using it is an error, with this message and hint.
    Refused(String, &'static str),
}

#[derive(Clone)]
pub struct Closure<'a> {
    pub name: &'a str,
    /// Tells it from every other.
    pub site: Site,
    pub parameters: Option<&'a Parameters>,
    /// For each parameter that has no `*`.
    pub defaults: Vec<Option<Value<'a>>>,
    pub body: Body<'a>,
    pub names: Rc<Names<'a>>,
    pub outer: Rc<Scope<'a>>,
    /// CPython would give a later call the very object that it gave this one.
    pub is_cached: bool,
}

#[derive(Clone, Copy)]
pub struct Class<'a> {
    pub name: &'a str,
    pub bit: u64,
    /// Its own bit, and those of the classes that it inherits from.
    pub lineage: u64,
}

pub struct Lazy<'a> {
    pub site: Site,
    /// Whether a module made it, and inside which loops.
    pub made_in: (bool, Vec<Label>),
    pub items: Items<'a>,
}

pub enum Items<'a> {
    /// A generator function, and what it was called with.
    Generator(Value<'a>, Arguments<'a>),
    Comprehension(Clauses<'a>, Value<'a>),
    Unrolled(Vec<Value<'a>>),
}

#[derive(Clone)]
pub struct Clauses<'a> {
    pub clauses: &'a [Comprehension],
    /// Only a dict's has a key.
    pub key: Option<&'a Expr>,
    pub item: &'a Expr,
    pub outer: Rc<Scope<'a>>,
}

#[derive(Clone, Default)]
pub struct Arguments<'a> {
    pub positional: Vec<Value<'a>>,
    /// A tuple of any further ones, if how many isn't known.
    pub more: Option<Value<'a>>,
    pub named: Vec<(&'a str, Value<'a>)>,
}

impl<'a, const N: usize> From<[Value<'a>; N]> for Arguments<'a> {
    fn from(positional: [Value<'a>; N]) -> Arguments<'a> {
        Arguments { positional: positional.into(), ..Arguments::default() }
    }
}

impl<'a> Data<'a> {
    pub fn new(ty: impl Into<Type>, operand: Operand) -> Data<'a> {
        Data { ty: ty.into(), operand, name: None, implies: None }
    }

    pub fn local(&self) -> Option<Local> {
        if let Operand::Local(local) = self.operand { Some(local) } else { None }
    }
}

impl<'a> Value<'a> {
    pub fn none() -> Value<'a> {
        Data::new(Kind::None, Operand::Boxed(Kind::None.tag())).into()
    }

    pub fn tuple(site: Site, items: Vec<Value<'a>>) -> Value<'a> {
        let size =
            items.iter().map(|it| if let Value::Tuple(it) = it { 1 + it.size } else { 1 }).sum();
        Value::Tuple(Rc::new(Tuple { site, items, stored: OnceCell::new(), size }))
    }

    pub fn operand(&self) -> Option<Operand> {
        if let Value::Data(data) = self { Some(data.operand) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Value::Data(Data { operand: Operand::Int(int), ty, .. }) if ty.kinds.has(Kind::Int) => {
                Some(*int)
            }
            _ => None,
        }
    }

    pub fn as_static(&self) -> Option<&Static<'a>> {
        if let Value::Static(known) = self { Some(known) } else { None }
    }

    pub fn is_or_holds_static(&self) -> bool {
        match self {
            Value::Data(_) => false,
            Value::Tuple(tuple) => tuple.items.iter().any(Value::is_or_holds_static),
            Value::Static(_) => true,
        }
    }

    /// Whether it can be written into the module's data.
    pub fn is_literal(&self) -> bool {
        match self {
            Value::Data(data) => {
                data.local().is_none()
                    && !data.ty.kinds.meets(Kinds::of([Kind::NumpyInt, Kind::NumpyFloat]))
            }
            Value::Tuple(tuple) => tuple.items.iter().all(Value::is_literal),
            Value::Static(_) => false,
        }
    }

    pub fn is_same(&self, other: &Value<'a>) -> bool {
        match (self, other) {
            (Value::Data(a), Value::Data(b)) => (a.operand, a.ty) == (b.operand, b.ty),
            (Value::Tuple(a), Value::Tuple(b)) => Rc::ptr_eq(a, b),
            (Value::Static(a), Value::Static(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl<'a> From<Data<'a>> for Value<'a> {
    fn from(data: Data<'a>) -> Value<'a> {
        Value::Data(data)
    }
}

impl<'a> From<Static<'a>> for Value<'a> {
    fn from(known: Static<'a>) -> Value<'a> {
        Value::Static(Rc::new(known))
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Data::new(Kind::Bool, Operand::Bool(truth)).into()
    }
}

impl From<i64> for Value<'_> {
    fn from(int: i64) -> Self {
        Data::new(Kind::Int, Operand::Int(int)).into()
    }
}

impl From<f64> for Value<'_> {
    fn from(float: f64) -> Self {
        Data::new(Kind::Float, Operand::Float(float.to_bits())).into()
    }
}

impl Static<'_> {
    pub fn noun(&self) -> &'static str {
        match self {
            Static::Function(_) | Static::Builtin(_) | Static::Method(..) => "a function",
            Static::LibraryModule(_) | Static::UsersModule(_) | Static::Package => "a module",
            Static::Iterator(_) => "an iterator",
            Static::ExceptionClass(_) | Static::Annotation | Static::Refused(..) => "a type",
        }
    }
}
