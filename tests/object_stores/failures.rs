//! Failures say why, come soon, and give no secret away.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;
use skewless_io::post_json;
use skewless_testkit::objects::{self, KEY_ID, SECRET, on_s3};
use skewless_testkit::relay::{relay, response};

use crate::support::{Sandbox, assert_mentions, csv_of, finish};

const HIDDEN: &str = "hunter2hunter2";

#[track_caller]
fn fails(line: &str, variables: &[(&str, &str)], words: &[&str]) {
    let sandbox = Sandbox::new("[models.m]\nrequest = { k = 'int' }\nfeatures = ['k']\n")
        .with("k.csv", "k\n1\n");
    let started = Instant::now();
    let finished =
        finish(sandbox.command(&format!("dataset m {line}")).envs(variables.iter().copied()));
    assert_eq!(finished.code, Some(1), "{}", finished.stderr);
    assert!(started.elapsed() < Duration::from_secs(30));
    assert_mentions(&finished.stderr, words);
    let said = finished.stdout + &finished.stderr;
    assert!([HIDDEN, KEY_ID, SECRET].iter().all(|secret| !said.contains(secret)), "{said}");
}

#[test]
fn a_failure_names_the_url_and_the_cause_but_no_secret() {
    on_s3(|| {
        objects::put("k.csv", "k\n1\n");
        let (read, write) = ("s3://tests/k.csv -o out.csv", "k.csv -o s3://tests/out.csv");
        let refused = ["s3://tests/", "refused the credentials", "AWS_SECRET_ACCESS_KEY"];
        for line in [read, write] {
            fails(line, &[("AWS_SECRET_ACCESS_KEY", HIDDEN)], &refused);
            fails(line, &[("AWS_ACCESS_KEY_ID", HIDDEN)], &refused);
        }
        assert_eq!(objects::get("out.csv"), None);
        fails("s3://tests/none.csv -o out.csv", &[], &["s3://tests/none.csv", "no such file"]);
        fails("s3://absent/k.csv -o out.csv", &[], &["s3://absent/k.csv", "no such bucket"]);
        fails(read, &[("AWS_SKIP_SIGNATURE", HIDDEN)], &["$AWS_SKIP_SIGNATURE"]);
        fails(read, &[("AWS_ENDPOINT_URL", &format!("no url {HIDDEN}"))], &["AWS_ENDPOINT_URL"]);

        let hangs_up = relay(|_| Vec::new()).replace("://", &format!("://user:{HIDDEN}@"));
        fails(read, &[("AWS_ENDPOINT_URL", &hangs_up)], &["can't be reached"]);
        let silent = relay(|_| {
            std::thread::sleep(Duration::from_secs(60));
            Vec::new()
        });
        fails(
            read,
            &[("AWS_ENDPOINT_URL", &silent), ("AWS_READ_TIMEOUT", "200ms")],
            &["can't be reached"],
        );

        for (url, words) in [
            (format!("s3://user:{HIDDEN}@tests/k.csv"), "can't hold a login"),
            (format!("s3://tests/k.csv?X-Amz-Signature={HIDDEN}"), "can't hold a login"),
            (format!("ftp://user:{HIDDEN}@127.0.0.1/k.csv"), "`ftp://`"),
        ] {
            fails(&format!("{url} -o out.csv"), &[], &[words]);
        }
    });
}

#[test]
fn a_refused_sas_token_is_not_shown() {
    let echoes = relay(|request| {
        let body = format!("<Error><Code>AuthenticationFailed</Code>{}</Error>", request.line);
        format!("HTTP/1.1 403 Forbidden\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into()
    });
    let variables = [
        ("AZURE_STORAGE_ACCOUNT_NAME", "account"),
        ("AZURE_STORAGE_ENDPOINT", &echoes),
        ("AZURE_STORAGE_SAS_TOKEN", &format!("sv=2024-01-01&sig={HIDDEN}")),
    ];
    fails(
        "az://data/k.csv -o out.csv",
        &variables,
        &["az://data/k.csv", "refused the credentials"],
    );
    fails(
        "k.csv -o az://data/out.csv",
        &variables,
        &["az://data/out.csv", "403 AuthenticationFailed"],
    );
}

#[test]
fn a_webhook_is_posted_once_and_its_url_is_never_shown() {
    let (sender, received) = mpsc::channel();
    let hook = relay(move |request| {
        sender.send((request.headers.contains("application/json"), request.body.clone())).unwrap();
        match request.line.split('/').nth(1).unwrap() {
            "fine" => response("204 No Content"),
            "moved" => response("307 Temporary Redirect\r\nLocation: /fine/"),
            "broken" => response("500 Internal Server Error"),
            _ => Vec::new(),
        }
    });
    let post = |path: &str| post_json(&format!("{hook}/{path}/{HIDDEN}"), &json!({ "text": "hi" }));
    post("fine").unwrap();
    for (path, cause) in [("moved", "307"), ("broken", "500"), ("gone", "closed")] {
        let message = post(path).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains(HIDDEN), "{message}");
    }
    assert_eq!(Vec::from_iter(received.try_iter()), vec![(true, br#"{"text":"hi"}"#.to_vec()); 4]);
    assert!(!post_json(HIDDEN, &json!({})).unwrap_err().to_string().contains(HIDDEN));
}

#[test]
fn a_large_upload_that_fails_is_aborted() {
    on_s3(|| {
        let (sender, requests) = mpsc::channel();
        let endpoint = relay(move |request| {
            sender.send(request.line.clone()).unwrap();
            match request.line.contains("partNumber=2") {
                true => response("400 Bad Request"),
                false => request.forward(&objects::endpoint()),
            }
        });
        objects::put(
            "wide.csv",
            csv_of("k,text", 1_000, |k| format!("{k},{}", "x".repeat(10_000))),
        );
        let variables = [("AWS_ENDPOINT_URL", &*endpoint)];
        fails(
            "s3://tests/wide.csv -o s3://tests/out.csv",
            &variables,
            &["s3://tests/out.csv", "400"],
        );
        assert!(
            requests.try_iter().any(|line| line.starts_with("DELETE /tests/out.csv?uploadId="))
        );
        assert_eq!(objects::get("out.csv"), None);
    });
}
