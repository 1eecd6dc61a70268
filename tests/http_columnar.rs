//! Parquet and Arrow bodies: what they mean, and what happens to those that are damaged or expand.

use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    ArrayRef, DictionaryArray, Float32Array, Int32Array, Int64Array, ListArray, RecordBatch,
    RunArray, StringArray, StringViewArray, StructArray,
};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{DataType, Field};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use serde_json::{Value, json};
use skewless::{Kind, Rows, Type};

use crate::support::{Sandbox, Server, assert_mentions};

const PARQUET: &str = "application/vnd.apache.parquet";
const ARROW: &str = "application/vnd.apache.arrow.stream";
const PROJECT: &str = r#"
[tables.events]
keys = { id = "int" }
time = "at"
columns = { tag = "string" }

[models.m]
request = { id = "int?", x = "float?", tag = "string?", list = "int[]?" }
features = ["id", "x", "tag", "list"]

[models.latest]
request = { id = "int", at = "timestamp" }
time = "at"
lookups.event = { table = "events" }
features = ["event.tag"]
"#;

fn serve() -> (Sandbox, Server) {
    let sandbox = Sandbox::new(PROJECT);
    sandbox.ok("publish");
    let server = sandbox.serve("--max-body 2000000");
    (sandbox, server)
}

fn frame<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn parquet(rows: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let properties = Some(properties.build());
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), properties).unwrap();
    writer.write(rows).unwrap();
    writer.into_inner().unwrap()
}

fn stream(batches: &[RecordBatch]) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batches[0].schema()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

fn compressed(codec: Compression) -> WriterPropertiesBuilder {
    WriterProperties::builder().set_compression(codec)
}

fn tags_in(encoding: Encoding) -> WriterPropertiesBuilder {
    let plain = WriterProperties::builder().set_dictionary_enabled(false);
    plain.set_column_encoding("tag".into(), encoding)
}

const TAGS: [Option<&str>; 3] = [Some("a tag that is too long for a view"), None, Some("é")];

fn sample(tag: ArrayRef) -> RecordBatch {
    let list = [Some(vec![Some(1), None]), None, Some(vec![])];
    let inner = Arc::new(Field::new("inner", DataType::Int32, false));
    let extra = StructArray::from(vec![(inner, Arc::new(Int32Array::from(vec![1, 2, 3])) as _)]);
    frame([
        ("extra", Arc::new(extra)),
        ("tag", tag),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(list))),
        ("x", Arc::new(Float32Array::from(vec![0.5, f32::NAN, f32::NEG_INFINITY]))),
        ("id", Arc::new(Int64Array::from(vec![9007199254740993, 2, 3]))),
    ])
}

/// The same rows in each layout, encoding and compression.
fn bodies() -> Vec<(&'static str, Vec<u8>)> {
    let rows = sample(Arc::new(StringArray::from_iter(TAGS)));
    let parquets = [
        compressed(Compression::UNCOMPRESSED).set_max_row_group_row_count(Some(2)),
        compressed(Compression::SNAPPY),
        compressed(Compression::LZ4),
        compressed(Compression::LZ4_RAW),
        compressed(Compression::ZSTD(Default::default())),
        compressed(Compression::BROTLI(Default::default())),
        compressed(Compression::GZIP(Default::default()))
            .set_writer_version(WriterVersion::PARQUET_2_0),
        tags_in(Encoding::DELTA_LENGTH_BYTE_ARRAY),
        tags_in(Encoding::DELTA_BYTE_ARRAY),
        tags_in(Encoding::DELTA_BYTE_ARRAY).set_writer_version(WriterVersion::PARQUET_2_0),
    ];
    let streams = [
        stream(&[rows.slice(0, 1), rows.slice(1, 0), rows.slice(1, 2)]),
        stream(&[sample(Arc::new(StringViewArray::from_iter(TAGS)))]),
        stream(&[sample(Arc::new(DictionaryArray::<Int32Type>::from_iter(TAGS)))]),
        stream(&[sample(Arc::new(RunArray::<Int32Type>::from_iter(TAGS)))]),
    ];
    let parquets = parquets.map(|properties| (PARQUET, parquet(&rows, properties)));
    parquets.into_iter().chain(streams.map(|body| (ARROW, body))).collect()
}

fn send(server: &Server, content_type: &str, body: &[u8]) -> (u16, Value) {
    server.try_send("/features/m", content_type, body).expect("the server answers")
}

#[track_caller]
fn refuses(server: &Server, content_type: &str, body: &[u8], status: u16, words: &[&str]) {
    let (found, reply) = send(server, content_type, body);
    assert_eq!(found, status, "{:.300}", reply.to_string());
    assert_mentions(reply["message"].as_str().unwrap(), words);
}

fn mangle(body: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    const HUGE: [&[u8]; 4] =
        [b"\xff\xff\xff\x7f", b"\xfe\xff\xff\xff\x07", b"\0\0\0\0\0\x01\0\0", &[0xff; 8]];
    let mut body = body.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..body.len());
        match random.u8(..16) {
            0 => body.truncate(at + 1),
            1..6 => {
                body[at..].iter_mut().zip(random.choice(HUGE).unwrap()).for_each(|(a, b)| *a = *b)
            }
            6..11 => body[at] ^= 1 << random.u8(..8),
            _ => body[at] = random.u8(..),
        }
    }
    body
}

#[test]
fn every_layout_means_the_same() {
    let (_sandbox, server) = serve();
    let expected = json!([
        { "id": 9007199254740993u64, "x": 0.5, "tag": TAGS[0], "list": [1, null] },
        { "id": 2, "x": null, "tag": null, "list": null },
        { "id": 3, "x": "-Infinity", "tag": "é", "list": [] },
    ]);
    for (index, (content_type, body)) in bodies().into_iter().enumerate() {
        let (_, reply) = send(&server, content_type, &body);
        assert_eq!(reply["features"], expected, "body {index}: {reply}");
    }
}

#[test]
fn pushes_take_both_and_a_bad_value_names_its_row() {
    let (_sandbox, server) = serve();
    let text = |values: &[&str]| Arc::new(StringArray::from(values.to_vec())) as ArrayRef;
    let event = |id, tag| {
        frame([("id", text(&[id])), ("at", text(&["2024-01-01T10:00:00Z"])), ("tag", text(&[tag]))])
    };
    for (content_type, body) in [
        (PARQUET, parquet(&event("1", "first"), WriterProperties::builder())),
        (ARROW, stream(&[event("2", "second")])),
    ] {
        let pushed = server.try_send("/tables/events/rows?backfill=true", content_type, &body);
        assert_eq!(pushed.unwrap().1["rows"], 1);
    }
    let found = server.post("/features/latest", "id,at\n1,2024-01-02\n2,2024-01-02\n");
    assert_eq!(found["features"], json!([{ "event.tag": "first" }, { "event.tag": "second" }]));

    let body = stream(&[event("1", "a"), event("seven", "b")]);
    refuses(&server, ARROW, &body, 400, &["request, row 2", "`id`", "`seven`"]);
    refuses(&server, PARQUET, &body, 400, &["doesn't end as Parquet does"]);
    refuses(&server, ARROW, &body[..body.len() - 20], 400, &["cut short"]);
    refuses(&server, ARROW, &body.repeat(2), 400, &["after the end"]);
    refuses(&server, ARROW, b"ARROW1\0\0", 400, &["not a stream"]);
}

#[test]
fn a_small_body_that_stands_for_a_huge_one_is_a_413() {
    let (_sandbox, server) = serve();
    let zstd = || compressed(Compression::ZSTD(Default::default()));
    let zeros = frame([("id", Arc::new(Int64Array::from(vec![0; 100_001])))]);
    refuses(&server, PARQUET, &parquet(&zeros, zstd()), 413, &["100,000 rows"]);
    let runs = |rows: i64, text: &str| {
        let (ends, values) = (Int64Array::from(vec![rows]), StringArray::from(vec![text]));
        frame([("tag", Arc::new(RunArray::<Int64Type>::try_new(&ends, &values).unwrap()))])
    };
    refuses(&server, ARROW, &stream(&[runs(1 << 40, "a")]), 413, &["100,000 rows"]);

    let long = "x".repeat(100_000);
    let coded = |rows| {
        let values = Arc::new(StringArray::from(vec![&*long]));
        frame([("tag", Arc::new(DictionaryArray::new(Int32Array::from(vec![0; rows]), values)))])
    };
    let view = StringViewArray::from(vec![&*long]);
    let views = vec![view.views()[0]; 200];
    let views = StringViewArray::new(views.into(), view.data_buffers().to_vec(), None);
    let one_list = [Some(vec![None; 2_200_000])];
    let one_list = ListArray::from_iter_primitive::<Int32Type, _, _>(one_list);
    let one_string = StringArray::from(vec![long.repeat(200)]);
    for (content_type, body) in [
        (ARROW, stream(&[runs(100_000, &long)])),
        (ARROW, stream(&[coded(100_000)])),
        (ARROW, stream(&[frame([("tag", Arc::new(views))])])),
        (PARQUET, parquet(&coded(200), zstd())),
        (PARQUET, parquet(&coded(200), tags_in(Encoding::DELTA_BYTE_ARRAY))),
        (PARQUET, parquet(&frame([("list", Arc::new(one_list))]), zstd())),
        (PARQUET, parquet(&frame([("tag", Arc::new(one_string))]), zstd())),
    ] {
        refuses(&server, content_type, &body, 413, &["expands to more than"]);
    }

    let shared = json!({ "context": { "tag": &long[..30_000] }, "inputs": vec![json!({}); 9000] });
    server.refuses("/features/m", &shared.to_string(), 413, &["expands to more than"]);
}

#[test]
fn a_reply_that_repeats_a_large_stored_value_is_a_413() {
    let (_sandbox, server) = serve();
    let event = format!("id,at,tag\n1,2024-01-01T10:00:00Z,{}\n", "x".repeat(10_000));
    server.post("/tables/events/rows?backfill=true", &event);
    let rows = json!({ "context": { "at": "2024-01-02" }, "inputs": { "id": vec![1; 20_000] } });
    server.refuses("/features/latest", &rows.to_string(), 413, &["reply: it expands"]);
}

#[test]
fn a_page_that_understates_its_size_is_not_inflated() {
    let (_sandbox, server) = serve();
    let rows = frame([("tag", Arc::new(StringArray::from(vec!["x".repeat(500_000)])))]);
    for codec in [Compression::GZIP(Default::default()), Compression::BROTLI(Default::default())] {
        let mut body = parquet(&rows, compressed(codec));
        // After the magic and the page's type comes its size, whose third byte is its highest.
        assert_eq!((body[6], body[9]), (0x15, ((2 * 500_004) >> 14) as u8));
        body[9] = 1;
        refuses(&server, PARQUET, &body, 400, &["larger than it declares"]);
    }
}

#[test]
fn a_schema_deep_enough_to_overflow_the_stack_is_refused() {
    let (sandbox, server) = serve();
    // In Thrift: a version, then 30,000 required groups named `a`, each with one child.
    let groups = b"\x35\x00\x18\x01a\x15\x02\x00".repeat(30_000);
    let footer = [b"\x15\x02\x19\xfc\xb0\xea\x01", &groups[..], b"\x00"].concat();
    let body = [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    refuses(&server, PARQUET, &body, 400, &["nested too deeply"]);
    sandbox.write("deep.parquet", body);
    sandbox.fails("dataset m deep.parquet -o out.csv", &["deep.parquet", "nested too deeply"]);
}

#[test]
fn no_mangled_body_gets_a_500() {
    let (_sandbox, server) = serve();
    let mut random = fastrand::Rng::with_seed(5);
    for (round, (content_type, body)) in bodies().iter().cycle().take(4000).enumerate() {
        let (status, reply) = send(&server, content_type, &mangle(body, &mut random));
        assert!([200, 400, 413, 415].contains(&status), "round {round}: {reply}");
    }
}

#[test]
fn a_mangled_file_is_read_or_named_in_an_error() {
    let (sandbox, rows) = (Sandbox::empty(), sample(Arc::new(StringArray::from_iter(TAGS))));
    let mut arrow = FileWriter::try_new(Vec::new(), &rows.schema()).unwrap();
    arrow.write(&rows).unwrap();
    let files = [
        ("rows.arrow", arrow.into_inner().unwrap()),
        ("rows.parquet", parquet(&rows, WriterProperties::builder())),
    ];
    let fields = [("tag", Type::String), ("list", Type::IntList), ("id", Type::Int)]
        .map(|(name, ty)| skewless::Field::new(name, ty));
    let (mut random, mut refused) = (fastrand::Rng::with_seed(6), 0);
    for (name, sound) in files.iter().cycle().take(2000) {
        sandbox.write(name, mangle(sound, &mut random));
        if let Err(error) = Rows::File(sandbox.path(name)).read(&fields, 100) {
            assert!(matches!(error.kind(), Kind::Input | Kind::TooLarge), "{error}");
            assert_mentions(&error.to_string(), &[name]);
            refused += 1;
        }
    }
    assert!(refused > 500, "{refused}");
}
