//! Calling a function by name, with Rust values for columns.

use std::path::{Path, PathBuf};
use std::time::Duration;

use skewless_core::{Column, List, Result, Type, Value};
use skewless_wasm::{Compiled, Instance, Module, TIME_LIMIT, standard_modules};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn guest_bytes(name: &str) -> Vec<u8> {
    std::fs::read(repository().join(format!("crates/wasm/tests/guests/{name}.wasm"))).unwrap()
}

pub fn guest(name: &str) -> Module {
    Module::parse(name, guest_bytes(name)).unwrap()
}

/// The module with a short custom section added.
pub fn with_section(module: &[u8], name: &str, data: &[u8]) -> Vec<u8> {
    let len = i8::try_from(1 + name.len() + data.len()).expect("the length fits one LEB128 byte");
    [module, &[0, len as u8, name.len() as u8], name.as_bytes(), data].concat()
}

/// One instance, kept from call to call.
pub struct Caller {
    compiled: Compiled,
    instance: Instance,
    pub time_limit: Duration,
}

impl Caller {
    pub fn new(module: &Module) -> Caller {
        let compiled = module.compile(None).unwrap();
        Caller { instance: Instance::new(&compiled), compiled, time_limit: TIME_LIMIT }
    }

    pub fn guest(name: &str) -> Caller {
        Caller::new(&guest(name))
    }

    pub fn standard(name: &str) -> Caller {
        Caller::new(standard_modules().iter().find(|module| module.name() == name).unwrap())
    }

    /// Calls with as many rows as the longest argument has.
    pub fn call(&mut self, name: &str, args: &[Column]) -> Result<Column> {
        self.call_rows(name, args, args.iter().map(Column::len).max().unwrap())
    }

    pub fn call_rows(&mut self, name: &str, args: &[Column], rows: usize) -> Result<Column> {
        let function = self.find(name, args);
        let mut out = Column::new(self.compiled.module().functions()[function].returns);
        out.push_null();
        let outcome = self.instance.call(function, args.iter(), rows, &mut out, self.time_limit);
        assert_eq!(out.len(), if outcome.is_ok() { rows } else { 0 });
        outcome.map(|()| out)
    }

    #[track_caller]
    pub fn expect(&mut self, name: &str, args: &[Column], expected: Column) {
        assert_eq!(self.call(name, args).unwrap(), expected, "{name}{args:?}");
    }

    /// The error as the user reads it.
    #[track_caller]
    pub fn error(&mut self, name: &str, args: &[Column]) -> String {
        self.call(name, args).unwrap_err().to_string()
    }

    pub fn check_pure(&self, name: &str, args: &[Column]) -> Result<()> {
        let rows = args.iter().map(Column::len).max().unwrap();
        self.compiled.check_pure(self.find(name, args), &Vec::from_iter(args), rows)
    }

    fn find(&self, name: &str, args: &[Column]) -> usize {
        let found = self.compiled.module().functions().iter().position(|function| {
            let types = function.parameters.iter().map(|parameter| parameter.ty);
            function.name == name && types.eq(args.iter().map(Column::ty))
        });
        found.unwrap_or_else(|| panic!("no `{name}` takes these types"))
    }
}

/// Microseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Time(pub i64);

/// A Rust value that stands for a cell.
pub trait Cell {
    fn ty() -> Type;
    fn push(&self, to: &mut Column);
}

pub fn column<T: Cell>(cells: impl IntoIterator<Item = T>) -> Column {
    let mut column = Column::new(T::ty());
    cells.into_iter().for_each(|cell| cell.push(&mut column));
    column
}

/// A column of one row.
pub fn one(cell: impl Cell) -> Column {
    column([cell])
}

macro_rules! cells {
    ($($rust:ty, $ty:ident, |$cell:ident| $value:expr;)*) => {$(
        impl Cell for $rust {
            fn ty() -> Type {
                Type::$ty
            }

            fn push(&self, to: &mut Column) {
                let $cell = self;
                to.push(Value::$ty($value));
            }
        }
    )*};
}

cells! {
    bool, Bool, |cell| *cell;
    i64, Int, |cell| *cell;
    f64, Float, |cell| *cell;
    &str, String, |cell| cell;
    String, String, |cell| cell;
    Time, Timestamp, |cell| cell.0;
}

impl<T: Cell> Cell for Option<T> {
    fn ty() -> Type {
        T::ty()
    }

    fn push(&self, to: &mut Column) {
        match self {
            Some(cell) => cell.push(to),
            None => to.push_null(),
        }
    }
}

impl<T: Cell + Clone> Cell for Vec<T> {
    fn ty() -> Type {
        T::ty().list().unwrap()
    }

    fn push(&self, to: &mut Column) {
        to.push(Value::List(List::of(&column(self.iter().cloned()))));
    }
}

#[track_caller]
pub fn assert_near(actual: Result<Column>, expected: f64, tolerance: f64) {
    let actual = actual.unwrap();
    let is_near = matches!(actual.get(0), Value::Float(x) if (x - expected).abs() <= tolerance);
    assert!(is_near, "{actual:?} isn't within {tolerance} of {expected}");
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in: {text}");
}
