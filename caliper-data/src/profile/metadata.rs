use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::value::Value;

/// Facts about a run, by key.
pub type Metadata = BTreeMap<String, Value>;

/// Stands in for [`Value`], whose public interface should not include serde.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum ValueShape {
    Integer(i64),
    Float(f64),
    Bool(bool),
    Text(String),
}

#[derive(Serialize, Deserialize)]
struct Entry(String, #[serde(with = "ValueShape")] Value);

pub(super) fn serialize<S: Serializer>(metadata: &Metadata, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(
        metadata
            .iter()
            .map(|(key, value)| Entry(key.clone(), value.clone())),
    )
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Metadata, D::Error> {
    let entries = Vec::<Entry>::deserialize(from)?;
    Ok(entries
        .into_iter()
        .map(|Entry(key, value)| (key, value))
        .collect())
}
