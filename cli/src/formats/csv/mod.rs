//! CSV and TSV. Numbers alone are a matrix, and a table with a header row is an array of records.
//! `docs/csv.md` states the rules.
//!
//! A sample of the [`text`] gives the [`layout`]. One [`scan`] of all [`rows`] then finds what each
//! [`column`] holds, which decides the [`types`]. Rows are [`decode`]d only when they are read, so
//! memory does not grow with the file.

mod cell;
mod column;
mod decode;
mod first_row;
mod layout;
mod options;
mod quoting;
mod rows;
mod sample;
mod scan;
mod text;
mod texts;
mod threads;
mod types;
mod write;

use std::path::Path;
use std::sync::Arc;

pub use options::CsvOptions;
pub use write::{Style, write};

use super::foreign::{Contents, Foreign};
use crate::Result;
use crate::options::OpenOptions;
use decode::Table;
use layout::Layout;
use ndnpy::Window;
use text::Text;
use types::Types;

/// Whether a file of this name is a table, unless its content says otherwise.
pub fn has_table_name(path: &Path) -> bool {
    matches!(&*crate::location::extension(path), "csv" | "tsv" | "txt" | "dat")
}

pub fn read(file: &Window, path: &Path, options: &OpenOptions) -> Result<Contents> {
    let mut notes = Vec::new();
    let text = Text::open(file, options.csv.encoding)?;
    let layout =
        Layout::find(&text, crate::location::extension(path) == "tsv", &options.csv, &mut notes)?;
    let scan = scan::scan(&text, &layout)?;
    let types = Types::choose(&scan, &layout, &options.csv, &mut notes)?;
    // A stated limit takes the place of this one, and is checked for every format.
    if options.limits.max_bytes.is_none() {
        types.check_growth(&scan, &layout, text.len())?;
    }
    notes.extend(scan.left_out.notes(types.width()));

    let (dtype, shape) = types.dtype_and_shape(scan.rows, &layout)?;
    let table = Arc::new(Table::new(text, layout.dialect, scan, types));
    let array = Foreign::new(&dtype, &shape, move || Ok(table.clone().slabs()))?;
    Ok(Contents {
        arrays: vec![(crate::location::stem(path), Ok(array))],
        notes: notes.into_iter().map(|note| (String::new(), note)).collect(),
        ..Contents::default()
    })
}
