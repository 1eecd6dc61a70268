//! Transforms that misbehave get an error naming them, and harm nothing else.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Sandbox, csv_of, guest};

/// Each of these misbehaves on a negative number.
const FAULTS: [(&str, &str); 7] = [
    ("endless_loop", "time"),
    ("memory_hog", "memory"),
    ("deep_recursion", "stack"),
    ("panics", "panic"),
    ("fails", "negative"),
    ("wild_pointer", "memory"),
    ("invalid_utf8", "UTF-8"),
];

/// A model for each function, named after it.
fn project(functions: &[&str]) -> Sandbox {
    let model = |name: &&str| {
        format!(
            "[models.{name}]\nrequest = {{ n = 'int' }}\nlabel = 'y'\nderive.r = '{name}(n)'\nfeatures = ['r']\n"
        )
    };
    let models: String = functions.iter().map(model).collect();
    let sandbox = Sandbox::new(&format!("[transforms]\nmine = 'vendor/mine.wasm'\n{models}"));
    sandbox
        .with("vendor/mine.wasm", guest("misbehaving"))
        .with("train.csv", csv_of("n,y", 100, |row| format!("{row},{row}")))
}

#[test]
fn each_fault_names_its_function_and_row_and_the_next_request_is_unaffected() {
    let sandbox =
        project(&FAULTS.map(|(function, _)| function)).with("rows.csv", "n\n1\n2\n-1\n4\n");
    let server = sandbox.serve("");
    for (function, cause) in FAULTS {
        let before = server.features(function, "n\n5\n");
        server.refuses(
            &format!("/features/{function}"),
            &sandbox.read("rows.csv"),
            422,
            &[function, "row 3", cause],
        );
        assert_eq!(server.features(function, "n\n5\n"), before);
        sandbox.fails(
            &format!("dataset {function} rows.csv -o out.csv"),
            &[function, "rows.csv, row 3", cause],
        );
        assert!(!sandbox.path("out.csv").exists());
    }
}

#[test]
fn other_clients_are_served_while_transforms_spin() {
    // More than the server has I/O threads on most machines.
    const SPINNING: usize = 16;
    let sandbox = project(&["endless_loop"]);
    let (server, refused) = (sandbox.serve(""), AtomicUsize::new(0));
    let served_meanwhile = std::thread::scope(|scope| {
        for _ in 0..SPINNING {
            scope.spawn(|| {
                let status = server.send("/features/endless_loop", "n\n-1\n").0;
                refused.fetch_add(1, Ordering::SeqCst);
                assert_eq!(status, 422);
            });
        }
        // Each spins for a second. Were the I/O threads among them, no reply could come before theirs.
        std::thread::sleep(std::time::Duration::from_millis(200));
        (0..3).all(|_| server.send("/features/endless_loop", "n\n1\n").0 == 200)
            && refused.load(Ordering::SeqCst) == 0
    });
    assert!(served_meanwhile);
}

#[test]
fn a_module_with_an_import_or_of_another_abi_is_refused() {
    for (module, cause) in [
        (guest("importing"), "import"),
        (guest("future_abi"), "ABI"),
        (b"text".to_vec(), "WebAssembly"),
    ] {
        project(&["fails"])
            .with("vendor/mine.wasm", module)
            .fails("check", &["mine", cause, "skewless.toml:2"]);
    }
}

#[test]
fn fit_refuses_a_transform_that_is_not_pure_in_a_model_or_a_table() {
    let sandbox = project(&["call_counter"]);
    sandbox.fails("fit call_counter train.csv", &["call_counter", "not pure"]);
    let table = "[tables.t]\nsource = 'train.csv'\nkeys = { n = 'int' }\nderive.calls = 'call_counter(n)'\n";
    sandbox.write("skewless.toml", sandbox.read("skewless.toml") + table);
    sandbox.fails("publish", &["table `t`", "call_counter", "not pure"]);
}

#[test]
fn a_fitted_bundle_outlives_its_transform() {
    let sandbox = project(&["fails"]);
    sandbox.ok("fit fails train.csv");
    sandbox.ok("score fails train.csv -o before.csv");
    let before: Vec<f64> = sandbox
        .column("before.csv", "prediction")
        .iter()
        .map(|score| score.parse().unwrap())
        .collect();
    let assert_unchanged = || {
        sandbox.ok("score fails train.csv -o after.csv");
        assert_eq!(sandbox.read("after.csv"), sandbox.read("before.csv"));
        assert_eq!(sandbox.serve("").predictions("fails", &sandbox.read("train.csv")), before);
    };
    sandbox.write("vendor/mine.wasm", guest("echo"));
    assert_unchanged();
    std::fs::remove_dir_all(sandbox.path("vendor")).unwrap();
    assert_unchanged();
    sandbox.fails("fit fails train.csv", &["vendor/mine.wasm"]);
}

#[test]
fn list_shows_functions_with_their_signatures_and_docs() {
    let listed = project(&[]).ok("list");
    let haversine = "haversine_km(lat1: float, lon1: float, lat2: float, lon2: float) -> float\n      The great-circle distance";
    crate::support::assert_mentions(&listed, &[haversine, "module mine\n", "call_counter("]);
}
