//! CSV and TSV. Numbers alone are a matrix, and a table with a header row is an array of records.

mod cell;
mod column;
mod layout;
mod plain;
mod texts;
mod write;

use std::path::Path;
use std::sync::Arc;

use anyhow::bail;
use encoding_rs::{Encoding, UTF_8};
use ndnpy::DType;

pub use write::write;

use super::foreign::{Foreign, Listed};
use super::slabs::Slabs;
use super::window::Window;
use crate::options::OpenOptions;
use crate::{Result, dtypes};
use column::Column;
use layout::Layout;

/// What a table does not say about itself.
#[derive(Clone, Default, clap::Args)]
pub struct CsvOptions {
    /// Read text as CSV whatever its name, as from standard input
    #[arg(long, help_heading = "Reading CSV")]
    pub csv: bool,
    /// The character between cells, or `tab`; by default , ; | tab or space, whichever fits
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter, help_heading = "Reading CSV")]
    delimiter: Option<u8>,
    /// Take 1,5 for one and a half
    #[arg(long, help_heading = "Reading CSV")]
    decimal_comma: bool,
    /// Ignore this character between the digits of a number, as in 1,000
    #[arg(long, value_name = "CHAR", help_heading = "Reading CSV")]
    thousands: Option<char>,
    /// The first row has the names of the columns
    #[arg(long, help_heading = "Reading CSV")]
    header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header", help_heading = "Reading CSV")]
    no_header: bool,
    /// The table starts after this many lines
    #[arg(long, value_name = "LINES", help_heading = "Reading CSV")]
    skip_rows: Option<usize>,
    /// Read this column as text; may be repeated
    #[arg(long = "text", value_name = "COLUMN", help_heading = "Reading CSV")]
    text_columns: Vec<String>,
    /// Such as windows-1252; by default UTF-8, or what a byte order mark says
    #[arg(long, value_parser = parse_encoding, help_heading = "Reading CSV")]
    encoding: Option<&'static Encoding>,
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

pub fn read(file: &Window, path: &Path, options: &OpenOptions) -> Result<Vec<Listed>> {
    options.limits.check(file.len())?;
    let bytes = file.read_range(0, file.len())?;
    let (text, encoding, is_malformed) = options.csv.encoding.unwrap_or(UTF_8).decode(&bytes);
    if is_malformed {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let advice = "name its encoding, as in `--encoding windows-1252`";
        bail!("line {line} is not {} text; {advice}", encoding.name());
    }
    let layout = Layout::find(&text, super::extension(path) == "tsv", &options.csv)?;
    let array = match plain::read(&text, &layout, &options.csv) {
        Some(table) => plain_array(table, &layout)?,
        None => array(column::read(&text, &layout, &options.csv)?, &layout)?,
    };
    Ok(vec![(super::stem(path), Ok(array))])
}

/// The number of the line in which the first row at or after `offset` stands.
fn line_at(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let breaks = bytes[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let ends_line = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    1 + (0..offset + breaks).filter(ends_line).count()
}

fn dtype_and_shape(types: &[DType], rows: usize, layout: &Layout) -> Result<(DType, Vec<usize>)> {
    Ok(match types {
        _ if !layout.is_matrix => {
            (dtypes::record(layout.names.iter().map(String::as_str).zip(types))?, vec![rows])
        }
        [only] => (only.clone(), vec![rows]),
        _ => (types[0].clone(), vec![rows, types.len()]),
    })
}

fn plain_array(table: plain::Table, layout: &Layout) -> Result<Foreign> {
    let dtype =
        |&is_integer: &bool| if is_integer { DType::of::<i64>() } else { DType::of::<f64>() };
    let types: Vec<DType> = table.is_integer.iter().map(dtype).collect();
    let (dtype, shape) = dtype_and_shape(&types, table.items.len() / types.len(), layout)?;
    let items = Arc::new(table.items);
    Foreign::new(&dtype, &shape, move || {
        let items = items.clone();
        Ok(Slabs::flat(items.len(), size_of::<u64>(), move |range, out| {
            out.copy_from_slice(bytemuck::cast_slice(&items[range]));
            Ok(())
        }))
    })
}

fn array(mut columns: Vec<Column>, layout: &Layout) -> Result<Foreign> {
    let rows = columns.first().map_or(0, Column::len);
    if layout.is_matrix {
        column::make_alike(&mut columns);
    }
    let types = columns.iter().map(Column::dtype).collect::<Result<Vec<DType>>>()?;
    let (dtype, shape) = dtype_and_shape(&types, rows, layout)?;
    let row_size = types.iter().map(DType::item_size).sum();
    let table = Arc::new((columns, types));
    Foreign::new(&dtype, &shape, move || {
        let table = table.clone();
        Ok(Slabs::flat(rows, row_size, move |rows, out| {
            let mut offset = 0;
            for (column, dtype) in table.0.iter().zip(&table.1) {
                let size = dtype.item_size();
                let items = out.chunks_exact_mut(row_size).map(|row| &mut row[offset..][..size]);
                column.encode(rows.clone(), items);
                offset += size;
            }
            Ok(())
        }))
    })
}
