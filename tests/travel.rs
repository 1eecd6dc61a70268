//! The main job, on the project that `init` makes.

use crate::support::Sandbox;

const BODY: &str = r#"{"dataframe_records": [{"user_id": 4, "booking_date": "2022-12-23", "destination_id": 16, "user_latitude": 40.71277, "user_longitude": -74.005974}, {"user_id": 39, "booking_date": "2022-12-23", "destination_id": 1, "user_latitude": 37.77493, "user_longitude": -122.41942}]}"#;

#[test]
fn the_travel_model_is_fitted_published_and_served_with_no_skew() {
    let sandbox = Sandbox::travel();
    sandbox.ok("check");
    let fitted = sandbox.run("fit travel data/bookings.csv");
    crate::support::assert_mentions(
        &fitted.stdout,
        &["auc", "importance", "expired", "`destinations`"],
    );
    assert!(fitted.stderr.contains("training: round"));
    sandbox.ok("publish");
    let server = sandbox.serve("");

    let scores = |body: &str| {
        serde_json::from_value::<[f64; 2]>(server.post("/invocations", body)["predictions"].take())
            .unwrap()
    };
    let from_seattle = BODY.replace("40.71277", "47.6062").replace("-74.005974", "-122.3321");
    assert!(scores(&from_seattle)[0] < scores(BODY)[0] / 2.0);
    assert_eq!(scores(&from_seattle)[1], scores(BODY)[1]);
    assert_eq!(scores(&sandbox.read("request.json")), scores(BODY));

    sandbox.ok("score travel data/bookings.csv -o scored.csv");
    let batch: Vec<f64> = sandbox
        .column("scored.csv", "prediction")
        .iter()
        .map(|score| score.parse().unwrap())
        .collect();
    assert_eq!(batch.len(), 10_000);
    assert!(server.predictions("travel", &sandbox.read("data/bookings.csv")) == batch);
}

#[test]
fn with_two_models_a_request_must_name_one() {
    let sandbox = Sandbox::travel();
    for command in ["fit travel data/bookings.csv", "fit ranking data/bookings.csv", "publish"] {
        sandbox.ok(command);
    }
    let server = sandbox.serve("");
    server.refuses("/invocations", BODY, 400, &["`ranking`, `travel`", "/models/NAME/invocations"]);
    // User 4 likes short trips to a beach, and of these candidates only Florida is one.
    let scores = server.predictions("ranking", &sandbox.read("ranking.json"));
    assert!(scores.iter().all(|score| *score <= scores[3]), "{scores:?}");
}

#[test]
fn init_overwrites_nothing() {
    let sandbox = Sandbox::new("# mine");
    sandbox.fails("init .", &["skewless.toml exists already"]);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}
