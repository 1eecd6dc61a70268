//! The server's bodies, statuses and limits.

use std::io::{Read, Write};

use serde_json::json;

use crate::support::{Sandbox, Server, csv_of, eventually};

const PROJECT: &str = r#"
[models.m]
request = { id = "int", x = "float", tag = "string?", list = "int[]?" }
features = ["id", "x", "tag", "list"]
"#;

fn serve(arguments: &str) -> (Sandbox, Server) {
    let sandbox = Sandbox::new(PROJECT);
    let server = sandbox.serve(arguments);
    (sandbox, server)
}

#[test]
fn every_form_of_body_means_the_same() {
    let (_sandbox, server) = serve("");
    let expected = json!({
        "features": [
            { "id": 9007199254740993u64, "x": "-Infinity", "tag": "42", "list": [1, null] },
            { "id": 3, "x": null, "tag": null, "list": null },
        ],
        "lookups": [{}, {}],
    });
    let records = r#"[{"id": 9007199254740993, "x": -Infinity, "tag": 42, "list": [1, null], "extra": {"a": []}}, {"x": NaN, "id": 3.0}]"#;
    let bodies = [
        &format!(r#"{{"dataframe_records": {records}}}"#),
        &format!(r#"{{"params": null, "instances": {records}}}"#),
        &format!(r#"{{"inputs": {records}}}"#),
        r#"{"inputs": {"id": ["9007199254740993", 3], "x": ["-Infinity", null], "tag": ["42", ""], "list": [[1.0, null], null]}}"#,
        r#"{"dataframe_split": {"index": [0, 1], "data": [[0, "42", -Infinity, 9007199254740993.0, "[1,null]"], [0, NaN, "", "3", NaN]],
            "columns": ["other", "tag", "x", "id", "list"]}}"#,
        "x,id,tag,list\n-inf,9007199254740993,42,\"[1,null]\"\nNA,3,,\n",
    ];
    for body in bodies {
        assert_eq!(server.post("/features/m", body), expected, "{body}");
    }
    assert_eq!(
        server.post("/features/m", r#"{"dataframe_records": []}"#),
        json!({ "features": [], "lookups": [] })
    );
    assert_eq!(server.features("m", r#"{"inputs": {"id": 1, "x": 2}}"#).len(), 1);
}

#[test]
fn bad_input_is_a_400_that_names_the_cause() {
    let (_sandbox, server) = serve("");
    let deep = format!(r#"{{"inputs": [{{"id": 1, "x": 1, "extra": {}}}]}}"#, "[".repeat(50_000));
    let examples: [(&str, &[&str]); 16] = [
        (
            r#"{"inputs": [{"id": 1, "x": 1}, {"id": 3.9, "x": 1}]}"#,
            &["request, row 2", "`id`", "`3.9`"],
        ),
        (r#"{"inputs": [{"id": 1, "x": 1}, {"id": 1}]}"#, &["row 2", "`x` is missing"]),
        (r#"{"inputs": [{"id": 1}]}"#, &["row 1", "`x` is missing"]),
        (r#"{"inputs": [{"id": 1, "x": 1, "id": 2}]}"#, &["`id` is given twice"]),
        (r#"{"inputs": [{"id": 1, "x": 1, "tag": 1.5}]}"#, &["`tag`", "`1.5` is not a string"]),
        (r#"{"inputs": [{"id": 1, "x": [1]}]}"#, &["`[1]` is not a float"]),
        (r#"{"inputs": [{"id": 1e30, "x": true}]}"#, &["64 bits"]),
        (r#"{"inputs": [[1, 2]]}"#, &["row 1", "JSON object"]),
        (r#"{"inputs": {"id": [1, 2], "x": [1]}}"#, &["`x` has 1 value"]),
        (
            r#"{"dataframe_split": {"columns": ["id", "x"], "data": [[1]]}}"#,
            &["row 1", "`columns` has 2"],
        ),
        (r#"{"dataframe_split": {"data": [[1, 2]]}}"#, &["no `columns`"]),
        (r#"{"inputs": [], "instances": []}"#, &["exactly one of"]),
        (r#"{"dataframe_record": []}"#, &["did you mean `dataframe_records`"]),
        (r#"{"inputs": []} x"#, &["invalid JSON"]),
        (&deep, &["invalid JSON"]),
        ("id,x\n1,2\nseven,2\n", &["request, row 2", "`seven`"]),
    ];
    examples.iter().for_each(|(body, words)| server.refuses("/features/m", body, 400, words));
}

#[test]
fn no_mangled_body_gets_a_500() {
    let (_sandbox, server) = serve("");
    let mut rng = fastrand::Rng::with_seed(3);
    let samples = [
        (
            "application/json",
            r#"{"context": {"tag": "a"}, "params": {"features": true}, "inputs": [{"id": 1, "x": -2.5e3, "list": [1]}, {"id": 2, "x": NaN}]}"#,
        ),
        (
            "application/json",
            r#"{"dataframe_split": {"data": [[1, 2, "\u00e9"]], "columns": ["id", "x", "tag"]}}"#,
        ),
        ("application/json", r#"{"inputs": {"id": [1, 2], "list": [[3], null], "x": ["1", 2]}}"#),
        ("text/csv", "id,x,list\n1,2,\"[3]\"\n4,5,\n"),
    ];
    for (content_type, sample) in samples.iter().cycle().take(2000) {
        let mut body = sample.as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..body.len());
            let piece = sample.as_bytes()[rng.usize(..sample.len())..]
                .iter()
                .take(rng.usize(..12))
                .copied();
            body.splice(
                at..body.len().min(at + rng.usize(..4)),
                piece.chain((rng.u8(..8) == 0).then(|| rng.u8(..))),
            );
        }
        let (status, reply) =
            server.try_send("/features/m", content_type, &body).expect("the server answers");
        assert!([200, 400].contains(&status), "{}: {reply}", String::from_utf8_lossy(&body));
    }
}

#[test]
fn each_refusal_has_its_status() {
    let (_sandbox, server) = serve("--max-body 100000 --max-rows 3");
    server.refuses("/features/n", "id,x\n", 404, &["no model `n`"]);
    server.refuses("/models/m/invocations", "id,x\n", 404, &["not been fitted"]);
    server.refuses("/invocations", "id,x\n", 404, &["no fitted model"]);
    server.refuses("/nowhere", "", 404, &["/nowhere"]);
    server.refuses("/ping", "", 405, &["POST"]);
    server.refuses("/features/m", &csv_of("id,x", 4, |_| "1,2".into()), 413, &["more than 3 rows"]);
    server.refuses(
        "/features/m",
        r#"{"inputs": {"id": [1, 2, 3, 4]}}"#,
        413,
        &["more than 3 rows"],
    );
    server.refuses("/features/m", &"x".repeat(20_000_000), 413, &["100,000 bytes"]);
    let nested = |levels| {
        let extra = "[".repeat(levels) + &"]".repeat(levels);
        format!(r#"{{"instances": [{{"id": 1, "x": 2, "extra": {extra}}}]}}"#)
    };
    let status = |body: String| {
        server.try_send("/features/m", "application/json", body.as_bytes()).unwrap().0
    };
    assert_eq!([190, 210, 40_000].map(nested).map(status), [200, 400, 400]);
    for content_type in ["text/plain", "application/json; charset=utf-16"] {
        assert_eq!(server.try_send("/features/m", content_type, b"{}").unwrap().0, 415);
    }
    assert_eq!(
        server.try_send("/features/m", "Text/CSV; charset=UTF-8", b"id,x\n1,2\n").unwrap().0,
        200
    );
    for route in ["/ping", "/health", "/version"] {
        assert_eq!(server.get(route).0, 200);
    }
    assert!(server.get("/models").1.contains(r#""tag":"string?""#));
}

#[test]
fn a_large_request_keeps_its_order_and_its_row_numbers() {
    let (_sandbox, server) = serve("");
    let rows = csv_of("id,x", 20_000, |row| format!("{row},0.5"));
    assert!(
        server
            .features("m", &rows)
            .iter()
            .enumerate()
            .all(|(row, features)| features["id"] == row.to_string())
    );
    server.refuses("/features/m", &(rows + "1,x\n"), 400, &["row 20001"]);
}

#[test]
fn sigterm_lets_a_request_in_hand_finish() {
    let (_sandbox, mut server) = serve("");
    let address = server.url.replace("http://", "");
    let mut client = std::net::TcpStream::connect(&address).unwrap();
    client.write_all(b"POST /features/m HTTP/1.1\r\nContent-Type: text/csv\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n").unwrap();
    client.read_exact(&mut [0; 25]).unwrap();
    assert!(
        std::process::Command::new("sh")
            .args(["-c", "kill $0", &server.child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    eventually("it stops listening", || std::net::TcpStream::connect(&address).is_err());
    client.write_all(b"id,x\n7,1\n").unwrap();
    assert!(std::io::read_to_string(client).unwrap().contains(r#""id":7"#));
    assert!(server.child.wait().unwrap().success());
}
