//! Errors keep their sources, and hints are chosen by what failed, not by a message's text.

use std::error::Error as _;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use arrow_schema::ArrowError;
use parquet::errors::ParquetError;
use serde_json::json;
use skewless::Error;
use skewless_io::{Output, Rows, post_json};

use crate::support::{Sandbox, assert_mentions, finish};

fn error_of_reading(name: &str, contents: &[u8]) -> Error {
    let sandbox = Sandbox::empty().with(name, contents);
    Rows::File(sandbox.path(name)).read(&[], 10).err().unwrap()
}

#[test]
fn a_missing_file_has_the_systems_error() {
    let error = skewless_io::storage::read(&Sandbox::empty().path("absent.csv")).unwrap_err();
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::NotFound);
    assert_eq!(error.to_string().matches(&source.to_string()).count(), 1, "{error}");
}

#[test]
fn a_damaged_file_has_its_decoders_error() {
    let error = error_of_reading("a.parquet", b"PAR1\x00\x01\x00\x00\x00PAR1");
    assert!(error.find_source::<ParquetError>().is_some(), "{error}");
    let error = error_of_reading("a.arrow", b"ARROW1\0\0 and then no footer");
    assert!(error.find_source::<ArrowError>().is_some(), "{error}");
}

#[test]
fn no_source_quotes_a_secret_url() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = post_json(&format!("http://{closed}/hunter2"), &json!({})).unwrap_err();
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::ConnectionRefused);
    assert!(source.source().is_none() && !format!("{error} {source:?}").contains("hunter"));
}

/// What `skewless sql` says of a file `t`, whose `id` is too long for an int.
fn refusal(columns: &str, query: &str) -> String {
    let sandbox = Sandbox::new(&format!("[files.t]\nsource = \"t.parquet\"\n{columns}"));
    let valid: ArrayRef = Arc::new(StringArray::from(vec!["maybe"]));
    let id: ArrayRef = Arc::new(UInt64Array::from(vec![u64::MAX]));
    let batch = RecordBatch::try_from_iter([("valid", valid), ("id", id)]).unwrap();
    let mut output = Output::create(&sandbox.path("t.parquet"), batch.schema()).unwrap();
    output.write_arrays(batch.num_rows(), batch.columns()).unwrap();
    output.commit().unwrap();
    let finished = finish(sandbox.command("sql").arg(query));
    assert_eq!(finished.code, Some(1), "{}", finished.stdout);
    finished.stderr
}

#[test]
fn the_hint_for_long_numbers_is_for_the_column_that_failed() {
    assert_mentions(&refusal("", "SELECT * FROM t"), &["declare columns.id = \"string\""]);
    let other = refusal("columns = { valid = \"bool\" }", "SELECT * FROM t");
    assert!(other.contains("column `valid`") && !other.contains("columns.id"), "{other}");
}

#[test]
fn the_hint_for_an_unknown_column_is_for_that_error_alone() {
    const HINT: &str = "names keep their case";
    assert_mentions(&refusal("", "SELECT \"Valid\" FROM t"), &["No field named", HINT]);
    assert_mentions(&refusal("", "SELECT 1 FROM t WHERE nope > 1 ORDER BY nor"), &[HINT]);
    let other = refusal("", "SELECT CAST('No field named' AS INT) FROM t");
    assert!(other.contains("No field named") && !other.contains(HINT), "{other}");
}
