//! `serve`: its arguments, and where its bundles, store and tokens come from.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use skewless::defs::{Definitions, FILE_NAME, Online};
use skewless::serving::Service;
use skewless::{Error, Project, Result, time};
use skewless_server::{Access, Limits, Server};

use crate::audit::LogUrl;
use crate::terminal::Terminal;

const TOKENS: &str = "SKEWLESS_TOKENS";

#[derive(Args)]
pub struct Serve {
    /// Models' names, or bundles' paths or URLs, which need no project [default: all the project's models]
    #[arg(value_name = "BUNDLE")]
    bundles: Vec<String>,
    /// Port 0 picks a free one
    #[arg(long, value_name = "ADDR", env = "SKEWLESS_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The online store, in place of the project's: a Redis URL, or an embedded store's folder
    #[arg(long, value_name = "URL", env = "SKEWLESS_STORE", hide_env_values = true)]
    store: Option<String>,
    /// The project's namespace on that Redis
    #[arg(long, value_name = "NAME", env = "SKEWLESS_NAMESPACE")]
    namespace: Option<String>,
    /// Answer whoever can reach the address, although SKEWLESS_TOKENS is not set
    #[arg(long)]
    allow_anyone: bool,
    #[command(flatten)]
    log: LogUrl,
    /// The share of the requests to log [default: 1]
    #[arg(long, value_name = "SHARE", env = "SKEWLESS_LOG_SAMPLE")]
    log_sample: Option<f64>,
    /// Refuse a larger body: a number of bytes, or a size such as 256MiB
    #[arg(long, value_name = "SIZE", value_parser = crate::input::size, default_value_t = Limits::default().body_bytes)]
    max_body: usize,
    /// Refuse a request with more rows
    #[arg(long, value_name = "ROWS", default_value_t = Limits::default().rows)]
    max_rows: usize,
    /// Refuse more connections
    #[arg(long, value_name = "NUMBER", default_value_t = Limits::default().connections)]
    max_connections: usize,
    /// Give up a request that takes longer
    #[arg(long, value_name = "DURATION", default_value_t = time::Duration(Limits::default().time.as_micros() as i64))]
    max_time: time::Duration,
}

impl Serve {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let access = match std::env::var_os(TOKENS) {
            Some(tokens) => {
                Access::tokens(&tokens.to_string_lossy()).map_err(|error| error.context(TOKENS))?
            }
            None if self.allow_anyone => Access::Anyone,
            None => Access::Local,
        };
        let project = self.project()?;
        let path = |name: &String| crate::bundle_path(name, Ok(&project));
        let paths: Vec<PathBuf> = self.bundles.iter().map(path).collect::<Result<_>>()?;
        let service = if paths.is_empty() {
            project.service(Vec::new())?
        } else {
            project.service_of(&paths)?
        };
        let (serving, time) = (serving(&service), Duration::from_micros(self.max_time.0 as u64));
        let limits = Limits {
            body_bytes: self.max_body,
            rows: self.max_rows,
            connections: self.max_connections,
            time,
        };
        let server = Server::bind_for(access, &self.listen, service, limits)?;
        terminal.say(&format!("{serving}listening on http://{}", server.address()?));
        server.run()
    }

    fn project(&self) -> Result<Project> {
        let root = Path::new("");
        let project = if self.bundles.is_empty() || Path::new(FILE_NAME).exists() {
            Project::open_with(root, |definitions| self.apply(definitions))?
        } else {
            let mut definitions = Definitions::default();
            self.apply(&mut definitions)?;
            Project::with_definitions(root, definitions)?
        };
        self.store_folder().into_iter().try_fold(project, Project::with_embedded_store)
    }

    fn store_folder(&self) -> Option<&String> {
        self.store.as_ref().filter(|store| !store.contains("://"))
    }

    /// Puts the flags in place of what the definitions say.
    fn apply(&self, definitions: &mut Definitions) -> Result<()> {
        self.log.apply(definitions);
        match (&mut definitions.log, self.log_sample) {
            (Some(log), sample) => log.sample = sample.or(log.sample),
            (None, Some(_)) => {
                return Err(Error::definition("--log-sample needs a log").hint("add --log URL"));
            }
            (None, None) => {}
        }
        if self.store_folder().is_some() {
            definitions.online = None;
        } else if self.store.is_some() || self.namespace.is_some() {
            let Online { url, namespace } = definitions.online.take().unwrap_or_default();
            definitions.online = Some(Online {
                url: self.store.clone().or(url),
                namespace: self.namespace.clone().or(namespace),
            });
        }
        Ok(())
    }
}

fn serving(service: &Service) -> String {
    let lines = service.endpoints().map(|endpoint| match endpoint.bundle() {
        Ok(bundle) => format!(
            "model `{}`: bundle {:.12}, scored with {}\n",
            bundle.name(),
            bundle.hash(),
            bundle.scorer().forest().kernel()
        ),
        Err(_) => format!("model `{}`: not fitted, so it serves only features\n", endpoint.name()),
    });
    lines.collect()
}
