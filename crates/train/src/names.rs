//! Feature names as a LightGBM model can hold them.

/// The name that a feature has inside the booster. Characters that LightGBM refuses or splits on
/// are percent-encoded, as is `%` itself, so different names stay different.
pub fn booster_name(name: &str) -> String {
    if name.is_empty() {
        return "%".into();
    }
    let mut encoded = String::with_capacity(name.len());
    for character in name.chars() {
        if character.is_ascii_control() || " %\",:[]{}".contains(character) {
            encoded += &format!("%{:02X}", character as u8);
        } else {
            encoded.push(character);
        }
    }
    encoded
}
