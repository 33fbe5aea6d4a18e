//! Other people's text in messages.

use std::fmt::{self, Write};

/// Paths and headers are other people's text, and messages end up on terminals.
pub(super) fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    text.chars().try_for_each(|c| {
        if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
    })
}

/// Cuts text from a file down to a length that suits a message.
pub(crate) fn shorten(text: impl fmt::Display) -> String {
    const MAX_CHARS: usize = 200;
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(MAX_CHARS) {
        text.replace_range(end.., "...");
    }
    text
}

/// Lists the first of `names`, for a message about one that is missing.
pub(crate) fn list_names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const MAX_NAMES: usize = 20;
    let left_out = names.len().saturating_sub(MAX_NAMES);
    let shown: Vec<String> = names.take(MAX_NAMES).map(shorten).collect();
    match left_out {
        0 => format!("{shown:?}"),
        more => format!("{shown:?} and {more} more"),
    }
}
