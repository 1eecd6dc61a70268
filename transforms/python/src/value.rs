//! A value of any type, and the objects that one may point to.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::slice;

use skewless_compiler_abi::Kind;
use skewless_compiler_abi::layout::*;

use crate::arena::arena;

/// Two are equal if they are the same object.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Value(u64);

#[derive(Clone, Copy)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Value {
    pub const NONE: Value = Value::small(Kind::None, 0);

    pub const fn small(kind: Kind, payload: u32) -> Value {
        Value(kind.tag() | payload as u64)
    }

    #[inline(always)]
    pub fn of<T>(kind: Kind, object: &'static T) -> Value {
        Value::small(kind, std::ptr::from_ref(object) as u32)
    }

    #[inline(always)]
    pub fn new<T: 'static>(kind: Kind, object: T) -> Value {
        Value::of(kind, arena().alloc(object))
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.0 {
            ..FIRST_TAGGED => Kind::Float,
            WIDE_INT.. => Kind::Int,
            _ => Kind::ALL[(self.0 >> 32) as u8 as usize],
        }
    }

    #[inline(always)]
    pub fn payload(self) -> u32 {
        self.0 as u32
    }

    /// The compiler has checked the kind, or else the caller has.
    #[inline(always)]
    pub fn object<T>(self) -> &'static T {
        // SAFETY: each kind points to one type of object, which lasts as long as the value is used.
        unsafe { &*(self.payload() as *const T) }
    }

    #[inline(always)]
    pub fn number(self) -> Option<Number> {
        Some(match self.kind() {
            Kind::Float => Number::Float(f64::from_bits(self.0)),
            Kind::Int if self.0 >= SMALL_INT => Number::Int((self.0 as i64) << 16 >> 16),
            Kind::Int | Kind::NumpyInt => Number::Int(*self.object()),
            Kind::NumpyFloat => Number::Float(*self.object()),
            Kind::Bool | Kind::NumpyBool => Number::Int(self.payload().into()),
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn int(self) -> i64 {
        if let Some(Number::Int(int)) = self.number() { int } else { unreachable!() }
    }

    #[inline(always)]
    pub fn float(self) -> f64 {
        match self.number() {
            Some(Number::Int(int)) => int as f64,
            Some(Number::Float(float)) => float,
            None => unreachable!(),
        }
    }

    #[inline(always)]
    pub fn text(self) -> &'static str {
        self.object::<Str>().text()
    }

    #[inline(always)]
    pub fn items(self) -> &'static [Value] {
        self.object::<List>().items()
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::small(Kind::Bool, truth.into())
    }
}

impl From<i64> for Value {
    #[inline(always)]
    fn from(int: i64) -> Value {
        match int << 16 >> 16 == int {
            true => Value(SMALL_INT | (int as u64 & SMALL_INT_BITS)),
            false => Value(WIDE_INT | u64::from(Value::new(Kind::Int, int).payload())),
        }
    }
}

impl From<f64> for Value {
    #[inline(always)]
    fn from(float: f64) -> Value {
        Value(if float.is_nan() { CANONICAL_NAN } else { float.to_bits() })
    }
}

impl From<&'static str> for Value {
    fn from(text: &'static str) -> Value {
        let chars = if text.is_ascii() { text.len() } else { text.chars().count() };
        Value::new(Kind::Str, Str::new(text.as_bytes(), chars))
    }
}

impl From<&'static [u8]> for Value {
    fn from(bytes: &'static [u8]) -> Value {
        Value::new(Kind::Bytes, Str::new(bytes, bytes.len()))
    }
}

impl From<crate::arena::Buffer> for Value {
    fn from(text: crate::arena::Buffer) -> Value {
        text.into_bump_str().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::from(&*arena().alloc_str(&text))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NONE, Into::into)
    }
}

/// A string, or bytes.
#[repr(C)]
pub struct Str {
    start: *const u8,
    size: usize,
    pub chars: usize,
    /// Spare bytes after the end, so that adding to a string over and over takes linear time.
    room: Cell<usize>,
    /// The last code point that was sought, and its offset, for the same reason.
    pub cursor: Cell<[usize; 2]>,
}

const _: () = assert!(size_of::<Str>() == STR_BYTES);

impl Str {
    #[inline(always)]
    pub fn new(bytes: &'static [u8], chars: usize) -> Str {
        Str {
            start: bytes.as_ptr(),
            size: bytes.len(),
            chars,
            room: 0.into(),
            cursor: [0; 2].into(),
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &'static [u8] {
        // SAFETY: it was made from such a slice.
        unsafe { slice::from_raw_parts(self.start, self.size) }
    }

    #[inline(always)]
    pub fn text(&self) -> &'static str {
        // SAFETY: a value of the kind `Str` is made only from UTF-8.
        unsafe { str::from_utf8_unchecked(self.bytes()) }
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.size == self.chars
    }

    pub fn concat(&self, other: &Str) -> Str {
        let size = self.size + other.size;
        let mut joined = Str { size, ..Str::new(self.bytes(), self.chars + other.chars) };
        // SAFETY: the room is allocated, and only the one string that holds it writes there.
        unsafe {
            if let Some(left) = self.room.take().checked_sub(other.size) {
                joined.room.set(left);
            } else {
                let room = size / 2 + 16;
                let start =
                    arena().alloc_layout(std::alloc::Layout::array::<u8>(size + room).unwrap());
                start.as_ptr().copy_from_nonoverlapping(self.start, self.size);
                (joined.start, joined.room) = (start.as_ptr(), room.into());
            }
            joined
                .start
                .cast_mut()
                .add(self.size)
                .copy_from_nonoverlapping(other.start, other.size);
        }
        joined
    }
}

/// A list, a tuple, or the like. Compiled code reads the first two words.
#[repr(C)]
pub struct List {
    start: Cell<*mut Value>,
    len: Cell<usize>,
    capacity: Cell<usize>,
    /// Of an array that NumPy would have let share its memory with another.
    pub is_shared: Cell<bool>,
}

impl List {
    pub fn with_capacity(capacity: usize) -> List {
        let layout = std::alloc::Layout::array::<Value>(capacity).unwrap();
        let start = arena().alloc_layout(layout).as_ptr().cast::<Value>();
        List {
            start: start.into(),
            len: 0.into(),
            capacity: capacity.into(),
            is_shared: false.into(),
        }
    }

    /// # Safety
    /// So many values lie there, aligned, which nothing else uses while the list lives.
    pub unsafe fn over(start: *mut Value, len: usize) -> List {
        List { start: start.into(), len: len.into(), capacity: len.into(), is_shared: false.into() }
    }

    /// The slice is not to be kept across a change to the list.
    #[inline(always)]
    pub fn items(&self) -> &'static [Value] {
        // SAFETY: the first `len` have been written.
        unsafe { slice::from_raw_parts(self.start.get(), self.len.get()) }
    }

    /// No other slice of the list is to be in use.
    #[inline(always)]
    pub fn items_mut(&self) -> &'static mut [Value] {
        // SAFETY: the first `len` have been written, and each caller holds one slice.
        unsafe { slice::from_raw_parts_mut(self.start.get(), self.len.get()) }
    }

    #[inline(always)]
    pub fn push(&self, item: Value) {
        let len = self.len.get();
        if len == self.capacity.get() {
            self.grow();
        }
        // SAFETY: there is room for it.
        unsafe { self.start.get().add(len).write(item) };
        self.len.set(len + 1);
    }

    #[cold]
    fn grow(&self) {
        let larger = List::with_capacity((self.len.get() * 2).max(8));
        // SAFETY: the new room is larger, and apart.
        unsafe { larger.start.get().copy_from_nonoverlapping(self.start.get(), self.len.get()) };
        self.start.swap(&larger.start);
        self.capacity.swap(&larger.capacity);
    }

    pub fn truncate(&self, len: usize) {
        self.len.set(len.min(self.len.get()));
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> List {
        let items = items.into_iter();
        let list = List::with_capacity(items.size_hint().0);
        items.for_each(|item| list.push(item.into()));
        list
    }
}

impl From<List> for Value {
    fn from(list: List) -> Value {
        Value::new(Kind::List, list)
    }
}
