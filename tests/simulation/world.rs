//! A project, its server and its store, and what the reference expects of them.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use skewless_testkit::Redis;

use super::Clocks;
use super::definitions::{Definitions, FIRST_WINDOW, Rules};
use super::reference::{Contents, Row, SECOND};
use super::rows::{MOST, SLOT, SLOTS, now, spell};
use super::witness::Witness;
use crate::support::{Sandbox, Server, csv_of, online};

pub struct World<'r> {
    pub rng: Rng,
    pub witness: Witness,
    pub server: Option<Server>,
    pub sandbox: Sandbox,
    pub redis: Option<&'r mut Redis>,
    pub clocks: Clocks,
    pub definitions: Definitions,
    /// The hash of each bundle, in the order of their fits, and the rules of each.
    pub fitted: Vec<String>,
    pub rules: BTreeMap<String, Rules>,
    /// The source as its file now is, every push that is in history, and the erased values.
    pub history: Contents,
    /// The source as it was last published.
    pub published: Vec<Row>,
    /// Whether Redis's dump lacks only pushes, which a server replays by itself.
    pub is_dump_mendable: bool,
    /// Times between the steps so far, at which no push was under way.
    pub moments: Vec<i64>,
    /// When the first slot starts. The last ends before the run does.
    pub start: i64,
    pub slots: Vec<i64>,
    pub values: BTreeSet<i64>,
    /// How many there are. The last of each has never been erased.
    pub cards: usize,
    pub shops: usize,
    /// How long the last publish took, which is about the time in which a kill can catch a command.
    pub command_time: Duration,
}

impl<'r> World<'r> {
    pub fn new(mut rng: Rng, redis: Option<&'r mut Redis>, clocks: Clocks) -> World<'r> {
        let start = (now() / SECOND - 60) * SECOND - SLOTS * SLOT;
        let label = |row| {
            format!("{0},{0},{1},{2}", row % 4, spell(start + 200 * SLOT * row as i64), row % 2)
        };
        let mut slots = Vec::from_iter(0..SLOTS);
        rng.shuffle(&mut slots);
        let mut world = World {
            rng,
            witness: Witness::start(),
            server: None,
            sandbox: Sandbox::empty().with("rows.csv", csv_of("card,shop,t,y", 50, label)),
            definitions: Definitions {
                rules: Rules { above: -MOST, minutes: FIRST_WINDOW, added: 0 },
                table_renames: 0,
                column_renames: 0,
                store: redis.iter().map(|redis| online(&redis.url(), "simulation")).collect(),
            },
            redis,
            clocks,
            fitted: Vec::new(),
            rules: BTreeMap::new(),
            history: Contents::default(),
            published: Vec::new(),
            is_dump_mendable: false,
            moments: vec![now()],
            start,
            slots,
            values: BTreeSet::new(),
            cards: 5,
            shops: 4,
            command_time: Duration::ZERO,
        };
        world.define();
        world.history.source = (0..30).map(|_| world.new_event()).collect();
        world.write_source();
        world.fit();
        world.publish();
        world.restart_server();
        world
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    /// What the online store should hold.
    pub fn online(&self) -> Contents {
        Contents { source: self.published.clone(), ..self.history.clone() }
    }

    pub fn mark_moment(&mut self) {
        self.moments.push(now());
    }

    pub fn publish(&mut self) {
        let started = Instant::now();
        self.sandbox.ok("publish");
        self.command_time = started.elapsed();
        (self.published, self.is_dump_mendable) = (self.history.source.clone(), false);
    }

    /// Runs a command, kills it at some moment, and says whether it had succeeded by then.
    pub fn interrupt(&mut self, line: &str) -> bool {
        let mut child = self
            .sandbox
            .command(line)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        std::thread::sleep(self.command_time.mul_f64(1.2 * self.rng.f64()));
        child.kill().unwrap();
        let Output { status, stderr, .. } = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&stderr);
        assert!(status.code().is_none_or(|code| code == 0), "`{line}` failed: {said}");
        status.success()
    }
}
