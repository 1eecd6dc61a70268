//! CSV that needs a setting is refused without it, by a message that names it.

use super::{DATASET, TABLE, gives_the_table, project, reads_both_ways};

fn edited(edits: &[(&str, &str)]) -> Vec<u8> {
    edits.iter().fold(TABLE.to_owned(), |text, (old, new)| text.replace(old, new)).into()
}

fn times(first: &str, second: &str) -> Vec<u8> {
    edited(&[("2024-03-01T09:00:00Z", first), ("2024-03-13T21:05:00Z", second)])
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn some_forms_need_no_setting() {
    let forms = [
        utf16(&format!("\u{feff}{}", TABLE.replace(',', "\t").replace('\n', "\r\n"))),
        format!("sep=^\r\n{}", TABLE.replace(',', "^")).into(),
        format!("Prices,,,\n,,,\n{TABLE}").into(),
        times("2024/3/1 9:00", "2024-03-13 9:05:00 PM"),
    ];
    for form in forms {
        reads_both_ways(&project("t.csv", "").with("t.csv", form), "t.csv", "");
    }
}

#[test]
fn each_setting_resolves_the_error_that_names_it() {
    let latin1: Vec<u8> = TABLE.chars().map(|c| c as u8).collect();
    let titled = format!("{}{TABLE}", "a \"title\n".repeat(30)).into();
    let forms = [
        (edited(&[(",", "^")]), "separator = '^'", "--separator ^"),
        (edited(&[("1234.5", "\"1234,5\"")]), "decimal = ','", "--decimal ,"),
        (edited(&[(",", "\t"), ("1234.5", "1.234,5")]), "decimal = ','", "--decimal ,"),
        (edited(&[("1234.5", "\"1,234.5\"")]), "thousands = ','", "--thousands ,"),
        (edited(&[("1234.5", "1\u{202f}234.5")]), "thousands = ' '", "--thousands ' '"),
        (times("01.03.2024 09:00", "13.3.2024 21:05:00"), "dates = 'dmy'", "--dates dmy"),
        (times("1-Mar-2024 10:00 +01:00", "2024-03-13 21:05"), "dates = 'dmy'", "--dates dmy"),
        (times("3/1/2024 9:00 AM", "\"March 13, 2024 9:05 pm\""), "dates = 'mdy'", "--dates mdy"),
        (
            times("1/3/24 0900", "13/3/24 2105"),
            "dates = '%d/%m/%y %H%M'",
            "--dates '%d/%m/%y %H%M'",
        ),
        (times("1709283600", "1710363900"), "dates = '%s'", "--dates %s"),
        (latin1, "encoding = 'latin1'", "--encoding latin1"),
        (utf16(TABLE), "encoding = 'utf-16le'", "--encoding utf-16le"),
        (titled, "header = 31", "--header 31"),
        (edited(&[(",,", ",-,")]), "nulls = ['-']", "--null -"),
    ];
    for (text, setting, flag) in forms {
        let names = [setting, flag].map(|written| written.split(' ').next().unwrap());
        project("t.csv", "").with("t.csv", &text).fails(DATASET, &names);
        let sandbox = project("t.csv", &format!("csv = {{ {setting} }}")).with("t.csv", text);
        reads_both_ways(&sandbox, "t.csv", flag);
    }
}

#[test]
fn a_value_that_contradicts_a_setting_is_refused() {
    let forms = [
        (edited(&[]), "decimal = ','", "`1234.5`"),
        (edited(&[("1234.5", "\"12,34\"")]), "thousands = ','", "`12,34`"),
        (times("03/01/2024 09:00", "03/13/2024 21:05"), "dates = 'dmy'", "row 2"),
        (times("01/03/24 09:00", ""), "dates = 'dmy'", "`01/03/24 09:00`"),
        (times("01/03/2024 13:00 PM", ""), "dates = 'dmy'", "row 1"),
        (times("01/03/24 09:00", ""), "dates = '%d/%m/%Y %H:%M'", "`01/03/24 09:00`"),
        (times("2024-Mar-01", ""), "", "not a timestamp"),
        (times("01/03/2024", ""), "dates = 'dmy'", "bare dates"),
        (times("01.03.24", ""), "dates = '%d.%m.%y'", "bare dates"),
        (edited(&[]), "decimal = ',', thousands = ','", "the same mark"),
        (edited(&[]), "encoding = 'klingon'", "no encoding `klingon`"),
        (edited(&[]), "header = 9", "no line 9"),
        (edited(&[]), "dates = 'european'", "\"dmy\""),
        (edited(&[]), "seperator = ';'", "did you mean `separator`"),
    ];
    for (text, setting, words) in forms {
        project("t.csv", &format!("csv = {{ {setting} }}"))
            .with("t.csv", text)
            .fails(DATASET, &[words]);
    }
}

#[test]
fn noon_and_midnight_are_read_on_a_twelve_hour_clock() {
    let sandbox =
        project("t.csv", "").with("t.csv", times("3/1/2024 12:10 AM", "3/1/2024 12:10 PM"));
    sandbox.ok("dataset echo t.csv -o out.csv --dates mdy");
    assert_eq!(
        sandbox.column("out.csv", "x.at_seen"),
        ["2024-03-01T00:10:00Z", "2024-03-01T12:10:00Z"]
    );
}

#[test]
fn quotes_escaped_by_backslashes_are_not_misread() {
    let sandbox = project("t.csv", "").with("t.csv", edited(&[("café", r#""a \"b\" c""#)]));
    sandbox.fails("dataset echo t.csv -o out.csv", &["row 1", "`kind`", "--escape"]);
    sandbox.ok(r"dataset echo t.csv -o out.csv --escape \");
    assert_eq!(sandbox.column("out.csv", "x.kind"), [r#"a "b" c"#, "0042"]);
}

#[test]
fn blank_input_rows_are_dropped_only_when_asked() {
    let sandbox = project("t.csv", "").with("t.csv", TABLE);
    sandbox.write("rows.csv", sandbox.read("rows.csv") + ",\n,\n");
    sandbox.fails(DATASET, &["row 3", "the row is empty", "--skip-blank-rows"]);
    gives_the_table(&sandbox, &format!("{DATASET} --skip-blank-rows"));
}
