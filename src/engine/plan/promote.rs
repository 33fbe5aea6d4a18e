//! Which casts there are between dtypes, and which dtype holds the values of several.

use std::cmp::Reverse;

use super::{Cast, Plan, Rules};
use crate::format::{ByteOrder, DType, Kind};

impl DType {
    /// Whether `cast` allows items of this dtype to become items of `to`: NumPy's `np.can_cast`. A
    /// value may still be refused, as one that is too large is under [`Cast::Checked`].
    ///
    /// ```
    /// use ndnpy::{Cast, DType};
    ///
    /// let [short, long, float] = [DType::of::<i16>(), DType::of::<i64>(), DType::of::<f32>()];
    /// assert!(short.can_cast(&float, Cast::Lossless) && !long.can_cast(&float, Cast::Lossless));
    /// assert_eq!(DType::promote([&short, &DType::of::<u16>()]), Some(DType::of::<i32>()));
    /// ```
    pub fn can_cast(&self, to: &Self, cast: Cast) -> bool {
        Plan::new(self, to, &Rules { cast, ..Rules::default() }, &[]).is_ok()
    }

    /// The smallest dtype for the values of all of these, or `None` if there is none: NumPy's
    /// `np.result_type`. As there, a 64-bit integer with a float or with an integer of the other sign
    /// gives `f8`, which does not hold every value. [`can_cast`](Self::can_cast) has an example.
    pub fn promote<'a>(dtypes: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut seen = std::collections::HashSet::new();
        let distinct: Vec<&Self> = dtypes.into_iter().filter(|&dtype| seen.insert(dtype)).collect();
        match distinct[..] {
            [] => None,
            [only] => Some(only.clone()),
            _ => promote_distinct(&distinct),
        }
    }
}

fn promote_distinct(dtypes: &[&DType]) -> Option<DType> {
    let first = dtypes[0];
    if let Some((_, shape)) = first.subarray() {
        let items = dtypes.iter().map(|own| own.subarray().filter(|(_, own)| *own == shape));
        let items: Vec<&DType> = items.map(|own| Some(own?.0)).collect::<Option<_>>()?;
        return DType::array_of(DType::promote(items)?, shape.to_vec()).ok();
    }
    if first.kind() == Kind::Record {
        return promote_records(dtypes);
    }
    // Opaque bytes of two widths may mean anything, so padding would make neither the other.
    if dtypes.iter().any(|dtype| dtype.kind() == Kind::Void) {
        return None;
    }
    let mut candidates: Vec<DType> =
        dtypes.iter().map(|dtype| dtype.with_byte_order(ByteOrder::NATIVE)).collect();
    // Any width of text passes for lossless until a value is too long, so the widest goes first.
    let width = |dtype: &DType| dtype.item_size() / if dtype.kind() == Kind::Text { 4 } else { 1 };
    candidates.sort_by_key(|dtype| Reverse(width(dtype)));
    let has = |kind| dtypes.iter().any(|dtype| dtype.kind() == kind);
    if has(Kind::Text) {
        candidates = vec![DType::scalar(Kind::Text, width(&candidates[0]), None)?];
    }
    let wider: &[_] = match has(Kind::Complex) {
        true => &[(Kind::Complex, 8), (Kind::Complex, 16)],
        false => {
            &[(Kind::Int, 2), (Kind::Int, 4), (Kind::Int, 8), (Kind::Float, 4), (Kind::Float, 8)]
        }
    };
    let are_numbers = dtypes.iter().all(|dtype| dtype.kind().is_number());
    let mut wider =
        wider.iter().filter(|_| are_numbers).map(|&(kind, size)| DType::native(kind, size));
    candidates.extend(wider.clone());
    let holds_all = |to: &DType| dtypes.iter().all(|dtype| dtype.can_cast(to, Cast::Lossless));
    candidates.into_iter().find(holds_all).or_else(|| wider.next_back())
}

/// Records must have the same names in the same order.
fn promote_records(dtypes: &[&DType]) -> Option<DType> {
    let first = dtypes[0];
    let has_same_names = |other: &&DType| {
        other.kind() == Kind::Record
            && first
                .fields()
                .iter()
                .map(|own| own.name())
                .eq(other.fields().iter().map(|own| own.name()))
    };
    if !dtypes.iter().all(has_same_names) {
        return None;
    }
    let fields = first.fields().iter().enumerate().map(|(number, field)| {
        let dtype = DType::promote(dtypes.iter().map(|own| own.fields()[number].dtype()))?;
        Some(crate::format::Field { dtype, ..field.clone() })
    });
    DType::packed_record(fields.collect::<Option<_>>()?).ok()
}
