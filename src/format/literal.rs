//! The part of Python's literal syntax that headers use: reading it, and writing it as `repr` does.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::MAX_DEPTH;
use crate::error::{Error, Result, error};

#[derive(Debug, PartialEq)]
pub(crate) enum Literal<'a> {
    Str(Cow<'a, str>),
    Int(i64),
    Bool(bool),
    Tuple(Vec<Literal<'a>>),
    List(Vec<Literal<'a>>),
    Dict(Vec<(Literal<'a>, Literal<'a>)>),
    /// `None`, bytes, a float, a huge integer or a class, as written. Only a field's title or
    /// metadata may be one.
    Other(&'a str),
}

/// Parses all of `text` as one literal.
pub(crate) fn parse(text: &str) -> Result<Literal<'_>> {
    let mut parser = Parser { text, at: 0, depth: 0 };
    let value = parser.value()?;
    parser.end().map(|()| value)
}

/// Parses all of `text` as a dict, and hands each entry to `visit`.
pub(crate) fn parse_entries<'a>(
    text: &'a str,
    mut visit: impl FnMut(Literal<'a>, Literal<'a>) -> Result<()>,
) -> Result<()> {
    let mut parser = Parser { text, at: 0, depth: 0 };
    let parentheses = std::iter::from_fn(|| parser.eat(b'(').then_some(())).count();
    parser.expect(b'{', "`{`")?;
    parser.entries(&mut visit)?;
    (0..parentheses).try_for_each(|_| parser.expect(b')', "`)`"))?;
    parser.end()
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    #[cold]
    fn unexpected(&self, wanted: &str) -> Error {
        let found: String = self.text[self.at..].chars().take(24).collect();
        match found.is_empty() {
            true => error!(Header, "expected {wanted}, but the text ends"),
            false => error!(Header, "expected {wanted} at byte {}, found {found:?}", self.at),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is neither white space nor part of a comment.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.rest().first()? {
                b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' => self.at += 1,
                b'#' => self.at += self.rest().iter().take_while(|&&b| b != b'\n').count(),
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8, wanted: &str) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    fn end(&mut self) -> Result<()> {
        // Half of a usual header is padding, so it pays to skip that in larger steps.
        while self.rest().starts_with(b"        ") {
            self.at += 8;
        }
        self.peek().map_or(Ok(()), |_| Err(self.unexpected("nothing more")))
    }

    fn value(&mut self) -> Result<Literal<'a>> {
        match self.peek() {
            Some(open @ (b'(' | b'[' | b'{')) => {
                // Each level of records takes a list and a tuple.
                if self.depth > 2 * MAX_DEPTH {
                    return Err(error!(Limit, "brackets nest over {} deep", 2 * MAX_DEPTH));
                }
                self.at += 1;
                self.depth += 1;
                let value = self.container(open);
                self.depth -= 1;
                value
            }
            Some(b'0'..=b'9' | b'+' | b'-' | b'.') => self.number(),
            _ if self.string_prefix().is_some() => self.strings(),
            Some(b'<') => self.class(),
            _ if self.rest().starts_with(b"np.") => self.numpy_scalar(),
            _ => {
                let len = self.rest().iter().take_while(|b| b.is_ascii_alphanumeric()).count();
                let value = match &self.rest()[..len] {
                    b"True" => Literal::Bool(true),
                    b"False" => Literal::Bool(false),
                    b"None" => Literal::Other("None"),
                    _ => return Err(self.unexpected("a Python literal")),
                };
                self.at += len;
                Ok(value)
            }
        }
    }

    /// `<class 'bytes'>`, which is no literal. h5py keeps a class in a dtype's metadata, and NumPy
    /// used to write that out.
    fn class(&mut self) -> Result<Literal<'a>> {
        let rest = self.rest();
        let is_class = rest.starts_with(b"<class '") || rest.starts_with(b"<type '");
        let end = rest.iter().position(|&byte| byte == b'>').filter(|_| is_class);
        let len = end.ok_or_else(|| self.unexpected("a Python literal"))? + 1;
        self.at += len;
        Ok(Literal::Other(&self.text[self.at - len..self.at]))
    }

    /// `np.int64(4)` or `np.str_('a')`, which is how NumPy 2 prints a scalar. It writes that into a
    /// header if the shape or a field's name was given as one.
    fn numpy_scalar(&mut self) -> Result<Literal<'a>> {
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_');
        let name = &self.rest()[..self.rest().iter().take_while(in_name).count()];
        let is_integer = name.starts_with(b"np.int") || name.starts_with(b"np.uint");
        if !is_integer && name != b"np.str_" {
            return Err(self.unexpected("a Python literal"));
        }
        self.at += name.len();
        self.expect(b'(', "`(`")?;
        let value = match self.string_prefix() {
            _ if is_integer => self.number()?,
            Some(_) => self.strings()?,
            None => return Err(self.unexpected("a string")),
        };
        self.expect(b')', "`)`").map(|()| value)
    }

    fn container(&mut self, open: u8) -> Result<Literal<'a>> {
        if open == b'{' {
            let mut entries = Vec::new();
            self.entries(&mut |key, value| {
                entries.push((key, value));
                Ok(())
            })?;
            return Ok(Literal::Dict(entries));
        }
        let close = if open == b'(' { b')' } else { b']' };
        let mut items = Vec::new();
        while !self.eat(close) {
            let item = self.value()?;
            let more = self.eat(b',');
            if !more {
                self.expect(close, "a comma or a closing bracket")?;
                if open == b'(' && items.is_empty() {
                    return Ok(item);
                }
            }
            items.push(item);
            if !more {
                break;
            }
        }
        Ok(if open == b'(' { Literal::Tuple(items) } else { Literal::List(items) })
    }

    fn entries(
        &mut self,
        visit: &mut impl FnMut(Literal<'a>, Literal<'a>) -> Result<()>,
    ) -> Result<()> {
        while !self.eat(b'}') {
            let key = self.value()?;
            self.expect(b':', "a colon")?;
            visit(key, self.value()?)?;
            if !self.eat(b',') {
                return self.expect(b'}', "a comma or `}`");
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Result<Literal<'a>> {
        let start = self.at;
        let negative = !self.eat(b'+') && self.eat(b'-');
        self.peek();
        let mut previous = 0;
        let in_number = |&&byte: &&u8| {
            let exponent_sign = matches!((previous, byte), (b'e' | b'E', b'+' | b'-'));
            previous = byte;
            byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.' || exponent_sign
        };
        let len = self.rest().iter().take_while(in_number).count();
        let token = &self.text[self.at..self.at + len];
        let value = match integer(token) {
            Some(int) => Literal::Int(if negative { -int } else { int }),
            None if token.parse::<f64>().is_ok() => {
                Literal::Other(&self.text[start..self.at + len])
            }
            None => return Err(self.unexpected("a number")),
        };
        self.at += len;
        Ok(value)
    }

    /// The letters before the opening quote, if a string starts here.
    #[inline]
    fn string_prefix(&self) -> Option<&'a [u8]> {
        match self.rest() {
            [b'\'' | b'"', ..] => Some(&[]),
            [b'u' | b'U' | b'r' | b'R' | b'b' | b'B', b'\'' | b'"', ..] => Some(&self.rest()[..1]),
            _ => None,
        }
    }

    /// A string, joined with any that stand next to it.
    fn strings(&mut self) -> Result<Literal<'a>> {
        let mut joined = Cow::Borrowed("");
        while let Some(prefix) = self.string_prefix() {
            let start = self.at;
            self.at += prefix.len();
            let (body, has_escapes) = self.quoted()?;
            let text = match prefix {
                b"b" | b"B" => return Ok(Literal::Other(&self.text[start..self.at])),
                b"r" | b"R" => Cow::Borrowed(body),
                _ if has_escapes => Cow::Owned(unescape(body)?),
                _ => Cow::Borrowed(body),
            };
            joined += text;
            self.peek();
        }
        Ok(Literal::Str(joined))
    }

    /// The text between quotes, and whether it holds a backslash.
    #[inline]
    fn quoted(&mut self) -> Result<(&'a str, bool)> {
        let rest = self.rest();
        let triple = [rest[0]; 3];
        let quotes = if rest.starts_with(&triple) { 3 } else { 1 };
        let (mut end, mut has_escapes) = (quotes, false);
        loop {
            match rest.get(end) {
                Some(b'\\') => (end, has_escapes) = (end + 2, true),
                Some(&byte)
                    if byte == rest[0] && (quotes == 1 || rest[end..].starts_with(&triple)) =>
                {
                    let body = &self.text[self.at + quotes..self.at + end];
                    self.at += end + quotes;
                    return Ok((body, has_escapes));
                }
                Some(&byte) if byte != b'\n' || quotes == 3 => end += 1,
                _ => return Err(self.unexpected("a string that is closed")),
            }
        }
    }
}

/// An unsigned integer in any base, with the `L` of Python 2 or without.
fn integer(token: &str) -> Option<i64> {
    let token = token.strip_suffix('L').unwrap_or(token).as_bytes();
    let (radix, digits) = match token {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        // Python 2 reads `010` as eight, and Python 3 refuses it.
        [b'0', ..] if token.iter().any(|&digit| digit != b'0') => return None,
        _ => (10, token),
    };
    digits.last().filter(|&&last| last != b'_')?;
    digits.iter().filter(|&&digit| digit != b'_').try_fold(0i64, |value, &digit| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

fn unescape(body: &str) -> Result<String> {
    let mut text = String::new();
    let mut rest = body;
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        // A backslash at the end of a line joins it to the next.
        if let Some(next_line) = escape.strip_prefix('\n') {
            rest = next_line;
            continue;
        }
        let Some((character, len)) = escaped_character(escape) else {
            let shown: String = escape.chars().take(9).collect();
            return Err(error!(Header, "the escape \\{shown} is malformed or not supported"));
        };
        text.push(character);
        rest = &escape[len..];
    }
    Ok(text + rest)
}

/// The character that the text after a backslash stands for, and how many of its bytes that takes.
fn escaped_character(escape: &str) -> Option<(char, usize)> {
    let code = |start: usize, end: usize, radix| {
        let digits = escape.get(start..end).filter(|digits| !digits.starts_with('+'))?;
        Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, end))
    };
    let is_octal = |digit: &u8| matches!(digit, b'0'..=b'7');
    match escape.bytes().next()? {
        b'x' => code(1, 3, 16),
        b'u' => code(1, 5, 16),
        b'U' => code(1, 9, 16),
        b'0'..=b'7' => code(0, escape.bytes().take(3).take_while(is_octal).count(), 8),
        // `\N{...}` would need the table of all Unicode names.
        b'N' => None,
        itself @ (b'\\' | b'\'' | b'"') => Some((itself.into(), 1)),
        b'a' => Some(('\x07', 1)),
        b'b' => Some(('\x08', 1)),
        b'f' => Some(('\x0c', 1)),
        b'n' => Some(('\n', 1)),
        b'r' => Some(('\r', 1)),
        b't' => Some(('\t', 1)),
        b'v' => Some(('\x0b', 1)),
        // Python keeps the backslash of an unknown escape.
        _ => Some(('\\', 0)),
    }
}

/// Displays code points, which may be surrogates, as Python's `repr` of a `str` or of `bytes`.
pub(crate) struct Repr<I> {
    codes: I,
    ascii_only: bool,
}

pub(crate) fn repr(text: &str) -> impl fmt::Display {
    repr_codes(text.chars().map(u32::from))
}

pub(crate) fn repr_codes(codes: impl Iterator<Item = u32> + Clone) -> impl fmt::Display {
    Repr { codes, ascii_only: false }
}

pub(crate) fn repr_bytes(bytes: &[u8]) -> impl fmt::Display {
    Repr { codes: bytes.iter().map(|&byte| u32::from(byte)), ascii_only: true }
}

impl<I: Iterator<Item = u32> + Clone> fmt::Display for Repr<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holds = |quote: char| self.codes.clone().any(|code| code == u32::from(quote));
        let quote = if holds('\'') && !holds('"') { '"' } else { '\'' };
        write!(f, "{}{quote}", if self.ascii_only { "b" } else { "" })?;
        for code in self.codes.clone() {
            match char::from_u32(code) {
                Some(c) if c == quote || c == '\\' => write!(f, "\\{c}"),
                Some(c @ ('\t' | '\n' | '\r')) => write!(f, "{}", c.escape_default()),
                Some(c @ ' '..='~') => f.write_char(c),
                Some(c) if !self.ascii_only && is_printable(c) => f.write_char(c),
                _ if code <= 0xff => write!(f, "\\x{code:02x}"),
                _ if code <= 0xffff => write!(f, "\\u{code:04x}"),
                _ => write!(f, "\\U{code:08x}"),
            }?;
        }
        f.write_char(quote)
    }
}

/// Rust and Python print the same Unicode categories, except that Rust escapes a combining mark
/// at the start of a string. That is why `c` is tested behind another character.
fn is_printable(c: char) -> bool {
    String::from_iter(['a', c]).escape_debug().count() == 2
}

/// Displays items as a Python tuple: `()`, `(3,)` or `(2, 3)`.
pub(crate) struct Tuple<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for Tuple<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_items(f, "(", self.0, if self.0.len() == 1 { ",)" } else { ")" })
    }
}

/// Writes items with commas between them.
pub(crate) fn write_items(
    f: &mut fmt::Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item = impl fmt::Display>,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (number, item) in items.into_iter().enumerate() {
        write!(f, "{}{item}", if number == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => repr(text).fmt(f),
            Self::Int(int) => int.fmt(f),
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Tuple(items) => Tuple(items).fmt(f),
            Self::List(items) => write_items(f, "[", items, "]"),
            Self::Dict(entries) => {
                write_items(f, "{", entries.iter().map(|(k, v)| format!("{k}: {v}")), "}")
            }
            // Bytes were not decoded, and may hold raw control characters.
            Self::Other(text) => text.chars().try_for_each(|c| match c {
                ' '..='~' => f.write_char(c),
                _ if text.starts_with(['b', 'B']) => write!(f, "\\x{:02x}", u32::from(c) as u8),
                _ => Ok(()),
            }),
        }
    }
}
