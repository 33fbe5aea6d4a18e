//! Summing an array up in a grid of a fixed size, in one pass.

use ndarray::{Array3, Axis, Dimension};
use ndnpy::{Cast, Dataset};

use crate::Result;
use crate::blocks::for_each_block;

/// What is kept of the values that fall on one cell. Its extremes keep a lone spike in view.
#[derive(Clone, Copy)]
pub struct Summary {
    /// Of the finite values.
    pub least: f64,
    pub most: f64,
    pub finite: u64,
    pub nans: u64,
    pub infinite: u64,
}

impl Summary {
    pub const EMPTY: Self =
        Self { least: f64::INFINITY, most: f64::NEG_INFINITY, finite: 0, nans: 0, infinite: 0 };

    pub fn add(&mut self, value: f64) {
        if value.is_finite() {
            (self.least, self.most) = (self.least.min(value), self.most.max(value));
            self.finite += 1;
        } else if value.is_nan() {
            self.nans += 1;
        } else {
            self.infinite += 1;
        }
    }

    pub fn merge(self, other: &Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            finite: self.finite + other.finite,
            nans: self.nans + other.nans,
            infinite: self.infinite + other.infinite,
        }
    }

    pub fn has_gaps(&self) -> bool {
        self.nans + self.infinite != 0
    }

    /// The extreme that is farther from `usual`.
    pub fn outlier(&self, usual: f64) -> f64 {
        if self.most - usual >= usual - self.least { self.most } else { self.least }
    }
}

/// Each of `axes` is the position of an axis in the array, and the cells that it is divided into.
/// The grid has one cell along each of its three axes that is not given.
pub fn reduce(array: &Dataset, axes: &[(usize, usize)]) -> Result<Array3<Summary>> {
    let shape = array.shape().to_vec();
    let counts: [usize; 3] =
        std::array::from_fn(|number| axes.get(number).map_or(1, |axis| axis.1));
    let mut grid = vec![Summary::EMPTY; counts.iter().product()];
    for_each_block(array, |block, origin| {
        let values = block.to_array::<f64>(Cast::Lossy)?;
        let Some(last) = values.ndim().checked_sub(1) else {
            values.iter().for_each(|&value| grid[0].add(value));
            return Ok(());
        };
        // For each axis of the block, what each of its indices adds to the number of the cell.
        let mut steps: Vec<Vec<usize>> = values.shape().iter().map(|&len| vec![0; len]).collect();
        for (number, &(axis, count)) in axes.iter().enumerate() {
            let stride: usize = counts[number + 1..].iter().product();
            for (index, step) in (origin[axis]..).zip(&mut steps[axis]) {
                *step = stride * (index as u128 * count as u128 / shape[axis] as u128) as usize;
            }
        }
        let lanes =
            ndarray::indices(&values.shape()[..last]).into_iter().zip(values.lanes(Axis(last)));
        for (index, lane) in lanes {
            let first: usize = index.slice().iter().zip(&steps).map(|(&at, steps)| steps[at]).sum();
            lane.iter().zip(&steps[last]).for_each(|(&value, step)| grid[first + step].add(value));
        }
        Ok(())
    })?;
    Ok(Array3::from_shape_vec(counts, grid)?)
}
