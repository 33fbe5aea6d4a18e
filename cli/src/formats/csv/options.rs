//! The flags for reading a table.

use encoding_rs::Encoding;

/// What a table does not say about itself.
#[derive(Clone, Default, clap::Args)]
pub struct CsvOptions {
    /// Read text as CSV whatever its name, as from standard input
    #[arg(long, help_heading = "Reading CSV")]
    pub csv: bool,
    /// The character between cells, or `tab`; by default , ; | tab or space, whichever fits
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter, help_heading = "Reading CSV")]
    pub(super) delimiter: Option<u8>,
    /// Take 1,5 for one and a half
    #[arg(long, help_heading = "Reading CSV")]
    pub(super) decimal_comma: bool,
    /// Ignore this character between the digits of a number, as in 1,000
    #[arg(long, value_name = "CHAR", help_heading = "Reading CSV")]
    pub(super) thousands: Option<char>,
    /// The first row has the names of the columns
    #[arg(long, help_heading = "Reading CSV")]
    pub(super) header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header", help_heading = "Reading CSV")]
    pub(super) no_header: bool,
    /// The table starts after this many lines
    #[arg(long, value_name = "LINES", help_heading = "Reading CSV")]
    pub(super) skip_rows: Option<usize>,
    /// Leave out the row below the names, such as one of units
    #[arg(long, conflicts_with = "no_header", help_heading = "Reading CSV")]
    pub(super) skip_units: bool,
    /// Take this text, such as ? or -999, for a missing value; may be repeated
    #[arg(long, value_name = "MARKER", allow_hyphen_values = true, help_heading = "Reading CSV")]
    pub(super) na: Vec<String>,
    /// Read this column as numbers, even if that loses leading zeros or digits; may be repeated
    #[arg(long = "number", value_name = "COLUMN", help_heading = "Reading CSV")]
    pub(super) number_columns: Vec<String>,
    /// Read this column as text; may be repeated
    #[arg(long = "text", value_name = "COLUMN", help_heading = "Reading CSV")]
    pub(super) text_columns: Vec<String>,
    /// Such as windows-1252; by default UTF-8, or what a byte order mark says
    #[arg(long, value_parser = parse_encoding, help_heading = "Reading CSV")]
    pub(super) encoding: Option<&'static Encoding>,
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character, or `tab`"),
    }
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("expected a name such as windows-1252 or utf-16")
}
