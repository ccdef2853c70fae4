//! What a JSON text will cost, before it is parsed.

/// About how many keys and values the text holds. Each takes far more memory than its few bytes.
pub fn count_values(json: &str) -> usize {
    let (mut count, mut in_string) = (0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            b'[' | b'{' | b',' | b':' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_in_strings_do_not_count() {
        assert_eq!(count_values(r#"{"a":[1,2]}"#), 4);
        assert_eq!(count_values(r#"["[{,:\",\\",0]"#), 2);
    }
}
