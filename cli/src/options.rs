//! The flags that say how inputs are read.

use anyhow::anyhow;
use ndnpy::Assume;

use crate::Result;
use crate::formats::csv::CsvOptions;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Limits {
    /// The most bytes that reading one file may produce, such as 500M or 2G. This replaces the
    /// default limit on what a pickle may grow to
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub max_bytes: Option<u64>,
}

/// For every command that reads files.
#[derive(Clone, Default, clap::Args)]
pub struct OpenOptions {
    #[command(flatten)]
    pub limits: Limits,
    /// Give the stored values of NetCDF and FITS, without scale, offset and fill values applied
    #[arg(long)]
    pub raw: bool,
    #[command(flatten)]
    pub csv: CsvOptions,
}

/// For the commands that look at values.
#[derive(Clone, Default, clap::Args)]
pub struct ReadOptions {
    /// Take one field of each record; repeat it for a nested field
    #[arg(long = "field", value_name = "NAME")]
    pub fields: Vec<String>,
    /// Take the dtype V1 or V2 for this type of ml_dtypes, such as bfloat16, float8_e4m3fn or int4, or long
    /// doubles for x87 or binary128; may be repeated
    #[arg(long = "assume", value_name = "TYPE")]
    pub assumptions: Vec<Assume>,
    #[command(flatten)]
    pub opening: OpenOptions,
}

impl Limits {
    /// For what the command decodes itself.
    pub fn check(self, len: u64) -> Result<()> {
        match self.max_bytes {
            Some(most) if len > most => {
                Err(anyhow!("{len} bytes are more than the {most} of `--max-bytes`"))
            }
            _ => Ok(()),
        }
    }
}

impl From<&OpenOptions> for ReadOptions {
    fn from(opening: &OpenOptions) -> Self {
        Self { opening: opening.clone(), ..Self::default() }
    }
}

impl ReadOptions {
    /// Whether values are read as anything but what the file says that they are.
    pub fn reinterprets(&self) -> bool {
        !self.fields.is_empty() || !self.assumptions.is_empty()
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
