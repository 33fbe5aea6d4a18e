//! The values of protocol 0, each of which is a line of text.

/// The bytes of a `str` of Python 2, from its `repr`.
pub(super) fn old_str(line: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = match line {
        [b'\'', inside @ .., b'\''] | [b'"', inside @ .., b'"'] => (inside, Vec::new()),
        _ => return None,
    };
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return Some(bytes),
            [b'\\', b'x', after @ ..] => (hex(after.get(..2)?)? as u8, &after[2..]),
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b'r', after @ ..] => (b'\r', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', itself @ (b'\\' | b'\'' | b'"'), after @ ..] => (*itself, after),
            [b'\\', ..] => return None,
            [plain, after @ ..] => (*plain, after),
        };
        bytes.push(byte);
    }
}

/// Text as the later protocols store it, from Latin-1 with `\u` and `\U` escapes.
pub(super) fn text(mut line: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let code;
        (code, line) = match line {
            [] => return Some(bytes),
            [b'\\', b'u', after @ ..] => (hex(after.get(..4)?)?, &after[4..]),
            [b'\\', b'U', after @ ..] => (hex(after.get(..8)?)?, &after[8..]),
            [latin1, after @ ..] => ((*latin1).into(), after),
        };
        match char::from_u32(code) {
            Some(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            // A lone surrogate, in the three bytes that UTF-8 would give it.
            None if code <= 0xffff => {
                bytes.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]);
            }
            None => return None,
        }
    }
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))
}

/// Whether this is an integer as Python prints one.
pub(super) fn is_integer(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    matches!(digits, [b'0'] | [b'1'..=b'9', ..]) && digits.iter().all(u8::is_ascii_digit)
}
