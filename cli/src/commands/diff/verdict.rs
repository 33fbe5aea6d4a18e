//! The outcome for one pair of arrays.

use serde_json::Value;

use super::tally::Tally;
use crate::terminal::tuple;

pub struct Verdict {
    pub is_equal: bool,
    /// The line of output that explains it.
    pub text: String,
    /// `None` if the values were not compared.
    tally: Option<Tally>,
}

impl Verdict {
    pub fn of_bytes(is_equal: bool) -> Self {
        Self {
            is_equal,
            text: if is_equal { "same bytes" } else { "the bytes differ" }.into(),
            tally: None,
        }
    }

    pub fn shapes_differ(a: &[usize], b: &[usize]) -> Self {
        Self::different(format!("the shapes differ: {} and {}", tuple(a), tuple(b)))
    }

    pub fn different(text: String) -> Self {
        Self { is_equal: false, text, tally: None }
    }

    pub fn of_values(tally: Tally, note: &str) -> Self {
        Self {
            is_equal: !tally.has_differences(),
            text: tally.summary() + note,
            tally: Some(tally),
        }
    }

    pub fn json(&self, name: Option<&str>) -> Value {
        let mut object = self.tally.as_ref().map(Tally::json).unwrap_or_default();
        object.insert("name".into(), name.into());
        object.insert("equal".into(), self.is_equal.into());
        object.insert("message".into(), self.text.as_str().into());
        object.into()
    }
}
