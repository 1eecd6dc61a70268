//! Runs a plan over columns, for one row or a million. It does no I/O: it yields each wave's reads.

mod branches;
mod lookups;
mod memory;
mod operators;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use skewless_core::plan::{Lookup, Op, Plan, Slot, Step};
use skewless_core::{Allowance, Batch, Column, Error, Field, Outcome, Read, Result, Value};
use skewless_wasm::{Compiled, Instance, TIME_LIMIT, default_cache};

use crate::Transforms;
use memory::Memory;

pub struct Executor {
    plan: Plan,
    /// By module. Only those that the plan calls are compiled.
    compiled: Vec<Option<Compiled>>,
    /// Idle instances. A run borrows a set for one wave, so none is held while it waits for a store.
    guests: Mutex<Vec<Guests>>,
    /// A row that holds such a value has no outcome, since that may have been erased with it.
    pub is_erased: Option<Box<IsErased>>,
}

type IsErased = dyn Fn(&Field, Value<'_>) -> bool + Send + Sync;

type Guests = Vec<Option<Instance>>;

/// The buffers of one batch on its way through a plan. Reused, it allocates nothing.
pub struct Run {
    /// How long a transform may take.
    pub time_limit: Duration,
    memory: Memory,
    rows: usize,
    next_wave: usize,
    slots: Vec<Column>,
    reads: Vec<Read>,
}

impl Executor {
    pub fn new(plan: Plan, transforms: &Transforms) -> Result<Executor> {
        let mut compiled = vec![None; transforms.modules().len()];
        for module in plan.modules() {
            compiled[module] =
                Some(transforms.modules()[module].compile(default_cache().as_deref())?);
        }
        Ok(Executor { plan, compiled, guests: Mutex::default(), is_erased: None })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn new_run(&self) -> Run {
        let mut slots: Vec<_> = self.plan.slots.iter().map(|&ty| Column::new(ty)).collect();
        self.plan.literals.iter().for_each(|(slot, value)| slots[*slot] = value.clone());
        let reads = self
            .plan
            .lookups
            .iter()
            .enumerate()
            .map(|(index, lookup)| Read::new(index, lookup))
            .collect();
        let memory = Memory { rows: Allowance::UNLIMITED, single: Allowance::UNLIMITED };
        Run { time_limit: TIME_LIMIT, memory, rows: 0, next_wave: 0, slots, reads }
    }

    /// The most rows for a run whose numbers are to fit in so many bytes.
    pub fn rows_within(&self, bytes: usize) -> usize {
        memory::rows_within(&self.plan, bytes)
    }

    /// Loads some rows, at least one, of a batch whose first columns are the plan's fields.
    ///
    /// A row without a time gets `now`. It is an error if that is `None`, or the plan doesn't allow it.
    pub fn start(
        &self,
        run: &mut Run,
        batch: &Batch,
        rows: Range<usize>,
        now: Option<i64>,
    ) -> Result<()> {
        (run.rows, run.next_wave) = (rows.len(), 0);
        run.memory =
            Memory { rows: run.memory.rows.renewed(), single: run.memory.single.renewed() };
        let is_now_refused = now.is_some() && !self.plan.now;
        let now = now.filter(|_| self.plan.now);
        for (field, (slot, column)) in
            run.slots.iter_mut().zip(&batch.columns[..self.plan.fields.len()]).enumerate()
        {
            let rows = if column.len() == 1 { 0..1 } else { rows.clone() };
            if column.ty().varies_in_size() {
                run.memory.spend(column.bytes_of(rows.clone()), rows.len())?;
            }
            let untimed = (self.plan.time == Some(field))
                .then(|| column.valid()[rows.clone()].iter().position(|valid| !valid));
            slot.clear();
            match (untimed.flatten(), now) {
                (None, _) => slot.append(column, rows),
                (Some(_), Some(now)) if !column.valid()[rows.clone()].contains(&true) => {
                    slot.push(Value::Timestamp(now))
                }
                (Some(_), Some(now)) => {
                    rows.for_each(|row| {
                        slot.push(if column.valid()[row] {
                            column.get(row)
                        } else {
                            Value::Timestamp(now)
                        })
                    });
                }
                (Some(row), None) => {
                    let name = &self.plan.fields[field].name;
                    let is_empty =
                        batch.columns.iter().all(|column| column.at(rows.start + row).is_null());
                    let cause = if is_empty { "the row is empty, so " } else { "" };
                    let message =
                        format!("{cause}there is no value for `{name}`, the model's time");
                    let error = match is_now_refused {
                        true => Error::input(
                            message + ", and this model scores an event at its own time",
                        )
                        .hint(format!("send `{name}`, or state `now = true` and fit again")),
                        false => Error::input(message),
                    };
                    return Err(error.in_row(row).in_field(name));
                }
            }
        }
        Ok(())
    }

    /// Runs until it needs reads answered, and returns those. `None` means the features are ready.
    pub fn advance<'r>(&self, run: &'r mut Run) -> Result<Option<&'r mut [Read]>> {
        loop {
            if let Some(answered) =
                run.next_wave.checked_sub(1).and_then(|last| self.plan.waves.get(last))
            {
                for index in answered.lookups.clone() {
                    let read = &mut run.reads[index];
                    run.memory.spend(read.unsized_bytes(), read.batch_rows)?;
                    lookups::accept(&self.plan.lookups[index], read, &mut run.slots)?;
                }
            }
            let Some(wave) = self.plan.waves.get(run.next_wave) else {
                return run.memory.check_repeated(self.features(run), run.rows).map(|()| None);
            };
            run.next_wave += 1;
            self.run_steps(&wave.steps, run)?;
            for index in wave.lookups.clone() {
                lookups::ask(
                    (&self.plan, index),
                    self.is_erased.as_deref(),
                    &run.slots,
                    &mut run.reads[index],
                    &mut run.memory,
                )?;
            }
            if !wave.lookups.is_empty() {
                return Ok(Some(&mut run.reads[wave.lookups.clone()]));
            }
        }
    }

    /// Runs to the end, for a driver that can answer at once.
    pub fn finish(
        &self,
        run: &mut Run,
        mut answer: impl FnMut(&Lookup, &mut Read) -> Result<()>,
    ) -> Result<()> {
        while let Some(reads) = self.advance(run)? {
            reads.iter_mut().try_for_each(|read| answer(&self.plan.lookups[read.lookup], read))?;
        }
        Ok(())
    }

    /// The features of a finished run, in the plan's order. Some may be constants.
    pub fn features<'r>(&self, run: &'r Run) -> impl Iterator<Item = &'r Column> + Clone {
        self.plan.features.iter().map(|feature| run.column(feature.slot))
    }

    /// Refuses a user's transform whose results on a sample of a finished run depend on more than its arguments.
    pub fn check_pure(&self, run: &Run) -> Result<()> {
        const SAMPLE: usize = 128;
        for step in self.plan.steps() {
            if let Op::Call { module, function } = step.op
                && let Some(compiled) = self.compiled[module]
                    .as_ref()
                    .filter(|compiled| !compiled.module().is_trusted())
            {
                let taken = (0..run.rows).filter(|&row| branches::is_taken(step, &run.slots, row));
                let stride = taken.clone().count().div_ceil(SAMPLE);
                if stride == 0 {
                    continue;
                }
                let sample: Vec<_> = taken.step_by(stride).map(|row| row as u32).collect();
                let args = Batch {
                    rows: run.rows,
                    columns: step.args.iter().map(|&arg| run.slots[arg].clone()).collect(),
                }
                .take(&sample);
                let checked = compiled.check_pure(
                    function,
                    &args.columns.iter().collect::<Vec<_>>(),
                    args.rows,
                );
                checked
                    .map_err(|error| in_step(step, error).map_row(|row| sample[row] as usize))?;
            }
        }
        Ok(())
    }

    fn run_steps(&self, steps: &[Step], run: &mut Run) -> Result<()> {
        let pool = || self.guests.lock().unwrap_or_else(PoisonError::into_inner);
        let mut guests = None;
        let ran = steps.iter().try_for_each(|step| {
            let (done, [out, ..]) = run.slots.split_at_mut(step.out) else {
                unreachable!("a step has a slot")
            };
            let args = step.args.iter().map(|&arg| &done[arg]);
            // A step over constants alone is computed once, and gives a constant.
            let rows = args.clone().map(Column::len).max().unwrap_or(1);
            let is_unsized = out.ty().varies_in_size();
            if is_unsized {
                run.memory.check_repeated(args.clone(), rows)?;
            }
            let computed = branches::run(step, done, rows, out, |args, taken, out| match step.op {
                Op::Call { module, function } => {
                    let guests = guests
                        .get_or_insert_with(|| pool().pop().unwrap_or_else(|| self.new_guests()));
                    let guest = guests[module]
                        .as_mut()
                        .expect("the modules that the plan calls are compiled");
                    guest.allowance =
                        if is_unsized { *run.memory.of(rows) } else { Allowance::UNLIMITED };
                    guest.call(function, args.iter(), taken, out, run.time_limit)
                }
                op => operators::apply(op, args.iter(), taken, out),
            });
            computed.map_err(|error| in_step(step, error))?;
            if is_unsized { run.memory.spend(out.bytes(), rows) } else { Ok(()) }
        });
        if let Some(guests) = guests {
            pool().push(guests);
        }
        ran
    }

    fn new_guests(&self) -> Guests {
        self.compiled.iter().map(|compiled| compiled.as_ref().map(Instance::new)).collect()
    }
}

fn in_step(step: &Step, error: Error) -> Error {
    error.context(format!("can't compute `{}`", step.owner))
}

impl Run {
    /// What one row, or the constants of several, may take unless a caller has its own limit.
    pub const ROW_BYTES: usize = 256 << 20;

    /// Limits the keys, text and lists of several rows together, and those of a single row.
    /// Past either, the run fails as an [`Allowance`] does. A new run has no limits.
    pub fn limit_bytes(&mut self, of_rows: usize, of_a_row: usize) {
        self.memory = Memory { rows: Allowance::of(of_rows), single: Allowance::of(of_a_row) };
    }

    /// What it has taken of those limits.
    pub fn bytes(&self) -> usize {
        self.memory.rows.spent() + self.memory.single.spent()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Any value that the run has computed so far: a field, a step's result or a lookup's.
    pub fn column(&self, slot: Slot) -> &Column {
        &self.slots[slot]
    }

    /// The keys and times that one lookup of the plan asked for.
    pub fn read(&self, lookup: usize) -> &Read {
        &self.reads[lookup]
    }

    /// Each row's outcome for one lookup of the plan.
    pub fn outcomes(&self, lookup: usize) -> impl Iterator<Item = Outcome> {
        self.reads[lookup].outcomes.iter().copied().cycle().take(self.rows)
    }
}
