//! A client that asks about the present all through a run, and keeps what it is told.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::reference::Question;
use super::rows::{now, spell};
use crate::support::csv_of;

/// One question, and the answer that a bundle gave.
pub struct Served {
    pub bundle: String,
    pub question: Question,
    pub features: Value,
}

#[derive(Default)]
struct Notes {
    url: String,
    /// It keeps no answer that was asked for before this.
    since: i64,
    served: Vec<Served>,
}

/// It stops when this is dropped.
pub struct Witness(Arc<Mutex<Notes>>);

pub fn csv(questions: &[Question]) -> String {
    csv_of("card,shop,t", questions.len(), |row| {
        let Question { card, shop, t } = questions[row];
        format!("{card},{shop},{}", spell(t))
    })
}

/// Fails if the server is gone, or refuses. `body` holds the questions.
pub fn ask(url: &str, questions: &[Question], body: &str) -> Result<Vec<Served>, String> {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build();
    let request = agent.new_agent().post(format!("{url}/features/m")).content_type("text/csv");
    let mut reply = request.send(body).map_err(|error| error.to_string())?;
    let text = reply.body_mut().read_to_string().map_err(|error| error.to_string())?;
    if reply.status() != 200 {
        return Err(format!("{}: {text}", reply.status()));
    }
    let bundle = reply.headers()["skewless-bundle"].to_str().unwrap();
    let rows: Vec<Value> =
        serde_json::from_value(serde_json::from_str::<Value>(&text).unwrap()["features"].take())
            .unwrap();
    assert_eq!(rows.len(), questions.len());
    let served = |(&question, features)| Served { bundle: bundle.to_owned(), question, features };
    Ok(questions.iter().zip(rows).map(served).collect())
}

impl Witness {
    pub fn start() -> Witness {
        let witness = Witness(Arc::default());
        let notes = Arc::downgrade(&witness.0);
        std::thread::spawn(move || {
            while let Some(witness) = notes.upgrade().map(Witness) {
                let (url, t) = (witness.0.lock().unwrap().url.clone(), now());
                let questions =
                    Vec::from_iter((0..5).map(|key| Question { card: key, shop: key, t }));
                witness.note(t, ask(&url, &questions, &csv(&questions)).unwrap_or_default());
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        witness
    }

    pub fn follow(&self, url: &str) {
        self.0.lock().unwrap().url = url.to_owned();
    }

    pub fn note(&self, asked_at: i64, served: Vec<Served>) {
        let mut notes = self.0.lock().unwrap();
        if asked_at >= notes.since {
            notes.served.extend(served);
        }
    }

    /// Gives what it has kept, and starts afresh.
    pub fn forget(&self) -> Vec<Served> {
        let mut notes = self.0.lock().unwrap();
        notes.since = now();
        std::mem::take(&mut notes.served)
    }
}
