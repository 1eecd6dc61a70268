//! Holds the server and `dataset` to the reference, and to each other.

use std::collections::BTreeMap;

use serde_json::Value;

use super::definitions::{KEEP_MINUTES, Rules};
use super::reference::{Change, Contents, Question, SECOND};
use super::rows::{SLOT, SLOTS, now};
use super::witness::{Served, ask, csv};
use super::world::World;
use crate::support::{Sandbox, assert_mentions, csv_of};

impl World<'_> {
    /// About the time before the run, the moments between its steps, and the present. None is about
    /// a time more than so many `minutes` ago.
    fn questions(&mut self, minutes: i64) -> Vec<Question> {
        let now = now();
        let earliest = now - minutes * 60 * SECOND;
        let question = |_| {
            let t = match self.rng.usize(..4) {
                0 => self.rng.i64(earliest..self.start + SLOTS * SLOT),
                1 => self.earlier_row().unwrap().time + self.rng.i64(-1..=1),
                2 => *self.rng.choice(&self.moments).unwrap(),
                _ => now,
            };
            let t = if t < earliest { now } else { t };
            Question { card: self.rng.usize(..=self.cards), shop: self.rng.usize(..=self.shops), t }
        };
        (0..60).map(question).collect()
    }

    /// Fails if the server is unavailable. It leaves out the questions that need a trimmed row, as
    /// only one about a key with an empty window may: the key's last row has been deleted or revised.
    fn answers(
        &self,
        mut questions: Vec<Question>,
        body: impl Fn(&[Question]) -> String,
        states: &[Contents],
    ) -> Result<Vec<Served>, String> {
        loop {
            let why = match ask(&self.server().url, &questions, &body(&questions)) {
                Err(why) if !why.starts_with("503") => why,
                outcome => return outcome,
            };
            assert_mentions(&why, &["422", "no longer holds the rows"]);
            let row = why.split_once("row ").and_then(|(_, rest)| rest.split_once(':')).unwrap().0;
            let question = questions.remove(row.parse::<usize>().unwrap() - 1);
            let count = if why.contains("`by_shop`") { "s.count" } else { "e.count" };
            let is_quiet = |state: &Contents| {
                let events = state.settle();
                self.rules.values().any(|rules| events.features(*rules, question)[count] == 0)
            };
            assert!(states.iter().any(is_quiet), "{question:?}: {why}");
        }
    }

    /// The server must answer, and as the reference does. It gives the bundle that answered.
    #[track_caller]
    pub fn assert_served(&mut self) -> String {
        self.ask(&[self.online()]).unwrap();
        // Last, by the server's own "now".
        let (t, keys) = (now(), self.cards.max(self.shops));
        let questions = Vec::from_iter((0..keys).map(|key| Question { card: key, shop: key, t }));
        let timeless = |asked: &[Question]| {
            csv_of("card,shop", asked.len(), |row| {
                format!("{},{}", asked[row].card, asked[row].shop)
            })
        };
        let served = self.answers(questions, timeless, &[self.online()]).unwrap();
        let (online, later) = (self.online(), now());
        let (events, bundle) = (online.settle(), served[0].bundle.clone());
        for Served { question, features, .. } in served {
            // A row may leave a window while the request is under way.
            let expect = |t| events.features(self.rules[&bundle], Question { t, ..question });
            let is_right = |(name, value): (&String, &Value)| {
                (t..=later + SLOT / 100).step_by(1000).any(|t| expect(t)[name] == *value)
            };
            let is_right = features.as_object().unwrap().iter().all(is_right);
            assert!(is_right, "{question:?}: as of now, {features}, not {}", expect(t));
        }
        bundle
    }

    /// The server may refuse, but any answer must be wholly that of one of these states.
    #[track_caller]
    pub fn ask(&mut self, states: &[Contents]) -> Result<(), String> {
        // How often a server is asked depends on timing, and must not change the later steps.
        let (rng, questions) = (self.rng.clone(), self.questions(KEEP_MINUTES - 1));
        self.rng = rng;
        let served = self.answers(questions, csv, states)?;
        let rules = self.rules[&served[0].bundle];
        let fault = |state: &Contents| {
            let events = state.settle();
            served.iter().find_map(|Served { question, features, .. }| {
                let expected = events.features(rules, *question);
                let rows = || behind(state, question);
                (*features != expected)
                    .then(|| format!("{question:?}: {features}, not {expected}\n{}", rows()))
            })
        };
        let faults: Option<Vec<_>> = states.iter().map(fault).collect();
        assert!(faults.is_none(), "a wrong answer, by {rules:?}: {}", faults.unwrap().join("\n"));
        self.witness.note(now(), served);
        Ok(())
    }

    /// The first half of the promise, for history.
    pub fn assert_trained(&mut self) {
        let (questions, rules) = (self.questions(24 * 60), self.definitions.rules);
        let events = self.history.settle();
        for (question, trained) in questions.iter().zip(dataset(&self.sandbox, &questions)) {
            let expected = events.features(rules, *question);
            let rows = || behind(&self.history, question);
            assert!(
                holds(&trained, &expected),
                "`dataset` gives {trained}, not {expected}\n{}",
                rows()
            );
        }
    }

    /// The second half. Each answer is computed again by the rules of the bundle that gave it.
    pub fn assert_served_is_trained(&mut self) {
        let mut by_rules = BTreeMap::<Rules, Vec<_>>::new();
        for served in self.witness.forget() {
            by_rules.entry(self.rules[&served.bundle]).or_default().push(served);
        }
        assert!(!by_rules.is_empty());
        for (rules, served) in by_rules {
            let then = Sandbox::new(&self.definitions.text(rules));
            for shared in [".skewless", "events.csv"] {
                std::os::unix::fs::symlink(self.sandbox.path(shared), then.path(shared)).unwrap();
            }
            let questions: Vec<_> = served.iter().map(|it| it.question).collect();
            for (Served { features, question, .. }, trained) in
                served.iter().zip(dataset(&then, &questions))
            {
                let rows = || behind(&self.history, question);
                assert!(
                    holds(&trained, features),
                    "{features} was served, but `dataset` gives {trained}\n{}",
                    rows()
                );
            }
        }
    }
}

fn dataset(sandbox: &Sandbox, questions: &[Question]) -> Vec<Value> {
    sandbox.write("asked.csv", csv(questions));
    sandbox.ok("dataset m asked.csv -o answers.jsonl");
    let text = sandbox.read("answers.jsonl");
    let rows: Vec<_> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows.len(), questions.len());
    rows
}

fn holds(row: &Value, features: &Value) -> bool {
    features.as_object().unwrap().iter().all(|(name, value)| row[name] == *value)
}

/// For a failure's message: the rows that bear on a question.
fn behind(contents: &Contents, Question { card, shop, .. }: &Question) -> String {
    let rows = contents.pushed.iter().filter_map(|pushed| match &pushed.change {
        Change::Row(row) => Some(row),
        Change::Deletion { .. } => None,
    });
    let near = rows.chain(&contents.source).filter(|row| row.card == *card || row.shop == *shop);
    let events: Vec<_> = near.map(|row| row.event).collect();
    let source = contents.source.iter().filter(|row| events.contains(&row.event));
    let pushed = contents.pushed.iter().filter(|pushed| match &pushed.change {
        Change::Row(row) => events.contains(&row.event),
        Change::Deletion { .. } => true,
    });
    let lines = source.map(|row| format!("{row:?}\n")).chain(pushed.map(|it| format!("{it:?}\n")));
    format!("erased: {:?}\n{}", contents.erased, String::from_iter(lines))
}
