//! Writing an array as a table.

use std::fmt::{Debug, Display};
use std::io::{BufWriter, Write};

use anyhow::bail;
use ndarray::Order;
use ndnpy::{AnyArray, Cast, DType, Dataset, Element, Kind};

use super::cell;
use super::quoting::Quoting;
use super::texts::Texts;
use crate::blocks::{blocks, index_at};
use crate::terminal::{escape, tuple, warn};
use crate::{Result, number};

/// The cells that are held as text at a time.
const BLOCK_CELLS: usize = 1 << 16;
const MAX_COLUMNS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Style {
    pub delimiter: u8,
    pub is_terminal: bool,
    /// Whether records get a header row. Fields that are only numbered need none.
    pub names_fields: bool,
}

pub fn write(
    array: &Dataset,
    Style { delimiter, is_terminal, names_fields }: Style,
    out: &mut dyn Write,
) -> Result<()> {
    let header = array.selected_header()?;
    let is_record = header.dtype().kind() == Kind::Record;
    if header.shape().len() > if is_record { 1 } else { 2 } {
        let shape = tuple(header.shape());
        bail!("a table cannot have the shape {shape}; choose a part with `--slice`");
    }
    let mut names = Vec::new();
    name_columns(header.dtype(), "", &mut names)?;
    let width = header.shape().get(1).copied().unwrap_or(names.len());

    // An array without rows may claim any width.
    let width = if is_record || header.item_count() != 0 { width } else { 0 };
    if width == 0 && header.shape().first() != Some(&0) {
        bail!("a table cannot have rows without columns");
    }

    let quoting = Quoting { is_record, is_one_column: width == 1 };
    let mut table = BufWriter::new(out);
    let (mut column, mut has_bare_cell) = (0, false);
    let mut write_cell = |text: &str| {
        has_bare_cell |= !text.starts_with('"');
        if is_terminal {
            write!(table, "{}", escape(text))?;
        } else {
            table.write_all(text.as_bytes())?;
        }
        column = (column + 1) % width;
        table.write_all(&[if column == 0 { b'\n' } else { delimiter }])
    };
    if is_record {
        quoting
            .header(&names)
            .iter()
            .filter(|_| names_fields)
            .try_for_each(|name| write_cell(name))?;
    } else if !matches!(
        header.dtype().kind(),
        Kind::Bool | Kind::Int | Kind::UInt | Kind::Float | Kind::BFloat16
    ) {
        // Without a header, the first row of text would be taken for one.
        (0..width).try_for_each(|column| write_cell(&cell::index_name(column)))?;
    }
    let items = (BLOCK_CELLS / names.len().max(header.dtype().item_size() / 64).max(1)).max(1);
    for block in blocks(array, Order::C, items, !is_terminal)? {
        let (block, mut parts) = (block?, Vec::new());
        format(&block, quoting, &mut parts)?;
        let len = block.header().item_count();
        for item in 0..len {
            for part in &parts {
                let per_item = part.len() / len;
                (item * per_item..(item + 1) * per_item)
                    .try_for_each(|cell| write_cell(part.get(cell)))?;
            }
        }
    }
    if is_record && width != 0 && !has_bare_cell {
        warn(format_args!(
            "every name and cell needs quotes, so nothing marks them as text; read this table with \
             `--header` and `--text`"
        ));
    }
    Ok(table.flush()?)
}

/// A nested field is named `outer.inner`, and an item of a subarray `field[0]`.
fn name_columns(dtype: &DType, name: &str, names: &mut Vec<String>) -> Result<()> {
    let (item, shape) = dtype.subarray().unwrap_or((dtype, &[]));
    match item.kind() {
        Kind::Record if shape.is_empty() => {
            let dot = if name.is_empty() { "" } else { "." };
            for field in item.fields() {
                name_columns(field.dtype(), &format!("{name}{dot}{}", field.name()), names)?;
            }
        }
        Kind::Record | Kind::Subarray | Kind::Void | Kind::Object => {
            bail!("a table cannot hold the dtype {dtype}");
        }
        _ => {
            for position in 0..shape.iter().product() {
                if names.len() == MAX_COLUMNS {
                    bail!("a record of over {MAX_COLUMNS} values is too wide");
                }
                let index = index_at(position, shape, Order::C);
                names.push(index.iter().fold(name.to_owned(), |name, at| format!("{name}[{at}]")));
            }
        }
    }
    Ok(())
}

/// Adds the values of each field as text, in C order.
fn format(block: &AnyArray, quoting: Quoting, parts: &mut Vec<Texts>) -> Result<()> {
    fn each<T: Element, D: Display>(block: &AnyArray, show: impl Fn(&T) -> D) -> Result<Texts> {
        let mut texts = Texts::default();
        for value in &block.to_array::<T>(Cast::Lossy)? {
            texts.push(show(value));
        }
        Ok(texts)
    }
    let part = match block.dtype().kind() {
        Kind::Record => {
            let mut fields = block.dtype().fields().iter();
            return fields
                .try_for_each(|field| format(&block.field(field.name())?, quoting, parts));
        }
        Kind::Bool => each(block, |&value: &bool| if value { "True" } else { "False" })?,
        Kind::Int => each(block, |&value: &i64| value)?,
        Kind::UInt => each(block, |&value: &u64| value)?,
        // A narrow float gets the digits of the `f64` that equals it, since readers parse to that.
        Kind::Float | Kind::BFloat16 if !number::is_long_double(block.dtype()) => {
            each(block, |&value: &f64| Float(value))?
        }
        Kind::Text | Kind::Bytes => each(block, |text: &String| quoting.text(text))?,
        _ => {
            let mut texts = Texts::default();
            block
                .reader()
                .read_objects()?
                .iter()
                .for_each(|value| texts.push(quoting.other(value.to_string())));
            texts
        }
    };
    parts.push(part);
    Ok(())
}

/// Displays the fewest digits that read back as the same value.
struct Float(f64);

impl Display for Float {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_nan() { f.write_str("nan") } else { Debug::fmt(&self.0, f) }
    }
}
