//! How far apart two numbers are, and whether that is too far.

use num_complex::Complex;

use crate::number::{self, Number, Real, times_power_of_two};

/// The outcome of comparing two values. The greatest one is reported.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Difference {
    /// Whether it is beyond the tolerance.
    pub counts: bool,
    /// False for objects that are only assumed to differ, because their values cannot be read.
    pub is_known: bool,
    /// Zero for values that are no numbers, and infinite if just one is NaN or infinite. It is
    /// `f64::MAX` for a finite error that is larger still.
    pub error: f64,
}

impl Difference {
    pub const NONE: Self = Self { counts: false, is_known: true, error: 0.0 };
    pub const UNEQUAL: Self = Self { counts: true, ..Self::NONE };
    const INFINITE: Self = Self { error: f64::INFINITY, ..Self::UNEQUAL };

    pub fn from_equality(is_equal: bool) -> Self {
        if is_equal { Self::NONE } else { Self::UNEQUAL }
    }

    pub fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Tolerance {
    /// Judges two unequal numbers by their distance and the magnitude of the second. Both are given
    /// in units of `2^scale`.
    fn judge(self, error: f64, magnitude: f64, scale: i32) -> bool {
        let absolute =
            if scale == 0 { self.absolute } else { times_power_of_two(self.absolute, -scale) };
        let relative = if magnitude == 0.0 { 0.0 } else { self.relative * magnitude };
        // A tiny error may have been rounded to zero, but the numbers are still unequal.
        error > absolute + relative || absolute + relative == 0.0
    }

    /// For two finite numbers that are known to be unequal.
    pub fn unequal(self, error: f64, magnitude: f64) -> Difference {
        Difference { counts: self.judge(error, magnitude, 0), is_known: true, error }
    }

    pub fn integers(self, a: i128, b: i128) -> Difference {
        if a == b {
            return Difference::NONE;
        }
        self.unequal(a.abs_diff(b) as f64, b.unsigned_abs() as f64)
    }

    pub fn floats(self, a: f64, b: f64) -> Difference {
        if a == b || (a.is_nan() && b.is_nan()) {
            Difference::NONE
        } else if a.is_finite() && b.is_finite() {
            let error = (a - b).abs();
            Difference { error: error.min(f64::MAX), ..self.unequal(error, b.abs()) }
        } else {
            Difference::INFINITE
        }
    }

    pub fn complex(self, a: Complex<f64>, b: Complex<f64>) -> Difference {
        let (error, magnitude) = ((a - b).norm(), b.norm());
        if a == b {
            Difference::NONE
        } else if error.is_finite() && magnitude.is_finite() {
            self.unequal(error, magnitude)
        } else {
            self.numbers(number::from_complex(a), number::from_complex(b))
        }
    }

    /// Works for all numbers, but is slower than the other methods.
    pub fn numbers(self, a: Number, b: Number) -> Difference {
        let is_nan = |number: Number| number.re == Real::NaN || number.im == Real::NaN;
        if a == b || (is_nan(a) && is_nan(b)) {
            return Difference::NONE;
        }
        let parts = [a.re, a.im, b.re, b.im];
        if parts.iter().any(|part| matches!(part, Real::Infinite { .. } | Real::NaN)) {
            return Difference::INFINITE;
        }
        // Scaling by the largest part brings long doubles into the range of `f64`.
        let scale = parts.into_iter().filter_map(Real::scale).max().unwrap_or(0);
        let magnitude =
            |number: Number, scale| number.re.scaled(scale).hypot(number.im.scaled(scale));
        let error = Complex { re: a.re.minus(b.re), im: a.im.minus(b.im) };
        Difference {
            counts: self.judge(magnitude(error, scale), magnitude(b, scale), scale),
            is_known: true,
            error: magnitude(error, 0).min(f64::MAX),
        }
    }
}
