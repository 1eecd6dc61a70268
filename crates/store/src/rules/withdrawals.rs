//! Deletions. Each ends its key's rows so far that have its `id`, or all of them if it has none.

use foldhash::HashMap;

use super::version::{FOR_EVER, RowKind, Verdict, Version};

pub(super) fn withdraw(rows: &mut [Version], deletions: &mut [Version]) {
    // A source row that is dated ahead is among the rows so far only if the online table has it.
    let mut last_stamps = HashMap::<u64, i64>::default();
    for row in rows.iter().filter(|row| row.is_held && row.mark.kind == RowKind::Source) {
        for id in [0, row.mark.id] {
            let last = last_stamps.entry(id).or_insert(row.mark.stamp);
            *last = row.mark.stamp.max(*last);
        }
    }
    for Version { mark, .. } in deletions.iter_mut() {
        mark.verdict = Verdict::Deletion;
        mark.follows =
            last_stamps.get(&mark.id).map_or(mark.follows, |last| mark.follows.max(*last));
    }
    let of_pushed = Ends::new(deletions, |deletion| deletion.mark.order as i64);
    let of_source = Ends::new(deletions, |deletion| deletion.mark.follows);
    for Version { mark, is_held, .. } in rows {
        let (ends, rank) = match mark.kind {
            _ if *is_held => (&of_pushed, 0),
            RowKind::Source => (&of_source, mark.stamp),
            _ => (&of_pushed, mark.order as i64),
        };
        mark.until = mark.until.min(ends.first(0, rank)).min(ends.first(mark.id, rank));
    }
}

/// Deletions by their `id` and a rank, each with the earliest arrival of it and of those ranked later.
struct Ends(Vec<((u64, i64), i64)>);

impl Ends {
    fn new(deletions: &[Version], rank: impl Fn(&Version) -> i64) -> Ends {
        let ranked = |deletion: &Version| ((deletion.mark.id, rank(deletion)), deletion.known);
        let mut ends: Vec<_> = deletions.iter().map(ranked).collect();
        ends.sort_unstable();
        for of_id in ends.chunk_by_mut(|a, b| a.0.0 == b.0.0) {
            (1..of_id.len())
                .rev()
                .for_each(|at| of_id[at - 1].1 = of_id[at - 1].1.min(of_id[at].1));
        }
        Ends(ends)
    }

    /// The earliest arrival among the deletions of this `id`, from this rank on.
    fn first(&self, id: u64, rank: i64) -> i64 {
        let found = self.0.get(self.0.partition_point(|(place, _)| *place < (id, rank)));
        found.filter(|(place, _)| place.0 == id).map_or(FOR_EVER, |(_, arrival)| *arrival)
    }
}
