//! Runs a function over a batch of any size, a slice at a time.

use std::mem;
use std::time::Duration;

use skewless_core::{Allowance, Column, Error, Kind, Result, Signature};

use crate::Compiled;
use crate::arguments::Slice;
use crate::clock::Clock;
use crate::failure::{Cause, Failure};
use crate::guest::Guest;

/// A module ready to be called from one thread at a time. Its sandbox is made at the first call,
/// and made anew after a trap.
pub struct Instance {
    /// For the results of each call. It is checked after each slice.
    pub allowance: Allowance,
    compiled: Compiled,
    guest: Guest,
}

impl Instance {
    pub fn new(compiled: &Compiled) -> Instance {
        Instance {
            allowance: Allowance::UNLIMITED,
            compiled: compiled.clone(),
            guest: Guest::new(compiled, Clock::default()),
        }
    }

    /// Replaces the contents of `out` with `rows` results of the module's function of this index.
    /// Each argument has its parameter's type, and `rows` rows or one. An error leaves `out` empty.
    ///
    /// A `time_limit` of [`TIME_LIMIT`](crate::TIME_LIMIT) or more is for each row, so a batch may
    /// be of any size. A shorter one is for the whole call, for a caller that mustn't block.
    pub fn call<'a>(
        &mut self,
        function: usize,
        args: impl Iterator<Item = &'a Column> + Clone,
        rows: usize,
        out: &mut Column,
        time_limit: Duration,
    ) -> Result<()> {
        out.clear();
        check_shapes(self.signature(function), args.clone(), rows, out)?;
        *self.guest.clock() = Clock::new(time_limit);
        let outcome = self.call_slices(function, args, rows, out);
        *self.guest.clock() = Clock::default();
        outcome
            .map_err(|failure| failure.into_error(&self.signature(function).name))
            .and_then(|()| self.allowance.check_rows(out.bytes(), out.len()))
            .inspect_err(|_| out.clear())
    }

    #[inline]
    fn call_slices<'a>(
        &mut self,
        function: usize,
        args: impl Iterator<Item = &'a Column> + Clone,
        rows: usize,
        out: &mut Column,
    ) -> Result<(), Failure> {
        // A row that ran out of memory in a shared sandbox. Earlier rows may be at fault, so it is
        // retried in a new one.
        let mut starved = None;
        while out.len() < rows && self.allowance.check(out.bytes()).is_ok() {
            let next = out.len();
            let end = match starved {
                Some(row) if row == next => {
                    self.renew();
                    row + 1
                }
                Some(row) if row > next => row,
                _ => rows,
            };
            let slice = Slice::first(args.clone(), next..end, self.guest.is_guarded);
            let clock = self.guest.clock();
            // Standard modules can't be interrupted, so this is their only check.
            if slice.rows.len() < rows && clock.has_run_out(next) {
                return Err(Cause::Timeout(clock.limit()).in_row(next));
            }

            let is_alone = self.guest.is_fresh() && slice.rows.len() == 1;
            match self.guest.call(&self.compiled, function, args.clone(), &slice, out) {
                Ok(()) => {}
                Err(failure @ Failure { cause: Cause::Refused(_), .. }) => return Err(failure),
                Err(Failure { cause: Cause::Memory, row }) if !is_alone => {
                    self.renew();
                    self.guest.clock().move_to(next);
                    starved = Some(row);
                }
                Err(failure) => {
                    self.renew();
                    return Err(failure);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn signature(&self, function: usize) -> &Signature {
        &self.compiled.module().functions()[function]
    }

    #[cold]
    fn renew(&mut self) {
        self.guest = Guest::new(&self.compiled, mem::take(self.guest.clock()));
    }
}

/// A guest takes the types on trust, and would compute nonsense from the wrong ones.
#[inline]
fn check_shapes<'a>(
    signature: &Signature,
    mut args: impl Iterator<Item = &'a Column>,
    rows: usize,
    out: &Column,
) -> Result<()> {
    let fits = signature.parameters.iter().all(|parameter| {
        args.next().is_some_and(|arg| arg.ty() == parameter.ty && [1, rows].contains(&arg.len()))
    });
    if fits && args.next().is_none() && out.ty() == signature.returns {
        return Ok(());
    }
    Err(Error::new(Kind::Internal, format!("`{signature}` was given columns that don't fit it")))
}
