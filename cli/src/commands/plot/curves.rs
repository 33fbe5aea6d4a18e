//! Lines against an abscissa of their own, which need not be sorted or evenly spaced.

use ndarray::{Array2, ArrayView1, s};
use ndnpy::{AnyArray, Cast, Dataset, Kind};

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
    /// What to subtract from an abscissa of times or integers, which `f64` would round.
    pub x_origin: Option<i64>,
    pub y: Dataset,
    /// The columns of `y` to draw, and their names.
    pub lines: Vec<(usize, String)>,
}

impl Curves {
    /// Makes an abscissa of times, or of huge integers, count from its first value.
    pub fn counting_from_first(self) -> Result<Self> {
        let is_time = is_time(&self.x);
        if !is_time && self.x.dtype().kind() != Kind::Int {
            return Ok(self);
        }
        let first: AnyArray = self.x.read_slice(s![0, self.x_column])?;
        let x_origin = first.reader().cast(Cast::Lossy).read::<Option<i64>>()?;
        let (name, dtype) = (&self.x_name, self.x.dtype());
        let x_name = match x_origin {
            Some(_) if is_time => format!("{name} - {first}, in ticks of {dtype}"),
            None => return Ok(Self { x_origin: Some(0), ..self }),
            Some(origin) if origin.unsigned_abs() > 1 << 40 => format!("{name} - {origin}"),
            Some(_) => return Ok(self),
        };
        Ok(Self { x_name, x_origin, ..self })
    }

    fn for_each_row(&self, mut visit: impl FnMut(f64, ArrayView1<'_, f64>)) -> Result<()> {
        const ROWS: usize = 1 << 14;
        let mut x = self.x.clone().batches::<AnyArray>(ROWS)?;
        let mut y = self.y.clone().cast(Cast::Lossy).batches::<Array2<f64>>(ROWS)?;
        // Both are taken to their end, where a CRC is checked.
        while let (Some(x), Some(y)) = (x.next().transpose()?, y.next().transpose()?) {
            let x = x.reader().cast(Cast::Lossy).slice(s![.., self.x_column]);
            let x: Vec<f64> = match self.x_origin {
                None => x.read()?,
                Some(origin) => {
                    let from_origin = |at: i64| (i128::from(at) - i128::from(origin)) as f64;
                    x.read::<Vec<Option<i64>>>()?
                        .into_iter()
                        .map(|at| at.map_or(f64::NAN, from_origin))
                        .collect()
                }
            };
            x.into_iter().zip(y.rows()).for_each(|(x, row)| visit(x, row));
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

pub fn is_time(array: &Dataset) -> bool {
    matches!(array.dtype().kind(), Kind::DateTime(_) | Kind::TimeDelta(_))
}
