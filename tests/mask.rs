//! `dataset --mask`.

use crate::support::{Finished, Sandbox, assert_mentions, finish};

const PROJECT: &str = r#"
[tables.users]
source = "users.csv"
keys = { user = "int" }
columns = { age = "int", city = "string" }

[models.m]
request = { user = "int", email = "string", friends = "int[]" }
features = ["users.age", "users.city", "plain", "letters", "same"]
lookups.users = { table = "users" }
derive.plain = "lower(email)"
derive.letters = "length(email)"
derive.same = "user"
"#;

fn project() -> Sandbox {
    Sandbox::new(PROJECT).with("users.csv", "user,age,city\n42,30,Lyon\n7,41,Lyon\n").with(
        "rows.csv",
        "user,email,friends,Referrer\n42,Ann@example.com,[7],7\n42.0,,[],42\n7,Bo@example.com,\"[42,7]\",\n",
    )
}

fn masked(sandbox: &Sandbox, flags: &str, key: &str) -> Finished {
    finish(sandbox.command(&format!("dataset m rows.csv {flags}")).env("SKEWLESS_MASK_KEY", key))
}

#[test]
fn equal_values_stay_equal_and_features_come_from_the_real_ones() {
    let sandbox = project();
    let finished = masked(
        &sandbox,
        "--mask user email,friends referrer users.city -o out.csv",
        "a key of enough bytes",
    );
    assert_mentions(&finished.stderr, &["are not masked: `letters`"]);
    // From Python: int.from_bytes(hmac.digest(key, text, "sha256")[:8]) >> 1
    let (of_42, of_7) = ("8809488557500657424", "889815245643997140");
    assert_eq!(sandbox.column("out.csv", "user"), [of_42, of_42, of_7]);
    assert_eq!(sandbox.column("out.csv", "same"), [of_42, of_42, of_7]);
    assert_eq!(sandbox.column("out.csv", "Referrer"), [of_7, of_42, ""]);
    assert_eq!(
        sandbox.column("out.csv", "friends"),
        [format!("[{of_7}]"), "[]".into(), format!("[{of_42},{of_7}]")]
    );
    assert_eq!(sandbox.column("out.csv", "email")[..2], ["1563171827752482467", ""]);
    assert_eq!(sandbox.column("out.csv", "users.age"), ["30", "30", "41"]);
    let text = sandbox.read("out.csv").to_lowercase();
    assert!(!text.contains("example.com") && !text.contains("lyon"), "{text}");

    // Masked keys keep their types, so the rows still fit the model.
    masked(&sandbox, "--mask user friends -o out.parquet", "a key of enough bytes");
    sandbox.ok("dataset m out.parquet -o again.csv");
    assert_eq!(sandbox.column("again.csv", "user"), [of_42, of_42, of_7]);
}

#[test]
fn the_key_is_the_projects_own_unless_one_is_given() {
    let users = |sandbox: &Sandbox| {
        sandbox.ok("dataset m rows.csv --mask user -o out.csv");
        sandbox.column("out.csv", "user")
    };
    let (one, another) = (project(), project());
    assert_eq!(users(&one), users(&one));
    assert_ne!(users(&one), users(&another));
    let mode =
        std::os::unix::fs::MetadataExt::mode(&one.path(".skewless/mask.key").metadata().unwrap());
    assert_eq!(mode & 0o077, 0);
    assert_mentions(&masked(&one, "--mask user -o short.csv", "abc").stderr, &["could be guessed"]);
    one.fails("dataset m rows.csv --mask emial -o typo.csv", &["no column `emial`", "`email`"]);
    assert!(!one.path("typo.csv").exists() && !one.path("short.csv").exists());
}
