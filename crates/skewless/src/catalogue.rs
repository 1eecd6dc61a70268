//! Search and lineage.

pub use skewless_catalogue::{
    About, Catalogue, ColumnEntry, Faults, FileEntry, FunctionEntry, Graph, Lineage, ModelEntry,
    Node, NodeKind, TableEntry,
};
use skewless_offline::OfflineStore;
use skewless_records::usage;

use crate::{Project, Result};

impl Project {
    /// What the project defines. Models aren't compiled for this, so it works while one is being written.
    pub fn catalogue(&self) -> Result<Catalogue> {
        Catalogue::new(self.offline.registry(), &self.bundles)
    }

    /// The whole lineage graph, with the fitted bundles, which may read what their definitions no longer do, and the callers.
    pub fn graph(&self) -> Result<Graph> {
        let mut graph = defined_graph(&self.offline);
        graph.faults.check()?;
        graph.add_fitted(&self.bundles)?;
        graph.add_callers(&usage::total(&self.offline.registry().paths, None)?);
        Ok(graph)
    }

    /// What feeds and reads one thing.
    ///
    /// `name` is a table's, file's, model's, transform's or caller's, or `PARENT.PART`, or a bare part.
    pub fn lineage(&self, name: &str) -> Result<Lineage> {
        self.graph()?.lineage(name)
    }
}

#[cfg(feature = "sql")]
pub(crate) fn defined_graph(offline: &OfflineStore) -> Graph {
    Graph::new(offline.registry(), |table| {
        let columns = skewless_offline::query::column_inputs(offline, table)?.into_iter();
        Ok(columns
            .map(|(name, of)| skewless_catalogue::QueryColumn {
                name,
                inputs: of.columns,
                transforms: of.transforms,
            })
            .collect())
    })
}

#[cfg(not(feature = "sql"))]
pub(crate) fn defined_graph(offline: &OfflineStore) -> Graph {
    Graph::new(offline.registry(), |_| Ok(Vec::new()))
}
