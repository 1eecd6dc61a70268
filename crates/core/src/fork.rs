//! What lets a host, such as Python, fork a process that uses Skewless.
//!
//! A child has only the thread that forked. So the host holds a [`Busy`] for each call into the
//! library, and forks between [`prepare`] and [`resume_parent`]: then no lock is held by a thread
//! that the child lacks. After [`resume_child`], each [`PerProcess`] value is made anew.
//! Nothing here takes a lock, since a lock could itself be inherited.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

static BUSY_THREADS: AtomicUsize = AtomicUsize::new(0);
static WAITING_FORKS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// Holds off forks while this thread works. A thread has at most one.
pub struct Busy(PhantomData<*const ()>);

impl Busy {
    /// Waits for any fork that is under way.
    pub fn begin() -> Busy {
        enter();
        Busy(PhantomData)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        leave();
    }
}

fn enter() {
    IS_BUSY.set(true);
    loop {
        BUSY_THREADS.fetch_add(1, SeqCst);
        if WAITING_FORKS.load(SeqCst) == 0 {
            return;
        }
        BUSY_THREADS.fetch_sub(1, SeqCst);
        wait_for_none(&WAITING_FORKS);
    }
}

fn leave() {
    IS_BUSY.set(false);
    BUSY_THREADS.fetch_sub(1, SeqCst);
}

fn wait_for_none(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Lets forks happen during `wait`, for a long call that holds no lock which a child could want.
pub fn allow_during<T>(wait: impl FnOnce() -> T) -> T {
    struct Away;
    impl Drop for Away {
        fn drop(&mut self) {
            enter();
        }
    }
    let _away = IS_BUSY.get().then(|| {
        leave();
        Away
    });
    wait()
}

/// Waits until no thread is busy, and keeps it so.
pub fn prepare() {
    WAITING_FORKS.fetch_add(1, SeqCst);
    wait_for_none(&BUSY_THREADS);
}

pub fn resume_parent() {
    WAITING_FORKS.fetch_sub(1, SeqCst);
}

/// It is async-signal-safe.
pub fn resume_child() {
    WAITING_FORKS.store(0, SeqCst);
    BUSY_THREADS.store(0, SeqCst);
    GENERATION.fetch_add(1, SeqCst);
}

/// How many forks lie between this process and the one that loaded the library.
#[inline]
pub fn generation() -> usize {
    GENERATION.load(Relaxed)
}

/// A value that is made on first use, and again in each forked child.
///
/// An ancestor's value is never used or dropped, since it may belong to threads that are gone.
pub struct PerProcess<T> {
    value: OnceLock<(usize, T)>,
    descendant: OnceLock<Box<PerProcess<T>>>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> PerProcess<T> {
        PerProcess { value: OnceLock::new(), descendant: OnceLock::new() }
    }

    #[inline]
    pub fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        let (mut link, current) = (self, generation());
        loop {
            match link.value.get_or_init(|| (current, make())) {
                (made_in, value) if *made_in == current => return value,
                _ => link = link.descendant.get_or_init(Box::default),
            }
        }
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> PerProcess<T> {
        PerProcess::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.value.get().is_some_and(|(made_in, _)| *made_in != generation()) {
            std::mem::forget(self.value.take());
        }
    }
}
