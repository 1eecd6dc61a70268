//! History's word on the latest publish of each table to each online store.
//!
//! Each is an empty file, `.editions/TABLE.SERIES.NUMBER`, so one listing tells of every table.

use std::collections::BTreeMap;
use std::path::PathBuf;

use skewless_core::{Error, Kind, Result, time};
use skewless_io::{storage, write_atomically};
use skewless_registry::Paths;
use skewless_store::online::{Edition, Head};

use crate::Tables;

const FOLDER: &str = ".editions";
/// Each store that is deleted leaves a series behind. This many are kept for a table.
const MOST_SERIES: usize = 32;

#[derive(Default)]
pub(crate) struct Editions(BTreeMap<String, Vec<(Edition, PathBuf)>>);

impl Editions {
    pub fn list(paths: &Paths) -> Result<Editions> {
        let mut editions = Editions::default();
        for entry in storage::list_shallow(&paths.history()?.join(FOLDER))? {
            let parse = || {
                let mut parts = entry.path.file_name()?.to_str()?.rsplitn(3, '.');
                let (number, series) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
                Some((parts.next()?.to_owned(), Edition { series, number }))
            };
            if let Some((table, edition)) = parse() {
                editions.0.entry(table).or_default().push((edition, entry.path));
            }
        }
        Ok(editions)
    }

    fn of(&self, table: &str) -> &[(Edition, PathBuf)] {
        self.0.get(table).map_or(&[], Vec::as_slice)
    }

    /// The number of the latest edition in a series, or zero.
    pub fn latest(&self, table: &str, series: u64) -> i64 {
        let all = self.of(table).iter().filter(|(edition, _)| edition.series == series);
        all.map(|(edition, _)| edition.number).max().unwrap_or(0)
    }

    /// The edition of a new generation, which replaces the `current` head.
    pub fn next(&self, table: &str, current: Option<&Head>, generation: u64) -> Edition {
        let Edition { series, number } =
            current.map_or(Edition { series: generation, number: 0 }, Head::edition);
        // It rises even if the clock steps back, or the store has gone back.
        Edition { series, number: time::now().max(number.max(self.latest(table, series)) + 1) }
    }

    /// Records an edition that is online, in place of the earlier ones of its series.
    pub fn record(&self, paths: &Paths, table: &str, edition: Edition) -> Result<()> {
        let name = format!("{table}.{}.{}", edition.series, edition.number);
        write_atomically(&paths.history_for_writing()?.join(FOLDER).join(name), &[])?;
        let (mut ended, mut others): (Vec<_>, Vec<_>) =
            self.of(table).iter().partition(|(earlier, _)| earlier.series == edition.series);
        others.sort_by_key(|(other, _)| -other.number);
        ended.extend(others.into_iter().skip(MOST_SERIES - 1));
        // Any that stays is harmless, and goes at the next publish.
        drop(storage::remove_all(ended.into_iter().map(|(_, path)| path.as_path())));
        Ok(())
    }
}

pub(crate) fn gone_back(table: &str, published: i64) -> Error {
    let at = time::display(published);
    let message = format!("the online table `{table}` has gone back to before its publish of {at}");
    let hint =
        format!("the store was restored, or restarted from a dump: run `skewless publish {table}`");
    Error::new(Kind::Unavailable, message).hint(hint)
}

/// What is wrong with each online table that is older than history says.
pub fn lost_publishes(tables: &Tables) -> Result<Vec<Error>> {
    let Some(store) = tables.online.open_if_present()? else { return Ok(Vec::new()) };
    let (editions, mut lost) = (Editions::list(&tables.registry.paths)?, Vec::new());
    for table in editions.0.keys() {
        let Some(head) = store.backend().head(table)? else { continue };
        let latest = editions.latest(table, head.edition().series);
        lost.extend((head.edition().number < latest).then(|| gone_back(table, latest)));
    }
    Ok(lost)
}
