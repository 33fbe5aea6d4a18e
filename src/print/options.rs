//! How many values are printed, and with how many digits.

use super::Outline;

/// How many values are printed, and with how many digits: NumPy's `np.printoptions`.
///
/// ```
/// use ndnpy::{AnyArray, PrintOptions};
///
/// let thirds = AnyArray::new(&[1.0 / 3.0, 2.0 / 3.0])?;
/// let options = PrintOptions::new().precision(2).all(true);
/// assert_eq!(options.print(&thirds.reader())?, "[0.33 0.67]");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct PrintOptions {
    pub(super) precision: Option<u8>,
    all: bool,
}

impl PrintOptions {
    /// NumPy's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most digits after the point. The default is 8, and for a 0-d array as many as
    /// identify the value.
    pub fn precision(mut self, digits: u8) -> Self {
        self.precision = Some(digits);
        self
    }

    /// Leaves no value out: `threshold=sys.maxsize`. The text of all is then held in memory.
    pub fn all(mut self, all: bool) -> Self {
        self.all = all;
        self
    }

    pub(super) fn outline(self, shape: &[usize]) -> Outline {
        if self.all { Outline::whole(shape) } else { Outline::new(shape) }
    }
}
