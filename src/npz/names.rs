//! The names of members, as ZIP stores them and as NumPy lists them.

use std::borrow::Cow;

use super::records::{Entry, UNICODE_NAME_ID};

/// The name under which NumPy lists a member.
pub(super) fn key(file_name: &str) -> &str {
    file_name.strip_suffix(".npy").unwrap_or(file_name)
}

/// The name of an entry as text.
///
/// ZIP says that a name is in code page 437 unless a flag marks it as UTF-8. Many tools write UTF-8
/// without the flag, and hardly any name in code page 437 is valid UTF-8, so the bytes decide.
pub(super) fn decode<'a>(entry: &Entry<'a>) -> Cow<'a, str> {
    const UPPER_HALF: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
                              └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
    let from_code_page = |&byte: &u8| {
        let upper = byte.checked_sub(128).and_then(|at| UPPER_HALF.chars().nth(at.into()));
        upper.unwrap_or(byte.into())
    };
    match unicode_name(entry).or_else(|| str::from_utf8(entry.name).ok()) {
        Some(name) => name.into(),
        None => entry.name.iter().map(from_code_page).collect(),
    }
}

/// The name in Info-ZIP's extra field. It counts only while the entry has the name it was made for.
pub(super) fn unicode_name<'a>(entry: &Entry<'a>) -> Option<&'a str> {
    let (crc, name) =
        entry.extra_field(UNICODE_NAME_ID)?.strip_prefix(&[1])?.split_first_chunk()?;
    let is_current = u32::from_le_bytes(*crc) == crc32fast::hash(entry.name);
    str::from_utf8(name).ok().filter(|name| is_current && !name.is_empty())
}
