//! What an online table's head says of how recent its rows are.

use skewless_core::Result;
use skewless_store::Store;
use skewless_store::online::Head;

#[derive(Clone, Copy)]
pub struct Freshness {
    /// Names the publish that it comes from.
    pub generation: u64,
    /// The newest event time that isn't in the future.
    pub newest: Option<i64>,
    /// When its last live push arrived.
    pub last_push: Option<i64>,
}

impl Freshness {
    /// `None` if the table isn't published. A view is as fresh as the table that it is `stored_in`.
    pub fn read(
        store: &Store,
        stored_in: &str,
        table: &str,
        is_view: bool,
    ) -> Result<Option<Freshness>> {
        let has_it = |head: &Head| !is_view || head.metadata.indexes().any(|it| it.name == table);
        Ok(store.backend().head(stored_in)?.filter(has_it).map(|head| {
            let has_events = head.metadata.table.shape.time.is_some() && !head.state.is_empty;
            let last_push = Some(head.state.arrival).filter(|arrival| has_events && *arrival > 0);
            Freshness { generation: head.state.generation, newest: head.newest(), last_push }
        }))
    }
}
