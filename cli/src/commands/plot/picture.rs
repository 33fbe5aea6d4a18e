//! A figure as a PNG picture.

use std::convert::Infallible;
use std::io::Write;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_9X15;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Alignment, Baseline, Text, TextStyleBuilder};
use ndarray::{Array2, s};

use super::figure::{Colour, Figure, GAP_COLOUR, Marks, Resolution, Shade};
use super::ink::COLOURS;
use super::ticks::Scale;
use crate::Result;

/// The most pixels that the values take.
const SIZE: [usize; 2] = [720, 450];
pub const RESOLUTION: Resolution = Resolution { dots: SIZE, columns: SIZE[0], rows: SIZE[1] };
const LETTER_WIDTH: usize = 9;
const TOP: usize = 60;
const BOTTOM: usize = 60;
const TICK: usize = 5;
const BAR_WIDTH: usize = 18;
const BLACK: Colour = [30, 30, 30];
const WHITE: Colour = [255; 3];

/// Pixels by row and column.
struct Canvas(Array2<Colour>);

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.0.ncols() as u32, self.0.nrows() as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, colour) in pixels {
            // A negative position wraps around to one that is also outside.
            if let Some(pixel) = self.0.get_mut([at.y as usize, at.x as usize]) {
                *pixel = [colour.r(), colour.g(), colour.b()];
            }
        }
        Ok(())
    }
}

impl Canvas {
    fn fill(&mut self, [x, y]: [usize; 2], [width, height]: [usize; 2], colour: Colour) {
        self.0.slice_mut(s![y..y + height, x..x + width]).fill(colour);
    }

    /// Fills an area inside a black frame, with a colour for each column and row of it.
    fn panel(
        &mut self,
        [x, y]: [usize; 2],
        [width, height]: [usize; 2],
        colour: impl Fn(usize, usize) -> Colour,
    ) {
        self.fill([x - 1, y - 1], [width + 2, height + 2], BLACK);
        for ((row, column), pixel) in
            self.0.slice_mut(s![y..y + height, x..x + width]).indexed_iter_mut()
        {
            *pixel = colour(column, row);
        }
    }

    fn text(&mut self, text: &str, [x, y]: [usize; 2], alignment: Alignment) {
        let letters = MonoTextStyle::new(&FONT_9X15, Rgb888::new(BLACK[0], BLACK[1], BLACK[2]));
        let style = TextStyleBuilder::new().alignment(alignment).baseline(Baseline::Middle).build();
        let Ok(_) =
            Text::with_text_style(text, Point::new(x as i32, y as i32), letters, style).draw(self);
    }
}

/// Cells are square, unless that would leave a long, thin array too narrow to see.
fn area(figure: &Figure) -> [usize; 2] {
    let Marks::Cells(cells, _) = &figure.marks else { return SIZE };
    let lens = [figure.x.ends, figure.y.ends].map(|[start, end]| (end - start).abs());
    let zoom = (SIZE[0] as f64 / lens[0]).min(SIZE[1] as f64 / lens[1]);
    let size = lens.map(|len| ((len * zoom).round() as usize).max(150));
    // A cell without a pixel might be the one with the spike.
    [size[0].max(cells.ncols()), size[1].max(cells.nrows())]
}

pub fn write(figure: &Figure, out: impl Write) -> Result<()> {
    let size @ [width, height] = area(figure);
    let colours =
        if let Marks::Cells(_, colours) = &figure.marks { colours.as_ref() } else { None };
    let vertical_ticks = |scale: &Scale| scale.ticks(height / 55);
    let widest = |scale: &Scale| {
        let labels = vertical_ticks(scale).into_iter().map(|(_, label)| label.len());
        LETTER_WIDTH * labels.max().unwrap_or(0).max(scale.name.len())
    };
    let left = widest(&figure.y) + 25;
    let names = if let Marks::Lines(ink) = &figure.marks { &ink.names[..] } else { &[] };
    let longest_name = names.iter().map(|name| LETTER_WIDTH * name.len()).max();
    let right = colours.map(widest).or(longest_name).map_or(45, |labels| BAR_WIDTH + labels + 45);
    let title_width = LETTER_WIDTH * figure.title.chars().count().min(150) + 20;
    let whole_width = (left + width + right).max(left + title_width).max(480);
    let mut canvas = Canvas(Array2::from_elem([TOP + height + BOTTOM, whole_width], WHITE));
    let row_at =
        |fraction: f64| TOP + (((1.0 - fraction) * height as f64) as usize).min(height - 1);

    draw_marks(&mut canvas, figure, [left, TOP], size);
    canvas.text(&figure.title, [left, 18], Alignment::Left);
    canvas.text(&figure.y.name, [left - 2 * TICK, TOP - 18], Alignment::Right);
    for (fraction, label) in vertical_ticks(&figure.y) {
        canvas.fill([left - TICK, row_at(fraction)], [TICK, 1], BLACK);
        canvas.text(&label, [left - 2 * TICK, row_at(fraction)], Alignment::Right);
    }
    for (fraction, label) in figure.x.ticks_within(width / LETTER_WIDTH) {
        let x = left + ((fraction * width as f64) as usize).min(width - 1);
        canvas.fill([x, TOP + height], [1, TICK], BLACK);
        canvas.text(&label, [x, TOP + height + 16], Alignment::Center);
    }
    canvas.text(&figure.x.name, [left + width / 2, TOP + height + 42], Alignment::Center);
    if let Some(scale) = colours {
        let x = left + width + 20;
        let level = |row: usize| 1.0 - (row as f64 + 0.5) / height as f64;
        canvas.panel([x, TOP], [BAR_WIDTH, height], |_, row| Shade::of_level(level(row)).colour());
        canvas.text(&scale.name, [x, TOP - 18], Alignment::Left);
        for (fraction, label) in vertical_ticks(scale) {
            canvas.fill([x + BAR_WIDTH, row_at(fraction)], [TICK, 1], BLACK);
            canvas.text(&label, [x + BAR_WIDTH + 2 * TICK, row_at(fraction)], Alignment::Left);
        }
    }
    for (line, (name, colour)) in names.iter().zip(COLOURS).enumerate() {
        let [x, y] = [left + width + 20, TOP + 8 + 22 * line];
        canvas.fill([x, y - 1], [BAR_WIDTH, 3], colour);
        canvas.text(name, [x + BAR_WIDTH + 2 * TICK, y], Alignment::Left);
    }
    if let Some(gaps) = figure.gaps() {
        let x = left + width.saturating_sub(LETTER_WIDTH * gaps.len() + 18);
        canvas.fill([x, TOP - 23], [11, 11], GAP_COLOUR);
        canvas.text(&gaps, [x + 18, TOP - 18], Alignment::Left);
    }

    let mut encoder = png::Encoder::new(out, canvas.size().width, canvas.size().height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(canvas.0.into_raw_vec_and_offset().0.as_flattened())?;
    Ok(writer.finish()?)
}

fn draw_marks(
    canvas: &mut Canvas,
    figure: &Figure,
    corner: [usize; 2],
    size @ [width, height]: [usize; 2],
) {
    let (ink, extra) = match &figure.marks {
        Marks::Cells(cells, _) => {
            let cell =
                |column, row| cells[[row * cells.nrows() / height, column * cells.ncols() / width]];
            return canvas.panel(corner, size, |column, row| cell(column, row).colour());
        }
        // A line is two pixels thick.
        Marks::Lines(ink) => (ink, 1),
        Marks::Bars(ink) => (ink, 0),
    };
    canvas.panel(corner, size, |column, row| {
        let from_bottom = height - 1 - row;
        let [columns, rows] = [column, from_bottom].map(|at| at.saturating_sub(extra)..=at);
        if from_bottom < 12 && ink.gaps[columns.clone()].contains(&true) {
            return GAP_COLOUR;
        }
        let near = ink.dots.slice(s![columns, rows]);
        near.iter().flatten().max().map_or(WHITE, |&line| COLOURS[usize::from(line)])
    });
}
