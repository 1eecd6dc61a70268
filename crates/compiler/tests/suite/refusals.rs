//! What can't be compiled is refused with its line, and what to write instead.

use crate::support::{Compiled, file};

const HEAD: &str = "\
import datetime, random, re, time
import numpy as np
import pandas as pd
from skewless import transform
SEEN, TABLE, COUNT = [], {'a': [1]}, 0
def remember(x, seen=[]): seen.append(x)
@transform
def f(x: float, maybe: float | None, text: str, names: list[str]) -> float:
";

fn refusal(text: &str) -> String {
    Compiled::new(&[file("file", text)])
        .err()
        .unwrap_or_else(|| panic!("it compiled:\n{text}"))
        .to_string()
}

#[test]
fn a_refusal_names_the_line_and_the_way_out() {
    let mut wrong = Vec::new();
    for (line, said) in [
        ("pd.Series([x]).sum()", "`pandas`; one row's values"),
        ("open(text)", "no I/O; constant"),
        ("print(x)", "no I/O; transform run"),
        ("datetime.datetime.now()", "no clock; as a parameter"),
        ("time.time()", "`time`; no clock"),
        ("random.random()", "`random`; hash an ID"),
        ("np.random.rand()", "same result"),
        ("hash(text)", "run to run; crc32"),
        ("datetime.datetime.fromtimestamp(x)", "machine's time zone; UTC"),
        ("global COUNT; COUNT += 1", "changes the global `COUNT`; copy"),
        ("SEEN.append(x)", "changes `SEEN`; copy"),
        ("TABLE['a'].append(2)", "changes a global"),
        ("own = dict(TABLE); own['a'][0] = 2", "changes a global"),
        ("own = SEEN if x else []; own += [x]", "changes `own`"),
        ("text = ','.join(set(names))", "order of a set; sorted"),
        ("text = list(set(names))[0]", "no order; sorted"),
        ("for name in set(names): text += name", "order of a set"),
        ("x = sum(len(name) / 3 for name in set(names))", "order of a set"),
        ("text = max(set(names), key=names.count)", "order of a set"),
        ("text = f'{set(names)}'", "order of a set"),
        ("x = maybe + 1", "`maybe` may be None; is None"),
        ("x = text + 1", "`+` can't take `str` and `int`"),
        ("x = sum(names)", "in `sum`, `+` can't take `int` and `str`"),
        ("text.lowercase()", "`str` has no `lowercase`"),
        ("x.lower()", "`float` has no `lower`"),
        ("round(x, digits=2)", "`round` has no parameter `digits`"),
        ("x = tex", "`tex` isn't defined; did you mean `text`"),
        ("np.sqr(x)", "`numpy.sqr`; did you mean `sqrt`"),
        ("re.search(r'(a)\\1', text)", "a pattern can't have; linear time"),
        ("re.search('(', text)", "the pattern is wrong"),
        ("x = 2 + 0xFFFFFFFFFFFFFFFF", "more than 64 bits; float"),
        ("sizes = map(len, names); x = sum(sizes) / max(sizes)", "more than once; list("),
        ("x = len(n for n in names)", "an iterator has no length; list("),
        ("[names.append(name) for name in {text, 'b'}]", "order of a set"),
        ("x = sum({1, len(text)}, 0.5)", "order of a set"),
        ("own = frozenset(names); own |= {text}", "this changes"),
        ("import functools; functools.cache(lambda: [1])().append(2)", "this changes"),
        (
            "import collections; collections.defaultdict(lambda: len(names))",
            "reads a variable; setdefault",
        ),
        ("try: range(3)[1:]\n    except Exception: pass", "can't be sliced"),
        ("try: import scipy\n    except ImportError: pass", "depends on the machine"),
        ("str.lower(self=x)", "has no `lower`"),
        ("def g(n): return g(n - 1) if n % 2 else g(n - 2)\n    g(x)", "can't be recursive"),
        ("with open(text): pass", "`with`"),
        ("x = = 1", "isn't valid Python"),
    ] {
        let error = refusal(&format!("{HEAD}    {line}\n    return x\n"));
        if !said.split("; ").chain(["transforms/file.py:9:"]).all(|part| error.contains(part)) {
            wrong.push(format!("{line}: {error}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    let default = refusal(&format!("{HEAD}    remember(x)\n    return x\n"));
    assert!(default.contains("changes `seen`") && default.contains("file.py:6:"), "{default}");
}

#[test]
fn a_signature_must_be_one_of_columns() {
    for (definition, said) in [
        ("def f(x) -> int: return 1", "`x` has no type"),
        ("def f(x: int): return 1", "doesn't say what it returns"),
        ("def f(*x: int) -> int: return 1", "no `*`"),
        ("def f(x: dict) -> int: return 1", "no column has the type `dict`"),
        ("def f(x: pd.Series) -> int: return 1", "takes one row"),
        ("def f(x: int) -> timedelta: return 1", "total_seconds"),
        ("def f(x: int) -> int: return x / 2", "declared to give `int`, but it gives `float`"),
        ("def f(x: int) -> list[str]: return [x]", "declared to give `str`, but it gives `int`"),
        ("def f(x: int) -> list[int]: return list({x, 1})", "sorted"),
    ] {
        let error = refusal(&format!("from skewless import transform\n@transform\n{definition}"));
        assert!(error.contains(said) && error.contains("file.py:3:"), "{error}");
    }
}

#[test]
fn what_is_too_deep_or_too_large_is_refused() {
    let with_body = |body: String| refusal(&format!("{HEAD}    {body}\n"));
    for deep in [
        format!("return {}x{}", "(".repeat(50_000), ",)".repeat(50_000)),
        format!("return x{}", "+x".repeat(200_000)),
    ] {
        let error = with_body(deep);
        assert!(error.contains("file.py:9:") && error.len() < 1000, "{error}");
    }
    assert!(with_body("g = lambda n: g(n - 1); return g(x)".into()).contains("can't be recursive"));
    assert!(with_body(format!("return x # {}", "x".repeat(5 << 20))).contains("over 4 MiB"));
}
