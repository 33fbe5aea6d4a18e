//! Makes a file through a writable mapping, and looks at it through a read-only one.

// Mapping is unsafe, because another program could change the file under a live borrow.
#![allow(unsafe_code)]

use ndarray::{Ix2, Order};
use ndnpy::{MappedArray, MappedArrayMut};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::temp_dir().join("ndnpy-grid.npy");

    // SAFETY: no other program uses this file.
    let mut grid = unsafe { MappedArrayMut::<f32, _>::create(&path, (1000, 1000), Order::C)? };
    grid.view_mut().diag_mut().fill(1.0);
    grid.sync()?;
    drop(grid);

    // SAFETY: as above, and the writable mapping is gone.
    let grid = unsafe { MappedArray::<f32, Ix2>::open(&path)? };
    println!("the sum is {}", grid.view().sum());
    Ok(())
}
