//! Protobuf topics. The descriptor and the messages are spelt out here in the wire format.

use serde_json::json;

use crate::cluster::Cluster;
use crate::project::*;
use crate::support::{Sandbox, assert_mentions};

const TABLE: &str = r#"
[tables.clicks]
topic = { name = "clicks", format = "protobuf", descriptor = "shop.pb", message = "shop.Click" }
keys = { user = "int" }
time = "at"
columns = { amount = "int", price = "float", kind = "string", items = "int[]", note = "string?" }

[models.latest]
request = { user = "int", t = "timestamp" }
time = "t"
features = ["c.at", "c.amount", "c.price", "c.kind", "c.items", "c.note"]
lookups.c = { table = "clicks" }
"#;

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    [bytes, vec![value as u8]].concat()
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn bytes(field: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
    let value = value.as_ref();
    [&varint(field << 3 | 2), &varint(value.len() as u64), value].concat()
}

/// A `FileDescriptorSet`, with the field numbers and type codes of `descriptor.proto`.
fn descriptor() -> Vec<u8> {
    let (double, int64, uint64, int32, message, blob, choice) = (1, 3, 4, 5, 11, 12, 14);
    let (single, repeated) = (1, 3);
    let field = |name: &str, tag, label, ty, type_name: &str| {
        let named = if type_name.is_empty() { Vec::new() } else { bytes(6, type_name) };
        bytes(2, [bytes(1, name), number(3, tag), number(4, label), number(5, ty), named].concat())
    };
    let declare =
        |name: &str, fields: &[Vec<u8>]| bytes(4, [bytes(1, name), fields.concat()].concat());
    let file = |name: &str, package: &str, parts: &[Vec<u8>]| {
        bytes(1, [bytes(1, name), bytes(2, package), parts.concat(), bytes(12, "proto3")].concat())
    };
    let (timestamp, wrappers) =
        ("google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto");
    let instant = [field("seconds", 1, single, int64, ""), field("nanos", 2, single, int32, "")];
    let wrapped = [field("value", 1, single, double, "")];
    let click = [
        field("user", 1, single, int64, ""),
        field("at", 2, single, message, ".google.protobuf.Timestamp"),
        field("amount", 3, single, uint64, ""),
        field("price", 4, single, message, ".google.protobuf.DoubleValue"),
        field("kind", 5, single, choice, ".shop.Kind"),
        field("items", 6, repeated, int32, ""),
        field("image", 7, single, blob, ""),
    ];
    let value = |name: &str, tag| bytes(2, [bytes(1, name), number(2, tag)].concat());
    let kind = bytes(5, [bytes(1, "Kind"), value("VIEW", 0), value("BUY", 1)].concat());
    let viewed = [field("User", 1, single, int64, ""), field("at", 2, single, int64, "")];
    let nested = bytes(3, [bytes(1, "Part"), viewed.concat()].concat());
    let view = declare("View", &[viewed.concat(), nested]);
    let shop = [bytes(3, timestamp), bytes(3, wrappers), declare("Click", &click), view, kind];
    [
        file(timestamp, "google.protobuf", &[declare("Timestamp", &instant)]),
        file(wrappers, "google.protobuf", &[declare("DoubleValue", &wrapped)]),
        file("shop.proto", "shop", &shop),
    ]
    .concat()
}

fn shop(cluster: &Cluster) -> Sandbox {
    project(cluster, TABLE).with("shop.pb", descriptor())
}

#[test]
fn fields_bind_by_name_and_keep_their_meaning() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = shop(&cluster);
    sandbox.ok("publish");
    let at = bytes(2, [number(1, 1_577_836_800), number(2, 123_456_789)].concat());
    let price = bytes(4, [&[1 << 3 | 1][..], &0.1f64.to_le_bytes()].concat());
    let (amount, unknown) = (number(3, (1 << 53) + 1), number(99, 1));
    let full = [number(1, 1), at.clone(), amount, price, number(5, 1), bytes(6, [3, 4]), unknown];
    let registry_header = vec![0, 0, 0, 0, 7, 0];
    let bare = [registry_header, number(1, 2), at.clone()];
    let too_large = [number(1, 3), at, number(3, u64::MAX)];
    let values = [full.concat(), bare.concat(), too_large.concat(), vec![0x12, 0x7f]];
    cluster.send("clicks", values.map(|value| (0, value)));
    assert_eq!(catch_up(&sandbox, "")["events"], 2);

    let asked = r#"{"instances": [{"user": 1}, {"user": 2}]}"#;
    let features = sandbox.serve("").post("/features/latest", asked)["features"].take();
    let at = "2020-01-01T00:00:00.123456Z";
    let expected = json!([
        { "c.at": at, "c.amount": 9007199254740993i64, "c.price": 0.1, "c.kind": "BUY", "c.items": [3, 4], "c.note": null },
        { "c.at": at, "c.amount": 0, "c.price": null, "c.kind": "VIEW", "c.items": [], "c.note": null },
    ]);
    assert_eq!(features, expected);
    let letters = dead_letters(&sandbox, "clicks");
    assert_mentions(letters[0]["reason"].as_str().unwrap(), &["`amount`", "64 bits"]);
    assert_mentions(letters[1]["reason"].as_str().unwrap(), &["invalid Protobuf"]);
}

#[test]
fn a_column_may_lie_inside_a_message() {
    let cluster = Cluster::with_topic("clicks", 1);
    let table =
        TABLE.replace(r#"note = "string?""#, r#"note = { type = "int", path = "at.nanos" }"#);
    let sandbox = project(&cluster, &table).with("shop.pb", descriptor());
    sandbox.ok("publish");
    cluster.send(
        "clicks",
        [(0, [number(1, 1), bytes(2, [number(1, 1_577_836_800), number(2, 7)].concat())].concat())],
    );
    assert_eq!(catch_up(&sandbox, "")["events"], 1);
    assert_eq!(sandbox.serve("").features("latest", "user\n1\n")[0]["c.note"], "7");
}

/// Confluent's framing: a zero, the schema's id, and the type's indexes as counted zigzag varints.
fn framed(schema: u8, indexes: &[u8], user: u64) -> (i32, Vec<u8>) {
    (0, [&[0, 0, 0, 0, schema], indexes, &number(1, user), &number(2, 1_577_836_800_123)].concat())
}

#[test]
fn a_registrys_header_must_name_the_tables_type() {
    let cluster = Cluster::with_topic("clicks", 1);
    let (first, second, nested) = (&[0][..], &[2, 2][..], &[4, 2, 0][..]);
    let unknown = framed(7, &[2, 10], 5);
    let framed =
        [framed(7, first, 1), framed(7, second, 2), framed(7, nested, 3), framed(8, second, 4)];
    cluster.send("clicks", framed.into_iter().chain([unknown]));
    let stream = |message: &str, settings: &str| {
        let table = TABLE
            .replace("\"shop.Click\"", &format!("\"{message}\"{settings}"))
            .replace("time = \"at\"", "time = \"at\"\nepoch = \"ms\"")
            .replace("\"int\", price = \"float\", kind = \"string\", items = \"int[]\"", "\"int?\"")
            .replace("\"c.price\", \"c.kind\", \"c.items\", ", "");
        let sandbox = project(&cluster, &table).with("shop.pb", descriptor());
        sandbox.ok("publish");
        let counts = catch_up(&sandbox, "");
        let rows = sandbox.serve("").features("latest", r#"{"inputs": {"user": [1, 2, 3, 4, 5]}}"#);
        let is_stored = |user: &usize| rows[user - 1]["c.at"] == "2020-01-01T00:00:00.123Z";
        let stored: Vec<_> = (1..=5).filter(is_stored).collect();
        (json!([stored, counts["other_types"], counts["dead_letters"]]), sandbox)
    };
    assert_eq!(stream("shop.View.Part", ", skip_other_types = true").0, json!([[3], 4, 0]));
    let (outcome, sandbox) = stream("shop.View", ", schema_ids = [7]");
    assert_eq!(outcome, json!([[2], 0, 4]));
    let reasons = ["`shop.Click`, not `shop.View`", "`shop.View.Part`", "schema 8", "message [5]"];
    for (letter, reason) in dead_letters(&sandbox, "clicks").iter().zip(reasons) {
        assert_mentions(letter["reason"].as_str().unwrap(), &[reason, "skip_other_types"]);
    }
}

#[test]
fn a_tombstone_deletes_and_an_erased_key_is_found_in_a_dead_letter() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = shop(&cluster);
    sandbox.ok("publish");
    let click =
        |user, amount| [number(1, user), bytes(2, number(1, 1)), number(3, amount)].concat();
    let values = [click(1, 5), click(2, 6), click(3, u64::MAX), click(4, u64::MAX)];
    cluster.send("clicks", values.map(|value| (0, value)));
    catch_up(&sandbox, "");
    assert_eq!(sandbox.json("erase user=3")["dead_letters"], 1);
    assert_eq!(dead_letters(&sandbox, "clicks")[0]["offset"], 3);

    sandbox.edit("skewless.toml", "format =", "key = 'text', format =");
    cluster.send_keyed("clicks", [("1", None)]);
    assert_eq!(catch_up(&sandbox, "")["deleted"], 1);
    let rows = sandbox.serve("").features("latest", r#"{"inputs": {"user": [1, 2]}}"#);
    assert_eq!([&rows[0]["c.amount"], &rows[1]["c.amount"]], ["", "6"]);
}

#[test]
fn check_holds_the_table_to_the_descriptor() {
    let cluster = Cluster::with_topic("clicks", 1);
    let cases = [
        ("shop.pb", "absent.pb", &["can't read absent.pb"][..]),
        ("shop.pb", "skewless.toml", &["not a descriptor set", "protoc"]),
        ("shop.Click", "shop.Clack", &["no message `shop.Clack`", "`shop.Click`"]),
        ("\"string?\"", "\"string\"", &["has no field `note`", "`amount`"]),
        ("note = ", "image = \"string\", note = ", &["`shop.Click.image`", "bytes"]),
        ("amount = \"int\"", "amount = \"timestamp\"", &["`shop.Click.amount`", "unit"]),
        ("\"int[]\"", "\"int\"", &["`shop.Click.items`", "a list is not an int"]),
    ];
    for (old, new, words) in cases {
        let sandbox = shop(&cluster);
        sandbox.edit("skewless.toml", old, new);
        sandbox.fails("check", words);
    }
}
