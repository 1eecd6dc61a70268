//! Takes up edits of a project's definitions, for a process that keeps running.
//!
//! A file may be caught half written, and half a file may well parse. So an edit is read only once
//! its files have stopped changing, and one that looks like half a file is given longer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use skewless_core::defs::{Definitions, FilesRead};
use skewless_core::{Error, Kind, Result};

use crate::registry::Origin;
use crate::{Bundles, Registry, Section};

/// How long the files must stay as they are: for any edit, a broken one, and one that removes something.
const STILL: Duration = Duration::from_millis(200);
const STILL_IF_BROKEN: Duration = Duration::from_secs(1);
const STILL_IF_REMOVING: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(10);

/// How the definitions in force stand to those on disk.
#[derive(Clone, Default)]
pub struct DefinitionsState {
    /// The edits that have been taken up.
    pub reloads: u64,
    /// Why the last edit was not.
    pub refusal: Option<Error>,
    /// The sections that differ on disk, and that this process keeps until it is started again.
    pub needs_restart: Vec<Section>,
}

pub struct DefinitionsWatch {
    in_force: Arc<Registry>,
    kept: &'static [Section],
    /// There is none for definitions that weren't read from files.
    origin: Option<Origin>,
    /// When the files last changed, and how long after that they are to be read.
    edit: Option<(Instant, Duration)>,
    retry_at: Option<Instant>,
    state: DefinitionsState,
}

impl DefinitionsWatch {
    /// The `kept` sections stay as `registry` has them, whatever an edit says.
    pub fn new(registry: Arc<Registry>, kept: &'static [Section]) -> DefinitionsWatch {
        let (origin, state) = (registry.origin.clone(), DefinitionsState::default());
        DefinitionsWatch { in_force: registry, kept, origin, edit: None, retry_at: None, state }
    }

    pub fn state(&self) -> &DefinitionsState {
        &self.state
    }

    /// Whether an edit has been seen, which a later look will take up or refuse.
    pub fn is_settling(&self) -> bool {
        self.edit.is_some()
    }

    /// Gives `adopt` the edited definitions, if there are any that are sound. They are in force
    /// unless it fails. This says whether the [state](DefinitionsWatch::state) may have changed.
    pub fn look(&mut self, adopt: impl FnOnce(Arc<Registry>) -> Result<()>) -> bool {
        let Some(read) = self.read_if_settled() else { return false };
        let adopted = read.and_then(|(registry, needs_restart)| {
            adopt(registry.clone()).inspect_err(|error| {
                let may_pass = matches!(error.kind(), Kind::Io | Kind::Unavailable);
                self.retry_at = may_pass.then(|| Instant::now() + RETRY);
            })?;
            Ok((registry, needs_restart))
        });
        match adopted {
            Ok((registry, needs_restart)) => {
                tracing::info!("the edited definitions are in force");
                for section in &needs_restart {
                    if !self.state.needs_restart.contains(section) {
                        let name = section.name();
                        tracing::warn!(
                            "[{name}] has changed, and takes effect only after a restart"
                        );
                    }
                }
                let reloads = self.state.reloads + 1;
                self.state = DefinitionsState { reloads, refusal: None, needs_restart };
                self.in_force = registry;
            }
            Err(error) => {
                let error = error.context("the earlier definitions stay in force");
                if self.state.refusal.as_ref().map(Error::to_string) != Some(error.to_string()) {
                    tracing::warn!("{error}");
                }
                self.state.refusal = Some(error);
            }
        }
        true
    }

    /// The edited definitions, with the kept sections that differ in them.
    fn read_if_settled(&mut self) -> Option<Result<(Arc<Registry>, Vec<Section>)>> {
        let Origin { files, written } = self.origin.as_mut()?;
        if files.refresh() || self.retry_at.take_if(|at| *at <= Instant::now()).is_some() {
            (self.edit, self.retry_at) = (Some((Instant::now(), STILL)), None);
        }
        let (since, _) = self.edit.filter(|(since, wait)| since.elapsed() >= *wait)?;

        let (old, mut read) = (&self.in_force, FilesRead::default());
        let mut needs_restart = Vec::new();
        let new = Registry::read(old.paths.root(), &old.given, &mut read, |new| {
            needs_restart.extend(self.kept.iter().filter(|section| section.differs(written, new)));
            self.kept.iter().for_each(|section| section.copy(&old.definitions, new));
            Ok(())
        });
        // A file that the edit brings in has not been seen to be still.
        let is_still = !files.refresh() && read.is_within(files);
        *files = read;
        if !is_still {
            self.edit = Some((Instant::now(), STILL));
            return None;
        }

        let new = new.map(Arc::new).and_then(|new| check_sound(old, &new).map(|()| new));
        let wait = match &new {
            Err(_) => STILL_IF_BROKEN,
            Ok(new) if removes(&old.definitions, &new.definitions) => STILL_IF_REMOVING,
            Ok(_) => STILL,
        };
        self.edit = (since.elapsed() < wait).then_some((since, wait));
        self.edit.is_none().then(|| new.map(|new| (new, needs_restart)))
    }
}

/// Fails if something that compiled no longer does. What is new may be unfinished.
fn check_sound(old: &Registry, new: &Arc<Registry>) -> Result<()> {
    let is_empty = |it: &Definitions| it.tables.is_empty() && it.models.is_empty();
    if is_empty(&new.definitions) && !is_empty(&old.definitions) {
        return Err(Error::definition("the files define no table and no model"));
    }
    let keeps = |compile: &dyn Fn(&Registry) -> Result<()>| match compile(new) {
        Err(error) if compile(old).is_ok() => Err(error),
        _ => Ok(()),
    };
    for table in new.definitions.tables.keys() {
        keeps(&|registry| registry.table_plan(table).map(drop))?;
        keeps(&|registry| registry.definitions.topic(table).map(drop))?;
        keeps(&|registry| registry.definitions.table(table)?.query().map(drop))?;
    }
    for model in new.definitions.models.keys() {
        keeps(&|registry| registry.plan(model).map(drop))?;
    }
    Bundles::new(new.clone()).map(drop)
}

/// Whether `new` lacks something, as the first half of a file would.
fn removes(old: &Definitions, new: &Definitions) -> bool {
    let none = &Definitions::default();
    let loses_table = old.tables.iter().any(|(name, old)| {
        new.tables.get(name).is_none_or(|new| old.topic.is_some() && new.topic.is_none())
    });
    loses_table
        || old.models.keys().any(|name| !new.models.contains_key(name))
        || Section::ALL.iter().any(|it| it.differs(old, none) && !it.differs(new, none))
}
