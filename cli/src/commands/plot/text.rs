//! A figure in the terminal: a line in Braille dots, and cells as coloured half blocks.

use std::io::{self, Write};

use ndarray::{Array2, ArrayView2, Axis};

use super::figure::{Colour, Figure, GAP_COLOUR, Marks, Resolution, Shade};
use super::ink::{COLOURS, Ink};
use super::ticks::Scale;

/// From dark to bright, where there are no colours.
const RAMP: [char; 10] = [' ', '.', ':', '-', '=', '+', '*', '#', '%', '@'];
const GAP: char = '×';
/// The columns for the labels beside the plot.
const MARGIN: usize = 14;

/// The characters that the values may take.
fn area() -> [usize; 2] {
    let (rows, columns) = console::Term::stdout().size();
    [
        usize::from(columns).saturating_sub(MARGIN).clamp(50, 200),
        usize::from(rows).saturating_sub(8).clamp(8, 40),
    ]
}

/// A character has two columns of dots, or with colours two halves that each have their own.
pub fn resolution() -> Resolution {
    let [width, height] = area();
    let rows = if console::colors_enabled() { 2 * height } else { height };
    Resolution { dots: [2 * width, 4 * height], columns: width, rows }
}

pub fn write(figure: &Figure, out: &mut dyn Write) -> io::Result<()> {
    let [mut width, height] = area();
    let lines = match &figure.marks {
        Marks::Cells(cells, _) => {
            // A character is about twice as high as it is wide.
            let lens = [figure.x.ends, figure.y.ends].map(|[start, end]| (end - start).abs());
            let square = (2.0 * height as f64 * lens[0] / lens[1]) as usize;
            width = square.max(20).clamp(cells.ncols(), width.max(cells.ncols()));
            cell_lines(cells, [width, height])
        }
        Marks::Lines(ink) | Marks::Bars(ink) => dot_lines(ink),
    };
    let mut labels = vec![String::new(); height];
    for (fraction, label) in figure.y.ticks(height / 3) {
        labels[(((1.0 - fraction) * height as f64) as usize).min(height - 1)] = label;
    }
    let margin = labels.iter().map(String::len).max().unwrap_or(0).max(figure.y.name.len());

    writeln!(out, "{}\n{:>margin$}", figure.title, figure.y.name)?;
    for (label, line) in labels.iter().zip(lines) {
        let edge = if label.is_empty() { '│' } else { '┤' };
        writeln!(out, "{label:>margin$} {edge}{}", line.trim_end_matches(' '))?;
    }
    let mut edge = vec!['─'; width];
    let under = tick_labels(&figure.x, width, |column| edge[column] = '┬');
    if let Marks::Lines(ink) = &figure.marks {
        for (pair, mark) in ink.gaps.chunks(2).zip(&mut edge) {
            if pair.contains(&true) {
                *mark = GAP;
            }
        }
    }
    let indent = " ".repeat(margin);
    writeln!(out, "{indent} └{}", String::from_iter(edge))?;
    writeln!(
        out,
        "{indent}  {under}\n{indent}  {:>1$}",
        figure.x.name,
        (width + figure.x.name.len()) / 2
    )?;
    if let Marks::Cells(_, Some(scale)) = &figure.marks {
        let bar = Array2::from_shape_fn([1, width], |(_, column)| {
            Shade::of_level((column as f64 + 0.5) / width as f64)
        });
        writeln!(out, "{:>margin$}  {}", scale.name, cell_lines(&bar, [width, 1]).concat())?;
        writeln!(out, "{indent}  {}", tick_labels(scale, width, drop))?;
    }
    if let Marks::Lines(ink @ Ink { names, .. }) = &figure.marks
        && !names.is_empty()
    {
        let entries =
            names.iter().enumerate().map(|(line, name)| format!("{} {name}", mark(ink, line, '━')));
        writeln!(out, "{indent}  {}", Vec::from_iter(entries).join("   "))?;
    }
    if let Some(gaps) = figure.gaps() {
        let mark = match figure.marks {
            Marks::Cells(..) if console::colors_enabled() => {
                half_blocks(GAP_COLOUR, GAP_COLOUR) + "\x1b[0m"
            }
            Marks::Bars(_) => "not counted:".into(),
            _ => GAP.into(),
        };
        writeln!(out, "{indent}  {mark} {gaps}")?;
    }
    Ok(())
}

/// A line with each label under its column, which is also handed to `mark`.
fn tick_labels(scale: &Scale, width: usize, mut mark: impl FnMut(usize)) -> String {
    let mut ticks = scale.ticks_within(width);
    ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut line = String::new();
    for (fraction, label) in ticks {
        let column = ((fraction * width as f64) as usize).min(width - 1);
        let start = column.saturating_sub(label.len() / 2);
        if line.is_empty() || start > line.len() {
            line = format!("{line:start$}{label}");
            mark(column);
        }
    }
    line
}

/// A character of a line. Several lines differ in colour, or without colours each has a letter.
fn mark(ink: &Ink, line: usize, dots: char) -> String {
    let [r, g, b] = COLOURS[line];
    match ink.names.len() {
        0 | 1 => dots.into(),
        _ if console::colors_enabled() => format!("\x1b[38;2;{r};{g};{b}m{dots}\x1b[0m"),
        _ => char::from(b'a' + line as u8).into(),
    }
}

/// A Braille character has two columns of four dots.
fn dot_lines(ink: &Ink) -> Vec<String> {
    const BITS_FROM_BOTTOM: [[u32; 4]; 2] = [[0x40, 0x04, 0x02, 0x01], [0x80, 0x20, 0x10, 0x08]];
    let character = |cell: ArrayView2<'_, Option<u8>>| {
        let inked = cell.indexed_iter().filter(|(_, line)| line.is_some());
        let dots: u32 = inked.map(|((column, row), _)| BITS_FROM_BOTTOM[column][row]).sum();
        let top = cell.iter().flatten().max().zip(char::from_u32(0x2800 + dots));
        top.map_or(" ".into(), |(&line, dots)| mark(ink, line.into(), dots))
    };
    let lines = ink.dots.axis_chunks_iter(Axis(1), 4).rev();
    lines.map(|line| line.axis_chunks_iter(Axis(0), 2).map(character).collect()).collect()
}

fn cell_lines(cells: &Array2<Shade>, [width, height]: [usize; 2]) -> Vec<String> {
    let line = |line: usize| {
        let cell = |column: usize, half: usize| {
            cells
                [[(2 * line + half) * cells.nrows() / (2 * height), column * cells.ncols() / width]]
        };
        if console::colors_enabled() {
            let blocks = (0..width)
                .map(|column| half_blocks(cell(column, 0).colour(), cell(column, 1).colour()));
            return blocks.collect::<String>() + "\x1b[0m";
        }
        let character = |column| match cell(column, 0) {
            Shade::Gap => GAP,
            Shade::Value(_, level) => {
                RAMP[((level * RAMP.len() as f64) as usize).min(RAMP.len() - 1)]
            }
        };
        (0..width).map(character).collect()
    };
    (0..height).map(line).collect()
}

fn half_blocks([r, g, b]: Colour, [lower_r, lower_g, lower_b]: Colour) -> String {
    format!("\x1b[38;2;{r};{g};{b};48;2;{lower_r};{lower_g};{lower_b}m▀")
}
