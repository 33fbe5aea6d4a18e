//! One type for a reader on any source.

use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::anyhow;
use ndarray::{ArrayD, Order, SliceInfoElem};
use ndnpy::{
    AnyArray, Assume, Cast, Compression, Header, NpyReader, NpzWriter, Object, PrintOptions,
    WriteOptions,
};

use crate::error::in_context;
use crate::formats::{OpenArchive, with_reader};
use crate::{Result, terminal};

pub type Blocks<'a> = Box<dyn Iterator<Item = Result<AnyArray>> + 'a>;

type InMemory = NpyReader<io::Cursor<Vec<u8>>>;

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

    pub fn copy_member(&mut self, from: &OpenArchive, name: &str) -> Result<()> {
        match self {
            Self::File(npz) => with_reader!(from, |from| npz.copy_member(from, name))?,
            Self::Stream(npz) => with_reader!(from, |from| npz.copy_member(from, name))?,
        }
        Ok(())
    }

    pub fn set_comment(&mut self, comment: &[u8]) -> Result<()> {
        match self {
            Self::File(npz) => npz.set_comment(comment)?,
            Self::Stream(npz) => npz.set_comment(comment)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::File(npz) => npz.finish().map(drop)?,
            Self::Stream(npz) => npz.finish().map(drop)?,
        }
        Ok(())
    }
}

/// An [`NpyReader`] without its type parameter.
pub struct Array<'a> {
    reader: Box<dyn Reader<'a> + 'a>,
    /// For errors, where the library does not know which file it reads.
    label: Option<String>,
}

fn with_label<T>(label: Option<&str>, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| if let Some(label) = label { in_context(label, error) } else { error })
}

impl<'a> Array<'a> {
    pub fn new(npy: NpyReader<impl Read + 'a>) -> Self {
        Self { reader: Box::new(npy), label: None }
    }

    pub fn labelled(self, label: String) -> Self {
        Self { label: Some(label), ..self }
    }

    /// A Python value that makes no array. It can only be read as objects.
    pub fn of_object(object: &'a Object) -> Self {
        Self { reader: Box::new(object), label: None }
    }

    pub fn assume(self, assume: Assume) -> Self {
        self.choose(Choice::Assume(assume))
    }

    /// Lets a field or a slice of an object array be read.
    pub fn unpickle(mut self) -> Result<Self> {
        let npy = with_label(self.label.as_deref(), self.reader.unpickle())?;
        Ok(Self { reader: Box::new(npy), label: self.label })
    }

    /// Gives objects the dtype that holds their values. Any other array stays as it is.
    pub fn without_objects(mut self, cast: Cast) -> Result<Self> {
        let header = self.header()?;
        if !header.dtype().has_objects() {
            return Ok(self);
        }
        let npy = self.reader.unpickle().and_then(|npy| {
            Ok(Object::from(npy.cast(cast).order(order_of(&header)).read_any()?).reader()?)
        });
        Ok(Self { reader: Box::new(with_label(self.label.as_deref(), npy)?), label: self.label })
    }

    pub fn field(self, name: &str) -> Self {
        self.choose(Choice::Field(name))
    }

    pub fn slice(self, slice: &[SliceInfoElem]) -> Self {
        self.choose(Choice::Slice(slice))
    }

    pub fn order(self, order: Order) -> Self {
        self.choose(Choice::Order(order))
    }

    fn choose(self, choice: Choice<'_>) -> Self {
        Self { reader: self.reader.choose(choice), label: self.label }
    }

    /// The header of what has been selected.
    pub fn header(&self) -> Result<Header> {
        with_label(self.label.as_deref(), self.reader.header())
    }

    pub fn read_slice(&mut self, slice: &[SliceInfoElem]) -> Result<AnyArray> {
        with_label(self.label.as_deref(), self.reader.read_slice(slice))
    }

    pub fn print(&mut self, options: &PrintOptions) -> Result<String> {
        with_label(self.label.as_deref(), self.reader.print(options))
    }

    pub fn objects(&mut self) -> Result<ArrayD<Object>> {
        with_label(self.label.as_deref(), self.reader.objects())
    }

    /// Blocks of at most `items` each.
    pub fn blocks(self, order: Order, items: usize, show_progress: bool) -> Result<Blocks<'a>> {
        let bar = terminal::progress(if show_progress { self.header()?.data_len() } else { 0 });
        let Self { reader, label } = self.order(order);
        let blocks = with_label(label.as_deref(), reader.blocks(items))?;
        Ok(Box::new(blocks.map(move |block| {
            with_label(label.as_deref(), block).inspect(|block| bar.inc(block.header().data_len()))
        })))
    }

    /// Hands `visit` each block in the stored order, and the index of the block's first item.
    pub fn for_each_block(
        self,
        mut visit: impl FnMut(&AnyArray, &[usize]) -> Result<()>,
    ) -> Result<()> {
        let header = self.header()?;
        let (order, mut position) = (order_of(&header), 0);
        for block in self.blocks(order, block_items(&header), true)? {
            let block = block?;
            visit(&block, &index_at(position, header.shape(), order))?;
            position += block.header().len();
        }
        Ok(())
    }

    pub fn copy(self, target: Target<'_, '_>, options: &WriteOptions) -> Result<()> {
        with_label(self.label.as_deref(), self.reader.copy(target, options))
    }

    /// Writes the items in C order, without a header.
    pub fn copy_data(self, out: &mut dyn Write, options: WriteOptions) -> Result<()> {
        self.copy(
            Target::Stream(&mut WithoutHeader { out, header: Some(Vec::new()) }),
            &options.order(Order::C),
        )
    }
}

/// Passes on what follows the header of an NPY file.
struct WithoutHeader<'a> {
    out: &'a mut dyn Write,
    /// The bytes so far, until they make a whole header.
    header: Option<Vec<u8>>,
}

impl Write for WithoutHeader<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(header) = &mut self.header else { return self.out.write(bytes) };
        header.extend_from_slice(bytes);
        if let Ok(npy) = NpyReader::from_bytes(header) {
            self.out.write_all(&header[npy.data_offset() as usize..])?;
            self.header = None;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

enum Choice<'a> {
    Assume(Assume),
    Field(&'a str),
    Slice(&'a [SliceInfoElem]),
    Order(Order),
}

/// The methods of [`NpyReader`] that the commands use.
trait Reader<'a> {
    fn choose(self: Box<Self>, choice: Choice<'_>) -> Box<dyn Reader<'a> + 'a>;
    fn header(&self) -> Result<Header>;
    fn read_slice(&mut self, slice: &[SliceInfoElem]) -> Result<AnyArray>;
    fn print(&mut self, options: &PrintOptions) -> Result<String>;
    fn objects(&mut self) -> Result<ArrayD<Object>>;
    fn unpickle(&mut self) -> Result<InMemory>;
    fn blocks(self: Box<Self>, items: usize) -> Result<Blocks<'a>>;
    fn copy(self: Box<Self>, target: Target<'_, '_>, options: &WriteOptions) -> Result<()>;
}

impl<'a, R: Read + 'a> Reader<'a> for NpyReader<R> {
    fn choose(self: Box<Self>, choice: Choice<'_>) -> Box<dyn Reader<'a> + 'a> {
        Box::new(match choice {
            Choice::Assume(assume) => self.assume(assume),
            Choice::Field(name) => self.field(name),
            Choice::Slice(slice) => self.slice(slice),
            Choice::Order(order) => self.order(order),
        })
    }

    fn header(&self) -> Result<Header> {
        Ok(self.selected_header()?)
    }

    fn read_slice(&mut self, slice: &[SliceInfoElem]) -> Result<AnyArray> {
        Ok(self.read_slice(slice)?)
    }

    fn print(&mut self, options: &PrintOptions) -> Result<String> {
        Ok(self.preview_with(options)?)
    }

    fn objects(&mut self) -> Result<ArrayD<Object>> {
        Ok(self.by_ref().keep_state(true).read_objects()?)
    }

    fn unpickle(&mut self) -> Result<InMemory> {
        Ok(self.by_ref().keep_state(true).unpickle()?)
    }

    fn blocks(self: Box<Self>, items: usize) -> Result<Blocks<'a>> {
        Ok(Box::new((*self).blocks::<AnyArray>(items)?.map(|block| Ok(block?))))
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

const NO_ARRAY: &str = "this Python value makes no array; `npy show` prints it whole";

impl<'a> Reader<'a> for &'a Object {
    fn choose(self: Box<Self>, _: Choice<'_>) -> Box<dyn Reader<'a> + 'a> {
        self
    }

    fn header(&self) -> Result<Header> {
        header_of_object(self)
    }

    fn read_slice(&mut self, _: &[SliceInfoElem]) -> Result<AnyArray> {
        Err(anyhow!(NO_ARRAY))
    }

    fn print(&mut self, _: &PrintOptions) -> Result<String> {
        Err(anyhow!(NO_ARRAY))
    }

    fn objects(&mut self) -> Result<ArrayD<Object>> {
        Ok(match self {
            Object::Objects(objects) => ArrayD::clone(objects),
            Object::List(items) | Object::Tuple(items) => ndarray::arr1(items).into_dyn(),
            other => ndarray::arr0(Object::clone(other)).into_dyn(),
        })
    }

    fn unpickle(&mut self) -> Result<InMemory> {
        Ok(self.reader()?)
    }

    fn blocks(self: Box<Self>, _: usize) -> Result<Blocks<'a>> {
        Err(anyhow!(NO_ARRAY))
    }

    fn copy(self: Box<Self>, _: Target<'_, '_>, _: &WriteOptions) -> Result<()> {
        Err(anyhow!(NO_ARRAY))
    }
}

/// The header of the object array as which the library would save a value.
pub fn header_of_object(object: &Object) -> Result<Header> {
    let shape = match object {
        Object::Objects(objects) => objects.shape(),
        Object::List(items) | Object::Tuple(items) => &[items.len()],
        _ => &[],
    };
    Ok(Header::new("O".parse()?, shape, Order::C)?)
}

pub fn order_of(header: &Header) -> Order {
    Order::column_major(header.fortran_order())
}

/// How many items to read at a time. Small items count as 8 bytes, because they are widened to that.
pub fn block_items(header: &Header) -> usize {
    ((2 << 20) / header.dtype().item_size().max(8)).max(1)
}

pub fn fastest_axes_first(ndim: usize, order: Order) -> impl DoubleEndedIterator<Item = usize> {
    (0..ndim).map(move |axis| if order.is_column_major() { axis } else { ndim - 1 - axis })
}

/// NumPy's `unravel_index`.
pub fn index_at(mut position: usize, shape: &[usize], order: Order) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for axis in fastest_axes_first(shape.len(), order) {
        let len = shape[axis].max(1);
        index[axis] = position % len;
        position /= len;
    }
    index
}
