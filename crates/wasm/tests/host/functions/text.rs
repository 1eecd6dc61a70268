use crate::support::{Caller, assert_says, column, one};

#[test]
fn case_space_and_length_follow_unicode() {
    let mut text = Caller::standard("text");
    // As Python's `lower`, `strip` and `len` give them.
    let mixed = column(["Grand HOTEL", "ΟΔΟΣ İ ẞ Zürich"]);
    text.expect("lower", &[mixed], column(["grand hotel", "οδος i\u{307} ß zürich"]));
    let padded = column(["\t a b\n", "\u{a0}é\u{3000}", "  "]);
    text.expect("trim", &[padded], column([Some("a b"), Some("é"), None]));
    text.expect("length", &[column(["abc", "日本", "e\u{301}", "🦀"])], column([3, 2, 2, 1]));
}

#[test]
fn concat_takes_two_to_five_strings() {
    let parts = ["a", "b", "c", "d", "e"].map(one);
    for count in 2..=5 {
        Caller::standard("text").expect("concat", &parts[..count], one(&"abcde"[..count]));
    }
}

#[test]
fn sha256_matches_the_nist_examples() {
    let messages =
        ["abc", "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", &"a".repeat(1_000_000)];
    let digests = [
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1",
        "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0",
    ];
    Caller::standard("text").expect("sha256", &[column(messages)], column(digests));
}

#[test]
fn json_get_follows_json_pointers() {
    let document = r#" {"stops": ["Oslo", {"at": 1.50}], "": 0, "in/out": true, "x~y": 8, "~1": 9,
        "id": 12345678901234567890123, "none": null, "say": "a\"\u00e9\n", "\u0041": 1, "7": 7} "#;
    let mut text = Caller::standard("text");
    for (pointer, value) in [
        ("/stops", Some(r#"["Oslo", {"at": 1.50}]"#)),
        ("/stops/0", Some("Oslo")),
        ("/stops/1/at", Some("1.50")),
        ("/", Some("0")),
        ("/in~1out", Some("true")),
        ("/x~0y", Some("8")),
        ("/~01", Some("9")),
        ("/id", Some("12345678901234567890123")),
        ("/say", Some("a\"é\n")),
        ("/A", Some("1")),
        ("/7", Some("7")),
        ("/none", None),
        ("/absent", None),
        ("/stops/2", None),
        ("/stops/00", None),
        ("/stops/-", None),
        ("/stops/0/0", None),
    ] {
        text.expect("json_get", &[one(document), one(pointer)], one(value));
    }
}

#[test]
fn bad_json_is_null_but_a_bad_pointer_is_an_error() {
    let mut text = Caller::standard("text");
    let documents = column([r#"{"a": 1"#, r#"{"a": 1} x"#, "plain", &"[".repeat(100_000)]);
    text.expect("json_get", &[documents, one("/a")], column([None::<&str>; 4]));
    for pointer in ["a", "$.a", "/a~2", "/a~"] {
        let error = text.error("json_get", &[one("{}"), one(pointer)]);
        assert_says(&error, &format!("`{pointer}` isn't a JSON Pointer"));
    }
    assert_says(&text.error("json_get", &[one("{}"), one("/a".repeat(129))]), "over 128 steps");
}
