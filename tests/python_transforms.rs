//! The loop of an author who writes Python. The language itself is tested in `crates/compiler`.

use serde_json::json;

use crate::support::{Sandbox, assert_mentions, csv_of, finish};

const MODEL: &str = "
[models.m]
request = { price = 'float', off = 'float' }
label = 'y'
derive.net = 'discounted_pricing(price, off)'
features = ['net']
";
const FILE: &str = "transforms/pricing.py";

fn project() -> Sandbox {
    let rows = csv_of("price,off,y", 100, |row| format!("{},25,{row}", 8 * row));
    let sandbox = Sandbox::new(MODEL).with("rows.csv", rows);
    sandbox.ok("transform new pricing --python");
    sandbox
}

fn third_result(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.json("transform run 'discounted_pricing(price, off)' rows.csv")["results"][2].clone()
}

#[test]
fn a_saved_file_is_served_with_the_next_bundle_and_needs_no_toolchain() {
    let sandbox = project();
    sandbox.fails("transform new pricing", &["pricing.py exists already"]);
    let listed = [
        "module pricing",
        "discounted_pricing(price: float, percent: float) -> float",
        "What is left",
    ];
    assert_mentions(&sandbox.ok("list"), &listed);
    assert_eq!(third_result(&sandbox), json!(12.0));
    assert_eq!(
        finish(sandbox.command("fit m rows.csv").env("PATH", "").env("SKEWLESS_CACHE", "")).code,
        Some(0)
    );

    sandbox.edit(FILE, "1 - (percent", "1 + (percent");
    assert_eq!(third_result(&sandbox), json!(20.0));
    assert_mentions(
        &sandbox.ok("inspect m"),
        &[FILE, "    9      return price * (1 - (percent or 0) / 100)"],
    );
    let served = || sandbox.serve("").features("m", "price,off\n200,25\n")[0]["net"].clone();
    assert_eq!(served(), "150.0");
    sandbox.ok("fit m rows.csv");
    std::fs::remove_file(sandbox.path(FILE)).unwrap();
    assert_eq!(served(), "250.0");
    let said = ["row 2", "transforms/pricing.py:8: ValueError: 140.0 is not a percentage"];
    sandbox.serve("").refuses("/invocations", "price,off\n1,1\n1,140\n", 422, &said);
}

#[test]
fn an_edit_of_a_helper_is_seen_and_a_refusal_names_its_file() {
    let sandbox = project().with("transforms/rates.py", "TAX = 2\n");
    sandbox.edit(FILE, "from skewless", "from rates import TAX\nfrom skewless");
    sandbox.edit(FILE, "return price", "return TAX * price");
    assert_eq!(third_result(&sandbox), json!(24.0));
    sandbox.edit("transforms/rates.py", "2", "3");
    assert_eq!(third_result(&sandbox), json!(36.0));
    sandbox.edit("transforms/rates.py", "3", "open('tax').read()");
    sandbox.fails("check", &["transforms/rates.py:1:7", "no I/O"]);
}

#[test]
fn a_file_gives_one_module_however_it_was_saved_or_cached() {
    let sandbox = project();
    let cache = sandbox.path("cache");
    let module = || {
        let fitted = finish(sandbox.command("--json fit m rows.csv").env("SKEWLESS_CACHE", &cache));
        serde_json::from_str::<serde_json::Value>(&fitted.stdout).unwrap()["transforms"]["pricing"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let first = module();
    let cached = Vec::from_iter(cache.read_dir().unwrap().map(|it| it.unwrap().path()));
    assert!(cached.iter().any(|path| path.extension().is_some_and(|it| it == "wasm")));
    cached.iter().for_each(|path| std::fs::write(path, "damaged").unwrap());
    assert_eq!(module(), first);
    let text = std::fs::read_to_string(sandbox.path(FILE)).unwrap();
    std::fs::write(sandbox.path(FILE), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(module(), first);
}
