//! Many short strings in one allocation.

use std::fmt::{Display, Write};

#[derive(Default)]
pub struct Texts {
    all: String,
    ends: Vec<usize>,
}

impl Texts {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.all, "{text}");
        self.ends.push(self.all.len());
    }

    pub fn get(&self, number: usize) -> &str {
        &self.all[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }
}
