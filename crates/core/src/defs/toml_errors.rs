//! Rewords serde's complaints about a definition, which name Rust's types, in TOML's terms.
//!
//! Serde passes nothing but text, even for our own errors and their hints, so this is the one place
//! that reads it.

use super::places::File;
use crate::{Error, format};

/// `error` is not kept as the source: it holds the whole file, with any password.
pub(super) fn explain(file: &File, error: &toml::de::Error) -> Error {
    let mut location = file.locate(error.span().map_or(0, |span| span.start));
    let may_hold_secret = may_hold_secret(&location.text);
    if may_hold_secret {
        location.text = "(not shown, since it may hold a secret)".into();
    }
    let mut reworded = reworded(error.message(), may_hold_secret);
    if reworded.message().starts_with("this must be a table") {
        let before: String = location.text.chars().take(location.column - 1).collect();
        reworded = reworded.hint(format!("write it as in {}", example(error.message(), &before)));
    }
    reworded.at(Some(location))
}

/// A table of the kind that was wanted: known by its struct, or else by the key `before` the value.
fn example(message: &str, before: &str) -> &'static str {
    let mut keys = before.rsplit(|c: char| !c.is_alphanumeric()).filter(|key| !key.is_empty());
    let name = match message.rsplit_once("expected struct ") {
        Some((_, name)) => name.split(' ').next(),
        None => keys.next(),
    };
    match name.unwrap_or_default() {
        "keys" | "request" => r#"{ user_id = "int" }"#,
        "columns" => r#"{ price = "float" }"#,
        "derive" => r#"{ total = "price * count" }"#,
        "on" => r#"{ user_id = "buyer_id" }"#,
        "lightgbm" => "{ num_leaves = 31 }",
        "lookups" => r#"{ user = { table = "users" } }"#,
        "windows" => r#"{ week = { count = "*", over = "7d" } }"#,
        "checks" => "{ enough = { min_rows = 100 } }",
        "Lookup" => r#"{ table = "users" }"#,
        "Window" => r#"{ count = "*", over = "7d" }"#,
        "Check" => "{ min_rows = 100 }",
        "Csv" => r#"{ separator = ";" }"#,
        "Table" | "NamedFile" => r#"{ source = "users.csv" }"#,
        "Model" => r#"{ features = ["price"] }"#,
        "Online" => r#"{ url = "redis://localhost" }"#,
        "StorageUrl" | "Log" => r#"{ url = "s3://bucket/folder" }"#,
        "Kafka" => r#"{ brokers = "localhost:9092" }"#,
        "Topic" => r#"{ name = "clicks" }"#,
        _ => "{ name = value }",
    }
}

fn may_hold_secret(line: &str) -> bool {
    let line = line.to_lowercase();
    (line.contains("://") && line.contains(['@', '?']))
        || ["password", "pwd=", "secret", "token"].iter().any(|sign| line.contains(sign))
}

fn reworded(message: &str, hides_value: bool) -> Error {
    let mistyped =
        ["invalid type: ", "invalid value: "].iter().find_map(|start| message.strip_prefix(start));
    if let Some((given, expected)) = mistyped.and_then(|rest| rest.rsplit_once(", expected ")) {
        let found = if hides_value { String::new() } else { format!(", not {}", found(given)) };
        return Error::definition(format!("this must be {}{found}", wanted(expected)));
    }
    // The names that it knows follow the unknown one, each in backticks.
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(key)) => Error::definition(format!("unknown key `{key}`"))
            .hint(format!("the keys here are {}", format::names(quoted.clone())))
            .suggest(key, quoted),
        (Some("unknown variant"), Some(value)) => {
            Error::definition(format!("unknown value `{value}`"))
                .hint(format!("the values here are {}", format::names(quoted)))
        }
        (Some("missing field"), Some(key)) => {
            Error::definition(format!("the key `{key}` is missing"))
        }
        _ if message.starts_with("invalid length") => {
            Error::definition("this must be a table, not a list")
        }
        _ if message.starts_with("wanted ") => Error::definition("this must be a string"),
        _ => match message.split_once("\nhint: ") {
            Some((message, hint)) => Error::definition(message).hint(hint),
            None => Error::definition(message),
        },
    }
}

fn wanted(expected: &str) -> &str {
    match expected {
        "a boolean" => "true or false",
        "f64" => "a number",
        "u32" | "u64" | "usize" => "a whole number, from 0 up",
        "a nonzero usize" => "a whole number, from 1 up",
        "path string" => "a path, as a string",
        "a sequence" => "a list",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => expected,
    }
}

fn found(given: &str) -> String {
    match given {
        "sequence" => "a list".into(),
        "map" => "a table".into(),
        _ if given.starts_with("string ") => format!("the {}", format::excerpt(given)),
        _ => given.find('`').map_or(given, |value| &given[value..]).into(),
    }
}
