#![no_main]

use skewless_core::{Batch, Field, Kind, Type};
use skewless_io::{Bounds, Columnar, JsonReader, Rows};

const BOUNDS: Bounds = Bounds { rows: 10_000, bytes: 16 << 20 };

// An input is a letter for its format, and then the body.
libfuzzer_sys::fuzz_target!(
    // Arrow's and Parquet's own panics are caught and become errors, so only one that escapes counts.
    init: std::panic::set_hook(Box::new(|_| {})),
    |input: &[u8]| {
        let names = ["flag", "count", "price", "name", "at", "prices", "counts", "names"];
        let types = [Type::Bool, Type::Int, Type::Float, Type::String, Type::Timestamp, Type::FloatList, Type::IntList, Type::StringList];
        let fields: Vec<_> = names.into_iter().zip(types).map(|(name, ty)| Field::new(name, ty).optional(true)).collect();
        let read = match input {
            [b'c', body @ ..] => Rows::Csv(body.into()).read(&fields, BOUNDS.rows),
            [b'p', body @ ..] => Columnar::Parquet.read(body.to_vec().into(), &fields, BOUNDS),
            [b'a', body @ ..] => Columnar::ArrowStream.read(body.to_vec().into(), &fields, BOUNDS),
            body => {
                let mut rows = Batch::for_fields(&fields);
                JsonReader::new(&fields).read(body, BOUNDS.rows, &mut rows).map(|_| rows)
            }
        };
        match read {
            Ok(rows) => assert!(rows.columns.iter().all(|column| [1, rows.rows].contains(&column.len())) || rows.rows == 0),
            Err(error) => assert!(matches!(error.kind(), Kind::Input | Kind::TooLarge | Kind::Unsupported), "{error}"),
        }
    }
);
