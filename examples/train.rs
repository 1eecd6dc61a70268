//! A training script: fits the travel model, publishes its tables, and predicts from both sides.
//!
//!     skewless init travel
//!     cargo run --example train -- travel

use skewless::{FitOptions, Project, Result};

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).unwrap_or_else(|| "models/travel".to_owned());
    let project = Project::open(&folder)?;
    let bookings = &project.root().join("data/bookings.csv");

    let model = project.fit("travel", bookings, &FitOptions::default())?;
    let summary = model.summary();
    println!("fitted {} trees on {} rows", summary.trees, summary.training.rows);
    for (metric, value) in &summary.training.metrics {
        println!("{metric} on the rows held out: {:.3}", value.unwrap_or(f64::NAN));
    }

    // From history, each row as of its own time.
    let from_history = model.score(bookings)?;

    // From the online store, as a server would.
    project.publish(&[], false)?;
    let online = model.predict(bookings)?;

    assert_eq!(online, from_history);
    println!("{} predictions are the same online as from history", online.nrows());
    Ok(())
}
