//! What a plot shows, apart from how it is drawn.

use ndarray::{Array2, Axis};
use ndnpy::{Cast, Dataset, Kind};

use super::ink::Ink;
use super::reduce::{Summary, reduce};
use super::ticks::Scale;
use crate::Result;
use crate::blocks::for_each_block;

pub type Colour = [u8; 3];

/// Marks NaN and infinity. The colour map has nothing like it.
pub const GAP_COLOUR: Colour = [230, 30, 60];
const HISTOGRAM_BINS: usize = 50;

pub struct Figure {
    pub title: String,
    pub x: Scale,
    pub y: Scale,
    pub marks: Marks,
    /// Of all the values.
    pub total: Summary,
}

pub enum Marks {
    Lines(Ink),
    Bars(Ink),
    /// Rows from the top, and for a heat map the scale of its colours.
    Cells(Array2<Shade>, Option<Scale>),
}

#[derive(Clone, Copy)]
pub enum Shade {
    /// NaN or infinity.
    Gap,
    /// A colour, and how bright it stands for, from 0 to 1.
    Value(Colour, f64),
}

impl Shade {
    pub fn of_level(level: f64) -> Self {
        Self::Value(colorous::VIRIDIS.eval_continuous(level).into_array(), level)
    }

    pub fn colour(self) -> Colour {
        if let Self::Value(colour, _) = self { colour } else { GAP_COLOUR }
    }
}

/// How much detail the output can show.
#[derive(Clone, Copy)]
pub struct Resolution {
    /// The width and the height, for lines and bars.
    pub dots: [usize; 2],
    pub rows: usize,
    pub columns: usize,
}

impl Resolution {
    /// Both axes shrink alike, unless one would then be too short to see.
    fn cells(self, [y, x]: [ArrayAxis; 2]) -> [(usize, usize); 2] {
        let zoom = (self.rows as f64 / y.len as f64).min(self.columns as f64 / x.len as f64);
        [(y, self.rows), (x, self.columns)].map(|(axis, most)| {
            axis.cells(((axis.len as f64 * zoom).round() as usize).clamp(most / 3, most))
        })
    }
}

/// An axis of what is plotted.
#[derive(Clone, Copy)]
pub struct ArrayAxis {
    /// Among the axes of the slice.
    pub position: usize,
    /// Among the axes of the whole array.
    pub number: usize,
    pub len: usize,
    /// The index of its first item in the whole array, and the distance to the next.
    pub first: f64,
    pub step: f64,
}

impl ArrayAxis {
    pub const LONE: Self = Self { position: 0, number: 0, len: 1, first: 0.0, step: 1.0 };

    fn scale(self) -> Scale {
        let ends = [-0.5, self.len as f64 - 0.5].map(|index| self.first + index * self.step);
        Scale { name: format!("axis {}", self.number), ends, is_whole: true }
    }

    /// The indices in the whole array, as the names of lines.
    pub fn names(self) -> Vec<String> {
        (0..self.len)
            .map(|index| format!("column {}", self.first + index as f64 * self.step))
            .collect()
    }

    /// With the first item at the top.
    fn downward_scale(self) -> Scale {
        let mut scale = self.scale();
        scale.ends.reverse();
        scale
    }

    fn cells(self, most: usize) -> (usize, usize) {
        (self.position, self.len.min(most))
    }
}

fn total<'a>(cells: impl IntoIterator<Item = &'a Summary>) -> Summary {
    cells.into_iter().fold(Summary::EMPTY, Summary::merge)
}

/// The median of the cells' middles, from which a spike stands out.
fn usual_value<'a>(cells: impl IntoIterator<Item = &'a Summary>) -> f64 {
    let cells = cells.into_iter().filter(|cell| cell.finite != 0);
    let mut middles: Vec<f64> = cells.map(|cell| cell.least / 2.0 + cell.most / 2.0).collect();
    let half = middles.len() / 2;
    if middles.is_empty() { 0.0 } else { *middles.select_nth_unstable_by(half, f64::total_cmp).1 }
}

impl Figure {
    /// A line for each index on `series`, or only one.
    pub fn lines(
        title: String,
        array: &Dataset,
        x: ArrayAxis,
        series: Option<ArrayAxis>,
        size: Resolution,
    ) -> Result<Self> {
        let axes = Vec::from_iter(
            [x.cells(size.dots[0])].into_iter().chain(series.map(|axis| axis.cells(axis.len))),
        );
        let points = reduce(array, &axes)?.remove_axis(Axis(2));
        let total = total(&points);
        let y = Scale::of_values("value", total.least, total.most, 0.04);
        let mut ink = Ink::new(size.dots, series.map(ArrayAxis::names).unwrap_or_default());
        for (number, points) in points.columns().into_iter().enumerate() {
            ink.add_line(number, points, &y);
        }
        Ok(Self { title, x: x.scale(), y, marks: Marks::Lines(ink), total })
    }

    pub fn heat_map(
        title: String,
        array: &Dataset,
        [x, y]: [ArrayAxis; 2],
        size: Resolution,
    ) -> Result<Self> {
        let grid = reduce(array, &size.cells([y, x]))?.remove_axis(Axis(2));
        let (total, usual) = (total(&grid), usual_value(&grid));
        let colours = Scale::of_values("value", total.least, total.most, 0.0);
        // A few gaps among values are marked, so that they are seen. Many would cover the values.
        let mixed = grid.iter().filter(|cell| cell.has_gaps() && cell.finite != 0).count();
        let are_few = mixed <= grid.len() / 20;
        let shade = |cell: &Summary| {
            let is_spike = cell.finite != 0
                && cell.outlier(usual) == total.outlier(usual)
                && total.outlier(usual) != usual;
            let is_gap = cell.nans + cell.infinite > cell.finite || (cell.has_gaps() && are_few);
            if is_gap && !is_spike {
                return Shade::Gap;
            }
            Shade::of_level(colours.fraction(cell.outlier(usual)))
        };
        let marks = Marks::Cells(grid.map(shade), Some(colours));
        Ok(Self { title, x: x.scale(), y: y.downward_scale(), marks, total })
    }

    pub fn image(
        title: String,
        array: &Dataset,
        [x, y, channels]: [ArrayAxis; 3],
        size: Resolution,
    ) -> Result<Self> {
        let is_integer = matches!(array.dtype().kind(), Kind::Int | Kind::UInt);
        let [rows, columns] = size.cells([y, x]);
        let grid = reduce(array, &[rows, columns, channels.cells(4)])?;
        let (total, usual) = (total(&grid), usual_value(&grid));
        // Values that fit neither of the usual ranges are stretched, rather than clipped.
        let white = if is_integer { 255.0 } else { 1.0 };
        let levels = match total.least >= 0.0 && total.most <= white {
            true => Scale::of_values("", 0.0, white, 0.0),
            false => Scale::of_values("", total.least, total.most, 0.0),
        };
        let cells = grid.map_axis(Axis(2), |pixel| {
            if pixel.iter().any(Summary::has_gaps) {
                return Shade::Gap;
            }
            let level = |channel: &Summary| levels.fraction(channel.outlier(usual));
            let alpha = pixel.get(3).map_or(1.0, level);
            let on_white = [0, 1, 2].map(|channel| level(&pixel[channel]) * alpha + 1.0 - alpha);
            Shade::Value(
                on_white.map(|level| (255.0 * level).round() as u8),
                on_white.iter().sum::<f64>() / 3.0,
            )
        });
        Ok(Self {
            title,
            x: x.scale(),
            y: y.downward_scale(),
            marks: Marks::Cells(cells, None),
            total,
        })
    }

    pub fn histogram(title: String, array: &Dataset, kind: Kind, size: Resolution) -> Result<Self> {
        let total = total(&reduce(array, &[])?);
        let (mut x, mut bins) =
            (Scale::of_values("value", total.least, total.most, 0.0), HISTOGRAM_BINS);
        // Each bin gets the same number of integers, or some would stand out for having one more.
        if matches!(kind, Kind::Bool | Kind::Int | Kind::UInt)
            && total.most.max(-total.least) < 1e15
        {
            let span = total.most - total.least + 1.0;
            let width = (span / bins as f64).ceil();
            bins = (span / width).ceil() as usize;
            x.ends = [0.0, bins as f64 * width].map(|end| total.least - 0.5 + end);
            x.is_whole = true;
        }
        let mut counts = vec![0; bins];
        for_each_block(array, |block, _| {
            let values = block.to_array::<f64>(Cast::Lossy)?.into_raw_vec_and_offset().0;
            for value in values.into_iter().filter(|value| value.is_finite()) {
                counts[((x.fraction(value) * bins as f64) as usize).min(bins - 1)] += 1;
            }
            Ok(())
        })?;
        let highest = counts.iter().copied().max().unwrap_or(0).max(1) as f64;
        let y = Scale { name: "count".into(), ends: [0.0, 1.04 * highest], is_whole: true };
        let marks = Marks::Bars(Ink::of_bars(size.dots, &counts, &y));
        Ok(Self { title, x, y, marks, total })
    }

    /// How many values are NaN or infinite, if any is.
    pub fn gaps(&self) -> Option<String> {
        let counts = [(self.total.nans, "NaN"), (self.total.infinite, "infinite")];
        let parts =
            counts.iter().filter(|part| part.0 != 0).map(|(count, what)| format!("{count} {what}"));
        Some(parts.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
    }
}
