//! How far each partition has been read, and how a table's push log records that.

use std::collections::BTreeMap;

use skewless_store::push_log;

use crate::topic::PartitionOffsets;

pub(super) type Positions = BTreeMap<i32, Position>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Position {
    /// Every earlier offset has been dealt with.
    pub next: i64,
    /// The offsets before this were there when the topic was first read.
    pub backlog_end: i64,
    /// Read again by whoever takes the partition over, to see that it is still the same one.
    pub last: Option<Landmark>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Landmark {
    pub offset: i64,
    pub fingerprint: i64,
}

impl Position {
    pub fn at(next: i64) -> Position {
        Position { next, ..Position::default() }
    }
}

pub(super) fn next_offsets(positions: &Positions) -> PartitionOffsets {
    positions.iter().map(|(partition, position)| (*partition, position.next)).collect()
}

fn offset_name(topic: &str, partition: i32, part: &str) -> String {
    format!("kafka/{topic}/{partition}/{part}")
}

pub(super) fn read_positions(offsets: &push_log::Offsets, topic: &str) -> Positions {
    let prefix = format!("kafka/{topic}/");
    let position = |(name, &next): (&String, &i64)| {
        let partition = name.strip_prefix(&prefix)?.strip_suffix("/next")?.parse().ok()?;
        let part = |part| offsets.get(&offset_name(topic, partition, part)).copied();
        let last = part("last").zip(part("fingerprint"));
        let last = last.map(|(offset, fingerprint)| Landmark { offset, fingerprint });
        Some((partition, Position { next, backlog_end: part("backlog_end").unwrap_or(0), last }))
    };
    offsets.iter().filter_map(position).collect()
}

pub(super) fn write_positions(offsets: &mut push_log::Offsets, topic: &str, positions: &Positions) {
    for (&partition, &Position { next, backlog_end, last }) in positions {
        let parts = [
            ("next", Some(next)),
            ("backlog_end", Some(backlog_end).filter(|end| *end > next)),
            ("last", last.map(|last| last.offset)),
            ("fingerprint", last.map(|last| last.fingerprint)),
        ];
        for (part, value) in parts {
            match value {
                Some(value) => offsets.insert(offset_name(topic, partition, part), value),
                None => offsets.remove(&offset_name(topic, partition, part)),
            };
        }
    }
}
