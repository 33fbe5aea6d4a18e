//! Lines and bars as a grid of dots.

use ndarray::{Array2, ArrayView1, s};

use super::reduce::Summary;
use super::ticks::Scale;

/// The colour of each line. None is like that of a gap.
pub const COLOURS: [[u8; 3]; 8] = [
    [31, 119, 180],
    [255, 127, 14],
    [44, 160, 44],
    [148, 103, 189],
    [140, 86, 75],
    [23, 190, 207],
    [127, 127, 127],
    [188, 189, 34],
];

/// A column, and the lowest and the highest row that a line has in it.
pub type Stroke = (usize, [usize; 2]);

pub struct Ink {
    /// By column and by row from the bottom, the number of the line that lies on top.
    pub dots: Array2<Option<u8>>,
    /// For each column, whether NaN or infinity falls on it.
    pub gaps: Vec<bool>,
    /// One for each line, unless it is alone.
    pub names: Vec<String>,
}

impl Ink {
    pub fn new(size: [usize; 2], names: Vec<String>) -> Self {
        Self { dots: Array2::from_elem(size, None), gaps: vec![false; size[0]], names }
    }

    pub fn of_bars(size: [usize; 2], counts: &[u64], y: &Scale) -> Self {
        let mut ink = Self::new(size, Vec::new());
        for column in 0..size[0] {
            if let count @ 1.. = counts[column * counts.len() / size[0]] {
                ink.add_stroke(0, (column, [0, ink.row(y, count as f64)]));
            }
        }
        ink
    }

    pub fn row(&self, y: &Scale, value: f64) -> usize {
        ((y.fraction(value) * self.dots.ncols() as f64) as usize).min(self.dots.ncols() - 1)
    }

    pub fn column(&self, x: &Scale, value: f64) -> usize {
        ((x.fraction(value) * self.gaps.len() as f64) as usize).min(self.gaps.len() - 1)
    }

    /// The points are evenly spaced, from left to right.
    pub fn add_line(&mut self, line: usize, points: ArrayView1<'_, Summary>, y: &Scale) {
        let mut previous = None;
        for (number, point) in points.iter().enumerate() {
            let column = (2 * number + 1) * self.gaps.len() / (2 * points.len());
            self.gaps[column] |= point.has_gaps();
            let here = (point.finite != 0)
                .then(|| (column, [point.least, point.most].map(|end| self.row(y, end))));
            here.into_iter().for_each(|stroke| self.add_stroke(line, stroke));
            if let Some(((left, left_rows), (right, right_rows))) =
                std::mem::replace(&mut previous, here).zip(here)
            {
                // The line joins the nearest ends.
                let start = right_rows[0].clamp(left_rows[0], left_rows[1]);
                self.connect(
                    line,
                    [left, start],
                    [right, start.clamp(right_rows[0], right_rows[1])],
                );
            }
        }
    }

    pub fn add_stroke(&mut self, line: usize, (column, [low, high]): Stroke) {
        self.dots.slice_mut(s![column, low..=high]).fill(Some(line as u8));
    }

    /// Inks a straight line between two dots, each a column and a row.
    pub fn connect(&mut self, line: usize, from: [usize; 2], to: [usize; 2]) {
        let steps = from[0].abs_diff(to[0]).max(from[1].abs_diff(to[1])).max(1);
        for step in 0..=steps {
            let between =
                |axis: usize| (from[axis] * (steps - step) + to[axis] * step + steps / 2) / steps;
            self.dots[[between(0), between(1)]] = Some(line as u8);
        }
    }
}
