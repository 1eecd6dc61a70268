//! Getting tables' rows to the online store.

use crate::report::{Published, Pushed};
use crate::{Project, PushOptions, Result, Rows};

impl Project {
    /// Makes the online store match history, for the tables named or else all of them.
    ///
    /// `force` lets it drop most of a table's keys, or break a fitted bundle.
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

    /// The online tables that nothing defines. Unless `force`, it fails if a fitted bundle reads one.
    pub fn prunable(&self, force: bool) -> Result<Vec<String>> {
        skewless_tables::prunable(&self.offline.tables, &self.bundles, force)
    }

    /// Removes the [prunable](Project::prunable) tables, and returns their names.
    pub fn prune(&self, force: bool) -> Result<Vec<String>> {
        skewless_tables::prune(&self.offline.tables, &self.bundles, force)
    }
}
