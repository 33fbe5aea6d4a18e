//! What the engine needs to know about an array that has been unpickled.
//!
//! Such an array keeps the layout that its dtype describes. Where NumPy has a pointer to an object,
//! it has a *cell*: eight bytes that name a value held elsewhere. So fields, slices and batches
//! select as they do in any array, and only the last step of a read looks at the values.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::{Cast, CastFailure, Plan, Rules};
use crate::error::Result;
use crate::format::DType;

/// The values that the cells of an array name.
pub(crate) trait Cells: Any + Debug + Send + Sync + RefUnwindSafe {
    /// Converts the value of each of `cells` to an item of `to`, which has no fields.
    fn convert(
        &self,
        cells: &[u8],
        to: &DType,
        rules: &Rules,
        out: &mut [u8],
    ) -> Result<(), CastFailure>;

    /// The bytes of a string, at their own length. A fixed width would make every string of an array
    /// cost as much as the longest.
    fn text(&self, cell: &[u8], cast: Cast) -> Result<&[u8]>;

    /// Whether the value is `None` or NaT, or is NaN and that is not to be kept.
    fn is_missing(&self, cell: &[u8], keeps_nan: bool) -> bool;

    /// The dtype without objects that holds `items` of `dtype`.
    fn plain_dtype(&self, dtype: &DType, items: &[u8], cast: Cast) -> Result<DType>;
}

pub(super) fn plan(cells: &Arc<dyn Cells>, from: &DType, to: &DType, rules: Rules) -> Plan {
    let (cells, to) = (cells.clone(), to.clone());
    Plan::identity(from.item_size())
        .then(to.item_size(), move |input, output, _| cells.convert(input, &to, &rules, output))
}
