//! The transform author's loop, outside the checkout, with the real cargo.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Sandbox, assert_mentions, csv_of, finish};

const SOURCE: &str = "transforms/my-prices/src/lib.rs";

/// The author's cargo must not wait for the lock of the one that runs these tests.
fn build(sandbox: &Sandbox) -> crate::support::Finished {
    finish(
        sandbox
            .command("transform build")
            .env_remove("CARGO_TARGET_DIR")
            .env("CARGO_NET_OFFLINE", "true"),
    )
}

#[test]
fn an_idea_becomes_a_served_feature() {
    let model = "[models.m]\nrequest = { price = 'float', off = 'float' }\nlabel = 'y'\nderive.net = 'discounted_my_prices(price, off)'\nfeatures = ['net']";
    let sandbox = Sandbox::new(model)
        .with("rows.csv", csv_of("price,off,y", 100, |row| format!("{},25,{row}", 8 * row)));
    sandbox.ok("transform new my-prices");
    sandbox.fails("transform new my-prices", &["exists already"]);
    sandbox.fails("check", &["no function `discounted_my_prices`", "transform build"]);
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["test", "--offline"])
        .current_dir(sandbox.path("transforms/my-prices"))
        .env_remove("CARGO_TARGET_DIR");
    assert_mentions(&finish(&mut cargo).stdout, &["ok. 1 passed"]);

    assert_mentions(
        &build(&sandbox).stdout,
        &["discounted_my_prices(price: float, percent: float) -> float"],
    );
    assert_mentions(&sandbox.ok("list"), &["module my-prices", "What is left of a price"]);
    assert_eq!(
        sandbox.json("transform run 'discounted_my_prices(price, off)' rows.csv")["results"][2],
        json!(12.0)
    );
    let module = std::fs::read(sandbox.path(".skewless/transforms/my-prices.wasm")).unwrap();
    assert!(!String::from_utf8_lossy(&module).contains(sandbox.path("").to_str().unwrap()));

    // A fresh clone has no state, and needs no toolchain.
    std::fs::remove_dir_all(sandbox.path(".skewless")).unwrap();
    assert!(!sandbox.run("check").stderr.contains("last built"));
    sandbox.ok("fit m rows.csv");
    assert_eq!(build(&sandbox).code, Some(0));
    let served = || sandbox.serve("").features("m", "price,off\n200,25\n")[0]["net"].clone();
    assert_eq!(served(), "150.0");
    sandbox.serve("").refuses(
        "/invocations",
        "price,off\n1,140\n",
        422,
        &["row 1", "140 is not a percentage"],
    );

    sandbox.edit(SOURCE, "1.0 - percent", "1.0 + percent");
    assert!(sandbox.run("check").stderr.contains("has changed since it was last built"));
    assert_eq!(build(&sandbox).code, Some(0));
    assert_eq!(
        sandbox.json("transform run 'discounted_my_prices(price, off)' rows.csv")["results"][2],
        json!(20.0)
    );
    assert_eq!(served(), "150.0");

    sandbox.edit(SOURCE, "price: f64", "price: u8");
    let refused = build(&sandbox);
    assert_eq!(refused.code, Some(1));
    assert_mentions(&refused.stderr, &["u8", "transforms/my-prices doesn't compile"]);
    std::fs::remove_dir_all(sandbox.path("transforms")).unwrap();
    assert_eq!(served(), "150.0");
}

#[test]
fn a_missing_target_gets_the_command_that_installs_it() {
    // A rustc prints where a target's libraries belong whether or not they are there.
    let sandbox = Sandbox::new("").with("rustc", "#!/bin/sh\necho /absent/lib\n");
    std::fs::set_permissions(sandbox.path("rustc"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    sandbox.ok("transform new a");
    let refused = finish(sandbox.command("transform build").env("RUSTC", sandbox.path("rustc")));
    assert_eq!(refused.code, Some(1));
    assert_mentions(&refused.stderr, &["rustup target add wasm32-unknown-unknown"]);
}
