//! A Kubernetes quantity such as `64Mi`, which manifests write as a string or as a number.

use serde::{Deserialize, Serialize};

use super::Text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written<'a>", bound(deserialize = "'de: 'a"))]
pub struct Quantity<'a>(pub Text<'a>);

#[derive(Deserialize)]
#[serde(untagged, bound = "'de: 'a", expecting = "a quantity is a string or a number")]
enum Written<'a> {
    Text(Text<'a>),
    Number(serde_json::Number),
}

impl<'a> From<Written<'a>> for Quantity<'a> {
    fn from(written: Written<'a>) -> Self {
        Self(match written {
            Written::Text(text) => text,
            Written::Number(number) => number.to_string().into(),
        })
    }
}

impl Quantity<'_> {
    /// `None` where Kubernetes would refuse it.
    pub fn amount(&self) -> Option<f64> {
        let text = self.0.trim();
        let number = text.trim_end_matches(char::is_alphabetic);
        let power_among = |suffixes: [&'static str; 6]| {
            suffixes.into_iter().zip(1..).find(|&(known, _)| known == &text[number.len()..])
        };
        let scale = match &text[number.len()..] {
            "" => 1.0,
            "m" => 1e-3,
            "u" => 1e-6,
            "n" => 1e-9,
            _ => match power_among(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
                Some((_, power)) => f64::powi(1024.0, power),
                None => f64::powi(1000.0, power_among(["k", "M", "G", "T", "P", "E"])?.1),
            },
        };
        Some(number.parse::<f64>().ok()? * scale)
    }

    /// The amount, unless it is zero, which Kubernetes takes for no limit.
    pub fn limit(&self) -> Option<f64> {
        self.amount().filter(|&amount| amount > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_spelling() {
        let limit = |text: &str| Quantity(text.into()).limit();
        assert_eq!(limit("64Mi"), Some(67_108_864.0));
        assert_eq!(limit("1.5G"), Some(1.5e9));
        assert_eq!(limit("2Ki"), Some(2048.0));
        assert_eq!(limit("12e3"), Some(12_000.0));
        assert_eq!(limit("1E"), Some(1e18));
        assert_eq!(limit("4000m"), Some(4.0));
        assert_eq!([limit("0"), limit("0Gi"), limit(""), limit("64MB"), limit("é")], [None; 5]);
        assert_eq!([limit("64mi"), limit("1K"), limit("1g")], [None; 3]);
    }
}
