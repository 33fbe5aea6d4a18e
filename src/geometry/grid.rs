//! Cutting an N-d shape into tiles.

use std::ops::Range;

/// A range of indices on each axis.
pub(crate) type Region = Vec<Range<usize>>;

/// The disjoint tiles that cover a shape, numbered in C order.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    shape: Vec<usize>,
    tile: Vec<usize>,
}

impl Grid {
    pub fn new(shape: Vec<usize>, tile: Vec<usize>) -> Self {
        assert!(shape.len() == tile.len() && !tile.contains(&0));
        Self { shape, tile }
    }

    /// Tiles of at most `max_items`, but at least one, that follow each other in C order.
    pub fn slabs(shape: Vec<usize>, max_items: usize) -> Self {
        let mut room = max_items;
        let mut tile = shape.clone();
        for len in tile.iter_mut().rev() {
            *len = room.min(*len).max(1);
            room /= *len;
        }
        Self::new(shape, tile)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of tiles.
    pub fn count(&self) -> usize {
        let per_axis = self.shape.iter().zip(&self.tile).map(|(len, &tile)| len.div_ceil(tile));
        per_axis.fold(1, usize::saturating_mul)
    }

    pub fn region(&self, mut number: usize) -> Region {
        let ranges = self.shape.iter().zip(&self.tile).rev().map(|(&len, &tile)| {
            let tiles = len.div_ceil(tile);
            let start = number % tiles * tile;
            number /= tiles;
            start..len.min(start.saturating_add(tile))
        });
        let mut region: Region = ranges.collect();
        region.reverse();
        region
    }

    pub fn regions(self) -> impl Iterator<Item = Region> {
        (0..self.count()).map(move |number| self.region(number))
    }
}
