//! One sandbox: its memory, its limits, and a call of one slice.

use std::ops::Range;

use skewless_core::Column;
use skewless_udf::abi;
use wasmtime::{Memory, ResourceLimiter, Store, StoreContextMut, TypedFunc, UpdateDeadline};

use crate::Compiled;
use crate::arguments::Slice;
use crate::clock::{self, Clock};
use crate::failure::{Cause, Failure};
use crate::layout::{self, ALIGNMENT, CallWords, RESULT_AT};
use crate::limits::{MEMORY_BYTES, MESSAGE_BYTES, TABLE_ELEMENTS, TABLES};
use crate::module::MEMORY;
use crate::results;

/// The smallest buffer asked for, so that small calls of varying size don't keep asking.
const SMALLEST_BUFFER: usize = 96 << 10;

pub(crate) struct Guest {
    store: Store<State>,
    /// `None` until the first call.
    exports: Option<Exports>,
    /// Whether its code checks the time.
    pub is_guarded: bool,
}

struct Exports {
    memory: Memory,
    reserve: TypedFunc<u32, u32>,
    functions: Vec<TypedFunc<u32, u32>>,
    /// Where the guest lets calls be written.
    buffer: Range<usize>,
}

#[derive(Default)]
struct State {
    clock: Clock,
    /// The slice in hand, as rows of the batch.
    rows: Range<usize>,
    /// Where its call lies, once written.
    call: Option<(Memory, usize)>,
}

impl Guest {
    pub fn new(compiled: &Compiled, clock: Clock) -> Guest {
        let mut store = Store::new(compiled.native.engine(), State { clock, ..State::default() });
        store.limiter(|state| state);
        store.epoch_deadline_callback(|mut store| {
            let (row, _) = progress(&store);
            let clock = &mut store.data_mut().clock;
            match clock.tick(row) {
                true => Err(Cause::Timeout(clock.limit()).into()),
                false => Ok(UpdateDeadline::Continue(1)),
            }
        });
        Guest { store, exports: None, is_guarded: !compiled.module().is_trusted() }
    }

    #[inline]
    pub fn clock(&mut self) -> &mut Clock {
        &mut self.store.data_mut().clock
    }

    /// Whether nothing has run here yet.
    #[inline]
    pub fn is_fresh(&self) -> bool {
        self.exports.is_none()
    }

    /// Adds results to `out`: for the slice's first row, and for as many more as the guest chose.
    #[inline]
    pub fn call<'a>(
        &mut self,
        compiled: &Compiled,
        function: usize,
        args: impl Iterator<Item = &'a Column> + Clone,
        slice: &Slice,
        out: &mut Column,
    ) -> Result<(), Failure> {
        let Guest { store, exports, is_guarded } = self;
        let first = slice.rows.start;
        let state = store.data_mut();
        (state.rows, state.call) = (slice.rows.clone(), None);
        if *is_guarded {
            store.set_epoch_deadline(1);
            clock::want_tick().map_err(|error| {
                let error = wasmtime::Error::from(error);
                Cause::Engine(error.context("can't start the thread that keeps time")).in_row(first)
            })?;
        }

        let exports = match exports {
            Some(exports) => exports,
            None => exports.insert(Exports::new(store, compiled).map_err(|e| trapped(store, e))?),
        };
        if exports.buffer.len() < slice.bytes {
            exports.reserve_buffer(store, slice.bytes).map_err(|error| trapped(store, error))?;
        }
        let call = exports.buffer.start;
        let (memory, state) = exports.memory.data_and_store_mut(&mut *store);
        slice.write(args, &mut memory[exports.buffer.clone()], call);
        state.call = Some((exports.memory, call));

        match exports.functions[function].call(&mut *store, call as u32) {
            Err(error) => Err(trapped(store, error)),
            Ok(0) => {
                let (row, message) = progress(&store.into());
                Err(Cause::Refused(message).in_row(row))
            }
            Ok(done) if done as usize > slice.rows.len() => {
                Err(Cause::BadCount(done).in_row(first))
            }
            Ok(done) => {
                results::read(exports.memory.data(&*store), call + RESULT_AT, done as usize, out)
                    .map_err(|Failure { cause, row }| cause.in_row(first + row))
            }
        }
    }
}

impl Exports {
    #[cold]
    fn new(store: &mut Store<State>, compiled: &Compiled) -> wasmtime::Result<Exports> {
        let instance = wasmtime::Instance::new(&mut *store, &compiled.native, &[])?;
        let memory = instance.get_memory(&mut *store, MEMORY).expect("checked when compiled");
        let mut function = |name: &str| instance.get_typed_func(&mut *store, name);
        let reserve = function(abi::RESERVE)?;
        let functions = compiled.module().exports().iter().map(|name| function(name));
        Ok(Exports {
            memory,
            reserve,
            functions: functions.collect::<Result<_, _>>()?,
            buffer: 0..0,
        })
    }

    #[cold]
    fn reserve_buffer(&mut self, store: &mut Store<State>, bytes: usize) -> wasmtime::Result<()> {
        if bytes > MEMORY_BYTES {
            return Err(Cause::Memory.into());
        }
        let bytes = bytes.max(SMALLEST_BUFFER);
        let start = self.reserve.call(&mut *store, bytes as u32)? as usize;
        if start == 0 {
            return Err(Cause::Memory.into());
        }
        // Memory never shrinks, so the buffer stays within it.
        if !start.is_multiple_of(ALIGNMENT) || start + bytes > self.memory.data_size(&*store) {
            return Err(Cause::WildPointer.into());
        }
        self.buffer = start..start + bytes;
        Ok(())
    }
}

/// The row of the batch that the guest says it has reached, and the message that it has left.
fn progress(store: &StoreContextMut<'_, State>) -> (usize, String) {
    let State { rows, call, .. } = store.data();
    let read = |(memory, call): (Memory, usize)| {
        let memory = memory.data(store);
        let [_, row, message, len] = layout::read::<CallWords>(memory, call)?.map(|w| w as usize);
        let message = layout::array::<u8>(memory, message, len.min(MESSAGE_BYTES));
        Some((row, String::from_utf8_lossy(message.unwrap_or_default()).into_owned()))
    };
    let (row, message) = call.and_then(read).unwrap_or_default();
    (rows.start + row.min(rows.len() - 1), message)
}

#[cold]
fn trapped(store: &mut Store<State>, error: wasmtime::Error) -> Failure {
    let (row, message) = progress(&store.into());
    match error.into() {
        Cause::Trapped(_) if !message.is_empty() => Cause::Aborted(message).in_row(row),
        cause => cause.in_row(row),
    }
}

/// Growth that is refused stops the guest. Were it told instead, it could give a result that
/// depends on what earlier rows have left in its memory.
impl ResourceLimiter for State {
    fn memory_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if to <= MEMORY_BYTES { Ok(true) } else { Err(Cause::Memory.into()) }
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(Cause::Memory.into())
    }

    fn table_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if to <= TABLE_ELEMENTS { Ok(true) } else { Err(Cause::Memory.into()) }
    }

    fn tables(&self) -> usize {
        TABLES
    }
}
