//! Writing an array into a slice of a file: the mirror of a partial read.

use std::fs::File;

use super::Output;
use super::positions::Positions;
use super::ranges::RangePlan;
use crate::error::Result;
use crate::geometry::Layout;
use crate::{interrupt, sys};

/// Writes the items of `output`, in the order in which they come, to the places that `layout` gives
/// in C order. The planner is allowed no gap, since the bytes in one may be another writer's.
pub(crate) fn scatter(output: Output<'_>, layout: Layout, file: &File) -> Result<()> {
    if output.header.data_len() == 0 {
        // Text can still be too long for a width of zero.
        return output.write_data(&mut |_| Ok(()));
    }
    let positions = Positions::new(layout, None);
    let plan = RangePlan::new(&positions, output.header.dtype().item_size(), 0, 0);
    let mut ranges = plan.batches().flat_map(|batch| batch.ranges);
    let mut range = 0..0;
    output.write_data(&mut |mut bytes| {
        while !bytes.is_empty() {
            if range.is_empty() {
                interrupt::check()?;
                range = ranges.next().expect("the ranges hold as many bytes as the items");
                sys::file::preallocate(file, range.start, range.end - range.start);
            }
            let front;
            (front, bytes) =
                bytes.split_at((range.end - range.start).min(bytes.len() as u64) as usize);
            sys::file::write_at(file, range.start, front)?;
            range.start += front.len() as u64;
        }
        Ok(())
    })
}
