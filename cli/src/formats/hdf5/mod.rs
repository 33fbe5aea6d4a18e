//! HDF5: each dataset under its path, with the dtype and the values that h5py gives.
//!
//! hdf5-reader decodes the messages, B-trees, heaps and filters. They are put together here, since
//! its own `Dataset` misplaces chunks, drops the layout of a number's bits, and fails a whole group
//! for one message that it does not know.

mod attributes;
mod chunks;
mod dataset;
mod datatype;
mod file;
mod filters;
mod tree;
mod widening;

use anyhow::anyhow;

use super::foreign::Contents;
use crate::Result;
use crate::formats::foreign::has_bytes;
pub use attributes::Attribute;
pub use dataset::Dataset;
pub use datatype::Datatype;
pub use file::{MAGIC, storage};
use ndnpy::Window;
pub use tree::{Member, Node, Tree};

pub fn read(tree: &Tree, file: &Window) -> Result<Contents> {
    let mut contents = Contents::default();
    if has_bytes(file, 0, b"MATLAB 7.3")? {
        let text =
            "MATLAB stores arrays by columns, so their axes are in reverse order, as in h5py";
        contents.note("", text);
    }
    for Member { path, node } in &tree.members {
        let Some(object) = tree.object(path, node, &mut contents) else { continue };
        let attributes = tree.attributes(path, object, &mut contents);
        if attributes.iter().any(|attribute| attribute.name == "MATLAB_empty") {
            contents.note(path, "this MATLAB array is empty, and the values are its shape");
        }
        contents.describe(path, attributes.into_iter().map(|one| (one.name, one.value)).collect());
        if object.is_dataset() {
            let dataset = Dataset::open(&tree.file, object);
            if dataset.as_ref().is_ok_and(|dataset| dataset.is_null) {
                contents
                    .note(path, "it has no values and no shape, and is given as an empty array");
            }
            contents.arrays.push((path.clone(), dataset.and_then(|set| set.array(tree))));
        }
    }
    Ok(contents)
}

pub fn lengths<T: Copy + Into<u64>>(lens: &[T]) -> Result<Vec<usize>> {
    let fit = |&len: &T| usize::try_from(len.into()).map_err(|_| anyhow!("its shape is too large"));
    lens.iter().map(fit).collect()
}
