//! The policy's `secretMode`, read from a string of octal digits or from a YAML octal number.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::engine::Mode;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct SecretMode(pub Mode);

impl SecretMode {
    /// The owner reads and "other" gets nothing. Execute is not listed, because it follows read.
    const ALLOWED: [i64; 5] = [0o400, 0o440, 0o600, 0o640, 0o660];

    fn allowed() -> impl Iterator<Item = Mode> {
        Self::ALLOWED.into_iter().flat_map(|bits| [Mode(bits), Mode(bits).executable()])
    }
}

impl Default for SecretMode {
    fn default() -> Self {
        Self(Mode(0o640))
    }
}

impl TryFrom<Value> for SecretMode {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let bits = match &value {
            Value::String(digits) => i64::from_str_radix(digits.trim_start_matches("0o"), 8).ok(),
            number => number.as_i64(),
        };
        Self::allowed().find(|mode| Some(mode.0) == bits).map(Self).ok_or_else(|| {
            format!("{value} is not a mode that the owner can read and \"other\" cannot; write one such as \"0640\"")
        })
    }
}

impl JsonSchema for SecretMode {
    fn schema_name() -> Cow<'static, str> {
        "SecretMode".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let spellings = |mode: Mode| [Value::from(mode.to_string()), format!("{:o}", mode.0).into(), mode.0.into()];
        json_schema!({"enum": Self::allowed().flat_map(spellings).collect::<Vec<_>>()})
    }
}
