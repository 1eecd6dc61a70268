//! Notices in Redis, and its clock.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use redis::{Cmd, Value};
use skewless_core::{Result, time};

use super::client::{Batch, string};
use super::names::NOTICE;
use super::script::{SCRIPT, Write};
use super::store::RedisStore;
use crate::online::errors::check_unchanged;
use crate::online::notice::arrival_due;
use crate::online::{Clock, Commit, Notice, Notices, Remote, TableState, block_on};

/// The script that makes this call of a function in notice.lua.
macro_rules! calling {
    ($call:literal) => {
        concat!(include_str!("notice.lua"), "return ", $call)
    };
}

/// How old a measurement of the clock may be, where a new one holds up no request.
pub(super) const CLOCK_AGE: Duration = Duration::from_secs(1);
/// A server that takes this long to fail is in trouble, and not merely refusing a command.
const HUNG: Duration = Duration::from_millis(500);

impl Notices for RedisStore {
    fn clock(&self) -> Result<Clock> {
        block_on(self.clock_within(CLOCK_AGE))
    }

    fn notice(&self, table: &str) -> Result<Notice> {
        let mut batch = Batch::default();
        batch.add("HGET", &self.names(table).head()).arg(NOTICE);
        Ok(decode(self.send(&batch)?.pop().and_then(string)))
    }

    fn announce(&self, table: &str, expected: &TableState, arrival: i64, until: i64) -> Result<()> {
        let script = calling!("announce(ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]))");
        self.on_head(table, script, |call| call.arg(position(expected)).arg(arrival).arg(until))
    }

    fn forget(&self, table: &str) -> Result<()> {
        self.on_head(table, calling!("forget()"), |call| call)
    }

    fn withdraw(&self, table: &str) -> Result<()> {
        self.on_head(table, calling!("withdraw()"), |call| call)
    }
}

impl RedisStore {
    /// Goes before a push that is written in several steps. From here on, it keeps its arrival.
    pub(super) fn seal(&self, &Commit { table, expected, head, .. }: &Commit<'_>) -> Result<()> {
        let Some((from, arrival)) = expected.zip(arrival_due(expected, &head.state)) else {
            return Ok(());
        };
        let script = calling!("seal(ARGV[1], tonumber(ARGV[2]))");
        self.on_head(table, script, |call| call.arg(position(&from)).arg(arrival))
    }

    /// Makes a commit's last writes, which end with that of the head, and ends the table's notice.
    pub(super) fn conclude(&self, commit: &Commit<'_>, writes: &[Write<'_>]) -> Result<()> {
        static CONCLUDE: LazyLock<String> = LazyLock::new(|| {
            format!("{}\n{SCRIPT}\nend)", calling!("commit(tonumber(ARGV[#ARGV]), function()"))
        });
        let mut script = Write::script(&CONCLUDE, writes);
        script.arg(arrival_due(commit.expected, &commit.head.state).unwrap_or(0));
        self.run_one(commit.table, writes[0].key.slot, script)
    }

    fn on_head(
        &self,
        table: &str,
        script: &str,
        arguments: impl FnOnce(&mut Cmd) -> &mut Cmd,
    ) -> Result<()> {
        let (head, mut call) = (self.names(table).head(), redis::cmd("EVAL"));
        arguments(call.arg(script).arg(1).arg(&head.name));
        self.run_one(table, head.slot, call)
    }

    fn run_one(&self, table: &str, slot: u16, script: Cmd) -> Result<()> {
        let mut batch = Batch::default();
        batch.add_command(slot, script);
        check_unchanged(table, self.send(&batch)?.pop(), Some(Value::Int(1)))
    }

    /// Where Redis won't tell the time, the system's clock stands in for it.
    pub(super) async fn measure_clock(&self) -> Result<Clock> {
        let (key, started) = (self.names("").tables(), Instant::now());
        for by_script in
            [false, true].into_iter().skip(self.clock.needs_script.load(Relaxed).into())
        {
            let (mut batch, mut ask) = (Batch::default(), Cmd::new());
            match by_script {
                true => ask.arg("EVAL").arg("return redis.call('TIME')").arg(1).arg(&key.name),
                false => ask.arg("TIME"),
            };
            batch.add_command(key.slot, ask);
            match self.ask_time(&batch).await {
                Ok(Some(clock)) => {
                    self.clock.needs_script.store(by_script, Relaxed);
                    return Ok(clock);
                }
                Err(error) if started.elapsed() > HUNG => return Err(error),
                _ => {}
            }
        }
        let mut batch = Batch::default();
        batch.add("EXISTS", &key);
        self.client.read(&batch).await.map(|_| self.clock.shared.record((0, 0)))
    }

    /// A slow answer says little, as when it had to connect first, so it is asked for again.
    async fn ask_time(&self, batch: &Batch) -> Result<Option<Clock>> {
        const QUICK: i64 = 1_000;
        let mut clock = None;
        for _ in 0..2 {
            let sent = time::now();
            let reply = self.client.read(batch).await?.pop().unwrap_or(Value::Nil);
            let received = time::now();
            let Ok((seconds, micros)) = redis::from_redis_value::<(i64, i64)>(reply) else { break };
            let at = seconds * 1_000_000 + micros;
            clock = Some(self.clock.shared.record((at - received, at - sent)));
            if received - sent < QUICK {
                break;
            }
        }
        Ok(clock)
    }
}

/// The part of a state that `position` in notice.lua reads.
fn position(state: &TableState) -> Vec<u8> {
    [state.generation, state.history, state.pushes].map(u64::to_le_bytes).concat()
}

/// Lua's numbers are floats, which hold microseconds exactly. Infinity becomes the greatest time.
pub(super) fn decode(stored: Option<Vec<u8>>) -> Notice {
    let words = stored.and_then(|bytes| bytes.as_chunks().0.first_chunk().copied());
    let [arrival, until, last_late] =
        words.unwrap_or_default().map(|word| f64::from_le_bytes(word) as i64);
    Notice { arrival, until, last_late }
}
