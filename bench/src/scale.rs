//! Tables far larger than the memory budget, at one size and at ten times that. The data is synthetic.

use crate::Result;
use crate::files::measure;
use crate::scratch::{TempProject, output};

const DEFINITIONS: &str = "
[tables.t]
source = 't.parquet'
keys = { k = 'int' }
time = 'at'
columns = { a = 'float', b = 'float', n = 'int', kind = 'string' }
windows.seen = { count = '*', over = '90d' }
windows.mean = { avg = 'a', over = '90d' }

[files.events]
source = 't.parquet'

[models.m]
request = { k = 'int', t = 'timestamp' }
time = 't'
label = 'y'
lookups.x = { table = 't' }
features = ['x.a', 'x.b', 'x.n', 'x.kind', 'x.seen', 'x.mean']
";

pub fn run() -> Result {
    println!(
        "Within --memory 2GB: seconds, and peak MB. Synthetic: 4 columns and 2 windows, 10 history rows a key"
    );
    let commands = [
        ("dataset", "dataset m rows.parquet -o out.parquet"),
        ("score", "score m rows.parquet -o out.parquet"),
        ("publish, embedded", "publish"),
        ("sql, a sum by key", "sql 'SELECT k, sum(a) FROM events GROUP BY k' -o sums.parquet"),
    ];
    let projects = [project(500_000)?, project(5_000_000)?];
    println!("  {:26}{:>22}{:>22}", "rows, on history rows", "500,000 on 5M", "5M on 50M");
    for (name, line) in commands {
        let line = format!("{line} --memory 2GB");
        println!(
            "  {name:26}{:>22}{:>22}",
            measure(&projects[0], &line)?,
            measure(&projects[1], &line)?
        );
    }
    Ok(())
}

fn project(rows: usize) -> Result<TempProject> {
    let scratch = TempProject::new(DEFINITIONS)?;
    let key = format!("CAST(random() * {rows} AS BIGINT) AS k");
    let time = "to_timestamp_micros(CAST(1.704e15 + random() * 3.15e13 AS BIGINT))";
    let history = format!(
        "{key}, {time} AS at, random() AS a, random() AS b, value % 1000 AS n, 'kind' || (value % 20) AS kind"
    );
    let input = format!("{key}, {time} AS t, random() AS y");
    for (file, columns, rows) in
        [("t", &history, 10 * rows), ("rows", &input, rows), ("few", &input, 20_000)]
    {
        let mut command = scratch.command(&[], &format!("sql -o {file}.parquet"))?;
        output(command.arg(format!("SELECT {columns} FROM range({rows})")))?;
    }
    scratch.run("fit m few.parquet --memory 2GB")?;
    Ok(scratch)
}
