//! The project's definitions, which the simulation edits.

/// The view's own `where` keeps the values above this.
pub const VIEW_ABOVE: i64 = -3_000_000;

/// The online store answers for this long. Most events are older, so that it is trimmed.
pub const KEEP_MINUTES: i64 = 240;
/// In minutes. Edits only lengthen it.
pub const FIRST_WINDOW: i64 = 100;

/// What decides a model's features. Each bundle keeps its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rules {
    /// The table's `where` keeps the values above this.
    pub above: i64,
    /// The length of each window.
    pub minutes: i64,
    /// How many of the added columns it reads.
    pub added: usize,
}

pub struct Definitions {
    pub rules: Rules,
    /// How often the table, and its column `value`, have been renamed.
    pub table_renames: usize,
    pub column_renames: usize,
    /// The `[online]` section.
    pub store: String,
}

impl Definitions {
    pub fn table(&self) -> String {
        format!("events{}", self.table_renames)
    }

    pub fn value(&self) -> String {
        format!("value{}", self.column_renames)
    }

    /// With today's names and columns, and these rules.
    pub fn text(&self, Rules { above, minutes, added }: Rules) -> String {
        let (table, value, store) = (self.table(), self.value(), &self.store);
        let earlier = |stem: &str, renames| match renames {
            0 => String::new(),
            _ => format!(
                "renamed_from = {:?}",
                Vec::from_iter((0..renames).map(|n| format!("{stem}{n}")))
            ),
        };
        let (table_was, value_was) =
            (earlier("events", self.table_renames), earlier("value", self.column_renames));
        let columns: String = (0..self.rules.added).map(|n| format!("c{n} = 'int'\n")).collect();
        let features: String = (0..added).map(|n| format!(", 'e.c{n}'")).collect();
        let windows = format!(
            "windows.count = {{ count = '*', over = '{minutes}m' }}\n\
             windows.sum = {{ sum = '{value}', over = '{minutes}m' }}"
        );
        format!(
            "
[tables.{table}]
{table_was}
source = 'events.csv'
keys = {{ card = 'int' }}
time = 'at'
delay = '0s'
keep = '{KEEP_MINUTES}m'
id = 'id'
where = '{value} > {above}'
{windows}

[tables.{table}.columns]
id = 'int'
shop = 'int'
{columns}
[tables.{table}.columns.{value}]
type = 'int'
{value_was}

[tables.by_shop]
from = '{table}'
keys = {{ shop = 'int' }}
where = '{value} > {VIEW_ABOVE}'
{windows}

[models.m]
request = {{ card = 'int', shop = 'int', t = 'timestamp' }}
time = 't'
now = true
label = 'y'
lookups = {{ e.table = '{table}', s.table = 'by_shop' }}
derive.last = 'e.{value}'
features = ['last', 'e.count', 'e.sum', 's.card', 's.count', 's.sum'{features}]
lightgbm = {{ num_iterations = 2 }}
{store}"
        )
    }
}
