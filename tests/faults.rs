//! A full disk, a read-only folder, commands at once, Ctrl-C, and a clock that steps back.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::operations::{request, shop};
use crate::support::{
    Finished, Sandbox, Server, assert_mentions, csv_of, eventually, finish, instant,
};

/// A copy of a project on a small file system, which only processes that enter its namespace see.
struct Disk {
    holder: Child,
    sandbox: Sandbox,
}

impl Disk {
    fn new(sandbox: Sandbox) -> Disk {
        let script = r#"mkdir disk && mount -t tmpfs -o size=3m tmpfs disk && cp -r .skewless *.* prices disk && echo ready && read _"#;
        let mut holder = Command::new("unshare");
        holder
            .args(["--map-root-user", "--mount", "sh", "-c", script])
            .current_dir(sandbox.path(""));
        let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(
            BufReader::new(holder.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
            "ready"
        );
        Disk { holder, sandbox }
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args([
            "--user",
            "--mount",
            "--preserve-credentials",
            "--target",
            &self.holder.id().to_string(),
        ]);
        command
            .args(["sh", "-c", &format!(r#"cd "$0" && {script}"#)])
            .arg(self.sandbox.path("disk"));
        command.envs(
            self.sandbox.command("").get_envs().filter_map(|(name, value)| Some((name, value?))),
        );
        command
    }

    fn command(&self, line: &str) -> Command {
        self.shell(&format!("exec '{}' {line}", env!("CARGO_BIN_EXE_skewless")))
    }

    fn run(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }

    #[track_caller]
    fn fails(&self, line: &str, cause: &str) {
        let finished = self.run(line);
        assert_eq!(finished.code, Some(1), "`{line}`: {}", finished.stderr);
        assert_mentions(&finished.stderr.to_lowercase(), &[cause]);
    }

    fn files(&self) -> String {
        finish(&mut self.shell("find . -type f -size +0 -not -name '*.mdb' -not -path '*/.usage/*' | sort | xargs cksum")).stdout
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.holder.kill().and_then(|()| self.holder.wait()).ok();
    }
}

fn clicks(rows: usize) -> String {
    csv_of("user,at", rows, |row| format!("{},{}", row % 500, instant(row)))
}

#[test]
fn a_full_disk_fails_each_write_whole_and_serving_goes_on() {
    let disk = Disk::new(shop("").with("clicks.csv", clicks(3000)));
    let server = Server::start(disk.command("serve --listen 127.0.0.1:0"));
    let before = server.post("/invocations", &request(0..20));
    eventually("the log is written", || {
        server.metric(r#"log_rows_total{model="m"}"#) == Some(20.0)
    });
    finish(&mut disk.shell("sed -i 's/iterations = 5/iterations = 6/' skewless.toml; seq 100 9000 | sed 's/$/,far/' >> users.csv; cat /dev/zero > ballast"));
    let files = disk.files();
    for line in [
        "dataset m rows.csv -o rows.csv",
        "dataset m rows.csv -o out.parquet",
        "fit m rows.csv",
        "publish",
        "push clicks clicks.csv --backfill",
        "check --memory 100KB",
    ] {
        disk.fails(line, "no space left");
    }
    server.refuses("/tables/clicks/rows?backfill=true", &clicks(10), 503, &["space"]);
    assert_eq!(server.post("/invocations", &request(0..20)), before);
    eventually("the loss is counted", || {
        server.metric(r#"log_dropped_rows_total{model="m"}"#) == Some(20.0)
    });
    assert_eq!(disk.files(), files);

    finish(&mut disk.shell("rm ballast"));
    ["publish", "push clicks clicks.csv --backfill"]
        .iter()
        .for_each(|line| assert_eq!(disk.run(line).code, Some(0)));
    assert_eq!(server.features("m", &request(1..2))[0]["clicks.seen"], "6");
}

#[test]
fn a_read_only_project_is_served_and_scored_and_refuses_writes_clearly() {
    let sandbox = shop("").with("clicks.csv", clicks(10));
    sandbox.ok("push clicks clicks.csv --backfill");
    let disk = Disk::new(sandbox);
    assert_eq!(finish(&mut disk.shell("mount -o remount,ro,bind .")).code, Some(0));
    for line in [
        "check",
        "list",
        "lineage m",
        "inspect m",
        "score m rows.csv -o ../scored.csv",
        "fit m rows.csv -o ../m.skw",
    ] {
        let finished = disk.run(line);
        assert_eq!(finished.code, Some(0), "`{line}`: {}", finished.stderr);
    }
    ["fit m rows.csv", "publish", "push clicks clicks.csv", "dataset m rows.csv -o out.csv"]
        .iter()
        .for_each(|line| disk.fails(line, "read-only"));
    disk.fails("serve", "must be writable");
    let server =
        Server::start(disk.command("serve --store ../.skewless/online --listen 127.0.0.1:0"));
    assert_eq!(server.features("m", &request(1..2))[0]["clicks.seen"], "1");
    server.refuses("/tables/clicks/rows", &clicks(1), 503, &["ead-only"]);
}

#[test]
fn fits_and_publishes_at_once_all_succeed_and_one_wins_whole() {
    let sandbox = shop("");
    (0..4).for_each(|n| {
        sandbox.write(
            &format!("rows{n}.csv"),
            sandbox.read("rows.csv") + &format!("1,1,{},1\n", instant(20)).repeat(5 * n + 5),
        )
    });
    let lines = ["publish", "publish users prices", "publish prices users"]
        .map(String::from)
        .into_iter()
        .chain((0..4).map(|n| format!("fit m rows{n}.csv")));
    let results: Vec<_> = std::thread::scope(|scope| {
        let running: Vec<_> = lines
            .map(|line| {
                scope.spawn({
                    let sandbox = &sandbox;
                    move || sandbox.json(&line)
                })
            })
            .collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (current, kept) =
        (sandbox.json("inspect m")["hash"].take(), sandbox.ok("rollback m --list --json"));
    assert!(results[3..].iter().any(|fitted| fitted["hash"] == current));
    assert!(results[3..].iter().all(|fitted| kept.contains(fitted["hash"].as_str().unwrap())));
    assert_eq!(sandbox.serve("").features("m", &request(4..5))[0]["half"], "52.25");
}

#[test]
fn an_interrupted_command_leaves_nothing_behind() {
    let sandbox = shop("").with(
        "many.csv",
        csv_of("user,item,at", 600_000, |row| format!("{row},{row},{}", instant(row))),
    );
    for (signal, number) in [("-INT", 2), ("-TERM", 15)] {
        let mut child = sandbox.command("dataset m many.csv -o out/features.csv").spawn().unwrap();
        eventually("it is writing", || {
            sandbox.path("out").read_dir().is_ok_and(|files| files.count() > 0)
        });
        finish(Command::new("kill").args([signal, &child.id().to_string()]));
        assert_eq!(
            std::os::unix::process::ExitStatusExt::signal(&child.wait().unwrap()),
            Some(number)
        );
        assert_eq!(sandbox.path("out").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_clock_that_steps_back_hides_no_push_and_reorders_no_bundle() {
    let sandbox = shop("");
    let earlier = |line| sandbox.command_at("-2h", line);
    let click =
        format!("user,at\n1,{}\n", jiff::Timestamp::now() - jiff::SignedDuration::from_mins(30));
    sandbox.write("click.csv", &click);
    sandbox.ok("push clicks click.csv");
    let first = sandbox.json("inspect m")["hash"].take();

    let server = Server::start(earlier("serve --listen 127.0.0.1:0"));
    let seen = || {
        server.post(
            "/invocations",
            r#"{"instances": [{"user": 1, "item": 1}], "params": {"features": true}}"#,
        )["features"][0]["clicks.seen"]
            .take()
    };
    assert_eq!(seen(), 1);
    server.refuses("/tables/clicks/rows", &click, 503, &["clock"]);
    sandbox.ok("push clicks click.csv");
    assert_eq!(finish(&mut earlier("publish")).code, Some(0));
    assert_eq!(seen(), 2);
    server.stop();
    // Replayed at its own time, each request sees just the pushes that it saw then.
    let audited = sandbox.json("audit m --since 1h");
    assert_eq!([&audited["rows"], &audited["differing_rows"]], [&json!(2), &json!(0)]);

    sandbox.edit("skewless.toml", "iterations = 5", "iterations = 6");
    sandbox.edit("users.csv", "\n1,c1", "\n1,c2");
    ["fit m rows.csv", "publish"]
        .iter()
        .for_each(|line| assert_eq!(finish(&mut earlier(line)).code, Some(0)));
    assert_eq!(sandbox.json("check")["warnings"], json!([]));
    assert_eq!(sandbox.json("rollback m")["hash"], first);
}
