//! A ConfigMap or a Secret, from a file or from a cluster, with its values measured and never kept.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Visitor};

use crate::engine::{Data, DataKind};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataObject<M> {
    pub metadata: M,
    immutable: Option<bool>,
    data: Option<Values>,
    binary_data: Option<Values>,
    string_data: Option<Values>,
}

type Values = BTreeMap<String, Option<Size>>;

/// A value's size as it is written, and if it is base64.
#[derive(Clone, Copy)]
struct Size {
    text: usize,
    decoded: usize,
}

impl<M> DataObject<M> {
    /// Whether it has no field for data at all, as when a controller is meant to fill it.
    pub fn is_placeholder(&self) -> bool {
        self.data.is_none() && self.binary_data.is_none() && self.string_data.is_none()
    }

    pub fn into_data(self, kind: DataKind) -> (M, Data) {
        let mut sizes = BTreeMap::new();
        for (values, base64) in
            [(self.data, kind == DataKind::Secret), (self.binary_data, true), (self.string_data, false)]
        {
            let bytes = |size: Size| if base64 { size.decoded } else { size.text };
            sizes.extend(values.into_iter().flatten().map(|(key, size)| (key, size.map_or(0, bytes))));
        }
        let data = Data {
            size: sizes.values().sum(),
            keys: sizes.into_keys().collect(),
            immutable: self.immutable == Some(true),
            loads: None,
        };
        (self.metadata, data)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Measure;

        impl Visitor<'_> for Measure {
            type Value = Size;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E>(self, value: &str) -> Result<Size, E> {
                let digits = value.bytes().filter(|byte| !matches!(byte, b'=' | b'\r' | b'\n')).count();
                Ok(Size { text: value.len(), decoded: digits * 3 / 4 })
            }
        }

        deserializer.deserialize_str(Measure)
    }
}
