//! Writing text so that it reads back as the same text.

use super::cell::{self, Cell, Spelling};

#[derive(Clone, Copy)]
pub struct Quoting {
    /// In records, only quotes tell the text `1` from the number.
    pub is_record: bool,
    /// With no delimiter in the rows, a space could be taken for one.
    pub is_one_column: bool,
}

impl Quoting {
    pub fn text(self, text: &str) -> String {
        let text = with_apostrophe(text);
        let is_like_a_value =
            || Spelling::default().parse(&text) != Cell::Text || cell::is_formatted_number(&text);
        if self.is_record && is_like_a_value() { quoted(&text) } else { self.other(text) }
    }

    /// Adds only the quotes that keep the rows and cells apart.
    pub fn other(self, text: String) -> String {
        let needs_quotes = text.is_empty()
            || text.contains([',', ';', '|', '\t', '"', '#', '\r', '\n'])
            || text.starts_with('\u{feff}')
            || text.starts_with("sep=")
            || (cell::needs_apostrophe(&text) && text.ends_with('\''))
            || text.trim().len() != text.len()
            || (self.is_one_column && text.contains(' '));
        if needs_quotes { quoted(&text) } else { text }
    }

    /// A name such as `2020` would make its row look like data, unless all names have quotes.
    pub fn header(self, names: &[String]) -> Vec<String> {
        let is_word =
            |name: &String| cell::has_letter(name) && Spelling::default().parse(name) == Cell::Text;
        if names.iter().all(is_word) {
            names.iter().map(|name| self.text(name)).collect()
        } else {
            names.iter().map(|name| quoted(&with_apostrophe(name))).collect()
        }
    }
}

fn with_apostrophe(text: &str) -> String {
    if cell::needs_apostrophe(text) { format!("'{text}") } else { text.to_owned() }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
