//! What the cells of one column were, which is all that its type depends on.

use super::cell::{self, Cell};
use super::rows::{Dialect, Field};

/// Something that a cell can be.
#[derive(Clone, Copy)]
pub enum Trait {
    Missing,
    Float,
    Negative,
    Unsigned,
    Huge,
    /// An integer that no float equals.
    Rounded,
    LeadingZero,
    Bool,
    Text,
    /// Text with a letter in it.
    Word,
    /// Text that no flag would make a number of.
    Unformatted,
    /// Anything but text, in quotes.
    QuotedValue,
    /// Anything but text or nothing, without quotes.
    BareValue,
    QuotedText,
    BareText,
}

#[derive(Clone, Default)]
pub struct Column {
    traits: u16,
    pub numbers: u64,
    /// The cells that are neither numbers nor missing.
    pub others: u64,
    /// The line of the first of those, and its text for a message.
    pub first_other: Option<Box<(u64, String)>>,
    /// In characters.
    pub longest: usize,
    pub longest_line: u64,
}

impl Column {
    /// Whether any cell is so.
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits & (1 << wanted as u16) != 0
    }

    fn note(&mut self, found: Trait, is_so: bool) {
        self.traits |= u16::from(is_so) << found as u16;
    }

    pub fn has_bare_cell(&self) -> bool {
        self.has(Trait::BareValue) || self.has(Trait::BareText)
    }

    pub fn is_empty(&self) -> bool {
        !self.has_bare_cell() && !self.has(Trait::QuotedValue) && !self.has(Trait::QuotedText)
    }

    #[inline(always)]
    pub fn add(&mut self, field: &Field<'_>, line: u64, dialect: &Dialect) {
        if field.raw.len() > self.longest {
            self.measure(field, line, dialect);
        }
        match field.cell {
            Cell::Float(_) => self.note(Trait::Float, true),
            Cell::Integer(value) => {
                self.note(Trait::Negative, value < 0);
                self.note(Trait::Rounded, field.cell.would_round());
            }
            Cell::Unsigned(_) | Cell::Huge(..) => {
                let is_huge = matches!(field.cell, Cell::Huge(..));
                self.note(if is_huge { Trait::Huge } else { Trait::Unsigned }, true);
                self.note(Trait::Rounded, field.cell.would_round());
            }
            Cell::Missing | Cell::Bool(_) | Cell::Text => return self.add_other(field, line),
        }
        self.numbers += 1;
        self.note(Trait::LeadingZero, cell::has_leading_zero(field.raw));
        self.note(if field.is_quoted() { Trait::QuotedValue } else { Trait::BareValue }, true);
    }

    fn measure(&mut self, field: &Field<'_>, line: u64, dialect: &Dialect) {
        let len = dialect.text(field).chars().count();
        if len > self.longest {
            (self.longest, self.longest_line) = (len, line);
        }
    }

    fn add_other(&mut self, field: &Field<'_>, line: u64) {
        if field.cell == Cell::Text {
            self.note(Trait::Text, true);
            self.note(if field.is_quoted() { Trait::QuotedText } else { Trait::BareText }, true);
            self.note(Trait::Word, !self.has(Trait::Word) && cell::has_letter(field.raw));
            if !self.has(Trait::Unformatted) {
                self.note(Trait::Unformatted, !cell::is_formatted_number(field.raw));
            }
        } else {
            self.note(if field.cell == Cell::Missing { Trait::Missing } else { Trait::Bool }, true);
            self.note(Trait::QuotedValue, field.is_quoted());
            self.note(Trait::BareValue, field.is_bare());
        }
        if field.cell != Cell::Missing {
            self.others += 1;
            self.first_other.get_or_insert_with(|| Box::new((line, cell::shown(field.raw))));
        }
    }

    /// Adds the cells of a later piece of text, which starts at `first_line`.
    pub fn append(&mut self, later: Self, first_line: u64) {
        self.traits |= later.traits;
        self.numbers += later.numbers;
        self.others += later.others;
        if let (None, Some(mut other)) = (&self.first_other, later.first_other) {
            other.0 += first_line;
            self.first_other = Some(other);
        }
        if later.longest > self.longest {
            (self.longest, self.longest_line) = (later.longest, first_line + later.longest_line);
        }
    }
}
