//! How a value of any type fits in 64 bits.
//!
//! A float is itself, and its only NaN is the canonical one. That leaves the other NaNs for the
//! rest: an int of 48 bits, or a kind in the high word and an address or a number in the low one.

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $name:literal,)*) => {
        /// The class of a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind,)*];

            /// As Python's messages have it.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            /// As the compiler's library has it.
            pub fn variant(self) -> &'static str {
                [$(stringify!($kind),)*][self as usize]
            }
        }
    };
}

kinds! {
    None "NoneType",
    Bool "bool",
    Int "int",
    Float "float",
    NumpyBool "numpy.bool",
    NumpyInt "numpy.int64",
    NumpyFloat "numpy.float64",
    Str "str",
    Bytes "bytes",
    List "list",
    Tuple "tuple",
    /// A list that was made from a set, so that nothing may depend on its order.
    Bag "list from a set",
    Array "numpy.ndarray",
    Range "range",
    Dict "dict",
    Counter "Counter",
    Set "set",
    Keys "dict_keys",
    Values "dict_values",
    Items "dict_items",
    Date "datetime.date",
    DateTime "datetime.datetime",
    Time "datetime.time",
    TimeDelta "datetime.timedelta",
    Zone "datetime.tzinfo",
    Pattern "re.Pattern",
    Match "re.Match",
    Hash "_hashlib.HASH",
    Exception "Exception",
}

pub const CANONICAL_NAN: u64 = 0x7ff8 << 48;
/// Every value below this is a float.
pub const FIRST_TAGGED: u64 = 0xfff8 << 48;
/// With the address of an int that needs more than 48 bits. Every value from here on is an int.
pub const WIDE_INT: u64 = 0xfff8_ffff << 32;
pub const SMALL_INT: u64 = 0xfff9 << 48;
pub const SMALL_INT_BITS: u64 = (1 << 48) - 1;

impl Kind {
    /// The high word of its values, unless it is `Int` or `Float`.
    pub const fn tag(self) -> u64 {
        FIRST_TAGGED | (self as u64) << 32
    }
}

/// A string or bytes starts with words for its address, its bytes and its code points, and has
/// zeros for the rest of this size.
pub const STR_BYTES: usize = 24;
