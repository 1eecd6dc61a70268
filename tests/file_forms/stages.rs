//! The stages that Spark runs read a source's files one by one, and get the same values.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int64Type};
use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch};
use skewless::distributed::{Goal, Job, Origin, Stage};
use skewless::{Field, Project, Rows, Type};
use skewless_core::format;

use super::project;
use crate::support::Sandbox;

fn run(job: &Arc<Job>, stage: Stage, input: Vec<RecordBatch>) -> Vec<RecordBatch> {
    job.clone().run(stage, 0, Box::new(input.into_iter().map(Ok))).map(Result::unwrap).collect()
}

/// One message to a batch, in the order that a shuffle gives.
fn shuffled(batches: Vec<RecordBatch>) -> Vec<RecordBatch> {
    let rows =
        batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| batch.slice(row, 1)));
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| {
        (
            row["to"].as_primitive::<Int64Type>().value(0),
            row["kind"].as_primitive::<Int8Type>().value(0),
        )
    });
    rows
}

/// The features of ids 1 and 2, as text, given the table's records.
fn features(job: &Arc<Job>, records: Vec<RecordBatch>) -> Vec<Vec<String>> {
    let times: ArrayRef = Arc::new(arrow_array::StringArray::from(vec!["2024-04-01"; 2]));
    let rows = RecordBatch::try_from_iter([("id", numbers([1, 2])), ("t", times)]).unwrap();
    let messages = [run(job, Stage::Start, vec![rows]), records].concat();
    let splits = run(job, Stage::Split, run(job, Stage::Sample, messages.clone()));
    let with_splits = |message: RecordBatch| {
        let own = ["to", "kind", "body"].map(|name| (name, message[name].clone()));
        RecordBatch::try_from_iter(own.into_iter().chain([("splits", splits[0]["body"].clone())]))
            .unwrap()
    };
    let routed = run(job, Stage::Route, shuffled(messages).into_iter().map(with_splits).collect());
    let answers = run(job, Stage::Answer, shuffled(routed));
    let result = run(job, Stage::Finish, shuffled(answers)).remove(0);
    let fields =
        [("x.at_seen", Type::Timestamp), ("x.price", Type::Float), ("x.kind", Type::String)];
    let result =
        Rows::from(result).read(&fields.map(|(name, ty)| Field::new(name, ty)), 2).unwrap();
    result.columns.iter().map(|column| column.iter().map(format::text).collect()).collect()
}

fn numbers(numbers: [i64; 2]) -> ArrayRef {
    Arc::new(Int64Array::from(numbers.to_vec()))
}

fn job(sandbox: &Sandbox, origin: Option<Origin>) -> Arc<Job> {
    let origins = BTreeMap::from_iter(origin.map(|origin| ("t".to_owned(), origin)));
    let project = Project::open(sandbox.path("")).unwrap();
    Arc::new(
        Job::from_bytes(&project.distribute(Goal::Dataset(&"m".into()), &origins, 1).unwrap())
            .unwrap(),
    )
}

const SETTINGS: &str = "csv = { decimal = ',', dates = 'dmy' }";
const EXPECTED: [[&str; 2]; 3] =
    [["2024-03-01T09:00:00Z", "2024-03-13T21:05:00Z"], ["1200.0", ""], ["café", "0042"]];

#[test]
fn files_that_travel_keep_their_partitions_settings_and_added_columns() {
    let old = "[models.old]\nrequest = { id = 'int', at = 'timestamp' }\nfeatures = ['id']";
    let sandbox = project("t", &format!("{SETTINGS}\n{old}"))
        .with("old.csv", "id,at\n2,2024-03-13 21:05\n")
        .with("t/kind=caf%C3%A9/0.csv", "id,at,price\n1,01/03/2024 09:00,1.200\n");
    sandbox.ok("dataset old old.csv -o t/kind=0042/0.csv.gz");
    let job = job(&sandbox, None);
    drop(sandbox);
    let files = RecordBatch::try_from_iter([("n", numbers([0, 1]))]).unwrap();
    assert_eq!(features(&job, run(&job, Stage::LocalFiles { table: 0 }, vec![files])), EXPECTED);
}

#[test]
fn files_that_the_engine_fetches_get_their_partitions_and_the_tables_settings() {
    let job = job(&project("t", SETTINGS), Some(Origin::Fetched));
    let binary = |texts: [&str; 2]| Arc::new(BinaryArray::from_iter_values(texts)) as ArrayRef;
    let paths = binary(["s3a://b/t/kind=0042/0.csv", "s3a://b/t/kind=caf%C3%A9/0.csv"]);
    let contents =
        binary(["id,at,price\n2,13/03/2024 21:05,\n", "id,at,price\n1,01/03/2024 09:00,1.200\n"]);
    let files = RecordBatch::try_from_iter([
        ("n", numbers([0, 1])),
        ("path", paths),
        ("content", contents),
    ]);
    assert_eq!(
        features(&job, run(&job, Stage::FetchedFiles { table: 0 }, vec![files.unwrap()])),
        EXPECTED
    );
}
