//! Makes a function callable from compiled code.
//!
//! A `bool`, `i64` or `f64` crosses as itself, and anything else as a [`Value`].

use skewless_compiler_abi::Kind;

use crate::arena::Buffer;
use crate::value::{List, Value};

pub(crate) use macro_rules_attribute::apply;

pub type Text = &'static str;
pub type Bytes = &'static [u8];

pub trait Argument {
    type Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

pub trait Output {
    type Raw;
    /// What is returned when an exception is raised.
    const NOTHING: Self::Raw;
    fn into_raw(self) -> Self::Raw;
}

macro_rules! arguments {
    ($($ty:ty, |$raw:ident: $raw_ty:ty| $value:expr;)*) => {$(
        impl Argument for $ty {
            type Raw = $raw_ty;
            #[inline(always)]
            fn from_raw($raw: $raw_ty) -> Self {
                $value
            }
        }
    )*};
}

arguments! {
    bool, |raw: bool| raw;
    i64, |raw: i64| raw;
    f64, |raw: f64| raw;
    Value, |raw: Value| raw;
    Text, |raw: Value| raw.text();
    Bytes, |raw: Value| raw.object::<crate::value::Str>().bytes();
    Option<i64>, |raw: Value| (raw != Value::NONE).then(|| raw.int());
    Option<Text>, |raw: Value| (raw != Value::NONE).then(|| raw.text());
}

impl<T: 'static> Argument for &T {
    type Raw = Value;
    #[inline(always)]
    fn from_raw(raw: Value) -> Self {
        raw.object()
    }
}

macro_rules! outputs {
    ($($($ty:ty),* => $raw:ty = $nothing:expr;)*) => {$($(
        impl Output for $ty {
            type Raw = $raw;
            const NOTHING: $raw = $nothing;
            #[inline(always)]
            fn into_raw(self) -> $raw {
                self.into()
            }
        }
    )*)*};
}

outputs! {
    () => () = ();
    bool => bool = false;
    i64 => i64 = 0;
    f64 => f64 = 0.0;
    Value, Text, Bytes, String, Buffer, List => Value = Value::NONE;
}

macro_rules! export {
    ($(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $ty:ty),* $(,)?) -> $result:ident<$ret:ty> $body:block) => {
        $(#[$meta])* $vis fn $name($($arg: $ty),*) -> $result<$ret> $body
        $crate::export::export!(@ "py!" $name($($arg: $ty),*) $ret, |result| match result {
            Ok(result) => $crate::export::Output::into_raw(result),
            Err(_) => <$ret as $crate::export::Output>::NOTHING,
        });
    };
    ($(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $ty:ty),* $(,)?) -> $ret:ty $body:block) => {
        $(#[$meta])* $vis fn $name($($arg: $ty),*) -> $ret $body
        $crate::export::export!(@ "py:" $name($($arg: $ty),*) $ret, $crate::export::Output::into_raw);
    };
    ($(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $body:block) => {
        $(#[$meta])* $vis fn $name($($arg: $ty),*) $body
        $crate::export::export!(@ "py:" $name($($arg: $ty),*) (), $crate::export::Output::into_raw);
    };
    (@ $prefix:literal $name:ident($($arg:ident: $ty:ty),*) $ret:ty, $finish:expr) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn exported(
                $($arg: <$ty as $crate::export::Argument>::Raw),*
            ) -> <$ret as $crate::export::Output>::Raw {
                ($finish)($name($($crate::export::Argument::from_raw($arg)),*))
            }
        };
    };
}
pub(crate) use export;

#[apply(export)]
fn box_int(int: i64) -> Value {
    int.into()
}

#[apply(export)]
fn box_numpy_int(int: i64) -> Value {
    Value::new(Kind::NumpyInt, int)
}

#[apply(export)]
fn box_numpy_float(float: f64) -> Value {
    Value::new(Kind::NumpyFloat, float)
}

#[apply(export)]
fn unbox_int(value: Value) -> i64 {
    value.int()
}

#[apply(export)]
fn unbox_float(value: Value) -> f64 {
    value.float()
}

#[apply(export)]
fn type_name(value: Value) -> Text {
    value.kind().name()
}
