//! Whole commands on synthetic files, at one size and at ten times that, for time and memory.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::Result;
use crate::scratch::{TempProject, instant, megabytes};

const COLUMNS: usize = 10;
const YEAR: usize = 365 * 86_400_000;

pub fn run() -> Result {
    println!(
        "Commands on two cores: seconds, and peak MB. Synthetic: {COLUMNS} floats and 2 windows, 20 history rows a key"
    );
    let commands = [
        ("dataset, CSV to CSV", "dataset m rows.csv -o out.csv"),
        ("dataset, CSV to Parquet", "dataset m rows.csv -o out.parquet"),
        ("fit, 50 rounds", "fit m rows.csv"),
        ("score, CSV to CSV", "score m rows.csv -o out.csv"),
        ("publish, embedded", "publish"),
    ];
    let projects = [project(100_000)?, project(1_000_000)?];
    println!("  {:26}{:>22}{:>22}", "rows, on history rows", "100,000 on 200,000", "1M on 2M");
    for (name, line) in commands {
        let [small, large] = [measure(&projects[0], line)?, measure(&projects[1], line)?];
        println!("  {name:26}{small:>22}{large:>22}");
    }
    Ok(())
}

fn project(rows: usize) -> Result<TempProject> {
    let names: Vec<_> = (0..COLUMNS).map(|column| format!("c{column}")).collect();
    let each =
        |spell: fn(&String) -> String| names.iter().map(spell).collect::<Vec<_>>().join(", ");
    let scratch = TempProject::new(&format!(
        "[tables.t]\nsource = 't.csv'\nkeys = {{ k = 'int' }}\ntime = 'at'\ncolumns = {{ {} }}\n\
         windows.n = {{ count = '*', over = '90d' }}\nwindows.mean = {{ avg = 'c0', over = '90d' }}\n\
         [models.m]\nrequest = {{ k = 'int', t = 'timestamp' }}\ntime = 't'\nlabel = 'y'\nlookups.x = {{ table = 't' }}\n\
         features = ['x.n', 'x.mean', {}]\nlightgbm = {{ num_iterations = 50, early_stopping_round = 0 }}",
        each(|name| format!("{name} = 'float'")),
        each(|name| format!("'x.{name}'")),
    ))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut row = |floats: usize| {
        let start = format!("{},{}", rng.usize(..rows / 10), instant(rng.usize(..YEAR)));
        (0..floats).fold(start, |line, _| format!("{line},{:.6}", rng.f64()))
    };
    scratch.write_csv("t.csv", &format!("k,at,{}", names.join(",")), 2 * rows, |_| row(COLUMNS))?;
    scratch.write_csv("rows.csv", "k,t,y", rows, |_| row(1))?;
    Ok(scratch)
}

pub fn measure(scratch: &TempProject, line: &str) -> Result<String> {
    let (started, mut peak) = (Instant::now(), 0.0);
    let mut process =
        scratch.command(&[], line)?.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while process.try_wait()?.is_none() {
        peak = megabytes(&process, "VmHWM").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    if !process.wait()?.success() {
        return Err(format!("`{line}` failed").into());
    }
    Ok(format!("{:.2} s {peak:5.0} MB", started.elapsed().as_secs_f64()))
}
