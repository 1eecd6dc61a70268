//! What a server costs while no one calls it, and how soon it still serves a new bundle.

use std::thread::sleep;
use std::time::{Duration, Instant};

use skewless::{Arrival, FitOptions, Project, Rows};

use crate::Result;
use crate::scratch::{TempProject, instant, verdict};

const MODELS: usize = 200;
/// As many as a model keeps.
const VERSIONS: usize = 20;
const MEASURED: Duration = Duration::from_secs(20);

/// Each model has a file of definitions, and a table that has been pushed to.
fn definitions(n: usize) -> String {
    format!(
        "[tables.t{n}]\nkeys = {{ k = 'int' }}\ntime = 'at'\ncolumns = {{ v = 'float' }}\n\
         [models.m{n}]\nrequest = {{ k = 'int', t = 'timestamp' }}\ntime = 't'\nlabel = 'y'\n\
         features = ['k', 'last.v']\nlookups.last.table = 't{n}'\nlightgbm.num_iterations = 2\n"
    )
}

pub fn run() -> Result {
    let scratch = TempProject::new("include = ['teams/*.toml']\n[log]")?;
    std::fs::create_dir(scratch.path("teams"))?;
    for n in 0..MODELS {
        std::fs::write(scratch.path(&format!("teams/{n}.toml")), definitions(n))?;
    }
    let line = |row: usize| format!("{},{},{}", row % 10, instant(1000 + row), row % 10 / 5);
    scratch.write_csv("rows.csv", "k,t,y", 200, line)?;
    scratch.write_csv("fewer.csv", "k,t,y", 150, line)?;
    let project = Project::open(scratch.path(""))?;
    project.publish(&[], false)?;
    let fit = |model: &str, rows| project.fit(model, scratch.path(rows), &FitOptions::default());
    for n in 0..MODELS {
        let (model, row) = (format!("m{n}"), format!("k,at,v\n1,{},1\n", instant(0)));
        project.push(&format!("t{n}"), Rows::Csv(row.as_bytes().into()), Arrival::Backfill)?;
        fit(&model, "rows.csv")?;
        let kept = project.versions(&model)?.remove(0).path;
        for at in 1..VERSIONS {
            std::fs::hard_link(&kept, kept.with_file_name(format!("{at:018}-{at:064}.skw")))?;
        }
    }

    let server = scratch.serve(&[])?;
    sleep(Duration::from_secs(5));
    let before = server.cpu_time()?;
    sleep(MEASURED);
    let percent = 100.0 * (server.cpu_time()? - before).div_duration_f64(MEASURED);
    let request = r#"{"instances": [{"k": 1}]}"#;
    let (model, started) = (fit("m0", "fewer.csv")?, Instant::now());
    while !server
        .post("/trace/m0", "application/json", request)
        .is_ok_and(|it| it.contains(model.bundle().hash()))
    {
        if started.elapsed() > MEASURED {
            return Err("the new bundle was not served".into());
        }
        sleep(Duration::from_millis(5));
    }
    println!(
        "An idle server with {MODELS} models and {MODELS} tables (target: under 1% of a core)"
    );
    println!("  {percent:.2}% of a core: {}", verdict(percent < 1.0));
    println!("  a new bundle is served {} ms after its fit", started.elapsed().as_millis());
    Ok(())
}
