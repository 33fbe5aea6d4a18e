//! Shapes, strides and tiles, as plain arithmetic.
//!
//! There is no unsafe code here, but the strided views in `sys` rely on two things: no method makes
//! a layout reach an item that it did not reach before, and the tiles of a grid never overlap.

mod grid;
mod layout;

pub(crate) use grid::{Grid, Region};
pub(crate) use layout::{Axis, Layout};
