//! Characters that web pages and word processors put in place of plain ones.

/// Names the first such character in `text`, and says what to type.
pub fn find(text: &str) -> Option<String> {
    text.chars().find_map(|letter| {
        let (name, remedy) = match letter {
            '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{ff0d}' => ("a typographic dash", "type - or -- in its place"),
            '\u{2018}'..='\u{201f}' => ("a typographic quote", "type \" or ' in its place"),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "delete it"),
            _ if letter.is_whitespace() && !letter.is_ascii() => {
                ("a non-breaking or wide space", "type a plain space in its place")
            }
            _ => return None,
        };
        Some(format!("it has {name} (U+{:04X}); {remedy}", u32::from(letter)))
    })
}
