//! Scales, and round numbers to mark them with.

/// The values along one edge of a plot.
#[derive(Clone)]
pub struct Scale {
    pub name: String,
    /// The value at the left or the bottom, and at the other end.
    pub ends: [f64; 2],
    /// Whether only whole numbers are marked.
    pub is_whole: bool,
}

impl Scale {
    /// From `least` to `most`, and `margin` times that distance beyond each.
    pub fn of_values(name: &str, least: f64, most: f64, margin: f64) -> Self {
        let (least, most) = if least <= most { (least, most) } else { (0.0, 1.0) };
        let margin = if least == most {
            0.5f64.max(least.abs() * 1e-3)
        } else {
            most * margin - least * margin
        };
        let ends = [(least - margin).max(f64::MIN), (most + margin).min(f64::MAX)];
        Self { name: name.into(), ends, is_whole: false }
    }

    /// Where a value lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        // The distance between two finite numbers may overflow, but not that between their halves.
        let [start, end] = self.ends;
        (value / 2.0 - start / 2.0) / (end / 2.0 - start / 2.0)
    }

    /// As many marks as have room side by side in this many letters.
    pub fn ticks_within(&self, letters: usize) -> Vec<(f64, String)> {
        let widest = self.ticks(10).into_iter().map(|(_, label)| label.len()).max().unwrap_or(0);
        self.ticks((letters / (widest + 3)).min(10))
    }

    /// Up to about `most` marks, as their fractions and their labels.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let (low, high) = (self.ends[0].min(self.ends[1]), self.ends[0].max(self.ends[1]));
        let parts = most.max(2) as f64;
        let rough = (high / parts - low / parts).max(if self.is_whole { 1.0 } else { 1e-300 });
        let power = 10f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power);
        let (step_digit, first_digit) = (step.log10().floor(), high.max(-low).log10().floor());
        let label = |value: f64| match value {
            0.0 => "0".to_owned(),
            _ if (-4.0..7.0).contains(&first_digit) => {
                format!("{value:.*}", (-step_digit).max(0.0) as usize)
            }
            _ => format!(
                "{value:.*e}",
                (value.abs().log10().floor() - step_digit).clamp(0.0, 16.0) as usize
            ),
        };
        let values =
            (0..=parts as usize).map(|number| ((low / step).ceil() + number as f64) * step);
        values
            .filter(|&value| value <= high)
            .map(|value| (self.fraction(value), label(value)))
            .collect()
    }
}
