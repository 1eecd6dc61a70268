//! The benchmarks. `make bench` builds them, and the `skewless` binary that they expect beside them.

mod empty_server;
mod files;
mod forest;
mod idle;
mod lasting;
mod monitoring;
mod scale;
mod scratch;
mod streams;
mod transforms;
mod windows;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["forest"] => Ok(forest::run()?),
        ["transforms"] => Ok(transforms::run()?),
        ["files"] => files::run(),
        ["scale"] => scale::run(),
        ["idle"] => idle::run(),
        ["lasting"] => lasting::run(1),
        ["lasting", "small"] => lasting::run(50),
        ["push"] => streams::push(),
        ["windows"] => windows::online().and_then(|()| windows::datasets()),
        ["redis", python] => streams::publish_to_redis(python),
        // These are for compare.py.
        ["time-calls", project, bundle, requests] => {
            monitoring::time_calls(project, bundle, requests)
        }
        ["empty-server", port] => empty_server::run(port.parse()?),
        ["time-forest", model, matrices, rows, out] => {
            forest::time_file(model, matrices, rows.parse()?, out)
        }
        _ => {
            Err("name one of: forest, transforms, files, scale, idle, lasting, push, windows, redis PYTHON"
                .into())
        }
    }
}
