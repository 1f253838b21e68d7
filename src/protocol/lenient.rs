//! Reads values that a newer release may have written.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

/// Reads a field, or gives its default if this release cannot read it. The message around the field
/// is then not lost.
pub(super) fn or_default<'de, T, D>(from: D) -> Result<T, D::Error>
where
    T: DeserializeOwned + Default,
    D: Deserializer<'de>,
{
    let value = serde_json::Value::deserialize(from)?;
    Ok(serde_json::from_value(value).unwrap_or_default())
}
