//! Time limits.
//!
//! Guarded code compares the engine's epoch with a deadline in every loop and function. A ticker
//! thread advances the epoch, and at each tick a running call asks its [`Clock`] whether to go on.
//! So a short call reads no clock, and the ticker sleeps while nothing runs.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use skewless_core::fork::PerProcess;
use wasmtime::Engine;

/// The time that one row may take.
pub const TIME_LIMIT: Duration = Duration::from_secs(1);

const TICK: Duration = Duration::from_millis(1);

static ENGINE: OnceLock<Engine> = OnceLock::new();
/// A forked child has no ticker until it starts its own.
static TICKER: PerProcess<Ticker> = PerProcess::new();

#[derive(Default)]
struct Ticker {
    thread: OnceLock<io::Result<Thread>>,
    /// A call has started since the last tick.
    is_wanted: AtomicBool,
    long_calls: AtomicUsize,
}

/// Names the engine whose epoch the ticker advances. There is one.
pub(crate) fn keep_time_for(engine: Engine) {
    ENGINE.get_or_init(|| engine);
}

#[inline]
fn ticker() -> &'static Ticker {
    TICKER.get_or_init(Ticker::default)
}

impl Ticker {
    fn run(&self) {
        let engine = ENGINE.wait();
        loop {
            thread::sleep(TICK);
            let is_wanted = self.is_wanted.swap(false, SeqCst);
            engine.increment_epoch();
            if !is_wanted && self.long_calls.load(SeqCst) == 0 {
                thread::park();
            }
        }
    }

    #[inline]
    fn thread(&'static self) -> Result<&'static Thread, &'static io::Error> {
        let start = || {
            let started = thread::Builder::new().name("wasm-ticker".into()).spawn(|| self.run());
            started.map(|handle| handle.thread().clone())
        };
        self.thread.get_or_init(start).as_ref()
    }
}

/// Makes sure that another tick comes. Call it after setting a deadline.
#[inline]
pub(crate) fn want_tick() -> Result<(), &'static io::Error> {
    let ticker = ticker();
    let thread = ticker.thread()?;
    // Busy threads only read the flag, so they don't fight over its cache line.
    if !ticker.is_wanted.load(SeqCst) {
        ticker.is_wanted.store(true, SeqCst);
        thread.unpark();
    }
    Ok(())
}

/// Keeps the ticks coming for a call that has outlived one.
struct LongCall(&'static Ticker);

impl LongCall {
    fn begin() -> LongCall {
        let ticker = ticker();
        ticker.long_calls.fetch_add(1, SeqCst);
        ticker.thread().into_iter().for_each(Thread::unpark);
        LongCall(ticker)
    }
}

impl Drop for LongCall {
    fn drop(&mut self) {
        self.0.long_calls.fetch_sub(1, SeqCst);
    }
}

/// Times one call, from the first time that it is asked.
#[derive(Default)]
pub(crate) struct Clock {
    limit: Duration,
    since: Option<Instant>,
    /// The furthest row seen. Only passing it earns more time, so a guest can't stall for ever.
    row: usize,
    long_call: Option<LongCall>,
}

impl Clock {
    #[inline]
    pub fn new(limit: Duration) -> Clock {
        Clock { limit, ..Clock::default() }
    }

    pub fn limit(&self) -> Duration {
        self.limit
    }

    /// Whether the time is up, now that the call has reached `row`.
    pub fn has_run_out(&mut self, row: usize) -> bool {
        if row > self.row && self.is_per_row() {
            self.move_to(row);
            return false;
        }
        let now = Instant::now();
        now - *self.since.get_or_insert(now) >= self.limit
    }

    /// The same, asked by a guest that a tick has interrupted.
    pub fn tick(&mut self, row: usize) -> bool {
        self.long_call.get_or_insert_with(LongCall::begin);
        self.has_run_out(row)
    }

    /// Starts on another row, which has its own time unless the limit is for the whole call.
    pub fn move_to(&mut self, row: usize) {
        self.row = row;
        if self.is_per_row() {
            self.since = None;
        }
    }

    fn is_per_row(&self) -> bool {
        self.limit >= TIME_LIMIT
    }
}
