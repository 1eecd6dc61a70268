//! Owned values, equal only if their bits are.

use skewless_core::{Column, Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Null,
    Bool(bool),
    Int(i64),
    Float(Float),
    Text(String),
    Time(i64),
    List(Vec<Cell>),
}

#[derive(Clone, Copy, Debug)]
pub struct Float(pub f64);

impl Ord for Float {
    fn cmp(&self, other: &Float) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Float {
    fn partial_cmp(&self, other: &Float) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Float {
    fn eq(&self, other: &Float) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Float {}

impl Cell {
    pub fn float(x: f64) -> Cell {
        if x.is_nan() { Cell::Null } else { Cell::Float(Float(x)) }
    }

    pub fn of(value: Value<'_>) -> Cell {
        match value {
            Value::Null => Cell::Null,
            Value::Bool(x) => Cell::Bool(x),
            Value::Int(x) => Cell::Int(x),
            Value::Float(x) => Cell::Float(Float(x)),
            Value::String(x) => Cell::Text(x.to_owned()),
            Value::Timestamp(x) => Cell::Time(x),
            Value::List(list) => Cell::List(list.iter().map(Cell::of).collect()),
        }
    }

    pub fn scalar(&self) -> Value<'_> {
        match self {
            Cell::Null => Value::Null,
            Cell::Bool(x) => Value::Bool(*x),
            Cell::Int(x) => Value::Int(*x),
            Cell::Float(x) => Value::Float(x.0),
            Cell::Text(x) => Value::String(x),
            Cell::Time(x) => Value::Timestamp(*x),
            Cell::List(_) => panic!("a list is no scalar"),
        }
    }

    pub fn add_to(&self, column: &mut Column) {
        let Cell::List(items) = self else { return column.push(self.scalar()) };
        let fill = |list: &mut Column| {
            items.iter().for_each(|item| item.add_to(list));
            Ok::<(), ()>(())
        };
        column.push_list(fill).unwrap();
    }

    /// Often null, and often equal to another.
    pub fn random(ty: Type, rng: &mut fastrand::Rng) -> Cell {
        match (ty, rng.u32(..1_000)) {
            (_, ..150) => Cell::Null,
            (Type::Bool, _) => Cell::Bool(rng.bool()),
            (Type::Int, ..600) => Cell::Int(rng.i64(-5..5)),
            (Type::Int, _) => Cell::Int(rng.i64(-1 << 54..1 << 54)),
            (Type::Float, 999) => Cell::float([f64::INFINITY, f64::NEG_INFINITY][rng.usize(..2)]),
            (Type::Float, ..400) => Cell::float([0.0, -0.0, 0.1, 1e17, -1e17][rng.usize(..5)]),
            (Type::Float, _) => Cell::float((rng.f64() - 0.5) * 10f64.powi(rng.i32(-6..12))),
            (Type::String, _) => {
                Cell::Text(["a", "é", "\0", "東京"][rng.usize(..4)].repeat(rng.usize(1..4)))
            }
            (Type::Timestamp, _) => Cell::Time(rng.i64(-1 << 55..1 << 57)),
            (list, _) => Cell::List(
                (0..rng.u32(..4)).map(|_| Cell::random(list.item().unwrap(), rng)).collect(),
            ),
        }
    }
}
