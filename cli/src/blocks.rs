//! Going through an array block by block, with a progress bar.

use std::io::{self, Read};

use anyhow::{Result, anyhow};
use ndarray::Order;
use ndnpy::{AnyArray, Dataset, Header, LazyArray};

use crate::terminal;

/// Blocks of at most `items` each.
pub fn blocks(
    array: &Dataset,
    order: Order,
    items: usize,
    shows_progress: bool,
) -> Result<impl Iterator<Item = Result<AnyArray>> + use<>> {
    let bar =
        terminal::progress(if shows_progress { array.selected_header()?.data_len() } else { 0 });
    let blocks = array.clone().order(order).blocks::<AnyArray>(items)?;
    Ok(blocks.map(move |block| Ok(block.inspect(|block| bar.inc(block.header().data_len()))?)))
}

/// Hands `visit` each block in the stored order, and the index of the block's first item.
pub fn for_each_block(
    array: &Dataset,
    mut visit: impl FnMut(&AnyArray, &[usize]) -> Result<()>,
) -> Result<()> {
    let header = array.selected_header()?;
    let (order, mut position) = (order_of(&header), 0);
    for block in blocks(array, order, block_items(&header), true)? {
        let block = block?;
        visit(&block, &index_at(position, header.shape(), order))?;
        position += block.header().item_count();
    }
    Ok(())
}

/// The array, to be read while it is written.
pub fn lazy(array: Dataset) -> Result<LazyArray> {
    let bar = terminal::progress(array.selected_header()?.data_len());
    Ok(array.into_lazy().on_progress(move |bytes| bar.inc(bytes)))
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

/// The number of an axis that may count from the end.
pub fn axis(axis: isize, ndim: usize) -> Result<usize> {
    let position = if axis < 0 { ndim.checked_add_signed(axis) } else { Some(axis as usize) };
    position
        .filter(|&position| position < ndim)
        .ok_or_else(|| anyhow!("axis {axis} is out of range for {ndim} axes"))
}

pub fn same_bytes(mut a: impl Read, mut b: impl Read) -> io::Result<bool> {
    loop {
        let (mut block_a, mut block_b) = (Vec::new(), Vec::new());
        a.by_ref().take(1 << 20).read_to_end(&mut block_a)?;
        b.by_ref().take(1 << 20).read_to_end(&mut block_b)?;
        if block_a != block_b || block_a.is_empty() {
            return Ok(block_a == block_b);
        }
    }
}
