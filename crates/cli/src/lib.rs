//! The `skewless` command: it parses arguments, calls the library, and prints what that returns.

mod add;
mod arguments;
mod input;
mod report;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "kafka")]
mod stream;
mod terminal;

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use serde_json::json;
use skewless::{Arrival, Bundle, Error, Project, Result, Scale, Summary};
use skewless_server::{Limits, Server};

use arguments::{Arguments, Command, Files, Transform};
use terminal::Terminal;

/// Runs a command line, the program's name first, and returns its exit status.
///
/// It takes over the process: the working folder, the log, signals, and on a wrong line, the exit.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments { folder, json, memory, command } = Arguments::parse_from(arguments);
    let terminal = Terminal::new(json);
    let enter = |folder: &Path| {
        std::env::set_current_dir(folder).map_err(|error| Error::io("open", folder, error))
    };
    match folder.as_deref().map_or(Ok(()), enter).and_then(|()| run(command, memory, &terminal)) {
        Ok(()) => 0,
        Err(error) => {
            terminal.fail(&error);
            1
        }
    }
}

fn run(command: Command, memory: Option<usize>, terminal: &Terminal) -> Result<()> {
    let open = || {
        let project = Project::open("")?.with_progress(terminal.observer());
        Result::Ok(memory.into_iter().fold(project, Project::with_memory))
    };
    let workshop = || Project::open_or_empty("");
    match command {
        Command::Init { dir } => {
            skewless::init(&dir)?;
            terminal.print(&json!({ "path": dir }), |_| report::initialised(&dir))
        }
        Command::Add(add) => add.run(&workshop()?, terminal),
        Command::Check => {
            let checked = open()?.review()?;
            checked.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            terminal.print(&checked, report::checked).and_then(|()| checked.verdict())
        }
        Command::List => terminal.print(&workshop()?.catalogue()?, report::catalogue),
        #[cfg(feature = "sql")]
        Command::Sql(sql) => sql.run(&open()?, terminal),
        #[cfg(feature = "sql")]
        Command::Backfill(backfill) => backfill.run(&open()?, terminal),
        Command::Dataset { model, files: Files { rows, out }, mask } => terminal
            .print(&open()?.with_mask(&mask).dataset(&model, rows.rows()?, &out)?, report::written),
        #[cfg(feature = "train")]
        Command::Fit { model, rows, out, booster } => {
            let project = open()?;
            let path = out.clone().unwrap_or_else(|| project.bundle_path(&model));
            let summary = Summary::from(&project.fit(
                &model,
                rows.rows()?,
                &skewless::FitOptions { out, booster },
            )?);
            let mut fitted = json!(summary);
            fitted["path"] = json!(path);
            terminal.print(&fitted, |_| report::fitted(&summary, &path))
        }
        Command::Score { model, files: Files { rows, out }, raw } => {
            let scale = if raw { Scale::Raw } else { Scale::Prediction };
            terminal.print(
                &open()?.score(&bundle(&model)?, rows.rows()?, scale, &out)?,
                report::written,
            )
        }
        Command::Inspect { model } => {
            terminal.print(&Summary::from(&bundle(&model)?), report::inspected)
        }
        Command::Publish { tables, force } => {
            let published = open()?.publish(&tables, force)?;
            terminal.print(&json!({ "tables": published }), |_| report::published(&published))
        }
        Command::Push { table, rows, backfill } => {
            let arrival = if backfill { Arrival::Backfill } else { Arrival::Live };
            terminal.print(&open()?.push(&table, rows.rows()?, arrival)?, |pushed| {
                report::pushed(&table, pushed)
            })
        }
        #[cfg(feature = "kafka")]
        Command::Stream(stream) => stream.run(&open()?, terminal),
        Command::Serve { bundles, listen, max_body, max_rows } => {
            let service =
                open()?.service(bundles.iter().map(|name| bundle(name)).collect::<Result<_>>()?)?;
            let serving = report::serving(&service);
            let server =
                Server::bind(&listen, service, Limits { body_bytes: max_body, rows: max_rows })?;
            terminal.say(&format!("{serving}listening on http://{}", server.address()?));
            server.run()
        }
        Command::Transform(Transform::New { name }) => {
            let path = workshop()?.new_transform(&name)?;
            terminal.print(&json!({ "path": path }), |_| report::scaffolded(&path))
        }
        Command::Transform(Transform::Build { names }) => {
            let built = workshop()?.build_transforms(&names)?;
            terminal.print(&json!({ "modules": built }), |_| report::built(&built))
        }
        Command::Transform(Transform::Run { expression, rows }) => {
            let trial = workshop()?.try_transform(&expression, rows.rows()?)?;
            terminal.print(&trial, |trial| report::trial(&expression, trial))
        }
    }
}

/// The bundle of the project's model of this name, or else the one at this path.
fn bundle(name: &str) -> Result<Bundle> {
    let path = Path::new(name);
    let is_path = path.components().count() > 1
        || path.extension().is_some_and(|extension| extension == "skw");
    match (!is_path).then(|| Project::open("")) {
        Some(Ok(project)) if project.definitions().models.contains_key(name) || !path.is_file() => {
            project.bundle(name)
        }
        Some(Err(error)) if !path.is_file() => Err(error),
        _ => Bundle::load(path),
    }
}
