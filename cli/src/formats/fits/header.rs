//! The cards of a FITS header.

use std::collections::HashMap;

use anyhow::{Context, anyhow, bail, ensure};
use fitskit::{HeaderValue, Keyword};
use serde_json::{Value, json};

use crate::formats::scalar::{Class, Scalar};
use crate::formats::scientific::Attributes;
use crate::{Result, json};
use ndnpy::Window;

/// Each header starts at a multiple of this.
pub const BLOCK_LEN: u64 = 2880;
const CARD_LEN: usize = 80;
const MAX_AXES: usize = 999;

pub struct Header {
    pub cards: Vec<Keyword>,
    /// The first card with a value under each key.
    places: HashMap<String, usize>,
    /// Where the data starts in the file.
    pub end: u64,
}

impl Header {
    pub fn read(file: &Window, start: u64) -> Result<Self> {
        let mut header = Self { cards: Vec::new(), places: HashMap::new(), end: start };
        loop {
            // Some writers do not fill up a file's last block.
            let len = file.len().saturating_sub(header.end).clamp(CARD_LEN as u64, BLOCK_LEN);
            let block = file.read_range(header.end, len)?;
            header.end += len;
            for card in block.as_chunks().0 {
                match card.strip_prefix(b"END") {
                    Some(rest) if matches!(rest[0], b' ' | 0) => return Ok(header),
                    _ => header.add(parse_card(card)),
                }
            }
            // Without this, a damaged END would make cards of all the data.
            let is_text = |byte: &&u8| matches!(byte, b' '..=b'~');
            ensure!(block.iter().filter(is_text).count() > block.len() / 2, "it has no END card");
        }
    }

    fn add(&mut self, card: Keyword) {
        match (&*card.name, &card.value, self.cards.last_mut()) {
            (
                "CONTINUE",
                Some(HeaderValue::String(more)),
                Some(Keyword { value: Some(HeaderValue::String(text)), .. }),
            ) if text.ends_with('&') => {
                text.pop();
                text.push_str(more);
            }
            ("", None, _) if card.comment.is_none() => {}
            _ => {
                if card.value.is_some() {
                    self.places.entry(card.name.to_uppercase()).or_insert(self.cards.len());
                }
                self.cards.push(card);
            }
        }
    }

    /// A key that comes again, such as HISTORY, has a list of its values.
    pub fn attributes(&self) -> Attributes {
        let mut attributes = Attributes::new();
        for Keyword { name, value, comment } in &self.cards {
            let value = match value {
                None => json!([comment.as_deref().unwrap_or_default()]),
                Some(HeaderValue::Logical(value)) => json!(value),
                Some(HeaderValue::Integer(value)) => json!(value),
                Some(HeaderValue::Float(value)) => json::float(*value),
                Some(HeaderValue::String(text)) => json!(text.trim_end()),
                Some(HeaderValue::ComplexInteger(re, im)) => json!({ "real": re, "imag": im }),
                Some(HeaderValue::ComplexFloat(re, im)) => json!({ "real": re, "imag": im }),
                Some(HeaderValue::Undefined) => Value::Null,
            };
            let list = |value| if let Value::Array(list) = value { list } else { vec![value] };
            if let Some(earlier) = attributes.get_mut(name) {
                let mut values = list(earlier.take());
                values.extend(list(value));
                *earlier = values.into();
            } else {
                attributes.insert(name.clone(), value);
            }
        }
        attributes
    }

    fn get(&self, key: &str) -> Option<&HeaderValue> {
        self.cards[*self.places.get(key)?].value.as_ref()
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.get(key) == Some(&HeaderValue::Logical(true))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        Some(self.get(key)?.as_str()?.trim_end()).filter(|text| !text.is_empty())
    }

    pub fn integer(&self, key: &str) -> Option<i64> {
        self.get(key)?.as_int()
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>> {
        match self.get(key) {
            None | Some(HeaderValue::Undefined) => Ok(None),
            Some(value) => match value.as_float() {
                Some(number) if number.is_finite() => Ok(Some(number)),
                _ => Err(anyhow!("its FITS card {key} is not a number")),
            },
        }
    }

    pub fn count(&self, key: &str) -> Result<usize> {
        let count = self.integer(key).and_then(|count| usize::try_from(count).ok());
        count.with_context(|| format!("its FITS card {key} is missing, or is not a count"))
    }

    /// The type that a card such as BITPIX names.
    pub fn scalar(&self, key: &str) -> Result<Scalar> {
        let (class, bits) = match self.integer(key) {
            Some(8) => (Class::Unsigned, 8),
            Some(bits @ (16 | 32 | 64)) => (Class::Signed, bits),
            Some(bits @ (-32 | -64)) => (Class::Float, -bits),
            _ => bail!("its FITS card {key} names no type"),
        };
        Ok(Scalar::big_endian(class, bits as usize / 8))
    }

    /// The shape under a key such as NAXIS, in C order. FITS lists the fastest axis first.
    pub fn shape(&self, key: &str) -> Result<Vec<usize>> {
        let rank = self.count(key)?;
        ensure!(rank <= MAX_AXES, "it has too many axes");
        (1..=rank).rev().map(|axis| self.count(&format!("{key}{axis}"))).collect()
    }

    pub fn has_groups(&self) -> bool {
        self.is_set("GROUPS") && self.integer("NAXIS1") == Some(0)
    }

    /// The bytes of the data, without those that fill up its last block.
    pub fn data_len(&self) -> Result<u64> {
        let mut shape = self.shape("NAXIS")?;
        if shape.is_empty() {
            return Ok(0);
        }
        let (mut parameters, mut groups) = (0, 1);
        if self.has_groups() || self.text("XTENSION").is_some() {
            (parameters, groups) =
                (self.count("PCOUNT").unwrap_or(0), self.count("GCOUNT").unwrap_or(1));
        }
        if self.has_groups() {
            shape.pop();
        }
        let size = self.scalar("BITPIX")?.size as u64;
        let items = shape.iter().try_fold(1u64, |items, &len| items.checked_mul(len as u64));
        let group = items.and_then(|items| items.checked_add(parameters as u64)?.checked_mul(size));
        group
            .and_then(|len| len.checked_mul(groups.max(1) as u64))
            .context("its shape is too large")
    }
}

/// Real headers break the rules in many ways, so a value that cannot be parsed is kept as text.
fn parse_card(card: &[u8; CARD_LEN]) -> Keyword {
    let printable = |&byte: &u8| match byte {
        b' '..=b'~' => char::from(byte),
        0 | b'\t' => ' ',
        _ => '?',
    };
    let card: String = card.iter().map(printable).collect();
    let (key, rest) = (card[..8].trim(), &card[8..]);
    let (name, value) = match (key, card.split_once('=')) {
        ("COMMENT" | "HISTORY" | "", _) => (key, None),
        ("CONTINUE", _) => (key, Some(rest)),
        ("HIERARCH", Some((name, value))) => (name["HIERARCH".len()..].trim(), Some(value)),
        (_, Some((name, value))) if name.len() <= 8 => (name.trim(), Some(value)),
        _ => (key, None),
    };
    let comment =
        Some(rest.trim_end().to_owned()).filter(|text| value.is_none() && !text.is_empty());
    Keyword { name: name.to_owned(), value: value.map(parse_value), comment }
}

fn parse_value(text: &str) -> HeaderValue {
    // The crate takes the `&` off any string, though it belongs to one that is not continued.
    let hidden = text.trim().replace('&', "\x01");
    let plain = format!("{:<80.80}", format!("KEY     = {hidden}"));
    let parsed = plain.as_bytes().first_chunk().and_then(|card| Keyword::parse(card).ok()?.value);
    let before_comment = text.split('/').next().unwrap_or_default().trim();
    match parsed {
        Some(HeaderValue::String(text)) => HeaderValue::String(text.replace('\x01', "&")),
        None => HeaderValue::String(text.trim().to_owned()),
        Some(HeaderValue::Undefined) if !before_comment.is_empty() => {
            HeaderValue::String(before_comment.to_owned())
        }
        Some(value) => value,
    }
}
