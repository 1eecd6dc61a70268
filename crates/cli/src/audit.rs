//! `audit`: its arguments and its report.

use std::path::PathBuf;

use clap::Args;
use skewless::audit::{Audited, Drift};
use skewless::defs::{Definitions, Log};
use skewless::{Project, Result, time};
use skewless_core::format::{count, excerpt, names};

use crate::report::{percent, table};
use crate::terminal::Terminal;

#[derive(Args)]
pub struct LogUrl {
    /// The prediction log's folder or URL, in place of the project's
    #[arg(long, value_name = "URL", env = "SKEWLESS_LOG")]
    log: Option<String>,
}

impl LogUrl {
    pub fn apply(&self, definitions: &mut Definitions) {
        if self.log.is_some() {
            let defined = definitions.log.take().unwrap_or_default();
            definitions.log =
                Some(Log { url: self.log.clone(), folder: PathBuf::new(), ..defined });
        }
    }
}

#[derive(Args)]
pub struct Audit {
    model: String,
    /// Only what was served from this time on, or in the last while, such as 1d
    #[arg(long, value_name = "TIME", value_parser = instant)]
    since: Option<i64>,
    /// Only what was served before this time
    #[arg(long, value_name = "TIME", value_parser = instant)]
    until: Option<i64>,
    #[command(flatten)]
    pub log: LogUrl,
}

fn instant(written: &str) -> Result<i64, &'static str> {
    written.parse().map(|ago: time::Duration| time::now() - ago.0).or_else(|_| time::parse(written))
}

impl Audit {
    pub fn run(self, project: &Project, terminal: &Terminal) -> Result<()> {
        let audited = project
            .audit(&self.model, skewless::audit::Audit { since: self.since, until: self.until })?;
        terminal.print(&audited, report).and_then(|()| audited.verdict())
    }
}

fn report(audited: &Audited) -> String {
    let Audited { model, rows, differing_rows, skewed_rows, values, .. } = audited;
    let outcome = match (differing_rows, skewed_rows) {
        (0, _) => "history gives the same bits for all".to_owned(),
        (_, 0) => format!("{differing_rows} differ, all because the data has changed"),
        _ => format!(
            "{differing_rows} differ, and no change to the data explains {skewed_rows} of them"
        ),
    };
    let causes = values.iter().flat_map(|value| {
        value
            .causes
            .iter()
            .map(|(cause, rows)| [value.name.clone(), rows.to_string(), cause.words().to_owned()])
    });
    let examples = values.iter().flat_map(|value| {
        let firsts = value
            .causes
            .keys()
            .filter_map(|cause| value.examples.iter().find(|example| example.cause == *cause));
        firsts.map(|example| {
            let request: Vec<_> = example
                .request
                .iter()
                .map(|(name, given)| format!("{name} = {}", excerpt(&given.to_string())))
                .collect();
            let [served, replayed] = [&example.served, &example.replayed]
                .map(|given| excerpt(&given.to_string()).into_owned());
            format!(
                "\n{} was {served} at {}, and history gives {replayed} ({})\n  for {}\n",
                value.name,
                example.served_at,
                example.cause.words(),
                request.join(", ")
            )
        })
    });
    format!(
        "Replayed {} of model `{model}`, from {}: {outcome}.\n{}{}{}",
        count(*rows, "row"),
        count(audited.bundles.len(), "bundle"),
        table(&["value", "rows", "likely cause"], causes),
        examples.collect::<String>(),
        drift(&audited.drift)
    )
}

fn drift(all: &[Drift]) -> String {
    if all.iter().all(|drift| drift.psi.is_none()) {
        return "\nThere are too few rows to measure drift.".into();
    }
    let mut notable: Vec<_> = all
        .iter()
        .filter(|drift| drift.has_shifted())
        .filter_map(|drift| Some((drift.psi?, drift)))
        .collect();
    notable.sort_by(|a, b| b.0.total_cmp(&a.0));
    let row = |(psi, drift): &(f64, &Drift)| {
        [
            drift.name.clone(),
            format!("{psi:.2}"),
            percent(drift.null_share),
            percent(drift.training_null_share),
            percent(drift.unseen_share),
        ]
    };
    let unjudged = |follows_clock: bool, why: &str| {
        let is_such = |drift: &&Drift| drift.psi.is_none() && drift.follows_clock == follows_clock;
        let such: Vec<_> = all.iter().filter(is_such).map(|drift| &drift.name).collect();
        if such.is_empty() { String::new() } else { format!("\n{why} {}.", names(such)) }
    };
    let drifted = match notable.is_empty() {
        true => "\nNo drift was found.".to_owned(),
        false => {
            table(&["drifted", "PSI", " nulls", "in training", "unseen"], notable.iter().map(row))
        }
    };
    drifted
        + &unjudged(false, "There are too few rows to tell drift from chance in")
        + &unjudged(true, "Drift is not measured in what only tells the time:")
}
