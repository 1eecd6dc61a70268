//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use skewless::Template;

use crate::input::{Input, size};

/// Fit a LightGBM model with WebAssembly transforms, and serve it with no skew.
#[derive(Parser)]
#[command(name = "skewless", version, after_help = "Example: skewless init travel")]
pub struct Arguments {
    /// The project's folder. Other paths are relative to it
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub folder: Option<PathBuf>,
    /// Report as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Spill to disk what doesn't fit in this, such as 2GB [default: half of the machine's]
    #[arg(long, value_name = "SIZE", env = "SKEWLESS_MEMORY", global = true, value_parser = memory)]
    pub memory: Option<usize>,
    #[command(subcommand)]
    pub command: Command,
}

fn memory(written: &str) -> Result<usize, String> {
    match size(written)? {
        ..100_000 => Err("that is too little; write a size with its unit, such as 2GB".into()),
        bytes => Ok(bytes),
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Make DIR a copy of an example project, ready to fit
    #[command(after_help = "Example: skewless init travel")]
    Init {
        dir: PathBuf,
        /// Which project
        #[arg(long, default_value = "travel", ignore_case = true, value_parser = templates())]
        template: Template,
    },
    /// Draft a table definition for a data file
    #[command(after_help = "Example: skewless add data/reviews.parquet")]
    Add(crate::add::Add),
    /// Check every definition, read every table, and run the data checks
    #[command(after_help = "Example: skewless check --json")]
    Check,
    /// List or search the project's tables, models and functions
    #[command(after_help = "Example: skewless list price")]
    List {
        /// Show only what has all of these in its name, description, tags or owner
        words: Vec<String>,
    },
    /// Show what feeds, and what reads, a table, column, transform, feature or model
    #[command(after_help = "Example: skewless lineage availability.price")]
    Lineage { name: String },
    /// Write the rows with a model's features, each as of the row's time
    #[command(after_help = "Example: skewless dataset travel data/bookings.csv -o train.parquet")]
    Dataset {
        model: String,
        #[command(flatten)]
        files: Files,
        /// Replace these columns' values with a keyed hash
        #[arg(long, value_name = "COLUMN", num_args = 1.., value_delimiter = ',')]
        mask: Vec<String>,
    },
    /// Run a query over the project's tables and files
    #[cfg(feature = "sql")]
    #[command(after_help = "Example: skewless sql 'SELECT count(*) FROM destinations'")]
    Sql(crate::sql::Sql),
    /// Compute a snapshot table's missing snapshots
    #[cfg(feature = "sql")]
    #[command(after_help = "Example: skewless backfill spend --from 2024-01-01 --to 2024-03-31")]
    Backfill(crate::sql::Backfill),
    /// Train a model, or adopt a booster, and write its bundle
    #[cfg(feature = "train")]
    #[command(after_help = "Example: skewless fit travel data/bookings.csv")]
    Fit {
        model: String,
        #[command(flatten)]
        rows: Input,
        /// Where to write the bundle [default: .skewless/models/MODEL.skw]
        #[arg(short, long, value_name = "BUNDLE")]
        out: Option<PathBuf>,
        /// Adopt this LightGBM text model instead of training
        #[arg(long, value_name = "MODEL.txt")]
        booster: Option<PathBuf>,
        /// Write a bundle only if this holds, such as 'auc >= 0.7' or 'rmse <= current + 0.01'
        #[arg(long = "gate", value_name = "CONDITION")]
        gates: Vec<String>,
    },
    /// Write the rows with their predictions, each as of the row's time
    #[command(after_help = "Example: skewless score travel data/bookings.csv -o scored.csv")]
    Score {
        #[arg(value_name = "MODEL_OR_BUNDLE")]
        model: String,
        #[command(flatten)]
        files: Files,
        /// Write the sum of the trees, from before the objective's link
        #[arg(long)]
        raw: bool,
    },
    /// Show what a bundle holds
    #[command(after_help = "Example: skewless inspect travel")]
    Inspect {
        #[arg(value_name = "MODEL_OR_BUNDLE")]
        model: String,
    },
    /// Make the online store match history
    #[command(after_help = "Example: skewless publish availability")]
    Publish {
        /// [default: all]
        #[arg(value_name = "TABLE")]
        tables: Vec<String>,
        /// Read every file again, and go ahead although this empties a table, breaks a fitted bundle, or drops pushes that history has lost
        #[arg(long)]
        force: bool,
        /// Remove the online tables that are no longer defined, and set aside pushed rows that nothing reads
        #[arg(long)]
        prune: bool,
    },
    /// Append rows to a table, online and in history
    #[command(after_help = "Example: skewless push clicks new-clicks.csv")]
    Push {
        table: String,
        #[command(flatten)]
        rows: Input,
        /// Count the rows as known when the table's source would have, not from now
        #[arg(long)]
        backfill: bool,
        /// Put the rows in place of their events for all times, past ones too
        #[arg(long)]
        correct: bool,
        /// Make a retry safe: for 24 hours, the same rows with this key are kept only once
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
    /// Remove every stored row with a value, and keep such rows out from then on
    #[command(after_help = "Example: skewless erase user_id=42")]
    Erase(crate::erase::Erase),
    /// Push from the Kafka topics that tables name, or score one topic into another
    #[cfg(feature = "kafka")]
    #[command(after_help = "Example: skewless stream clicks --until-caught-up")]
    Stream(crate::stream::Stream),
    /// Serve predictions and features over HTTP
    #[command(after_help = "Example: skewless serve --listen 127.0.0.1:9000")]
    Serve(crate::serve::Serve),
    /// Make a model's previous bundle the current one
    #[command(after_help = "Example: skewless rollback travel")]
    Rollback {
        model: String,
        /// Go to the kept bundle whose hash starts with this
        #[arg(long, value_name = "HASH")]
        to: Option<String>,
        /// Only show the bundles that are kept
        #[arg(long, conflicts_with = "to")]
        list: bool,
    },
    /// Replay logged predictions against history, and report skew and drift
    #[command(after_help = "Example: skewless audit travel --since 1d")]
    Audit(crate::audit::Audit),
    /// Write, build and try your own transforms
    #[command(subcommand, after_help = "Example: skewless transform new pricing")]
    Transform(Transform),
    /// Print a shell's completions
    #[command(after_help = "Example: skewless completions bash")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Files {
    #[command(flatten)]
    pub rows: Input,
    /// The file to write, in the format of its extension
    #[arg(short, long)]
    pub out: PathBuf,
    /// In CSV, put no ' before text that a spreadsheet would run
    #[arg(long)]
    pub verbatim: bool,
}

#[derive(Subcommand)]
pub enum Transform {
    /// Write the Rust crate transforms/NAME, or transforms/NAME.py, with an example function
    #[command(after_help = "Example: skewless transform new pricing --python")]
    New {
        name: String,
        /// Write it in Python, which needs no building
        #[arg(long)]
        python: bool,
    },
    /// Compile the crates in transforms/, and make their functions available
    #[command(after_help = "Example: skewless transform build")]
    Build {
        /// [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Print an expression's results on some rows, and its time a row
    #[command(
        after_help = "Example: skewless transform run 'geohash(latitude, longitude, 5)' data/destinations.csv"
    )]
    Run {
        expression: String,
        #[command(flatten)]
        rows: Input,
    },
}

fn templates() -> impl TypedValueParser<Value = Template> {
    let named =
        |name: String| Template::ALL.into_iter().find(|it| name.eq_ignore_ascii_case(it.name()));
    PossibleValuesParser::new(Template::ALL.map(Template::name))
        .map(move |name| named(name).expect("it is one of them"))
}
