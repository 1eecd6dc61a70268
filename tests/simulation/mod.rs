//! A seeded run of pushes, publishes, changes and crashes, beside a plain reference in memory.
//!
//! No acknowledged row may be lost, and each answer is right or an error. `SIMULATION=SEED,STEPS`
//! sets a longer run.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use skewless_testkit::Redis;

use crate::support::{Sandbox, Server, csv_of, eventually, instant, online};

const KEYS: usize = 5;
const MINUTES: usize = 600;

#[derive(Clone, Copy, PartialEq)]
struct Event {
    key: usize,
    minute: usize,
    id: usize,
    value: i64,
    /// It is known only from its arrival, which is years after any time that is asked about.
    is_live: bool,
}

#[derive(Clone, Default)]
struct Contents {
    source: Vec<Event>,
    pushed: Vec<Event>,
}

impl Contents {
    /// The time rules, as the docs state them.
    fn features(&self, key: usize, t: usize, window: usize) -> Value {
        let all: Vec<_> = self.source.iter().chain(&self.pushed).collect();
        let (mut seen, by_preference) =
            (BTreeSet::new(), (self.source.len()..all.len()).chain(0..self.source.len()));
        let kept: BTreeSet<_> = by_preference
            .filter(|&at| all[at].key == key && seen.insert((all[at].minute, all[at].id)))
            .collect();
        let known = || kept.iter().map(|&at| all[at]).filter(|event| !event.is_live);
        let latest = known().filter(|event| event.minute <= t).max_by_key(|event| event.minute);
        let within = || {
            known()
                .filter(|event| event.minute < t && event.minute + window >= t)
                .map(|event| event.value)
        };
        json!({ "e.value": latest.map(|event| event.value), "e.count": within().count(), "e.sum": within().reduce(|a, b| a + b) })
    }
}

struct World<'r> {
    rng: Rng,
    sandbox: Sandbox,
    redis: Option<&'r mut Redis>,
    server: Option<Server>,
    /// The source as its file now is, and every push that is in history.
    history: Contents,
    /// The source as it was last published.
    published: Vec<Event>,
    window: usize,
    has_extra_column: bool,
    /// Each bundle brings its own window.
    windows: BTreeMap<String, usize>,
    next_id: usize,
}

pub fn run(redis: Option<&mut Redis>) {
    let asked = std::env::var("SIMULATION").unwrap_or("1,70".into());
    let (seed, steps) = asked.split_once(',').unwrap();
    let mut world = World {
        rng: Rng::with_seed(seed.parse().unwrap()),
        sandbox: Sandbox::empty().with(
            "rows.csv",
            csv_of("key,t,y", 50, |row| {
                format!("{},{},{}", row % KEYS, instant(600 * row), row % 2)
            }),
        ),
        redis,
        server: None,
        history: Contents::default(),
        published: Vec::new(),
        window: 60,
        has_extra_column: false,
        windows: BTreeMap::new(),
        next_id: 0,
    };
    world.define();
    world.edit_source();
    world.fit();
    world.publish();
    world.restart_server();
    for step in 0..steps.parse().unwrap() {
        let action = world.rng.usize(..16);
        eprintln!("step {step}: action {action}");
        match action {
            0..=4 => world.push(None),
            5 => world.push(Some(Victim::Server)),
            6 => world.push(Some(Victim::Command)),
            7 => world.edit_source(),
            8 | 9 => world.publish(),
            10 => world.kill_a_publish(),
            11 => world.change_window(),
            12 => world.change_columns(),
            13 => world.check_history(),
            _ => world.restart_store(),
        }
        let online = world.online();
        assert!(world.ask(&[online]), "the server has no answer");
    }
    world.check_history();
}

enum Victim {
    Server,
    Command,
}

fn csv(events: &[Event]) -> String {
    csv_of("key,at,id,value", events.len(), |row| {
        let Event { key, minute, id, value, .. } = events[row];
        format!("{key},{},{id},{value}", instant(60 * minute))
    })
}

impl World<'_> {
    fn define(&self) {
        let (window, extra) =
            (self.window, if self.has_extra_column { "derive.extra = 'value + 1'" } else { "" });
        let store =
            self.redis.as_ref().map(|redis| online(&redis.url(), "simulation")).unwrap_or_default();
        self.sandbox.write("skewless.toml", format!(
            "[tables.events]\nsource = 'events.csv'\nkeys = {{ key = 'int' }}\ntime = 'at'\ndelay = '0s'\nkeep = 'all'\nid = 'id'\n\
             columns = {{ id = 'int', value = 'int' }}\n{extra}\n\
             windows = {{ count = {{ count = '*', over = '{window}m' }}, sum = {{ sum = 'value', over = '{window}m' }} }}\n\
             [models.m]\nrequest = {{ key = 'int', t = 'timestamp' }}\ntime = 't'\nlabel = 'y'\nlookups.e.table = 'events'\n\
             features = ['e.value', 'e.count', 'e.sum']\nlightgbm = {{ num_iterations = 2 }}\n{store}"
        ));
    }

    fn online(&self) -> Contents {
        Contents { source: self.published.clone(), pushed: self.history.pushed.clone() }
    }

    /// New events at any time, so that many are late, and repeats of earlier ones with other values.
    fn events(&mut self, is_live: bool) -> Vec<Event> {
        let earlier = [&self.history.source[..], &self.history.pushed].concat();
        let count = self.rng.usize(1..30);
        let event = |index| {
            let rng = &mut self.rng;
            self.next_id += 1;
            let new = Event {
                key: rng.usize(..KEYS),
                minute: rng.usize(..MINUTES),
                id: self.next_id,
                value: 0,
                is_live,
            };
            let repeat = rng.choice(&earlier).filter(|_| index > 0 && rng.usize(..4) == 0);
            Event { value: rng.i64(-99..99), is_live, ..*repeat.unwrap_or(&new) }
        };
        (0..count).map(event).collect()
    }

    fn edit_source(&mut self) {
        let events = self.events(false);
        self.history.source.retain(|_| self.rng.usize(..10) > 0);
        self.history.source.extend(events);
        self.sandbox.write("events.csv", csv(&self.history.source));
    }

    fn publish(&mut self) {
        self.sandbox.ok("publish");
        self.published = self.history.source.clone();
    }

    fn fit(&mut self) -> String {
        let hash = self.sandbox.json("fit m rows.csv")["hash"].as_str().unwrap().to_owned();
        self.windows.insert(hash.clone(), self.window);
        hash
    }

    fn restart_server(&mut self) {
        self.server = None;
        self.server = Some(self.sandbox.serve(""));
    }

    /// Runs a command, kills it at some moment, and says whether it had succeeded by then.
    fn interrupt(&mut self, line: &str) -> bool {
        let mut child = self.sandbox.command(line).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(self.rng.u64(..60_000)));
        child.kill().unwrap();
        child.wait().unwrap().success()
    }

    fn push(&mut self, victim: Option<Victim>) {
        let is_live = self.rng.usize(..5) == 0;
        let (events, before) = (self.events(is_live), self.online());
        let (path, rows) = (format!("/tables/events/rows?backfill={}", !is_live), csv(&events));
        let send = |server: &Server| {
            server
                .try_send(&path, "text/csv", rows.as_bytes())
                .is_some_and(|(status, _)| status == 200)
        };
        let is_acknowledged = match victim {
            None => {
                assert!(send(self.server.as_ref().unwrap()));
                true
            }
            Some(Victim::Command) => {
                self.sandbox.write("push.csv", &rows);
                self.interrupt(if is_live {
                    "push events push.csv"
                } else {
                    "push events push.csv --backfill"
                })
            }
            Some(Victim::Server) => {
                let (server, delay) =
                    (self.server.take().unwrap(), Duration::from_micros(self.rng.u64(..3000)));
                let is_acknowledged = std::thread::scope(|scope| {
                    let mut killer = std::process::Command::new("kill");
                    killer.args(["-KILL", &server.child.id().to_string()]);
                    let killer = scope.spawn(move || killer.status());
                    std::thread::sleep(delay);
                    (send(&server), killer.join()).0
                });
                self.restart_server();
                is_acknowledged
            }
        };
        // A push that had no answer may be kept, but only whole. Its first event is always new.
        let is_kept = || {
            self.sandbox
                .json(&format!("sql 'SELECT count(*) FROM events WHERE id = {}'", events[0].id))["rows"]
                == json!([[1]])
        };
        if is_acknowledged || is_kept() {
            self.history.pushed.extend(events);
        }
        if !is_acknowledged {
            self.ask(&[before, self.online()]);
            self.push(None);
        }
    }

    fn kill_a_publish(&mut self) {
        self.edit_source();
        let either = [self.online(), self.history.clone()];
        let is_done = self.interrupt("publish");
        assert!(self.ask(&either[usize::from(is_done)..]));
        self.publish();
    }

    fn change_window(&mut self) {
        self.window = self.rng.usize(1..300);
        self.define();
        let hash = self.fit();
        eventually("the new bundle is served", || {
            assert!(self.ask(&[self.online()]));
            self.server.as_ref().unwrap().get("/models").1.contains(&hash)
        });
    }

    fn change_columns(&mut self) {
        self.has_extra_column = !self.has_extra_column;
        self.define();
        self.publish();
        assert!(self.ask(&[self.online()]));
        let refused = self.events(false);
        self.server.as_ref().unwrap().refuses(
            "/tables/events/rows",
            &csv(&refused),
            503,
            &["another definition"],
        );
        self.restart_server();
    }

    /// Redis comes back with its data or with none. Without Redis, it is the server that restarts.
    fn restart_store(&mut self) {
        let Some(redis) = &mut self.redis else { return self.restart_server() };
        redis.stop();
        assert!(!self.ask(&[]));
        self.redis.iter_mut().for_each(|redis| redis.restart());
        if self.rng.bool() {
            self.redis.iter().for_each(|redis| redis.flush());
            assert!(!self.ask(&[]));
            self.publish();
        }
        eventually("the server answers again", || self.ask(&[self.online()]));
    }

    fn questions(&mut self) -> Vec<(usize, usize)> {
        (0..40).map(|_| (self.rng.usize(..=KEYS), self.rng.usize(..MINUTES + 50))).collect()
    }

    /// Returns false for an error. Any answer must be wholly that of one of these states.
    fn ask(&mut self, states: &[Contents]) -> bool {
        let asked = self.questions();
        let rows: Vec<_> =
            asked.iter().map(|(key, t)| json!({ "key": key, "t": instant(60 * t) })).collect();
        let reply = self.server.as_ref().unwrap().ask(
            "/features/m",
            &[],
            Some(&json!({ "instances": rows }).to_string()),
        );
        if reply.status() == 503 {
            return false;
        }
        let window = self.windows[reply.headers()["skewless-bundle"].to_str().unwrap()];
        let served = serde_json::from_str::<Value>(reply.body()).unwrap()["features"].take();
        let expect = |state: &Contents| {
            asked.iter().map(|&(key, t)| state.features(key, t, window)).collect::<Value>()
        };
        assert!(
            states.iter().any(|state| expect(state) == served),
            "a wrong answer: {}",
            reply.body()
        );
        true
    }

    fn check_history(&mut self) {
        let asked = self.questions();
        let line = |row: usize| format!("{},{}", asked[row].0, instant(60 * asked[row].1));
        self.sandbox.write("asked.csv", csv_of("key,t", asked.len(), line));
        self.sandbox.ok("dataset m asked.csv -o answers.jsonl");
        for (line, (key, t)) in self.sandbox.read("answers.jsonl").lines().zip(asked) {
            let answer: Value = serde_json::from_str(line).unwrap();
            let expected = self.history.features(key, t, self.window);
            assert!(
                expected.as_object().unwrap().iter().all(|(name, value)| answer[name] == *value),
                "{answer}, not {expected}"
            );
        }
    }
}
