//! The docs' shell commands run, their definitions parse, and their links lead somewhere.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use skewless_testkit::Redis;
use skewless_testkit::objects::{self, BUCKET, on_s3};

use crate::support::{Sandbox, finish, repository};

/// A server goes to the background and a stream ends, so that the next command is reached.
const PRELUDE: &str = r#"
set -e
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
skewless() {
    case $1 in
    serve) command skewless "$@" & ;;
    stream) command skewless "${@/--until-caught-up/--json}" --until-caught-up ;;
    *) run "$@" ;;
    esac
}
run() { command skewless "$@"; }
curl() { command curl --noproxy '*' --fail-with-body --retry 20 --retry-delay 1 --retry-connrefused "$@"; }
# Its targets are running this very test, so they are only resolved.
make() { command make --dry-run -C "$REPOSITORY" "$@"; }
"#;

fn pages() -> Vec<PathBuf> {
    let entries = ["docs", "models", "fuzz"]
        .iter()
        .flat_map(|folder| skewless_io::storage::list(&repository().join(folder)).unwrap());
    let paths = entries
        .map(|entry| entry.path)
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.chain(["README.md", "CHANGELOG.md"].map(|name| repository().join(name))).collect()
}

fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

#[test]
fn every_definition_parses_and_every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut faults = Vec::new();
    for page in pages() {
        for block in blocks(&page, "toml").iter().filter(|block| block.starts_with('[')) {
            faults.extend(
                skewless::defs::Definitions::parse(block)
                    .err()
                    .map(|error| format!("{}: {error}", page.display())),
            );
        }
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0))
            .filter(|link| !link.contains("://"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            if !target.exists() || !(section.is_empty() || has_section()) {
                faults.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_pages_commands_run() {
    on_s3(|| {
        let (redis, kafka) = (Redis::start(), rdkafka::mocking::MockCluster::new(1).unwrap());
        ["clicks", "searches", "searches-scored"]
            .iter()
            .for_each(|topic| kafka.create_topic(topic, 1, 1).unwrap());
        for page in pages() {
            let commands = blocks(&page, "sh").concat();
            if commands.is_empty() {
                continue;
            }
            let address =
                TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
            let (sandbox, before) = stage(&page, &kafka.bootstrap_servers());
            let script = commands
                .replace("localhost:8080", &address)
                .replace("0.0.0.0:8080", &address)
                .replace("s3://", &format!("{BUCKET}/"));
            let script = script.replace("skewless serve &", "skewless serve");
            let programs = Path::new(env!("CARGO_BIN_EXE_skewless")).with_file_name("");
            let mut shell = Command::new("bash");
            shell
                .args(["-c", &format!("{PRELUDE}{before}\n{script}")])
                .current_dir(sandbox.path(""));
            shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
            shell.envs([
                ("SKEWLESS_LISTEN", address),
                ("REDIS_URL", redis.url()),
                ("CHECKOUT_SECRET", "c".repeat(16)),
                ("SCRAPE_SECRET", "s".repeat(16)),
            ]);
            let finished = finish(shell.env("REPOSITORY", repository()).env_remove("MAKEFLAGS"));
            assert_eq!(
                finished.code,
                Some(0),
                "{}:\n{}\n{}",
                page.display(),
                finished.stdout,
                finished.stderr
            );
        }
    });
}

/// The project and the files that a page takes for granted, and the commands that come before its own.
fn stage(page: &Path, brokers: &str) -> (Sandbox, &'static str) {
    const SERVING: &str = "skewless fit travel data/bookings.csv; skewless publish; skewless serve";
    let sandbox = Sandbox::travel();
    let clicks = sandbox.read("data/clicks.csv").lines().take(4).collect::<Vec<_>>().join("\n");
    let (travel, own) = (
        sandbox.read("skewless.toml"),
        blocks(page, "toml").into_iter().next().unwrap_or_default(),
    );
    let within = |text: &str| text.replace("s3://", &format!("{BUCKET}/"));
    let before = match page.strip_prefix(repository()).unwrap().to_str().unwrap() {
        "docs/http.md" | "docs/pushes.md" | "docs/clients.md" => {
            sandbox.write("new-clicks.csv", clicks);
            SERVING
        }
        // The reader adds the page's definitions by hand, after `add` has drafted a table.
        "docs/guide.md" => {
            sandbox.write("own.toml", own);
            r#"run() { [ $1 != check ] || cat ../own.toml >>skewless.toml; command skewless "$@"; }"#
        }
        "docs/kafka.md" => {
            sandbox.write(
                "skewless.toml",
                travel.replace("[tables.clicks]", "[tables.clicks]\ntopic = 'clicks'")
                    + &format!("\n[kafka]\nbrokers = '{brokers}'\n"),
            );
            "skewless fit travel data/bookings.csv"
        }
        "docs/object-stores.md" => {
            sandbox.ok(&within("dataset travel data/bookings.csv -o s3://lake/bookings.parquet"));
            ""
        }
        "docs/operations.md" => {
            objects::put("acme/bookings/1.csv", sandbox.read("data/bookings.csv"));
            sandbox.write(
                "skewless.toml",
                travel
                    .replace("\ntime = ", "\nkeep = 'all'\ntime = ")
                    .replace("keep = 'all'\ntime = \"booking", "time = \"booking")
                    + &within(&own).replace("sample = 0.1", "every = '1s'"),
            );
            "skewless fit travel data/bookings.csv; skewless publish; skewless serve
             curl -s $SKEWLESS_LISTEN/invocations -H 'Content-Type: application/json' -d @request.json; kill %1; wait"
        }
        "docs/sql.md" | "docs/snapshots.md" => {
            let recent = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(30);
            sandbox.write("orders.csv", format!("user_id,ordered_at,amount\n1,{recent},5\n"));
            sandbox.write("skewless.toml", "[files.text]\nsource = 'orders.csv'\ntime = 'ordered_at'\ncolumns = { user_id = 'int', amount = 'float' }");
            sandbox.ok("sql 'SELECT * FROM text' -o data/orders/1.parquet");
            sandbox.write("skewless.toml", own);
            ""
        }
        "models/fraud/README.md" => "skewless init fraud --template fraud; cd fraud",
        "models/flights/README.md" => {
            r#"cp "$REPOSITORY"/models/flights/{fetch.py,skewless.toml} .; rm -r data"#
        }
        _ => "",
    };
    (sandbox, before)
}
