//! Plans between units of time, and between time values and their tick counts.

use super::{Cast, CastFailure, Plan, Site};
use crate::error::{Result, error};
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
    /// For dates only: the months in a tick before, and after.
    months: (Option<i128>, Option<i128>),
    ratio: Ratio,
    /// The least cast that allows it.
    pub needs: Cast,
}

impl Rescale {
    /// `dates` says that the values are points in the calendar, not spans.
    pub fn new(from: TimeUnit, to: TimeUnit, dates: bool) -> Option<Self> {
        let mut months = (None, None);
        if from == to || from.base() == BaseUnit::Generic {
            let needs = if from == to { Cast::Exact } else { Cast::Lossless };
            return Some(Self { months, ratio: Ratio::new(1, 1), needs });
        }
        if from.attoseconds() == 0 || to.attoseconds() == 0 {
            return None;
        }
        let crosses = from.months().is_some() != to.months().is_some();
        if crosses && dates {
            months = (from.months(), to.months());
        }
        let length =
            |unit: TimeUnit, months: Option<i128>| months.map_or(unit, |_| DAYS).attoseconds();
        let ratio = Ratio::new(length(from, months.0), length(to, months.1));
        let needs = match () {
            // A span of months has no length in days, except on average.
            () if crosses && !dates => Cast::Lossy,
            () if ratio.per == 1 && months.1.is_none() => Cast::Lossless,
            () => Cast::Checked,
        };
        Some(Self { months, ratio, needs })
    }

    /// The new ticks and whether they are exact, or `None` on overflow.
    pub fn apply(self, ticks: i128) -> Option<(i128, bool)> {
        let ticks = self.months.0.map_or(ticks, |months| days_from_months(ticks * months));
        let (ticks, exact) = self.ratio.apply(ticks)?;
        let Some(months) = self.months.1 else { return Some((ticks, exact)) };
        let periods = months_from_days(ticks).div_euclid(months);
        Some((periods, exact && days_from_months(periods * months) == ticks))
    }
}

/// `None` if no cast converts between the two.
pub(super) fn plan(from: &DType, to: &DType, site: Site<'_>) -> Result<Option<Plan>> {
    let reorder = || Plan::identity(8).then_swap(8, from.is_swapped() != to.is_swapped());
    let rescale = match (from.kind(), to.kind()) {
        (Kind::DateTime(from), Kind::DateTime(to)) => Rescale::new(from, to, true),
        (Kind::TimeDelta(from), Kind::TimeDelta(to)) => Rescale::new(from, to, false),
        (Kind::Int, _) | (_, Kind::Int) if from.item_size() == to.item_size() => {
            return site.cast(from, to, Cast::Checked).map(|_| Some(reorder()));
        }
        _ => None,
    };
    let Some(rescale) = rescale else { return Ok(None) };
    let cast = site.cast(from, to, rescale.needs)?;
    if rescale.needs == Cast::Exact {
        return Ok(Some(reorder()));
    }
    let dtypes = (from.clone(), to.clone());
    let plan = Plan::identity(8).then_swap(8, from.is_swapped()).then(8, move |input, output, _| {
        for (item, (from, to)) in input.as_chunks().0.iter().zip(output.as_chunks_mut().0).enumerate() {
            let ticks = i64::from_ne_bytes(*from);
            let fitting = |(new, exact)| Some((i64::try_from(new).ok().filter(|&new| new != NAT)?, exact));
            let new = if ticks == NAT { Some((NAT, true)) } else { rescale.apply(ticks.into()).and_then(fitting) };
            let (old, wanted) = &dtypes;
            let error = match new {
                Some((new, exact)) if exact || cast == Cast::Lossy => {
                    *to = new.to_ne_bytes();
                    continue;
                }
                Some(_) => error!(Value, "the value {ticks} of {old} does not fit {wanted}; `.cast(Cast::Lossy)` rounds it down"),
                None => error!(Value, "the value {ticks} of {old} overflows {wanted}; use a coarser unit"),
            };
            return Err(CastFailure { item, error });
        }
        Ok(())
    });
    Ok(Some(plan.then_swap(8, to.is_swapped())))
}
