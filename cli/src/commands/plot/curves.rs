//! Lines against an abscissa of their own, which need not be sorted or evenly spaced.

use ndarray::{Array2, ArrayView1};
use ndnpy::{Cast, Dataset};

use super::figure::{Figure, Marks, Resolution};
use super::ink::{Ink, Stroke};
use super::reduce::Summary;
use super::ticks::Scale;
use crate::Result;

/// More points than this are joined only if they are sorted. Lines back and forth would ink everything.
const MAX_UNSORTED: usize = 100_000;

pub struct Curves {
    /// A matrix whose column `x_column` is the abscissa, with as many rows as `y`.
    pub x: Dataset,
    pub x_column: usize,
    pub x_name: String,
    pub y: Dataset,
    /// The columns of `y` to draw, and their names.
    pub lines: Vec<(usize, String)>,
}

impl Curves {
    fn for_each_row(&self, mut visit: impl FnMut(f64, ArrayView1<'_, f64>)) -> Result<()> {
        const ROWS: usize = 1 << 14;
        let [x, y] = [&self.x, &self.y]
            .map(|array| array.clone().cast(Cast::Lossy).batches::<Array2<f64>>(ROWS));
        let (mut x, mut y) = (x?, y?);
        // Both are taken to their end, where a CRC is checked.
        while let (Some(x), Some(y)) = (x.next().transpose()?, y.next().transpose()?) {
            x.column(self.x_column).iter().zip(y.rows()).for_each(|(&x, row)| visit(x, row));
        }
        Ok(())
    }

    /// The values are read twice, first for their ranges.
    pub fn figure(self, title: String, size: Resolution) -> Result<Figure> {
        let (mut along, mut total) = (Summary::EMPTY, Summary::EMPTY);
        let (mut rises, mut falls) = (true, true);
        self.for_each_row(|x, row| {
            if x.is_finite() {
                (rises, falls) = (rises && x >= along.most, falls && x <= along.least);
            }
            along.add(x);
            // A value without a place counts as the gap that its abscissa is.
            self.lines
                .iter()
                .for_each(|&(column, _)| total.add(if x.is_finite() { row[column] } else { x }));
        })?;
        let x = Scale::of_values(&self.x_name, along.least, along.most, 0.0);
        let y = Scale::of_values("value", total.least, total.most, 0.04);
        let is_joined = rises || falls || self.y.len() <= MAX_UNSORTED;
        let names = self.lines.iter().map(|(_, name)| name.clone()).filter(|name| !name.is_empty());
        let mut ink = Ink::new(size.dots, names.collect());
        let mut pens = vec![Pen::default(); self.lines.len()];
        self.for_each_row(|at, row| {
            for (line, (pen, &(column, _))) in pens.iter_mut().zip(&self.lines).enumerate() {
                let is_drawn = at.is_finite() && row[column].is_finite();
                if !(is_drawn && is_joined) {
                    pen.lift(line, &mut ink);
                }
                let dot = [ink.column(&x, at), ink.row(&y, row[column])];
                if is_drawn {
                    pen.move_to(dot, line, &mut ink);
                } else if at.is_finite() {
                    ink.gaps[dot[0]] = true;
                }
            }
        })?;
        pens.iter_mut().enumerate().for_each(|(line, pen)| pen.lift(line, &mut ink));
        Ok(Figure { title, x, y, marks: Marks::Lines(ink), total })
    }
}

/// Where a line has got to, and what it has covered in that column. Inking that only on leaving the
/// column keeps the cost of a point constant.
#[derive(Clone, Copy, Default)]
struct Pen(Option<([usize; 2], Stroke)>);

impl Pen {
    fn move_to(&mut self, dot @ [column, row]: [usize; 2], line: usize, ink: &mut Ink) {
        let rows = match self.0 {
            Some((_, (own, [low, high]))) if own == column => [low.min(row), high.max(row)],
            Some((last, stroke)) => {
                ink.add_stroke(line, stroke);
                ink.connect(line, last, dot);
                [row; 2]
            }
            None => [row; 2],
        };
        self.0 = Some((dot, (column, rows)));
    }

    fn lift(&mut self, line: usize, ink: &mut Ink) {
        self.0.take().into_iter().for_each(|(_, stroke)| ink.add_stroke(line, stroke));
    }
}
