//! An estimate of the memory that evaluating a body takes.
//!
//! Size alone doesn't tell: the three bytes of `{},` become a whole volume with findings about it, while the engine
//! only borrows a long annotation. So a large body is weighed before it is parsed, in one pass that allocates nothing.

/// An object in a list: a volume, mount, item or container. One that several rules fix can take up to twice this.
const LIST_OBJECT: usize = 1024;
/// Any other entry: an argument, a label, a field.
const ENTRY: usize = 32;
/// Lists that can be long in a legal Pod, and whose objects cost no more than their fields do.
const LIGHT_LISTS: [&[u8]; 2] = [b"env", b"ports"];
/// A string with an escape cannot be borrowed. It is decoded into a buffer that grows by doubling, and then copied.
const COPIES: usize = 3;

pub fn working_memory(mut json: &[u8]) -> usize {
    let mut total = 0;
    let (mut previous, mut last_string, mut in_light_list) = (b' ', &json[..0], false);
    while let Some(&byte) = json.split_off_first() {
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => continue,
            b'"' => {
                let (length, decoded) = measure_string(json);
                (last_string, json) = (&json[..length], json.get(length + 1..).unwrap_or_default());
                total += COPIES * decoded;
            }
            b'[' => in_light_list = previous == b':' && LIGHT_LISTS.contains(&last_string),
            b']' => in_light_list = false,
            b'{' if previous != b':' => total += if in_light_list { ENTRY } else { LIST_OBJECT },
            b',' => total += ENTRY,
            _ => {}
        }
        previous = byte;
    }
    total
}

/// The length up to the closing quote, and the length once decoded or, if it needs no decoding, zero.
fn measure_string(json: &[u8]) -> (usize, usize) {
    let (mut at, mut saved) = (0, 0);
    loop {
        at += memchr::memchr2(b'"', b'\\', &json[at..]).unwrap_or(json.len() - at);
        let escape = match json[at..] {
            // The API server spends these on one-byte characters, but for two line separators.
            [b'\\', b'u', _, _, _, _, ..] => 6,
            [b'\\', _, ..] => 2,
            _ => return (at, if saved > 0 { at - saved } else { 0 }),
        };
        (at, saved) = (at + escape, saved + escape - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_list_objects_and_entries() {
        assert_eq!(working_memory(br#"[ {"a": {}}, {} ]"#), 2 * LIST_OBJECT + ENTRY);
        assert_eq!(working_memory(br#"[{"env":[{}]},{}]"#), 2 * LIST_OBJECT + 2 * ENTRY);
    }

    #[test]
    fn text_is_free_unless_it_must_be_decoded() {
        assert_eq!(working_memory(br#""[{},{},{}]""#), 0);
        assert_eq!(working_memory(br#""a\u003c\",{""#), COPIES * 5);
    }

    #[test]
    fn a_cut_string_ends_the_count() {
        assert_eq!([&br#""a"#[..], br#""\"#, br#""\u0"#].map(working_memory), [0, 0, COPIES * 2]);
    }
}
