//! Runs the case files beside this one, through history and through the server.
//!
//! A case has a `project`, `files`, `rows`, and either `want` (the features of model `m`) or
//! `refuse` (words of the error). It may add `push` (CSV for table `t`, backfilled unless `live`),
//! and `then` (files for a second publish). Keys at the top of a file are every case's defaults.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::{Record, Sandbox, online, records, repository};

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    project: String,
    extra: String,
    features: Vec<String>,
    files: BTreeMap<String, String>,
    then: BTreeMap<String, String>,
    push: Vec<String>,
    live: bool,
    rows: String,
    want: String,
    refuse: Vec<String>,
}

/// Runs one file's cases, on the shared store at `url` or else on the embedded one.
pub fn run(file: &str, url: Option<&str>) {
    let text =
        std::fs::read_to_string(repository().join(format!("tests/cases/{file}.toml"))).unwrap();
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(2);
    let mut defaults: toml::Table = text.replace("@soon", &soon.to_string()).parse().unwrap();
    let cases: Vec<toml::Table> = defaults.remove("case").unwrap().try_into().unwrap();
    assert!(!cases.is_empty());
    for (index, own) in cases.into_iter().enumerate() {
        let case: Case =
            defaults.clone().into_iter().chain(own).collect::<toml::Table>().try_into().unwrap();
        println!("case: {}", case.name);
        check(&case, &url.map(|url| online(url, &format!("{file}{index}"))).unwrap_or_default());
    }
}

fn check(case: &Case, online: &str) {
    let project = case
        .project
        .replace("@extra", &case.extra)
        .replace("@features", &format!("{:?}", case.features));
    let sandbox = Sandbox::new(&(project + online)).with("rows.csv", &case.rows);
    case.files.iter().for_each(|(name, text)| sandbox.write(name, text));
    let dataset = "dataset m rows.csv -o out.csv";
    if !case.refuse.is_empty() {
        sandbox.fails(dataset, &case.refuse.iter().map(String::as_str).collect::<Vec<_>>());
        return assert!(!sandbox.path("out.csv").exists());
    }
    sandbox.ok("publish");
    let server = sandbox.serve("");
    for rows in &case.push {
        server.post(&format!("/tables/t/rows?backfill={}", !case.live), rows);
    }
    if !case.then.is_empty() {
        case.then.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox.ok("publish");
    }
    let served = server.features("m", &case.rows);
    assert_holds(&served, &records(&case.want));
    let (header, lines) = case.rows.split_once('\n').unwrap();
    let alone: Vec<_> = lines
        .lines()
        .flat_map(|line| server.features("m", &format!("{header}\n{line}\n")))
        .collect();
    assert_eq!(alone, served);
    sandbox.ok(dataset);
    assert_holds(&sandbox.csv("out.csv"), &served);
}

/// Exact, except that `8` is `8.0`, and `~x` allows a relative error of 1e-9.
fn assert_holds(found: &[Record], wanted: &[Record]) {
    assert_eq!(found.len(), wanted.len());
    for (row, (found, wanted)) in found.iter().zip(wanted).enumerate() {
        for (name, wanted) in wanted {
            let found = &found[name];
            let is_right = match wanted.strip_prefix('~') {
                Some(near) => {
                    let near: f64 = near.parse().unwrap();
                    (found.parse::<f64>().unwrap() - near).abs() <= 1e-9 * near.abs()
                }
                None => found == wanted || found.strip_suffix(".0") == Some(wanted),
            };
            assert!(is_right, "row {}, {name}: {found:?}, not {wanted:?}", row + 1);
        }
    }
}
