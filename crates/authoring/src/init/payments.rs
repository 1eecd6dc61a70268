//! The fraud project's synthetic payments and chargebacks, from a seed.

use fastrand::Rng;
use serde_json::json;
use skewless_core::time::{self, DAY, SECOND};

const DAYS: i64 = 180;
const CARDS: usize = 280;
const MERCHANTS_A_CITY: usize = 30;
const MINUTE: i64 = 60 * SECOND;
/// A country, a latitude and a longitude. Cards and merchants take them in turn.
const CITIES: [(&str, f64, f64); 7] = [
    ("GB", 51.51, -0.13),
    ("FR", 48.86, 2.35),
    ("DE", 52.52, 13.40),
    ("ES", 40.42, -3.70),
    ("US", 40.71, -74.01),
    ("BR", -23.55, -46.63),
    ("SG", 1.35, 103.82),
];

struct Payment {
    /// Counted from the start of the first day.
    time: i64,
    card: usize,
    merchant: usize,
    amount: f64,
    is_approved: bool,
    is_theft: bool,
}

/// Payments as JSON Lines and chargebacks as CSV, up to `now`. Only their times depend on that.
pub(super) fn generate(now: i64) -> (String, String) {
    let (mut rng, start) = (Rng::with_seed(7), now - DAYS * DAY);
    let mut payments = Vec::new();
    for card in 0..CARDS {
        add_honest(card, &mut rng, &mut payments);
        (0..rng.usize(..2)).for_each(|_| add_theft(card, &mut rng, &mut payments));
    }
    payments.retain(|payment| payment.time < DAYS * DAY);
    payments.sort_by_key(|payment| payment.time);

    let (mut lines, mut disputes) = (String::new(), Vec::new());
    for (number, payment) in payments.iter().enumerate() {
        let id = format!("pay-{number}");
        lines += &payment.as_json(&id, start);
        let chance = if payment.is_theft { 0.9 } else { 0.002 };
        if payment.is_approved && rng.f64() < chance {
            disputes.push((start + payment.time + rng.i64(DAY..28 * DAY), id));
        }
    }
    disputes.sort();
    let reported = disputes.iter().filter(|(at, _)| *at < now);
    let reported = reported.map(|(at, id)| format!("{id},{}\n", time::display(at - at % SECOND)));
    (lines, reported.fold("payment_id,reported_at\n".into(), |text, line| text + &line))
}

/// Mostly at a few merchants near home, with a trip or a round of shops now and then.
fn add_honest(card: usize, rng: &mut Rng, payments: &mut Vec<Payment>) {
    let (home, usual) = (card % CITIES.len(), 10.0 + 50.0 * rng.f64());
    let favourites: Vec<_> = (0..6).map(|_| merchant_in(home, rng)).collect();
    let (mut time, mut city) = (rng.i64(0..2 * DAY), home);
    while time < DAYS * DAY {
        let is_usual = city == home && rng.f64() < 0.85;
        let merchant = if is_usual { favourites[rng.usize(..6)] } else { merchant_in(city, rng) };
        let amount = usual * (3.0 * (rng.f64() + rng.f64() - 1.0)).exp();
        payments.push(Payment {
            time,
            card,
            merchant,
            amount,
            is_approved: rng.f64() < 0.97,
            is_theft: false,
        });
        if rng.f64() < 0.15 {
            time += rng.i64(MINUTE..60 * MINUTE);
            continue;
        }
        time += rng.i64(DAY / 4..3 * DAY);
        city = match rng.f64() {
            ..0.02 => rng.usize(..CITIES.len()),
            ..0.3 => home,
            _ => city,
        };
    }
}

/// A small payment that tests the card, and then some large ones.
fn add_theft(card: usize, rng: &mut Rng, payments: &mut Vec<Payment>) {
    let (mut time, city) = (rng.i64(0..DAYS * DAY), rng.usize(..CITIES.len()));
    let mut merchant = merchant_in(city, rng);
    for attempt in 0..rng.usize(3..9) {
        let amount =
            if attempt == 0 { 1.0 + 4.0 * rng.f64() } else { 40.0 + 900.0 * rng.f64().powi(2) };
        payments.push(Payment {
            time,
            card,
            merchant,
            amount,
            is_approved: rng.f64() < 0.8,
            is_theft: true,
        });
        time += rng.i64(SECOND..25 * MINUTE);
        if rng.bool() {
            merchant = merchant_in(city, rng);
        }
    }
}

fn merchant_in(city: usize, rng: &mut Rng) -> usize {
    city + CITIES.len() * rng.usize(..MERCHANTS_A_CITY)
}

impl Payment {
    fn as_json(&self, id: &str, start: i64) -> String {
        let (country, lat, lon) = CITIES[self.merchant % CITIES.len()];
        let street = self.merchant / CITIES.len();
        let hundredths = |x: f64| (100.0 * x).round() / 100.0;
        let [lat, lon] =
            [(lat, street % 6), (lon, street / 6)].map(|(x, by)| hundredths(x + by as f64 / 100.0));
        let payment = json!({
            "id": id,
            "created": (start + self.time) / 1000,
            "amount": hundredths(self.amount),
            "status": if self.is_approved { "approved" } else { "declined" },
            "card": { "id": self.card },
            "merchant": { "id": self.merchant, "country": country, "lat": lat, "lon": lon },
        });
        format!("{payment}\n")
    }
}
