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
    /// The amount, unless it is zero, which Kubernetes takes for no limit, or is not a quantity.
    pub fn limit(&self) -> Option<f64> {
        let number = self.0.trim_end_matches(char::is_alphabetic);
        let scale = match &self.0[number.len()..] {
            "" => 1.0,
            "m" => 1e-3,
            suffix => {
                let (letter, base) = suffix.strip_suffix('i').map_or((suffix, 1000.0), |letter| (letter, 1024.0));
                let power =
                    ["k", "M", "G", "T", "P", "E"].iter().position(|known| known.eq_ignore_ascii_case(letter))?;
                f64::powi(base, power as i32 + 1)
            }
        };
        Some(number.parse::<f64>().ok()? * scale).filter(|&amount| amount > 0.0)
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
    }
}
