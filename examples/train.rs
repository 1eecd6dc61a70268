//! A training script: fits the travel model, publishes its tables, and predicts from both sides.
//!
//!     skewless init travel
//!     cargo run --example train -- travel

use skewless::{Column, FitOptions, Project, Result, Scale, Summary, Type, Value};

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).unwrap_or_else(|| "models/travel".to_owned());
    let project = Project::open(&folder)?;
    let bookings = project.root().join("data/bookings.csv");

    let bundle = project.fit("travel", bookings.as_path(), &FitOptions::default())?;
    let summary = Summary::from(&bundle);
    println!("fitted {} trees on {} rows", summary.trees, summary.training.rows);
    for (metric, value) in &summary.training.metrics {
        println!("{metric} on the rows held out: {:.3}", value.unwrap_or(f64::NAN));
    }

    // From history, each row as of its own time.
    let mut from_history = Vec::new();
    for frame in project.score_frames(&bundle, bookings.as_path(), Scale::Prediction)? {
        let field = skewless::Field::new("prediction", Type::Float);
        let scored = skewless::Rows::from(frame).read(&[field], usize::MAX)?;
        from_history
            .extend(scored.columns.iter().flat_map(Column::iter).filter_map(|x| Value::number(&x)));
    }

    // From the online store, as a server would.
    project.publish(&[], false)?;
    let online = project.online(bundle)?.predict(bookings.as_path())?;

    assert_eq!(online, from_history);
    println!("{} predictions are the same online as from history", online.len());
    Ok(())
}
