//! `stream`: its arguments, its signals and its report.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use skewless::stream::{Scoring, StreamOptions, Streamed};
use skewless::{Error, Kind, Project, Result};
use skewless_core::format::count;

use crate::terminal::Terminal;

#[derive(Args)]
pub struct Stream {
    /// [default: all that name a topic]
    #[arg(value_name = "TABLE", conflicts_with = "score")]
    tables: Vec<String>,
    /// Instead of pushing, add this model's prediction to each JSON event
    #[arg(long, value_name = "MODEL_OR_BUNDLE", requires_all = ["from", "to"])]
    score: Option<String>,
    /// The topic of the events to score
    #[arg(long, value_name = "TOPIC", requires = "score")]
    from: Option<String>,
    /// The topic for the scored events
    #[arg(long, value_name = "TOPIC", requires = "score")]
    to: Option<String>,
    /// On the first run, score only the events that are still to come
    #[arg(long, requires = "score")]
    latest: bool,
    /// Exit once everything that the topics now hold has been read
    #[arg(long)]
    until_caught_up: bool,
    /// If unread messages are gone or a topic was recreated, go on from its oldest message
    #[arg(long)]
    accept_loss: bool,
    /// Go on even if nearly all messages fail
    #[arg(long)]
    accept_dead_letters: bool,
    /// Instead of the topics, read their dead letters again, and exit
    #[arg(long, conflicts_with_all = ["latest", "accept_loss", "accept_dead_letters"])]
    replay: bool,
}

impl Stream {
    pub fn run(self, project: &Project, terminal: &Terminal) -> Result<()> {
        let Stream { until_caught_up, accept_loss, accept_dead_letters, replay, .. } = self;
        let Stream { tables, score, from, to, latest, .. } = self;
        let options = StreamOptions { until_caught_up, accept_loss, accept_dead_letters, replay };
        let stop = stop_on_signal()?;
        let (streams, verb) = match (score, from, to) {
            (Some(model), Some(from), Some(to)) => {
                let (bundle, scoring) =
                    (crate::bundle(&model)?, Scoring { from, to, starts_at_end: latest });
                (vec![project.score_stream(bundle, scoring, options, &stop)?], "Scored")
            }
            _ => (project.stream(&tables, options, &stop)?, "Pushed"),
        };
        terminal.print(&json!({ "streams": streams }), |_| {
            streams.iter().map(|streamed| describe(verb, replay, streamed)).collect()
        })
    }
}

/// The first signal asks for a clean stop. A second ends the process at once, which is as safe.
fn stop_on_signal() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 1, stop.clone())
            .and_then(|_| flag::register(signal, stop.clone()))
            .map_err(|error| Error::wrap(Kind::Io, error).context("can't handle signals"))?;
    }
    Ok(stop)
}

fn describe(verb: &str, is_replay: bool, streamed: &Streamed) -> String {
    let Streamed { topic, to, events, dead_letter_file, .. } = streamed;
    let notes = [
        (streamed.filtered, "event", "left out by the table's `where`"),
        (streamed.skipped, "event", "left out for a null key or time"),
        (streamed.duplicates, "duplicate", "left out"),
        (streamed.revised, "revision", "of earlier events"),
        (streamed.deleted, "deletion", "applied"),
        (streamed.disagreements, "event", "of the backfill left out for differing from the first"),
        (streamed.warned, "event", "kept, though failing a check that warns"),
        (streamed.erased, "message", "left out for an erased value"),
        (streamed.before_start, "message", "from before the topic's `start`, left to the files"),
        (streamed.other_types, "message", "of other types, skipped"),
        (streamed.dead_letters, "dead letter", &format!("in {}", dead_letter_file.display())),
        (streamed.lost, "offset", "lost: the brokers dropped them unread"),
        (streamed.restarted, "partition", "replaced, and read from the start"),
    ];
    let notes = notes.iter().filter(|(number, ..)| *number > 0);
    let notes: String =
        notes.map(|(number, noun, what)| format!("  {} {what}\n", count(*number, noun))).collect();
    let from = if is_replay { "the dead letters of topic" } else { "topic" };
    format!("{verb} {} from {from} `{topic}` to `{to}`\n{notes}", count(*events, "event"))
}
