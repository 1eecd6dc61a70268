//! The JSON Schemas of bodies and replies.

use serde_json::{Map, Value, json};
use skewless_core::{Field, Type};
use skewless_serving::{Endpoint, Wants};

/// A value in its usual spelling. Requests may use the others that the one conversion takes.
fn value(ty: Type) -> Value {
    match (ty, ty.item()) {
        (_, Some(item)) => json!({ "type": ["array", "null"], "items": value(item) }),
        (Type::Bool, _) => json!({ "type": ["boolean", "null"] }),
        (Type::Int, _) => json!({ "type": ["integer", "null"], "format": "int64" }),
        (Type::Float, _) => json!({ "anyOf": [
            { "type": ["number", "null"], "format": "double" },
            { "enum": ["Infinity", "-Infinity"] },
        ] }),
        (Type::Timestamp, _) => json!({ "type": ["string", "null"], "format": "date-time" }),
        _ => json!({ "type": ["string", "null"] }),
    }
}

fn field_value(field: &Field) -> Value {
    match field.epoch {
        Some(_) => json!({ "anyOf": [value(field.ty), { "type": "number" }] }),
        None => value(field.ty),
    }
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

/// An object that has all of these, and nothing else.
fn record<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<_, _> = members.into_iter().map(|(name, it)| (name.into(), it)).collect();
    let required: Vec<_> = properties.keys().collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// A nested field is there inside its object, and flat, under its path.
fn by_field(fields: &[Field], schema: impl Fn(&Field) -> Value) -> Value {
    let mut row = json!({ "type": "object", "properties": {} });
    for field in fields {
        let (mut object, mut parents) = (&mut row, Vec::from_iter(field.heading().split('.')));
        let last = parents.pop().unwrap_or_default();
        for parent in parents {
            object = &mut object["properties"][parent];
            object["type"] = json!(["object", "null"]);
        }
        object["properties"][last] = schema(field);
    }
    for field in fields.iter().filter(|field| field.heading().contains('.')) {
        let own = &mut row["properties"][field.heading()];
        *own = if own.is_null() {
            schema(field)
        } else {
            json!({ "anyOf": [own.take(), schema(field)] })
        };
    }
    row
}

/// It requires no field, since any may be in the `context` instead.
pub fn row(fields: &[Field]) -> Value {
    let mut row = by_field(fields, field_value);
    row["description"] =
        "Other spellings are converted too, such as `\"3\"` for 3 and `\"\"` for null.".into();
    row
}

pub fn request(fields: &[Field], row: &Value, params: Option<Value>) -> Value {
    const FORMS: [&str; 4] = ["dataframe_records", "dataframe_split", "instances", "inputs"];
    // A bare list would be taken for a column, so only a scalar may stand for a row's value.
    let column = |field: &Field| match field.ty.item() {
        Some(_) => list(field_value(field)),
        None => json!({ "anyOf": [list(field_value(field)), field_value(field)] }),
    };
    let has_one_key = |field: &&Field| !field.heading().contains('.');
    let needed: Vec<_> =
        fields.iter().filter(has_one_key).filter(|f| !f.optional).map(Field::heading).collect();
    let whole_rows = json!({ "items": { "required": needed } });
    let mut request = json!({
        "type": "object",
        "description": "The rows, in one of four forms. Each field is either in them or in `context`.",
        "properties": {
            "dataframe_records": list(row.clone()),
            "dataframe_split": {
                "type": "object",
                "properties": {
                    "columns": list(json!({ "type": "string" })),
                    "data": list(json!({ "type": "array", "items": {}, "description": "A value for each of `columns`." })),
                },
                "required": ["columns"],
            },
            "instances": list(row.clone()),
            "inputs": {
                "description": "Rows, or columns that are all of one length.",
                "anyOf": [list(row.clone()), by_field(fields, column)],
            },
            "context": { "description": "Fields that all rows share.", "anyOf": [row, { "type": "null" }] },
        },
        "additionalProperties": false,
        "oneOf": FORMS.map(|form| json!({ "required": [form] })),
        "if": { "required": ["context"] },
        "else": { "properties": {
            "dataframe_records": whole_rows,
            "instances": whole_rows,
            "inputs": { "items": { "required": needed }, "required": needed },
        } },
    });
    if let Some(params) = params {
        request["properties"]["params"] = params;
    }
    request
}

pub fn params(is_fitted: bool) -> Value {
    let switch = |what: &str| json!({ "type": "boolean", "default": false, "description": what });
    let mut properties =
        json!({ "features": switch("Add `features` and `lookups` to the reply.") });
    if is_fitted {
        properties["explain"] = switch("Add `contributions` to the reply.");
    }
    json!({ "type": ["object", "null"], "properties": properties, "additionalProperties": false })
}

/// `wants` is what the route gives without any `params`.
pub fn answer(endpoint: &Endpoint, wants: Wants) -> Value {
    let plan = endpoint.plan();
    let outcome = json!({ "enum": ["found", "missing", "expired"] });
    let features = record(plan.features.iter().map(|feature| (&*feature.name, value(feature.ty))));
    let lookups = record(plan.lookups.iter().map(|lookup| (&*lookup.alias, outcome.clone())));
    let mut members = vec![("features", list(features)), ("lookups", list(lookups))];
    if let Ok(bundle) = endpoint.bundle() {
        let (classes, number) = (&bundle.encoding.classes, json!({ "type": "number" }));
        let per_class = |one: Value| match classes.len() {
            0 | 1 => one,
            count => json!({
                "type": "array",
                "description": format!("One for each class: {}.", classes.join(", ")),
                "items": one,
                "minItems": count,
                "maxItems": count,
            }),
        };
        let parts = record(plan.features.iter().map(|feature| (&*feature.name, number.clone())));
        let class = (classes.len() > 1).then(|| ("class", json!({ "enum": classes })));
        let explained = record(class.into_iter().chain([("base", number), ("features", parts)]));
        members.push(("contributions", list(per_class(explained))));
        if wants.predictions {
            members.insert(0, ("predictions", list(per_class(value(Type::Float)))));
        }
    }
    let mut answer = record(members);
    answer["required"] =
        if wants.predictions { json!(["predictions"]) } else { json!(["features", "lookups"]) };
    answer
}

pub fn pushed() -> Value {
    let count = |what: &str| json!({ "type": "integer", "minimum": 0, "description": what });
    let mut pushed = record([
        ("rows", count("The rows given.")),
        ("filtered", count("Those that the table's `where` leaves out.")),
        ("skipped", count("Those with a null key or time.")),
        ("duplicates", count("Those that repeat an event, and change nothing.")),
        ("revised", count("Those that revise or correct an event.")),
        ("deleted", count("Those that are deletions.")),
    ]);
    let unless_zero = [
        (
            "disagreements",
            "Those that differ from their event, but are known too early to revise it.",
        ),
        ("erased", "Those that hold an erased value, and are left out."),
        ("warned", "Those that fail a check which only warns."),
    ];
    unless_zero.iter().for_each(|(name, what)| pushed["properties"][name] = count(what));
    pushed
}

pub fn models() -> Value {
    let text = json!({ "type": "string" });
    let types = json!({ "type": "object", "additionalProperties": text });
    let model = record([
        ("name", text.clone()),
        ("fitted", json!({ "type": "boolean" })),
        ("hash", json!({ "type": ["string", "null"] })),
        ("deprecated", list(text.clone())),
        ("request", types.clone()),
        ("features", types),
        ("classes", json!({ "type": ["array", "null"], "items": text })),
    ]);
    record([("models", list(model))])
}

pub fn error() -> Value {
    let mut error =
        record(["error_code", "message"].map(|name| (name, json!({ "type": "string" }))));
    error["properties"]["field"] = json!({ "type": "string" });
    error
}
