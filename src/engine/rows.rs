//! Reading rows in any order from a source that should only be read forwards.

use super::load::{JOB, Loader, Scratch};
use super::positions::{Positions, Rows};
use crate::error::Result;
use crate::geometry::Region;
use crate::sys::{Buffer, Strided, StridedMut};

/// Reads each of `rows` once, in the order of the source, and copies it to every place in `to` that
/// wants it.
pub(super) fn load_sorted(
    loader: Loader<'_>,
    from: &Positions<'_>,
    Rows { axis, indices }: Rows<'_>,
    mut to: StridedMut<'_>,
) -> Result<()> {
    let mut places: Vec<usize> = (0..indices.len()).collect();
    places.sort_unstable_by_key(|&place| from.step(axis, place));
    let groups: Vec<&[usize]> = places.chunk_by(|&a, &b| indices[a] == indices[b]).collect();

    let (mut shape, item_size) = (from.shape(), loader.plan.output_size());
    let whole: Region = shape.iter().map(|&len| 0..len).collect();
    let one_row = |index: usize| {
        let mut region = whole.clone();
        region[axis] = index..index + 1;
        region
    };
    let row_items = from.count() / indices.len();
    let (mut scratch, mut buffer) = (Scratch::default(), Buffer::default());
    for groups in groups.chunks((JOB / loader.plan.widest_item() / row_items).max(1)) {
        let indices: Vec<usize> = groups.iter().map(|places| indices[places[0]]).collect();
        let mut sorted =
            Positions { layout: from.layout.clone(), rows: Some(Rows { axis, indices: &indices }) };
        sorted.layout.axes[axis].len = indices.len();
        shape[axis] = indices.len();
        let bytes = buffer.reuse(sorted.count(), item_size)?;
        loader.load(
            &mut scratch,
            sorted,
            StridedMut::contiguous(bytes, &shape, item_size, false),
        )?;

        let loaded = Strided::contiguous(bytes, &shape, item_size, false);
        for (number, places) in groups.iter().enumerate() {
            let row = loaded.narrow(&one_row(number));
            places.iter().for_each(|&place| to.narrow(&one_row(place)).copy_from(&row));
        }
    }
    Ok(())
}
