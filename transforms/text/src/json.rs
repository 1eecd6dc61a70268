//! JSON Pointers. Values stay as text, so that no number is rounded or reformatted.

use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Each step reads its value again, and standard modules have no time limit to cut that short.
const MOST_STEPS: usize = 128;

pub fn steps(pointer: &str) -> Result<Vec<String>, String> {
    let is_escaped = pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    let Some(path) = pointer.strip_prefix('/').filter(|_| is_escaped) else {
        return Err(format!("`{pointer}` isn't a JSON Pointer, such as `/items/0/name`"));
    };
    if path.split('/').count() > MOST_STEPS {
        return Err(format!("the pointer has over {MOST_STEPS} steps"));
    }
    Ok(path.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

pub fn get(json: &str, steps: &[String]) -> Option<String> {
    match steps.iter().try_fold(json, |json, step| child(json, step))? {
        "null" => None,
        string if string.starts_with('"') => serde_json::from_str(string).ok(),
        other => Some(other.to_owned()),
    }
}

fn child<'a>(json: &'a str, step: &str) -> Option<&'a str> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let child = reader.deserialize_any(Child(step)).ok()?;
    reader.end().ok()?;
    child.map(RawValue::get)
}

/// Picks one member or item, and keeps none of the others: a document may have millions.
struct Child<'s>(&'s str);

impl<'a> Visitor<'a> for Child<'_> {
    type Value = Option<&'a RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<Self::Value, M::Error> {
        let mut found = None;
        while let Some((key, value)) = members.next_entry::<String, _>()? {
            if key == self.0 {
                found = Some(value);
            }
        }
        Ok(found)
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<Self::Value, S::Error> {
        // An index has no sign and no leading zeros.
        let wanted = self.0.parse().ok().filter(|index: &usize| index.to_string() == self.0);
        let (mut index, mut found) = (0, None);
        while let Some(item) = items.next_element()? {
            if Some(index) == wanted {
                found = Some(item);
            }
            index += 1;
        }
        Ok(found)
    }
}
