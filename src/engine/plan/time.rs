//! Plans between units of time, and between time values and their tick counts.

use super::{Cast, CastFailure, Context, Plan};
use crate::error::{Hint, Result, error};
use crate::format::{BaseUnit, DType, Kind, NAT, TimeUnit, days_from_months, months_from_days};

const DAYS: TimeUnit = TimeUnit::new(BaseUnit::Day, 1);

/// Multiplication by a fraction in lowest terms.
#[derive(Clone, Copy)]
struct Ratio {
    times: i128,
    per: i128,
}

impl Ratio {
    /// From ticks of one length to ticks of another. Neither may be zero.
    fn new(from: u128, to: u128) -> Self {
        let (mut divisor, mut rest) = (from, to);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        Self { times: (from / divisor) as i128, per: (to / divisor) as i128 }
    }

    /// Rounds down, as NumPy does, and says whether nothing was lost.
    fn apply(self, ticks: i128) -> Option<(i128, bool)> {
        let product = ticks.checked_mul(self.times)?;
        if self.per == 1 {
            return Some((product, true));
        }
        let quotient = product.div_euclid(self.per);
        Some((quotient, quotient * self.per == product))
    }
}

/// A change of unit.
#[derive(Clone, Copy)]
pub(crate) struct Rescale {
    /// The months in an old tick, if dates go from months or years to a unit of fixed length.
    from_months: Option<i128>,
    /// The months in a new tick, if dates go the other way.
    to_months: Option<i128>,
    ratio: Ratio,
    /// The least cast that allows it.
    pub needs: Cast,
}

impl Rescale {
    /// `dates` says that the values are points in the calendar, not spans.
    pub fn new(from: TimeUnit, to: TimeUnit, dates: bool) -> Option<Self> {
        if from == to || from.base() == BaseUnit::Generic {
            let needs = if from == to { Cast::Exact } else { Cast::Lossless };
            return Some(Self {
                from_months: None,
                to_months: None,
                ratio: Ratio::new(1, 1),
                needs,
            });
        }
        if from.attoseconds() == 0 || to.attoseconds() == 0 {
            return None;
        }
        // Months differ in length, so dates that enter or leave them are converted by way of days.
        let changes_calendar = from.months().is_some() != to.months().is_some();
        let months = |unit: TimeUnit| unit.months().filter(|_| changes_calendar && dates);
        let length = |unit| if months(unit).is_some() { DAYS } else { unit }.attoseconds();
        let ratio = Ratio::new(length(from), length(to));
        let needs = if changes_calendar && !dates {
            // A span of months has no length in days, except on average.
            Cast::Lossy
        } else if ratio.per == 1 && months(to).is_none() {
            Cast::Lossless
        } else {
            Cast::Checked
        };
        Some(Self { from_months: months(from), to_months: months(to), ratio, needs })
    }

    /// The new ticks and whether they are exact, or `None` on overflow.
    pub fn apply(self, ticks: i128) -> Option<(i128, bool)> {
        let ticks = self.from_months.map_or(ticks, |months| days_from_months(ticks * months));
        let (ticks, exact) = self.ratio.apply(ticks)?;
        let Some(months) = self.to_months else { return Some((ticks, exact)) };
        let periods = months_from_days(ticks).div_euclid(months);
        Some((periods, exact && days_from_months(periods * months) == ticks))
    }
}

/// `None` if no cast converts between the two.
pub(super) fn plan(from: &DType, to: &DType, context: Context<'_>) -> Result<Option<Plan>> {
    let reorder = || Plan::identity(8).then_swap(8, from.is_swapped() != to.is_swapped());
    let rescale = match (from.kind(), to.kind()) {
        (Kind::DateTime(from), Kind::DateTime(to)) => Rescale::new(from, to, true),
        (Kind::TimeDelta(from), Kind::TimeDelta(to)) => Rescale::new(from, to, false),
        (Kind::Int, _) | (_, Kind::Int) if from.item_size() == to.item_size() => {
            return context.cast(from, to, Cast::Checked).map(|_| Some(reorder()));
        }
        _ => None,
    };
    let Some(rescale) = rescale else { return Ok(None) };
    let cast = context.cast(from, to, rescale.needs)?;
    if rescale.needs == Cast::Exact {
        return Ok(Some(reorder()));
    }
    let (from_dtype, to_dtype) = (from.clone(), to.clone());
    let convert = move |ticks: i64| {
        if ticks == NAT {
            return Ok(NAT);
        }
        let value = format_args!("the value {ticks} of {from_dtype}");
        // The least `i64` means NaT, so a result that reaches it has overflowed too.
        let in_range = |new: i128| i64::try_from(new).is_ok_and(|new| new != NAT);
        match rescale.apply(ticks.into()).filter(|&(new, _)| in_range(new)) {
            Some((new, exact)) if exact || cast == Cast::Lossy => Ok(new as i64),
            Some(_) => Err(error!(Value, "{value} does not fit {to_dtype}, and would round down")
                .with_hint(Hint::Cast(Cast::Lossy))),
            None => Err(error!(Value, "{value} overflows {to_dtype}; use a coarser unit")),
        }
    };
    let plan =
        Plan::identity(8).then_swap(8, from.is_swapped()).then(8, move |input, output, _| {
            let pairs = input.as_chunks().0.iter().zip(output.as_chunks_mut().0);
            for (item, (old, new)) in pairs.enumerate() {
                let ticks = convert(i64::from_ne_bytes(*old));
                *new = ticks.map_err(|error| CastFailure { item, error })?.to_ne_bytes();
            }
            Ok(())
        });
    Ok(Some(plan.then_swap(8, to.is_swapped())))
}
