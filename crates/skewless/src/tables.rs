//! Getting tables' rows to the online store.

use crate::report::{Erasure, Published, Pushed};
use crate::{Project, PushOptions, Result, Rows};

impl Project {
    /// Makes the online store match history, for the tables named or else all of them.
    ///
    /// `force` reads every file again, and lets it drop most of a table's keys, break a fitted bundle,
    /// or drop pushes that history has lost.
    pub fn publish(&self, tables: &[&str], force: bool) -> Result<Vec<Published>> {
        let tables: Vec<_> = tables.iter().map(|&table| table.to_owned()).collect();
        skewless_offline::publish(&self.offline, &self.bundles, &tables, force)
    }

    /// Appends rows to a table that has a time. It returns once all are durable and visible.
    ///
    /// After an error none is kept, unless its kind is [`NotYetOnline`](crate::Kind::NotYetOnline) or
    /// [`InDoubt`](crate::Kind::InDoubt).
    ///
    /// ```
    /// # use skewless::{Arrival, Rows};
    /// # let folder = tempfile::tempdir()?;
    /// # skewless::init(folder.path())?;
    /// # let project = skewless::Project::open(&folder)?;
    /// # let bookings = &project.root().join("data/bookings.csv");
    /// project.publish(&["clicks"], false)?;
    /// let click = "user_id,at,click_id,destination_id\n4,2024-05-01T10:00:00Z,new,16\n";
    /// let pushed = project.push("clicks", Rows::Csv(click.as_bytes().into()), Arrival::Live)?;
    /// assert_eq!(pushed.rows, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn push(
        &self,
        table: &str,
        rows: impl Into<Rows>,
        options: impl Into<PushOptions>,
    ) -> Result<Pushed> {
        skewless_tables::push(&self.offline.tables, table, &rows.into(), &options.into())
    }

    /// The columns that a push to a table reads.
    pub fn push_fields(&self, table: &str) -> Result<crate::PushFields> {
        Ok(crate::PushFields::new(&self.offline.registry().table_plan(table)?, &[]))
    }

    /// Publishes and [prunes](Project::prune), once it has set aside the pushed rows that no
    /// definition reads, which stop a plain publish.
    pub fn publish_and_prune(
        &self,
        tables: &[&str],
        force: bool,
    ) -> Result<(Vec<Published>, Vec<String>)> {
        let tables: Vec<_> = tables.iter().map(|&table| table.to_owned()).collect();
        skewless_offline::publish_and_prune(&self.offline, &self.bundles, &tables, force)
    }

    /// Removes every stored row in which one of these columns has its value, and leaves such rows
    /// out from then on. A value is given as text. If it fails, run it again.
    pub fn erase(&self, values: &[(impl ToString, impl ToString)]) -> Result<Erasure> {
        let values: Vec<_> = values.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect();
        skewless_offline::erase::erase(&self.offline, &self.bundles, &values, |_erased| {
            #[cfg(feature = "kafka")]
            return skewless_kafka::erase_dead_letters(self.offline.registry(), _erased);
            #[cfg(not(feature = "kafka"))]
            return self.definitions().kafka.as_ref().map_or(Ok(0), |_| {
                Err(crate::Error::definition("this build has no Kafka, so dead letters stay"))
            });
        })
    }

    /// The online tables that nothing defines. Unless `force`, it fails if a fitted bundle reads one.
    pub fn prunable(&self, force: bool) -> Result<Vec<String>> {
        skewless_tables::prunable(&self.offline.tables, &self.bundles, force)
    }

    /// Removes the [prunable](Project::prunable) tables, and returns their names.
    pub fn prune(&self, force: bool) -> Result<Vec<String>> {
        skewless_tables::prune(&self.offline.tables, &self.bundles, force)
    }
}
