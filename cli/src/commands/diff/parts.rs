//! Reading the same parts of two arrays, in constant memory and linear time.

use ndarray::{Order, SliceInfoElem};
use ndnpy::{AnyArray, Dataset, Entry, Header};

use crate::blocks::{block_items, blocks, fastest_axes_first, index_at, order_of};
use crate::input::Input;
use crate::{Result, spool, terminal};

/// One of the two things that are compared.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub input: &'a Input,
    pub entry: &'a Entry,
}

impl Side<'_> {
    pub fn array(self) -> Result<Dataset> {
        self.input.array(self.entry)
    }
}

/// Takes a part of each array, and the index of its first item.
type Visit<'a> = &'a mut dyn FnMut(&AnyArray, &AnyArray, &[usize]) -> Result<()>;

/// The headers must have one shape. The parts come in the order of the first array.
pub fn for_each(a: Side<'_>, b: Side<'_>, headers: [&Header; 2], visit: Visit<'_>) -> Result<()> {
    let [header, other] = headers;
    let (order, items) = (order_of(header), block_items(header).min(block_items(other)));
    if order != order_of(other) && header.item_count() > items {
        return for_each_tile(a, b, header, 4 * items, visit);
    }
    let mut blocks_a = blocks(&a.array()?, order, items, true)?;
    let mut blocks_b = blocks(&b.array()?, order, items, false)?;
    let mut position = 0;
    for (block_a, block_b) in blocks_a.by_ref().zip(blocks_b.by_ref()) {
        let (block_a, block_b) = (block_a?, block_b?);
        visit(&block_a, &block_b, &index_at(position, header.shape(), order))?;
        position += block_a.header().item_count();
    }
    // The end of the blocks is what checks a CRC.
    blocks_b.try_for_each(|block| block.map(drop))
}

/// A block of rows of a C-order file is spread over all of a Fortran-order one, which would be read
/// once for every block. A square tile takes long runs from both.
fn for_each_tile(
    a: Side<'_>,
    b: Side<'_>,
    header: &Header,
    items: usize,
    visit: Visit<'_>,
) -> Result<()> {
    let (shape, order) = (header.shape(), order_of(header));
    let (array_a, array_b) = (for_slices(a)?.order(order), for_slices(b)?.order(order));

    let tile = tile_shape(shape, items);
    let counts: Vec<usize> =
        shape.iter().zip(&tile).map(|(len, tile)| len.div_ceil(*tile)).collect();
    let bar = terminal::progress(header.data_len());
    for number in 0..counts.iter().product() {
        let mut origin = index_at(number, &counts, order);
        let mut slice = Vec::new();
        for (axis, start) in origin.iter_mut().enumerate() {
            *start *= tile[axis];
            slice.push(SliceInfoElem::from(*start..shape[axis].min(*start + tile[axis])));
        }
        let (tile_a, tile_b): (AnyArray, AnyArray) =
            (array_a.read_slice(&slice)?, array_b.read_slice(&slice)?);
        visit(&tile_a, &tile_b, &origin)?;
        bar.inc(tile_a.header().data_len());
    }
    Ok(())
}

/// An array that is best read from start to end is copied first.
fn for_slices(side: Side<'_>) -> Result<Dataset> {
    if side.input.is_sequential(side.entry) {
        return spool::copy_array(&side.array()?);
    }
    side.entry.verify()?;
    side.array()
}

/// A shape of at most `items`, grown in turn along the fastest axes of C order and of Fortran order.
fn tile_shape(shape: &[usize], items: usize) -> Vec<usize> {
    let mut tile = vec![1; shape.len()];
    for order in [Order::C, Order::F].into_iter().cycle() {
        let has_room = 2 * tile.iter().product::<usize>() <= items;
        match fastest_axes_first(shape.len(), order).find(|&axis| tile[axis] < shape[axis]) {
            Some(axis) if has_room => tile[axis] = shape[axis].min(2 * tile[axis]),
            _ => break,
        }
    }
    tile
}
