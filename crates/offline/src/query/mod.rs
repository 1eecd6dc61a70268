//! Tables that a query defines: its inputs are found, in dependency order, and its result is a file.

mod backfill;
mod engine;
mod explore;
mod inputs;
mod leakage;
mod lineage;
mod queries;
mod snapshots;
mod table_query;

pub use backfill::{Backfill, Backfilled, backfill};
pub(crate) use engine::engine;
pub use explore::{Explored, Sql, sql, sql_frames, write_sql};
pub(crate) use leakage::inputs_of;
pub use lineage::column_inputs;
pub(crate) use queries::{Queries, Results};
