//! Standard functions through the WASM host, against the same Rust compiled natively.
//!
//! Both sides read the same columns, skip nulls and fill the same output column. A user's module is
//! the same WASM under the guards that users' modules get: time checks and canonical NaNs.

use std::hint::black_box;
use std::time::{Duration, Instant};

use fastrand::Rng;
use skewless_core::{Column, Data, Error, Kind, List, Result, Type, Value};
use skewless_wasm::{Instance, Module, TIME_LIMIT, standard_modules};

const BATCH_ROWS: usize = 1024;
const DIMENSIONS: usize = 64;
/// The sides take turns for this long, and each is given its best round.
const MEASURE_FOR: Duration = Duration::from_millis(700);

const BATCH_TARGET: f64 = 1.5;
const ONE_ROW_TARGET_NS: f64 = 100.0;

struct Case {
    function: &'static str,
    has_target: bool,
    args: Vec<Column>,
    native: fn(&[Column], &mut Column) -> Result<(), String>,
}

/// Nanoseconds a row.
struct Timing {
    native: f64,
    standard: f64,
    user: f64,
}

pub fn run() -> Result<()> {
    let cases = cases();
    let verdict = |case: &Case, is_met| match (case.has_target, is_met) {
        (false, _) => "",
        (true, true) => "met",
        (true, false) => "MISSED",
    };

    println!("Transforms, ns a row in batches of {BATCH_ROWS} (target: {BATCH_TARGET}x native)");
    println!(
        "{:14}{:>8}{:>10}{:>8}{:>10}{:>8}",
        "", "native", "standard", "ratio", "user's", "ratio"
    );
    for case in &cases {
        let Timing { native, standard, user } = measure(case, BATCH_ROWS)?;
        let (ratio, user_ratio) = (standard / native, user / native);
        println!(
            "{:14}{native:8.1}{standard:10.1}{ratio:7.2}x{user:10.1}{user_ratio:7.2}x  {}",
            case.function,
            verdict(case, ratio <= BATCH_TARGET)
        );
    }

    println!("\nTransforms, ns a call of one row (target: adds {ONE_ROW_TARGET_NS} ns)");
    println!(
        "{:14}{:>8}{:>10}{:>8}{:>10}{:>8}",
        "", "native", "standard", "adds", "user's", "adds"
    );
    for case in &cases {
        let Timing { native, standard, user } = measure(case, 1)?;
        let (adds, user_adds) = (standard - native, user - native);
        println!(
            "{:14}{native:8.1}{standard:10.1}{adds:8.1}{user:10.1}{user_adds:8.1}  {}",
            case.function,
            verdict(case, adds <= ONE_ROW_TARGET_NS)
        );
    }
    Ok(())
}

/// Times the case's rows, `rows` to a call.
fn measure(case: &Case, rows: usize) -> Result<Timing> {
    let (module, function) = standard_modules()
        .iter()
        .find_map(|module| {
            Some((module, module.functions().iter().position(|f| f.name == case.function)?))
        })
        .expect("each case is a standard function");
    // An empty custom section changes the hash, so the host no longer knows the module.
    let stranger = Module::parse("user", [module.bytes(), &[0, 1, 0]].concat())?;
    let mut instances = [module.compile(None)?, stranger.compile(None)?].map(|c| Instance::new(&c));

    let indices: Vec<u32> = (0..BATCH_ROWS as u32).collect();
    let take = |rows| case.args.iter().map(|arg| arg.take(rows)).collect();
    let calls: Vec<Vec<Column>> = indices.chunks(rows).map(take).collect();

    let mut outs = [(); 3].map(|()| Column::new(module.functions()[function].returns));
    let mut best = [Duration::MAX; 3];
    let start = Instant::now();
    while start.elapsed() < MEASURE_FOR {
        for (side, out) in outs.iter_mut().enumerate() {
            let round = Instant::now();
            for args in black_box(&calls) {
                if side == 0 {
                    out.clear();
                    (case.native)(args, out).map_err(Error::compute)?;
                } else {
                    instances[side - 1].call(function, args.iter(), rows, out, TIME_LIMIT)?;
                }
            }
            best[side] = best[side].min(round.elapsed());
        }
    }

    if !agree(&outs[0], &outs[1]) || outs[1] != outs[2] {
        let message = format!("native and WASM `{}` gave different results", case.function);
        return Err(Error::new(Kind::Internal, message));
    }
    let [native, standard, user] = best.map(|time| time.as_nanos() as f64 / BATCH_ROWS as f64);
    Ok(Timing { native, standard, user })
}

/// Native code takes its sines from the system, so the last bits may differ.
fn agree(native: &Column, wasm: &Column) -> bool {
    let is_near = |pair| match pair {
        (Value::Float(a), Value::Float(b)) => (a - b).abs() <= 1e-9 * a.abs(),
        (a, b) => a == b,
    };
    native.len() == wasm.len() && native.iter().zip(wasm.iter()).all(is_near)
}

fn cases() -> Vec<Case> {
    let random = &mut Rng::with_seed(1);
    let points = [90.0, 180.0, 90.0, 180.0].map(|reach| floats(random, BATCH_ROWS, reach));
    let titles = titles(random);
    vec![
        Case { function: "haversine_km", has_target: true, args: points.into(), native: haversine },
        Case {
            function: "cosine",
            has_target: true,
            args: vec![vectors(random), vectors(random)],
            native: cosine,
        },
        Case {
            function: "lower",
            has_target: true,
            args: vec![titles.clone()],
            native: |args, out| each_string(args, out, skewless_text::lower),
        },
        // Native code has the processor's SHA instructions, which WASM can't reach.
        Case {
            function: "sha256",
            has_target: false,
            args: vec![titles],
            native: |args, out| each_string(args, out, skewless_text::sha256),
        },
    ]
}

fn floats(random: &mut Rng, rows: usize, reach: f64) -> Column {
    Column::of(Type::Float, (0..rows).map(|_| Value::Float((random.f64() * 2.0 - 1.0) * reach)))
}

fn vectors(random: &mut Rng) -> Column {
    let vectors: Vec<_> = (0..BATCH_ROWS).map(|_| floats(random, DIMENSIONS, 1.0)).collect();
    Column::of(Type::FloatList, vectors.iter().map(|items| Value::List(List::of(items))))
}

/// Two to six words, about one in ten of them not ASCII.
fn titles(random: &mut Rng) -> Column {
    const WORDS: [&str; 10] =
        ["Grand", "Hotel", "by", "the", "SEA", "Boutique", "Apartments", "Old", "Town", "Zürich"];
    let mut title = |_| {
        let words = (0..random.usize(2..=6)).map(|_| WORDS[random.usize(..WORDS.len())]);
        words.collect::<Vec<_>>().join(" ")
    };
    let titles: Vec<String> = (0..BATCH_ROWS).map(&mut title).collect();
    Column::of(Type::String, titles.iter().map(|title| Value::String(title)))
}

fn values(column: &Column) -> &[f64] {
    let Data::Float(values) = column.data() else { unreachable!("the case passes floats") };
    values
}

fn haversine(args: &[Column], out: &mut Column) -> Result<(), String> {
    let [lat1, lon1, lat2, lon2] = [0, 1, 2, 3].map(|index| values(&args[index]));
    let valid = [0, 1, 2, 3].map(|index| args[index].valid());
    for row in 0..lat1.len() {
        if valid.iter().all(|valid| valid[row]) {
            let km = skewless_geo::haversine_km(lat1[row], lon1[row], lat2[row], lon2[row])?;
            out.push(Value::Float(km));
        } else {
            out.push_null();
        }
    }
    Ok(())
}

fn cosine(args: &[Column], out: &mut Column) -> Result<(), String> {
    // Like the host, this looks for null items once, and row by row only if there are some.
    fn lists<'a>(column: &'a Column) -> impl Fn(usize) -> Option<&'a [f64]> {
        let Data::List { offsets, items } = column.data() else { unreachable!("lists are passed") };
        let (values, no_nulls) = (values(items), items.valid().iter().fold(true, |a, b| a & b));
        move |row| {
            let range = offsets[row]..offsets[row + 1];
            let is_whole = no_nulls || !items.valid()[range.clone()].contains(&false);
            (column.valid()[row] && is_whole).then(|| &values[range])
        }
    }
    let (a, b) = (lists(&args[0]), lists(&args[1]));
    for row in 0..args[0].len() {
        let cosine = match (a(row), b(row)) {
            (Some(a), Some(b)) => skewless_list::cosine(a, b)?,
            _ => None,
        };
        out.push(cosine.map_or(Value::Null, Value::Float));
    }
    Ok(())
}

fn each_string(
    args: &[Column],
    out: &mut Column,
    function: impl Fn(&str) -> String,
) -> Result<(), String> {
    for value in args[0].iter() {
        match value {
            Value::String(text) => out.push(Value::String(&function(text))),
            _ => out.push_null(),
        }
    }
    Ok(())
}
