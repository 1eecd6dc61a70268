//! Runs a step of a branch on only the rows that take it.

use skewless_core::plan::{Op, Slot, Step};
use skewless_core::{Column, Result, Value};

/// Some of these columns, by their places.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub &'a [Column], pub &'a [Slot]);

impl<'a> Arguments<'a> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a Column> + Clone {
        self.1.iter().map(move |&slot| &self.0[slot])
    }
}

#[inline]
pub(super) fn is_taken(step: &Step, slots: &[Column], row: usize) -> bool {
    step.guard.is_none_or(|guard| slots[guard].at(row) == Value::Bool(true))
}

/// Has `compute` fill `out` with `rows` rows, or gives null for some that don't take the branch.
#[inline]
pub(super) fn run(
    step: &Step,
    slots: &[Column],
    rows: usize,
    out: &mut Column,
    mut compute: impl FnMut(Arguments<'_>, usize, &mut Column) -> Result<()>,
) -> Result<()> {
    let all = Arguments(slots, &step.args);
    // An operator costs less than picking its rows, and seldom fails.
    if step.guard.is_none() || !matches!(step.op, Op::Call { .. }) {
        let computed = compute(all, rows, out);
        if computed.is_ok() || step.guard.is_none() {
            return computed;
        }
    }
    let tested = step.guard.map_or(rows, |guard| slots[guard].len().max(rows));
    let mut taken = (0..tested).filter(|&row| is_taken(step, slots, row)).peekable();
    match taken.peek() {
        Some(&first) if rows == 1 => compute(all, 1, out).map_err(|error| error.map_row(|_| first)),
        Some(_) => run_on(&Vec::from_iter(taken.map(|row| row as u32)), all, rows, out, compute),
        None => {
            out.clear();
            (0..rows).for_each(|_| out.push_null());
            Ok(())
        }
    }
}

fn run_on(
    taken: &[u32],
    all: Arguments<'_>,
    rows: usize,
    out: &mut Column,
    mut compute: impl FnMut(Arguments<'_>, usize, &mut Column) -> Result<()>,
) -> Result<()> {
    if taken.len() == rows {
        return compute(all, rows, out);
    }
    let pick = |arg: &Column| if arg.len() == 1 { arg.clone() } else { arg.take(taken) };
    let (picked, mut results) = (Vec::from_iter(all.iter().map(pick)), Column::new(out.ty()));
    compute(Arguments(&picked, &Vec::from_iter(0..picked.len())), taken.len(), &mut results)
        .map_err(|error| error.map_row(|row| taken[row] as usize))?;
    let mut places = vec![u32::MAX; rows];
    taken.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
    out.clear();
    out.gather(&results, &places);
    Ok(())
}
