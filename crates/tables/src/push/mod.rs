//! A push: rows go to the table's push log, and then to the online store.

mod fields;
mod group_commit;
mod idempotency;
mod options;
mod pusher;
mod screen;
mod upkeep;

use skewless_core::Result;
use skewless_io::Rows;

pub use fields::{DELETED, PushFields};
pub use options::{Accepted, Arrival, PushOptions, Pushed};
pub use pusher::Pusher;
pub use screen::Screen;
pub use upkeep::Upkeep;

use crate::Tables;

/// One push, and the upkeep that it leaves, for a process that then ends.
pub fn push(tables: &Tables, table: &str, rows: &Rows, options: &PushOptions) -> Result<Pushed> {
    let pusher = Pusher::new(tables, table)?;
    let pushed = pusher.push(|fields| rows.read(fields, u32::MAX as usize), options);
    let pushed = pushed
        .map_err(|error| if error.row().is_some() { error.within(rows.name()) } else { error })?;
    // The rows are safe whatever happens here.
    Upkeep::new(vec![pusher.into()]).run();
    Ok(pushed)
}
