//! A seeded run of pushes, publishes, edits and crashes, beside a plain reference in memory.
//!
//! It asserts both halves of the promise. The server, `dataset` and the reference agree. And unless
//! history was rewritten by name, `dataset` later gives every answer that was served.
//!
//! `SIMULATION=SEED,STEPS` sets another run.

// Only the service tests have faketime and Redis.
#![allow(dead_code)]

mod checks;
mod definitions;
mod edits;
mod outages;
mod pushes;
mod reference;
mod rows;
mod witness;
mod world;

use fastrand::Rng;
use skewless_testkit::Redis;

use reference::Arrival;
use world::World;

/// Skewing a clock needs faketime.
#[derive(Clone, Copy, PartialEq)]
pub enum Clocks {
    True,
    Skewed,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Push(Arrival),
    KillServerInPush(Arrival),
    KillCommandInPush(Arrival),
    FreezeServerInPush,
    PushWithSkewedClock,
    Export,
    EditSource,
    Erase,
    Publish,
    KillPublish,
    AddColumn,
    ChangeWhere,
    ChangeWindow,
    Rename,
    Fit,
    RollBack,
    RestartServer,
    RestartRedis,
    SaveRedis,
    CrashRedis,
}

/// The steps that may change what was known in the past.
const REWRITING: &[Step] = &[
    Step::Push(Arrival::Backfill),
    Step::Push(Arrival::Backfill),
    Step::Push(Arrival::Correction),
    Step::KillServerInPush(Arrival::Backfill),
    Step::KillCommandInPush(Arrival::Correction),
    Step::EditSource,
    Step::Erase,
    Step::Erase,
    Step::Push(Arrival::Live),
    Step::KillPublish,
    Step::SaveRedis,
    Step::CrashRedis,
];
/// The steps that must not.
const PRESERVING: &[Step] = &[
    Step::Push(Arrival::Live),
    Step::Push(Arrival::Live),
    Step::Push(Arrival::Live),
    Step::Push(Arrival::Live),
    Step::KillServerInPush(Arrival::Live),
    Step::KillCommandInPush(Arrival::Live),
    Step::FreezeServerInPush,
    Step::PushWithSkewedClock,
    Step::Export,
    Step::Publish,
    Step::KillPublish,
    Step::AddColumn,
    Step::ChangeWhere,
    Step::ChangeWindow,
    Step::Rename,
    Step::Fit,
    Step::Fit,
    Step::RollBack,
    Step::RestartServer,
    Step::RestartRedis,
    Step::SaveRedis,
    Step::CrashRedis,
];

/// It goes through each list in turn, shuffled, so that even a short run takes every step.
pub fn run(redis: Option<&mut Redis>, clocks: Clocks) {
    let asked = std::env::var("SIMULATION").unwrap_or("1,75".into());
    let (seed, steps) = asked.split_once(',').unwrap();
    let mut world = World::new(Rng::with_seed(seed.parse().unwrap()), redis, clocks);
    let mut left: usize = steps.parse().unwrap();
    while left > 0 {
        for (steps, preserves) in [(PRESERVING, true), (REWRITING, false)] {
            let mut steps = steps.to_vec();
            world.rng.shuffle(&mut steps);
            steps.truncate(left);
            left -= steps.len();
            world.publish();
            world.witness.forget();
            for step in steps {
                eprintln!("{}: {step:?}", jiff::Timestamp::now());
                world.take(step);
                world.mark_moment();
                world.assert_served();
            }
            world.assert_trained();
            if preserves {
                world.assert_served_is_trained();
            }
        }
    }
}

impl World<'_> {
    fn take(&mut self, step: Step) {
        match step {
            Step::Push(arrival) => self.push(arrival),
            Step::KillServerInPush(arrival) => self.kill_server_in_push(arrival),
            Step::KillCommandInPush(arrival) => self.kill_command_in_push(arrival),
            Step::FreezeServerInPush => self.freeze_server_in_push(),
            Step::PushWithSkewedClock => self.push_with_skewed_clock(),
            Step::Export => self.export(),
            Step::EditSource => self.edit_source(),
            Step::Erase => self.erase(),
            Step::Publish => self.publish(),
            Step::KillPublish => self.kill_publish(),
            Step::AddColumn => self.add_column(),
            Step::ChangeWhere => self.change_where(),
            Step::ChangeWindow => self.change_window(),
            Step::Rename => self.rename(),
            Step::Fit => self.swap_by(World::fit),
            Step::RollBack => self.swap_by(World::roll_back),
            Step::RestartServer => self.restart_server(),
            Step::RestartRedis => self.restart_redis(),
            Step::SaveRedis => self.save_redis(),
            Step::CrashRedis => self.crash_redis(),
        }
    }
}
