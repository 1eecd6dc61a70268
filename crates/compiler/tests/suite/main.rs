//! The expected values come from CPython, which `oracle.py` runs.

mod mutants;
mod programs;
mod refusals;
mod support;
mod transforms;

macro_rules! corpus {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            super::support::check_corpus(stringify!($name));
        }
    )*};
}

mod corpus {
    corpus!(geo text calendars prices vectors checksums numbers containers control patterns);
}
