//! The flags that say how inputs are read.

use std::path::Path;

use crate::Result;
use crate::input::Input;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Limits {
    /// The most bytes that reading one file may produce, such as 500M or 2G. This replaces the
    /// default limit on what a pickle may grow to
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub max_bytes: Option<u64>,
}

/// For the commands that look at values.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct ReadOptions {
    /// Take the dtype V2 for the bfloat16 of ml_dtypes, JAX and TensorFlow
    #[arg(long)]
    pub bfloat16: bool,
    #[command(flatten)]
    pub limits: Limits,
}

impl Limits {
    pub fn open(self, path: &Path) -> Result<Input> {
        Input::open(path, ReadOptions { bfloat16: false, limits: self })
    }
}

impl ReadOptions {
    pub fn open(self, path: &Path) -> Result<Input> {
        Input::open(path, self)
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &*text[digits.len()..].to_ascii_lowercase() {
        "" => Some(1),
        "k" | "kib" => Some(1 << 10),
        "m" | "mib" => Some(1 << 20),
        "g" | "gib" => Some(1 << 30),
        "t" | "tib" => Some(1 << 40),
        _ => None,
    };
    unit.and_then(|unit| digits.parse::<u64>().ok()?.checked_mul(unit))
        .ok_or("expected a whole number of bytes, which may end in K, M, G or T")
}
