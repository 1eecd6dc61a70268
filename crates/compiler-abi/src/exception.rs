//! The built-in classes of exceptions.

macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident $(: $base:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ExceptionClass {
            $($(#[$doc])* $class,)*
        }

        impl ExceptionClass {
            pub const ALL: &[ExceptionClass] = &[$(ExceptionClass::$class,)*];

            pub fn name(self) -> &'static str {
                [$(stringify!($class),)*][self as usize]
            }

            /// A bit for the class, and for each that it inherits from.
            pub const fn lineage(self) -> u64 {
                match self {
                    $(Self::$class => self.bit() $(| Self::$base.lineage())?,)*
                }
            }
        }
    };
}

classes! {
    /// CPython would have gone on, so no handler may catch it and give some other result.
    Unsupported,
    BaseException,
    Exception: BaseException,
    ArithmeticError: Exception,
    AssertionError: Exception,
    AttributeError: Exception,
    ImportError: Exception,
    LookupError: Exception,
    IndexError: LookupError,
    KeyError: LookupError,
    NameError: Exception,
    NotImplementedError: RuntimeError,
    OSError: Exception,
    OverflowError: ArithmeticError,
    PatternError: Exception,
    RuntimeError: Exception,
    StatisticsError: ValueError,
    StopIteration: Exception,
    TypeError: Exception,
    UnboundLocalError: NameError,
    UnicodeError: ValueError,
    UnicodeDecodeError: UnicodeError,
    UnicodeEncodeError: UnicodeError,
    ValueError: Exception,
    ZeroDivisionError: ArithmeticError,
    ZoneInfoNotFoundError: KeyError,
}

impl ExceptionClass {
    pub const fn bit(self) -> u64 {
        1 << self as u32
    }
}
