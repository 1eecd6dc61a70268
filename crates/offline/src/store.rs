//! A project's history, and the settings that it is read with.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use skewless_core::defs::Definitions;
use skewless_io::Rows;
use skewless_registry::Registry;
use skewless_tables::Tables;

use crate::Observer;

/// Each table's source and pushed rows. Cheap to clone.
#[derive(Clone)]
pub struct OfflineStore {
    pub tables: Tables,
    /// Rows that stand in for tables' sources.
    pub stand_ins: Arc<BTreeMap<String, Rows>>,
    /// The memory budget in bytes, if not the default.
    pub memory: Option<usize>,
    /// Whether rows with no column for their time may be scored as of now, with a warning.
    pub is_missing_time_now: bool,
    pub observer: Observer,
}

impl OfflineStore {
    pub fn new(tables: Tables) -> OfflineStore {
        let (stand_ins, observer) = Default::default();
        OfflineStore { tables, stand_ins, memory: None, is_missing_time_now: false, observer }
    }

    pub fn with_tables(&self, tables: Tables) -> OfflineStore {
        OfflineStore { tables, ..self.clone() }
    }

    pub fn registry(&self) -> &Registry {
        &self.tables.registry
    }

    pub fn definitions(&self) -> &Definitions {
        &self.tables.registry.definitions
    }

    /// The memory budget, which by default is half of what the machine, or its container, has.
    pub fn memory(&self) -> usize {
        static HALF: LazyLock<usize> = LazyLock::new(|| {
            let total = sysinfo::System::new().map_or(0, |mut system| {
                system.refresh_memory();
                system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
            });
            const IF_UNKNOWN: usize = 2 << 30;
            usize::try_from(total / 2).ok().filter(|half| *half > 0).unwrap_or(IF_UNKNOWN)
        });
        self.memory.unwrap_or_else(|| *HALF)
    }
}
