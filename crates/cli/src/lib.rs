//! The `skewless` command: it parses arguments, calls the library, and prints what that returns.

mod add;
mod arguments;
mod audit;
mod catalogue;
mod erase;
mod input;
mod interrupt;
mod report;
mod serve;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "kafka")]
mod stream;
mod terminal;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use serde_json::json;
use skewless::defs::Definitions;
use skewless::serving::{Bundle, load_bundle};
use skewless::{
    Arrival, Dataset, Error, Kind, OutFile, Project, PushOptions, Result, Scale, Summary,
};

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
    let outcome =
        folder.as_deref().map_or(Ok(()), enter).and_then(|()| run(command, memory, &terminal));
    interrupt::die_if_interrupted();
    match outcome {
        Ok(()) => 0,
        Err(error) => {
            terminal.fail(&error);
            match error.kind() {
                Kind::NotYetOnline => 3,
                Kind::InDoubt => 4,
                _ => 1,
            }
        }
    }
}

/// The grammar of the command line.
pub fn command_line() -> clap::Command {
    Arguments::command()
}

fn run(command: Command, memory: Option<usize>, terminal: &Terminal) -> Result<()> {
    let equip = |project: Project| {
        let project = project.with_progress(terminal.observer()).with_cancel(interrupt::watch());
        memory.into_iter().fold(project, Project::with_memory)
    };
    let open = || Project::open("").map(equip);
    let open_with_log = |log: &audit::LogUrl| {
        let mut definitions = Definitions::load(Path::new(""))?;
        log.apply(&mut definitions);
        Project::with_definitions(Path::new(""), definitions).map(equip)
    };
    let workshop = || Project::open_or_empty("");
    match command {
        Command::Init { dir, template } => {
            template.init(&dir)?;
            terminal.print(&json!({ "path": dir }), |_| report::initialised(&dir, template))
        }
        Command::Add(add) => add.run(&workshop()?, terminal),
        Command::Check => {
            let checked = open()?.review()?;
            checked.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            terminal.print(&checked, report::checked).and_then(|()| checked.verdict())
        }
        Command::List { words } => {
            let found = workshop()?.catalogue()?.search(&words);
            terminal.print(&found, |found| catalogue::catalogue(found, !words.is_empty()))
        }
        Command::Lineage { name } => terminal.print(&open()?.lineage(&name)?, catalogue::lineage),
        #[cfg(feature = "sql")]
        Command::Sql(sql) => sql.run(&open()?, terminal),
        #[cfg(feature = "sql")]
        Command::Backfill(backfill) => backfill.run(&open()?, terminal),
        Command::Dataset { model, files: Files { rows, out, verbatim }, mask } => {
            let (dataset, out) =
                (Dataset::of(model).mask(mask), OutFile::new(out).verbatim(verbatim));
            terminal.print(&open()?.dataset(dataset, rows.rows()?, out)?, report::written)
        }
        #[cfg(feature = "train")]
        Command::Fit { model, rows, out, booster, gates } => {
            let project = open()?;
            let path = out.clone().unwrap_or_else(|| project.bundle_path(&model));
            let summary = Summary::from(&project.fit(
                &model,
                rows.rows()?,
                &skewless::FitOptions { out, booster, gates, ..Default::default() },
            )?);
            let mut fitted = json!(summary);
            fitted["path"] = json!(path);
            terminal.print(&fitted, |_| report::fitted(&summary, &path))
        }
        Command::Score { model, files: Files { rows, out, verbatim }, raw } => {
            let scale = if raw { Scale::Raw } else { Scale::Prediction };
            let out = OutFile::new(out).verbatim(verbatim);
            let project = open()?;
            let written = project.clone().with_missing_time_as_now().score(
                &project.model_of(bundle(&model)?),
                rows.rows()?,
                scale,
                out,
            )?;
            terminal.print(&written, report::written)
        }
        Command::Inspect { model } => {
            terminal.print(&Summary::from(&bundle(&model)?), report::inspected)
        }
        Command::Publish { tables, force, prune } => {
            let project = open()?;
            let tables: Vec<_> = tables.iter().map(String::as_str).collect();
            let (published, pruned) = match prune {
                true => project.publish_and_prune(&tables, force)?,
                false => (project.publish(&tables, force)?, Vec::new()),
            };
            terminal.print(&json!({ "tables": published, "pruned": pruned }), |_| {
                report::published(&published, &pruned)
            })
        }
        Command::Push { table, rows, backfill, correct, idempotency_key } => {
            let arrival = Arrival::chosen(backfill, correct)?;
            terminal.print(
                &open()?.push(&table, rows.rows()?, PushOptions { arrival, idempotency_key })?,
                |pushed| report::pushed(&table, pushed),
            )
        }
        #[cfg(feature = "kafka")]
        Command::Stream(stream) => stream.run(&Project::open("")?, terminal),
        Command::Erase(erase) => erase.run(&open_with_log(&erase.log)?, terminal),
        Command::Serve(serve) => serve.run(terminal),
        Command::Rollback { model, list: true, .. } => {
            let versions = open()?.versions(&model)?;
            terminal.print(&json!({ "bundles": versions }), |_| report::versions(&versions))
        }
        Command::Rollback { model, to, .. } => {
            terminal.print(&open()?.rollback(&model, to.as_deref())?, |version| {
                format!(
                    "Model `{model}` is now bundle {:.12}, fitted at {}",
                    version.hash, version.fitted_at
                )
            })
        }
        Command::Audit(audit) => {
            let project = open_with_log(&audit.log)?;
            audit.run(&project, terminal)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "skewless", &mut script);
            terminal.print(&String::from_utf8_lossy(&script), |script| script.to_string())
        }
        Command::Transform(Transform::New { name, python }) => {
            let new = if python { Project::new_python_transform } else { Project::new_transform };
            let path = new(&workshop()?, &name)?;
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

fn bundle(name: &str) -> Result<Bundle> {
    load_bundle(&bundle_path(name, Project::open("").as_ref())?)
}

/// The bundle of the project's model of this name, or else the one at this path or URL.
fn bundle_path(name: &str, project: Result<&Project, &Error>) -> Result<PathBuf> {
    let path = Path::new(name);
    let is_path = path.components().count() > 1
        || path.extension().is_some_and(|extension| extension == "skw");
    match project {
        _ if is_path => Ok(path.into()),
        Ok(project) if project.definitions().models.contains_key(name) || !path.is_file() => {
            project.fitted_path(name)
        }
        Err(error) if !path.is_file() => Err(error.clone()),
        _ => Ok(path.into()),
    }
}
