//! What an unquoted scalar means to kubectl, whose parser follows YAML 1.1.

/// A scalar, as kubectl sends it to the API server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'a str),
}

impl<'a> Scalar<'a> {
    /// Reads a scalar that was written without quotes.
    pub fn plain(text: &'a str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Self::Bool(false),
            _ if text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => {
                number(&text.replace('_', "")).unwrap_or(Self::Str(text))
            }
            _ => Self::Str(text),
        }
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    if let Some(integer) = integer(text) {
        return Some(Scalar::Int(integer));
    }
    // Rust also reads "+inf" and "-nan", which YAML takes for words.
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
    // kubectl sends 420.0 as 420, so it is good for an integer field.
    let whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
    Some(if whole { Scalar::Int(float as i64) } else { Scalar::Float(float) })
}

fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    i64::try_from(if text.starts_with('-') { -magnitude } else { magnitude }).ok()
}

#[cfg(test)]
mod tests {
    use super::Scalar::{self, Bool, Float, Int, Null, Str};

    #[test]
    fn reads_what_kubectl_reads() {
        for text in ["420", "0644", "0o644", "0O644", "0x1a4", "4_20", "0_644", "0b110100100", "420.0", "4.2e2", "+420"]
        {
            assert_eq!(Scalar::plain(text), Int(420), "{text}");
        }
        let others =
            [("-0644", Int(-420)), ("089", Int(89)), (".5", Float(0.5)), ("y", Bool(true)), ("Off", Bool(false))];
        for (text, expected) in others.into_iter().chain([("~", Null)]) {
            assert_eq!(Scalar::plain(text), expected, "{text}");
        }
        for text in ["oFF", "1:30", "2001-01-01", "_1", "1e999", "0x", "+", "--1", "-inf", "1Gi", "1.2.3", "0é"] {
            assert_eq!(Scalar::plain(text), Str(text));
        }
    }
}
