//! Applies the rules on events to a table's grouped rows.

use skewless_core::time::SECOND;

use super::TableRows;
use super::group::{Entry, Groups};
use crate::rules::{Mark, NEVER, Version, settle};

/// What is left over once each key's entries are the versions that hold at some time.
#[derive(Default)]
pub(super) struct Settled {
    /// The versions that never hold, by the number of their key. Later pushes may repeat them.
    pub hidden: Vec<(u32, Entry)>,
}

impl Settled {
    /// `held` has each key's versions that were settled earlier, or is empty. Their marks, and those
    /// of the rows, are brought up to date.
    pub fn new(groups: &mut Groups, rows: &mut TableRows, held: &mut [Vec<Version>]) -> Settled {
        let TableRows { shape, marks, first_pushed, is_settled, .. } = rows;
        let mut settled = Settled::default();
        if marks.is_empty() || *is_settled {
            return settled;
        }
        let (has_id, mut versions) = (shape.id.is_some(), Vec::new());
        let has_filtered = marks.iter().any(|mark| mark.is_filtered);
        let is_pushed = |entry: &Entry| entry.written as usize >= *first_pushed;
        let may_be_one = |pair: &[Entry]| {
            pair[1].time - pair[0].time <= SECOND
                && (has_id || is_pushed(&pair[0]) != is_pushed(&pair[1]))
        };
        groups.rewrite(|key, entries| {
            let held = held.get_mut(key).map_or(&mut [][..], |held| held);
            let has_deletions = entries[0].time == NEVER;
            if held.is_empty()
                && !has_filtered
                && !has_deletions
                && !entries.windows(2).any(may_be_one)
            {
                return entries.len();
            }
            let version = |&Entry { time, known, written }: &Entry| Version {
                time,
                known,
                mark: marks[written as usize],
                row: written,
                is_held: false,
            };
            versions.clear();
            versions.extend(held.iter().copied().chain(entries.iter().map(version)));
            settle(&mut versions, shape.known.is_some());

            let (mut kept, first_hidden) = (0, settled.hidden.len());
            for &Version { time, known, mark, row, is_held } in &versions {
                if is_held {
                    held[row as usize].mark = mark;
                    continue;
                }
                let until = if mark.is_filtered { NEVER } else { mark.until };
                marks[row as usize] = Mark { until, ..mark };
                let entry = Entry { time, known, written: row };
                if mark.verdict.is_version() && known < until {
                    (entries[kept], kept) = (entry, kept + 1);
                } else if mark.verdict.is_version() {
                    settled.hidden.push((key as u32, entry));
                }
            }
            entries[..kept].sort_unstable();
            settled.hidden[first_hidden..].sort_unstable();
            kept
        });
        settled
    }

    pub fn hidden_of(&self, key: usize) -> impl Iterator<Item = &Entry> {
        let from = &self.hidden[self.hidden.partition_point(|(of, _)| (*of as usize) < key)..];
        from.iter().take_while(move |(of, _)| *of as usize == key).map(|(_, entry)| entry)
    }
}
