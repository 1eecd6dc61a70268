//! Results go to stdout. Progress, warnings and errors go to stderr.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use skewless::{Error, Progress, Result};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

const STEPS: u64 = 1000;

#[derive(Clone)]
pub struct Terminal {
    json: bool,
    /// Hidden unless stderr is a terminal.
    bar: ProgressBar,
}

impl Terminal {
    pub fn new(json: bool) -> Terminal {
        let style =
            ProgressStyle::with_template("{bar:24} {percent:>3}% {wide_msg}").expect("it is valid");
        let terminal = Terminal { json, bar: ProgressBar::new(STEPS).with_style(style) };
        tracing_subscriber::registry()
            .with(Targets::new().with_target("skewless", Level::INFO))
            .with(terminal.clone())
            .init();
        terminal
    }

    /// Prints a result: as JSON if that was asked for, and otherwise as `describe` puts it.
    pub fn print<T: Serialize>(
        &self,
        result: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        self.bar.finish_and_clear();
        let text = if self.json {
            serde_json::to_string_pretty(result).expect("results are plain data")
        } else {
            describe(result)
        };
        match writeln!(std::io::stdout(), "{}", text.trim_end()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::io("write to", Path::new("stdout"), error))
            }
            _ => Ok(()),
        }
    }

    pub fn say(&self, line: &str) {
        // There is nowhere to report a failure to write to stderr.
        self.bar.suspend(|| writeln!(std::io::stderr(), "{line}").ok());
    }

    pub fn fail(&self, error: &Error) {
        self.bar.finish_and_clear();
        self.say(&format!("error: {error}"));
    }

    #[cfg(feature = "sql")]
    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Shows progress on a bar. In a log it is a line every few seconds, and the first round of training.
    pub fn observer(&self) -> impl Fn(Progress<'_>) + Send + Sync + 'static {
        let (terminal, last_line) = (self.clone(), Mutex::new(Instant::now()));
        let is_terminal = std::io::stderr().is_terminal();
        move |progress| {
            if is_terminal {
                terminal.bar.update(|bar| {
                    bar.set_pos((progress.share().unwrap_or(0.0) * STEPS as f64) as u64)
                });
                return terminal.bar.set_message(progress.to_string());
            }
            let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
            if last_line.elapsed() > Duration::from_secs(5)
                || matches!(progress, Progress::Training { round: 1, .. })
            {
                *last_line = Instant::now();
                let is_counted = matches!(progress, Progress::Training { .. });
                let share = progress.share().filter(|_| !is_counted);
                let percent = share.map(|share| format!(" ({:.0}%)", 100.0 * share));
                terminal.say(&format!("{progress}{}", percent.unwrap_or_default()));
            }
        }
    }
}

impl<S: Subscriber> Layer<S> for Terminal {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let prefix = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        event.record(&mut |_: &tracing::field::Field, message: &dyn std::fmt::Debug| {
            self.say(&format!("{prefix}{message:?}"))
        });
    }
}
