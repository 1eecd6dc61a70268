//! A column with no declared type, whose files or lines give it several.

use std::path::Path;
use std::sync::Arc;

use skewless_core::convert::push_text;
use skewless_core::defs::Csv;
use skewless_core::{Column, Type, format};
use skewless_io::{
    Cells, Columns, Output, Rows, Schema, arrow_field, source_columns, source_rows, stored_type,
    to_column,
};

/// The type and the values that the only column is passed through in.
fn passed_through(path: &Path) -> String {
    let reader = Rows::from(path).open(&[], Columns::All).unwrap();
    let ty = stored_type(reader.binder.schema().field(0)).unwrap();
    let columns = reader.map(|chunk| to_column(chunk.unwrap().given.column(0), ty).unwrap());
    let values = columns.flat_map(|column| column.iter().map(format::text).collect::<Vec<_>>());
    format!("{ty}: {}", values.collect::<Vec<_>>().join(" "))
}

fn write_parquet(path: &Path, (ty, text): (Type, &str)) {
    let mut column = Column::new(ty);
    push_text(&mut column, text).unwrap();
    let mut output =
        Output::create(path, Arc::new(Schema::new(vec![arrow_field("x", ty)]))).unwrap();
    output.write(output.encoder().encode(1, &[Cells::Computed(&column)]).unwrap()).unwrap();
    output.commit().unwrap();
}

#[test]
fn files_and_json_lines_widen_alike() {
    use Type::{Bool, Float, FloatList, Int, IntList, String};
    for (first, second, common, expected) in [
        ((Int, "7"), (Float, "0.5"), Some(Float), "float: 7.0 0.5"),
        ((Int, "7"), (String, "a"), Some(String), "string: 7 a"),
        ((IntList, "[7]"), (FloatList, "[0.5]"), Some(FloatList), "float[]: [7.0] [0.5]"),
        ((Int, "7"), (Bool, "true"), None, "string: 7 true"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        write_parquet(&folder.path().join("a.parquet"), first);
        write_parquet(&folder.path().join("b.parquet"), second);
        let parts = source_rows(folder.path(), "*.parquet", &Csv::default()).unwrap();
        assert_eq!(source_columns(&parts).unwrap(), [("x".into(), common)]);
        assert_eq!(passed_through(folder.path()), expected);

        let line = |(ty, text): (Type, &str)| match ty {
            String => format!("{{\"x\": {text:?}}}\n"),
            _ => format!("{{\"x\": {text}}}\n"),
        };
        let lines = folder.path().join("c.jsonl");
        std::fs::write(&lines, line(first) + &line(second)).unwrap();
        assert_eq!(passed_through(&lines), expected);
    }
}

#[test]
fn json_stays_text_where_widening_would_change_a_value() {
    for values in [["9007199254740993", "0.5"], ["[1]", "[\"a\"]"], ["[9007199254740993]", "[0.5]"]]
    {
        let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
        std::fs::write(&file, values.map(|value| format!("{{\"x\": {value}}}\n")).concat())
            .unwrap();
        assert_eq!(passed_through(file.path()), format!("string: {}", values.join(" ")));
    }
}

#[test]
fn files_are_refused_where_widening_would_change_a_value() {
    use Type::{Float, FloatList, Int, IntList};
    for (long, fraction) in [
        ((Int, "9007199254740993"), (Float, "0.5")),
        ((IntList, "[9007199254740993]"), (FloatList, "[0.5]")),
    ] {
        let folder = tempfile::tempdir().unwrap();
        write_parquet(&folder.path().join("a.parquet"), long);
        write_parquet(&folder.path().join("b.parquet"), fraction);
        let mut reader = Rows::from(folder.path()).open(&[], Columns::All).unwrap();
        let error = reader.next().unwrap().err().unwrap().to_string();
        assert!(error.contains("a.parquet, row 1: column `x`: it has more digits"), "{error}");
    }
}
