//! Arrays as text, much as NumPy's `print` shows them.

mod big;
mod cells;
mod float;
mod long_double;
mod options;
mod outline;

use std::fmt;

pub(crate) use big::BigDecimal;
#[cfg(feature = "pickle")]
pub(crate) use float::{python_complex, python_float};
pub use options::PrintOptions;
pub(crate) use outline::Outline;

use crate::engine::Part;
use crate::engine::plan::Column;
use crate::error::{ReadNpyError, Result};
use crate::format::Kind;
use crate::npy::read::Wanted;
use crate::npy::{AnyArray, Dataset, Input};

impl<I: Input + ?Sized> Dataset<I> {
    /// The values as NumPy's `print` shows them, with the middle of long axes left out. Only the
    /// values shown are read, so this is instant on a file of any size. The CRC of an archive member is
    /// checked if it has at most 4 MiB.
    ///
    /// ```
    /// use ndnpy::AnyArray;
    ///
    /// let long = AnyArray::new(&(0..2000).collect::<Vec<i32>>())?;
    /// assert_eq!(long.reader().preview()?, "[   0    1    2 ... 1997 1998 1999]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the data is cut short or cannot be read, or holds objects.
    pub fn preview(&self) -> Result<String, ReadNpyError> {
        Ok(PrintOptions::new().print(self)?)
    }
}

impl PrintOptions {
    /// [`Dataset::preview`] with these settings.
    ///
    /// # Errors
    ///
    /// As that.
    pub fn print(self, array: &Dataset<impl Input + ?Sized>) -> Result<String> {
        array.get_with(Wanted::Preview, |part| preview(part, self))
    }
}

fn preview(part: &mut Part<'_>, options: PrintOptions) -> Result<String> {
    let shape = part.shape();
    let outline = options.outline(&shape);
    let (items, count) = (part.read_items(outline.positions())?, outline.positions().count());
    let (dtype, plan) = part.own_dtype()?;
    let items = if plan.is_identity() { items } else { plan.convert(&items, count)? };
    let column = Column::new(&dtype, &items[..], count);
    let cells = cells::format(&column, shape.is_empty(), &part.settings.rules, options)?;
    match (&cells[..], dtype.kind()) {
        // NumPy prints a lone string bare. Ours keeps its quotes if anything in it had to be escaped.
        ([quoted], Kind::Text) if shape.is_empty() && !quoted.contains('\\') => {
            Ok(quoted[1..quoted.len() - 1].to_owned())
        }
        _ => Ok(outline.arrange(&cells, true)),
    }
}

impl fmt::Display for AnyArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A formatter must not fail unless its output does.
        f.write_str(&self.reader().preview().unwrap_or_else(|error| format!("<{error}>")))
    }
}

impl fmt::Debug for AnyArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyArray")
            .field("header", self.header())
            .field("values", &format_args!("{self}"))
            .finish()
    }
}
