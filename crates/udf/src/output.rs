//! Collects a transform's results into a column for the host to read.

use std::borrow::Cow;
use std::fmt::Display;
use std::ptr;

use crate::Timestamp;
use crate::abi::Column;

/// A column being written. Its memory is kept from call to call.
pub struct Builder {
    valid: Vec<u8>,
    values: Vec<u8>,
    offsets: Vec<usize>,
    items: Option<Box<(Builder, Column)>>,
}

impl Builder {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Builder {
        Builder { valid: Vec::new(), values: Vec::new(), offsets: Vec::new(), items: None }
    }

    pub fn clear(&mut self) {
        self.valid.clear();
        self.values.clear();
        self.offsets.clear();
        self.offsets.push(0);
        if let Some(items) = &mut self.items {
            items.0.clear();
        }
    }

    /// Roughly the bytes written so far.
    #[inline(always)]
    pub fn size(&self) -> usize {
        let items = self.items.as_ref().map(|items| items.0.values.len() + items.0.valid.len());
        self.values.len() + items.unwrap_or(0)
    }

    /// Points at the rows, until the next write.
    pub fn column(&mut self) -> Column {
        let items = self.items.as_deref_mut().map_or(ptr::null(), |(items, column)| {
            *column = items.column();
            ptr::from_ref(column)
        });
        let (valid, values) = (self.valid.as_ptr(), self.values.as_ptr());
        Column { step: 1, valid, values, offsets: self.offsets.as_ptr(), items }
    }

    fn items(&mut self) -> &mut Builder {
        let first_use = || {
            let mut items = Builder::new();
            items.clear();
            let column = items.column();
            Box::new((items, column))
        };
        &mut self.items.get_or_insert_with(first_use).0
    }

    #[inline(always)]
    fn push(&mut self, valid: bool, bytes: &[u8]) {
        self.valid.push(valid.into());
        self.values.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn push_text(&mut self, text: &str) {
        self.push(!text.is_empty(), text.as_bytes());
        self.offsets.push(self.values.len());
    }

    fn end_list(&mut self, valid: bool) {
        let end = self.items().valid.len();
        self.valid.push(valid.into());
        self.offsets.push(end);
    }
}

/// A type that a transform can return.
#[diagnostic::on_unimplemented(
    message = "a transform can't return `{Self}`",
    label = "not a Skewless type",
    note = "use bool, i64, f64, &str, String, Timestamp, a slice or Vec of i64, f64 or strings, or an Option or Result of any of these"
)]
pub trait Output {
    const TYPE: &'static str;

    /// Adds a row, or gives the text of an `Err`.
    fn write(self, to: &mut Builder) -> Result<(), String>;

    fn write_null(to: &mut Builder);
}

/// A type that the items of a returned list can have.
#[diagnostic::on_unimplemented(
    message = "a transform can't return a list of `{Self}`",
    label = "not a Skewless type",
    note = "a list holds i64, f64, &str or String, or an Option of one of these"
)]
pub trait Item: Output + Clone {
    const LIST: &'static str;
}

macro_rules! fixed_width {
    ($($ty:ty, $name:literal, $width:literal, |$value:ident| $bytes:expr;)*) => {$(
        impl Output for $ty {
            const TYPE: &'static str = $name;

            #[inline(always)]
            fn write(self, to: &mut Builder) -> Result<(), String> {
                let $value = self;
                to.push(true, &$bytes);
                Ok(())
            }

            #[inline(always)]
            fn write_null(to: &mut Builder) {
                to.push(false, &[0; $width]);
            }
        }
    )*};
}

fixed_width! {
    bool, "bool", 1, |value| [u8::from(value)];
    i64, "int", 8, |value| value.to_le_bytes();
    f64, "float", 8, |value| value.to_le_bytes();
    Timestamp, "timestamp", 8, |value| value.micros.to_le_bytes();
}

macro_rules! strings {
    ($($ty:ty),*) => {$(
        impl Output for $ty {
            const TYPE: &'static str = "string";

            #[inline(always)]
            fn write(self, to: &mut Builder) -> Result<(), String> {
                to.push_text(&self);
                Ok(())
            }

            #[inline]
            fn write_null(to: &mut Builder) {
                to.push_text("");
            }
        }

        impl Item for $ty {
            const LIST: &'static str = "string[]";
        }
    )*};
}

strings!(&str, String, Cow<'_, str>);

impl Item for i64 {
    const LIST: &'static str = "int[]";
}

impl Item for f64 {
    const LIST: &'static str = "float[]";
}

impl<T: Item> Item for Option<T> {
    const LIST: &'static str = T::LIST;
}

fn write_list<T: Item>(items: impl IntoIterator<Item = T>, to: &mut Builder) -> Result<(), String> {
    let builder = to.items();
    items.into_iter().try_for_each(|item| item.write(builder))?;
    to.end_list(true);
    Ok(())
}

impl<T: Item> Output for Vec<T> {
    const TYPE: &'static str = T::LIST;

    fn write(self, to: &mut Builder) -> Result<(), String> {
        write_list(self, to)
    }

    fn write_null(to: &mut Builder) {
        to.end_list(false);
    }
}

impl<T: Item> Output for &[T] {
    const TYPE: &'static str = T::LIST;

    fn write(self, to: &mut Builder) -> Result<(), String> {
        write_list(self.iter().cloned(), to)
    }

    fn write_null(to: &mut Builder) {
        to.end_list(false);
    }
}

impl<T: Output> Output for Option<T> {
    const TYPE: &'static str = T::TYPE;

    #[inline(always)]
    fn write(self, to: &mut Builder) -> Result<(), String> {
        match self {
            Some(value) => value.write(to)?,
            None => T::write_null(to),
        }
        Ok(())
    }

    #[inline(always)]
    fn write_null(to: &mut Builder) {
        T::write_null(to);
    }
}

impl<T: Output, E: Display> Output for Result<T, E> {
    const TYPE: &'static str = T::TYPE;

    #[inline(always)]
    fn write(self, to: &mut Builder) -> Result<(), String> {
        self.map_err(|error| error.to_string())?.write(to)
    }

    #[inline(always)]
    fn write_null(to: &mut Builder) {
        T::write_null(to);
    }
}
