//! The sections of the definitions that say where things are, which a running process may have to keep.

use skewless_core::defs::Definitions;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Section {
    Online,
    History,
    Bundles,
    Log,
    Kafka,
}

impl Section {
    pub const ALL: [Section; 5] =
        [Section::Online, Section::History, Section::Bundles, Section::Log, Section::Kafka];

    pub fn name(self) -> &'static str {
        match self {
            Section::Online => "online",
            Section::History => "history",
            Section::Bundles => "bundles",
            Section::Log => "log",
            Section::Kafka => "kafka",
        }
    }

    pub fn differs(self, a: &Definitions, b: &Definitions) -> bool {
        match self {
            Section::Online => a.online != b.online,
            Section::History => a.history != b.history,
            Section::Bundles => a.bundles != b.bundles,
            Section::Log => a.log != b.log,
            Section::Kafka => a.kafka != b.kafka,
        }
    }

    pub(crate) fn copy(self, from: &Definitions, to: &mut Definitions) {
        match self {
            Section::Online => to.online = from.online.clone(),
            Section::History => to.history = from.history.clone(),
            Section::Bundles => to.bundles = from.bundles.clone(),
            Section::Log => to.log = from.log.clone(),
            Section::Kafka => to.kafka = from.kafka.clone(),
        }
    }
}
