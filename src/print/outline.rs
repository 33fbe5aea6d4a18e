//! Which items of an array are shown, and the brackets and lines around them.

const LINE_WIDTH: usize = 75;
/// NumPy shows all of an array up to this size, and otherwise the edges of each axis.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
/// An array with many short axes has too many items even at its edges, so fewer are shown.
const MAX_SHOWN: usize = 10_000;

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    /// How many indices are shown at its start, and at its end.
    head: usize,
    tail: usize,
}

/// Which items of an array of some shape are shown.
pub(crate) struct Outline {
    axes: Vec<Axis>,
}

impl Outline {
    pub fn whole(shape: &[usize]) -> Self {
        Self { axes: shape.iter().map(|&len| Axis { len, head: len, tail: 0 }).collect() }
    }

    pub fn new(shape: &[usize]) -> Self {
        let mut outline = Self::whole(shape);
        if outline.shown() > THRESHOLD {
            for axis in outline.axes.iter_mut().filter(|axis| axis.len > 2 * EDGE) {
                (axis.head, axis.tail) = (EDGE, EDGE);
            }
        }
        // First keep only both ends of an axis, and then only its start, until few enough are left.
        for (head, tail) in [(1, 1), (1, 0)] {
            for (number, &len) in shape.iter().enumerate() {
                if outline.shown() > MAX_SHOWN && len > head + tail {
                    outline.axes[number] = Axis { len, head, tail };
                }
            }
        }
        outline
    }

    /// The number of items shown.
    pub fn shown(&self) -> usize {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.head + axis.tail))
    }

    /// The position in C order of each item shown.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.shown()).map(|mut number| {
            let (mut position, mut stride) = (0, 1);
            for &Axis { len, head, tail } in self.axes.iter().rev() {
                let index = number % (head + tail);
                number /= head + tail;
                position += stride * if index < head { index } else { len - tail + (index - head) };
                stride *= len;
            }
            position
        })
    }

    /// Lays out the text of each item shown: on lines as `print` does, or else on one, with commas.
    pub fn arrange(&self, cells: &[String], on_lines: bool) -> String {
        match cells {
            [] => "[]".to_owned(),
            _ => self.arrange_axis(0, cells, on_lines),
        }
    }

    fn arrange_axis(&self, depth: usize, cells: &[String], on_lines: bool) -> String {
        let Some(&Axis { len, head, tail }) = self.axes.get(depth) else { return cells.concat() };
        let rows = cells.chunks(cells.len() / (head + tail));
        let mut words: Vec<String> =
            rows.map(|row| self.arrange_axis(depth + 1, row, on_lines)).collect();
        if head + tail < len {
            words.insert(head, "...".to_owned());
        }
        let (indent, axes_below) = (" ".repeat(depth + 1), self.axes.len() - depth - 1);
        let inside = match (on_lines, axes_below) {
            (false, _) => words.join(", "),
            (true, 0) => wrap(&words, &indent),
            (true, _) => words.join(&format!("{}{indent}", "\n".repeat(axes_below))),
        };
        format!("[{inside}]")
    }
}

/// Leaves room on each line for as many closing brackets as there are opening ones.
fn wrap(words: &[String], indent: &str) -> String {
    let room = LINE_WIDTH.saturating_sub(2 * indent.len());
    let (mut text, mut used) = (String::new(), 0);
    for word in words {
        let width = word.chars().count();
        if used != 0 && used + 1 + width > room {
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
            text += indent;
            used = 0;
        } else if used != 0 {
            text.push(' ');
            used += 1;
        }
        text += word;
        used += width;
    }
    text
}
