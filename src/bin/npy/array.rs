//! One interface to a reader on a file, on a pipe or on an archive member.

use std::io::{Read, Write};
use std::path::Path;

use ndarray::{ArrayD, Order, SliceInfoElem};
use ndnpy::{AnyArray, Compression, Header, NpyReader, NpzWriter, Object, WriteOptions};

use crate::{Result, terminal};

pub type Array<'a> = Box<dyn Reader + 'a>;
pub type Blocks<'a> = Box<dyn Iterator<Item = Result<AnyArray>> + 'a>;

/// Where an array is written.
pub enum Target<'a, 'w> {
    Path(&'a Path),
    Stream(&'a mut dyn Write),
    Member(&'a mut Archive<'w>, &'a str),
}

/// An archive that is being written.
pub enum Archive<'a> {
    File(NpzWriter<std::fs::File>),
    Stream(NpzWriter<&'a mut dyn Write>),
}

impl Archive<'_> {
    pub fn compression(self, compression: Compression) -> Self {
        match self {
            Self::File(npz) => Self::File(npz.compression(compression)),
            Self::Stream(npz) => Self::Stream(npz.compression(compression)),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::File(npz) => npz.finish().map(drop)?,
            Self::Stream(npz) => npz.finish().map(drop)?,
        }
        Ok(())
    }
}

/// The methods of [`NpyReader`] that the commands use, without its type parameter.
pub trait Reader {
    /// The header of the array, or of the slice if one is selected.
    fn header(&self) -> Result<Header>;
    /// The bytes that the header and the data take.
    fn file_len(&self) -> u64;
    fn slice<'a>(self: Box<Self>, slice: &[SliceInfoElem]) -> Array<'a>
    where
        Self: 'a;
    fn order<'a>(self: Box<Self>, order: Order) -> Array<'a>
    where
        Self: 'a;
    fn read_slice(&mut self, slice: &[SliceInfoElem]) -> Result<AnyArray>;
    fn preview(&mut self) -> Result<String>;
    fn objects(&mut self) -> Result<ArrayD<Object>>;
    /// Blocks of at most `items` each.
    fn blocks<'a>(
        self: Box<Self>,
        order: Order,
        items: usize,
        show_progress: bool,
    ) -> Result<Blocks<'a>>
    where
        Self: 'a;
    fn copy(self: Box<Self>, target: Target<'_, '_>, options: &WriteOptions) -> Result<()>;
}

impl<R: Read> Reader for NpyReader<R> {
    fn header(&self) -> Result<Header> {
        Ok(self.selected_header()?)
    }

    fn file_len(&self) -> u64 {
        self.data_offset() + self.header().data_len()
    }

    fn slice<'a>(self: Box<Self>, slice: &[SliceInfoElem]) -> Array<'a>
    where
        Self: 'a,
    {
        Box::new((*self).slice(slice))
    }

    fn order<'a>(self: Box<Self>, order: Order) -> Array<'a>
    where
        Self: 'a,
    {
        Box::new((*self).order(order))
    }

    fn read_slice(&mut self, slice: &[SliceInfoElem]) -> Result<AnyArray> {
        Ok(self.read_slice(slice)?)
    }

    fn preview(&mut self) -> Result<String> {
        Ok(self.preview()?)
    }

    fn objects(&mut self) -> Result<ArrayD<Object>> {
        Ok(self.read_objects()?)
    }

    fn blocks<'a>(
        self: Box<Self>,
        order: Order,
        items: usize,
        show_progress: bool,
    ) -> Result<Blocks<'a>>
    where
        Self: 'a,
    {
        let bar =
            terminal::progress(if show_progress { self.selected_header()?.data_len() } else { 0 });
        Ok(Box::new(
            (*self)
                .order(order)
                .blocks::<AnyArray>(items)?
                .map(move |block| Ok(block.inspect(|block| bar.inc(block.header().data_len()))?)),
        ))
    }

    fn copy(self: Box<Self>, target: Target<'_, '_>, options: &WriteOptions) -> Result<()> {
        let bar = terminal::progress(self.selected_header()?.data_len());
        let array = self.into_lazy().on_progress(move |bytes| bar.inc(bytes));
        match target {
            Target::Path(path) => options.save(path, &array)?,
            Target::Stream(out) => options.write(out, &array)?,
            Target::Member(Archive::File(npz), name) => {
                npz.add_array_with(name, &array, options)?
            }
            Target::Member(Archive::Stream(npz), name) => {
                npz.add_array_with(name, &array, options)?
            }
        }
        Ok(())
    }
}

pub fn order_of(header: &Header) -> Order {
    Order::column_major(header.fortran_order())
}

/// How many items to read at a time. Small items count as 8 bytes, because they are widened to that.
pub fn block_items(header: &Header) -> usize {
    ((2 << 20) / header.dtype().item_size().max(8)).max(1)
}
