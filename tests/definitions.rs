//! Bad definitions are refused before any data is read, with their line and what to do.

use crate::support::Sandbox;

const PROJECT: &str = r#"[tables.stock]
source = "absent.csv"
keys = { item = "int" }
time = "at"
columns = { price = "float", name = "string" }

[models.m]
request = { item = "int", t = "timestamp", n = "int", s = "string" }
time = "t"
label = "bought"
lookups.stock = { table = "stock" }
derive.twice = "stock.price * 2"
features = ["twice", "n"]
"#;

#[test]
fn each_mistake_has_a_clear_message() {
    let mistakes = [
        ("columns =", "colums ="),
        ("price = \"float\"", "price = \"flaot\""),
        ("price = \"float\"", "price = { type = \"float\", descripton = \"x\" }"),
        ("time = \"at\"", "time = \"at\"\nttl = \"3 days\""),
        ("time = \"at\"", "ttl = \"3d\""),
        ("time = \"at\"", "time = \"at\"\nknown = \"k\"\ndelay = \"1h\""),
        ("time = \"at\"", "time = \"at\"\nid = \"nam\""),
        ("time = \"at\"", "time = \"at\"\nwhere = \"price\""),
        ("time = \"at\"", "time = \"at\"\nwindows.w = { sum = \"name\", over = \"1h\" }"),
        (
            "time = \"at\"",
            "time = \"at\"\nwindows.w = { sum = \"price\", avg = \"price\", over = \"1h\" }",
        ),
        ("time = \"at\"", "time = \"at\"\nwindows.w = { quantile = \"price\", over = \"1h\" }"),
        ("time = \"at\"", "time = \"at\"\nwindows.price = { count = \"*\", over = \"1h\" }"),
        ("time = \"t\"\n", ""),
        ("time = \"t\"", "time = \"n\""),
        ("table = \"stock\"", "table = \"stok\""),
        ("table = \"stock\"", "table = \"stock\", on = { item = \"s\" }"),
        ("table = \"stock\"", "table = \"stock\", on = { n = \"item\" }"),
        ("table = \"stock\"", "table = \"stock\", on = { item = \"twice\" }"),
        ("table = \"stock\"", "table = \"stock\", reduce = \"avg\""),
        ("stock.price * 2", "2 * stock.prise"),
        ("stock.price * 2", "price * 2"),
        ("stock.price * 2", "stock.name * 2"),
        ("stock.price * 2", "stock.price *"),
        ("stock.price * 2", "stock.price # 2"),
        ("stock.price * 2", "t - stock.at"),
        ("stock.price * 2", "hour(n)"),
        ("stock.price * 2", "sqr(n)"),
        ("stock.price * 2", "t > 'yesterday'"),
        ("stock.price * 2", "bought + 1"),
        ("derive.twice", "derive.n"),
        ("\"twice\", \"n\"", "\"twice\", \"bought\""),
        ("\"twice\", \"n\"", "\"twice\", \"twice\""),
        ("\"twice\", \"n\"", "\"twise\""),
        ("label =", "categorical = [\"twice\"]\nlabel ="),
        ("label =", "overridable = [\"stock.nam\"]\nlabel ="),
        ("label =", "lightgbm = { num_leafs = 3 }\nlabel ="),
        ("label =", "use = [\"m\"]\nlabel ="),
        ("[models.m]", "[models.\"../m\"]"),
        ("[models.m]", "[models.m"),
        ("[models.m]", "[online]\nurl = \"redis://127.0.0.1:1\"\n[models.m]"),
    ];
    let messages = mistakes.map(|(old, new)| {
        let sandbox = Sandbox::new(PROJECT);
        sandbox.edit("skewless.toml", old, new);
        sandbox.fails("check", &[])
    });
    assert!(messages.iter().all(|message| !message.contains("can't read absent.csv")));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_label_in_the_request_is_neither_needed_nor_readable() {
    let sandbox = Sandbox::new(
        "[models.m]\nrequest = { x = 'int', y = 'int' }\nlabel = 'y'\nderive.leak = 'y + 1'\nfeatures = ['x']",
    );
    sandbox.write("rows.csv", "x\n1\n");
    sandbox.ok("dataset m rows.csv -o out.csv");
    sandbox.edit("skewless.toml", "['x']", "['leak']");
    sandbox.fails("dataset m rows.csv -o out.csv", &["`leak` reads the label `y`"]);
}

#[test]
fn included_files_have_paths_of_their_own() {
    let sandbox = Sandbox::new("include = ['features/*.toml']\n[models.m]\nrequest = { k = 'int' }\nlookups.x = { table = 't' }\nfeatures = ['x.v']")
        .with("features/t.toml", "[tables.t]\nsource = 't.csv'\nkeys = { k = 'int' }\ncolumns = { v = 'int' }")
        .with("features/t.csv", "k,v\n1,7\n")
        .with("rows.csv", "k\n1\n");
    let elsewhere = Sandbox::empty();
    elsewhere.ok(&format!("-C '{}' dataset m rows.csv -o out.csv", sandbox.path("").display()));
    assert_eq!(sandbox.read("out.csv"), "k,x.v\n1,7\n");
    sandbox.write("features/u.toml", "\n[tables.t]\n");
    sandbox
        .fails("check", &["table `t` is defined twice", "features/u.toml:2", "features/t.toml:1"]);
}

#[test]
fn a_used_model_lends_its_definitions_but_may_not_be_contradicted() {
    let project = "[models.base]\nrequest = { x = 'int' }\nderive.twice = 'x * 2'\nfeatures = ['twice']\n\
        [models.left]\nuse = ['base']\nfeatures = ['x']\n\
        [models.m]\nuse = ['left', 'base']\nrequest = { y = 'int' }\nderive.sum = 'twice + y'\nfeatures = ['sum']\n";
    let sandbox = Sandbox::new(project).with("rows.csv", "x,y\n4,1\n");
    sandbox.ok("dataset m rows.csv -o out.csv");
    assert_eq!(sandbox.column("out.csv", "sum"), ["9"]);
    sandbox.write("skewless.toml", format!("{project}derive.twice = 'x * 3'"));
    sandbox.fails("check", &["`twice` has two meanings", "model `base`"]);
}

#[test]
fn deep_nesting_is_refused_rather_than_overflowing_the_stack() {
    let chain: String =
        (0..5000).map(|link| format!("derive.d{link} = 'd{}'\n", link + 1)).collect();
    let long_sum = format!("derive.d0 = '{}x'", "x + ".repeat(900));
    let brackets = format!("derive.d0 = '{}x{}'", "(".repeat(900), ")".repeat(900));
    for derive in [chain + "derive.d5000 = 'x'", long_sum, brackets] {
        Sandbox::new(&format!(
            "[models.m]\nrequest = {{ x = 'int' }}\nfeatures = ['d0']\n{derive}"
        ))
        .fails("check", &["nested"]);
    }
}

#[test]
fn the_exit_status_tells_a_wrong_command_line_from_a_failure() {
    let sandbox = Sandbox::empty();
    assert_eq!(sandbox.run("dataset m").code, Some(2));
    sandbox.fails("check", &["no skewless.toml", "skewless init"]);
}
