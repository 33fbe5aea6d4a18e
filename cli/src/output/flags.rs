//! The flags that say where arrays are written, and what they do to each.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use ndarray::Order;
use ndnpy::{Cast, Compression, DType, Dataset, Entry, Member, WriteOptions};

use super::format::Format;
use crate::dtypes;
use crate::input::{Input, stored};
use crate::replace::Saving;

/// Where arrays are written, and how.
#[derive(clap::Args)]
pub struct Output {
    /// An .npy, .npz, .safetensors, .csv or .tsv file, a folder (one that exists, or a name that ends
    /// in /), or -
    #[arg(value_name = "OUT")]
    pub path: PathBuf,
    /// Store this dtype, such as f4, '>i2' or U12. U, S and M8 keep the width or the unit
    #[arg(long)]
    pub dtype: Option<DType>,
    /// How values may change on the way to --dtype, or out of a pickle
    #[arg(long, value_enum, default_value_t = CastFlag::Checked)]
    cast: CastFlag,
    /// Store in C or Fortran order
    #[arg(long, value_enum, ignore_case = true)]
    pub order: Option<OrderFlag>,
    /// Take a slice, with NumPy's meaning, such as '10:20, ::2'
    #[arg(long, allow_hyphen_values = true)]
    pub slice: Option<String>,
    /// Deflate every member, at a level from 0 to 9 if one is given
    #[arg(long, value_name = "LEVEL", require_equals = true, value_parser = clap::value_parser!(u8).range(..=9))]
    pub compress: Option<Option<u8>>,
    /// Store every member without compression
    #[arg(long, conflicts_with = "compress")]
    pub store: bool,
    /// What OUT is, where its name does not tell
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    #[command(flatten)]
    pub saving: Saving,
}

#[derive(Clone, Copy, ValueEnum)]
enum CastFlag {
    Lossless,
    Checked,
    Round,
    Lossy,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OrderFlag {
    C,
    F,
}

impl Output {
    /// What is written of an entry, and the dtype that it is stored as.
    pub fn select(&self, input: &Input, entry: &Entry) -> Result<(Dataset, DType)> {
        // Damage would otherwise end up in a file that looks sound. At a URL, the check would download
        // all that the slice is there to spare.
        if self.slice.is_some() && !input.is_remote() {
            entry.verify()?;
        }
        let array = input.plain(entry, self.slice.as_deref(), self.cast())?;
        let dtype = self
            .dtype
            .as_ref()
            .map_or(Ok(array.dtype().clone()), |wanted| dtypes::complete(wanted, array.dtype()))?;
        Ok((array, dtype))
    }

    pub fn options(&self, dtype: DType) -> WriteOptions {
        let options = WriteOptions::new().dtype(dtype).cast(self.cast());
        let options = self.order.map(Order::from).into_iter().fold(options, WriteOptions::order);
        self.saving.sync().into_iter().fold(options, WriteOptions::sync)
    }

    /// Whether the flags ask for anything but a copy of this entry.
    pub fn changes(&self, entry: &Entry) -> bool {
        let reorders = match (entry.header(), self.order.map(Order::from)) {
            (Ok(header), Some(order)) => {
                header.shape().len() > 1 && order.is_column_major() != header.fortran_order()
            }
            _ => false,
        };
        self.dtype.is_some() || self.slice.is_some() || reorders
    }

    /// Without a flag, a member is compressed if it was before.
    pub fn compression(&self, entry: &Entry) -> Compression {
        match self.compress {
            Some(Some(level)) => Compression::deflate_level(level),
            Some(None) => Compression::deflate(),
            None if !self.store && stored(entry).member().is_some_and(Member::is_compressed) => {
                Compression::deflate()
            }
            None => Compression::stored(),
        }
    }

    pub fn cast(&self) -> Cast {
        match self.cast {
            CastFlag::Lossless => Cast::Lossless,
            CastFlag::Checked => Cast::Checked,
            CastFlag::Round => Cast::Round,
            CastFlag::Lossy => Cast::Lossy,
        }
    }
}

impl From<OrderFlag> for Order {
    fn from(flag: OrderFlag) -> Self {
        Self::column_major(matches!(flag, OrderFlag::F))
    }
}
