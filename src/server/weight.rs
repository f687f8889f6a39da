//! An upper estimate of the memory that evaluating a body takes.
//!
//! Size alone doesn't tell: the three bytes of `{},` become a whole volume, while the engine only borrows a long
//! annotation. So a large body is weighed before it is parsed, in one pass that allocates nothing.

/// An object in a list: a volume, mount, item or container, with the findings about it.
const LIST_OBJECT: usize = 768;
/// Any other entry: an argument, a label, a field.
const ENTRY: usize = 32;
/// A string with an escape cannot be borrowed. It is decoded into a buffer that grows by doubling, and then copied.
const COPIES: usize = 3;

pub fn working_memory(json: &[u8]) -> usize {
    let mut total = 0;
    let mut previous = b' ';
    let mut bytes = json.iter().copied();
    while let Some(byte) = bytes.next() {
        total += match byte {
            b' ' | b'\t' | b'\r' | b'\n' => continue,
            b'"' => COPIES * decoded_length(&mut bytes),
            b'{' if previous != b':' => LIST_OBJECT,
            b',' => ENTRY,
            _ => 0,
        };
        previous = byte;
    }
    total
}

/// Passes over the rest of a string. Returns its length once decoded, or zero if it needs no decoding.
fn decoded_length(bytes: &mut impl Iterator<Item = u8>) -> usize {
    let mut length = 0;
    let mut escaped = false;
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => break,
            b'\\' => {
                escaped = true;
                // The API server spends \uXXXX on one-byte characters, but for two line separators.
                if bytes.next() == Some(b'u') {
                    bytes.nth(3);
                }
            }
            _ => {}
        }
        length += 1;
    }
    if escaped { length } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_list_objects_and_entries() {
        assert_eq!(working_memory(br#"[ {"a": {}}, {} ]"#), 2 * LIST_OBJECT + ENTRY);
    }

    #[test]
    fn text_is_free_unless_it_must_be_decoded() {
        assert_eq!(working_memory(br#""[{},{},{}]""#), 0);
        assert_eq!(working_memory(br#""a\u003c\",{""#), COPIES * 5);
    }

    #[test]
    fn a_cut_string_ends_the_count() {
        assert_eq!(working_memory(br#""\u0"#), COPIES);
    }
}
