//! Time values as NumPy prints them.

use super::{BaseUnit, NAT, TimeUnit, days_from_months, months_from_days};

/// ISO 8601, down to the unit.
pub(crate) fn date(ticks: i64, unit: TimeUnit) -> String {
    let base = unit.base();
    if ticks == NAT || base == BaseUnit::Generic {
        return span(ticks, unit);
    }
    let count = i128::from(ticks) * i128::from(unit.multiplier());
    let length = |base| TimeUnit::new(base, 1).attoseconds() as i128;
    let (days, attoseconds) = match base {
        BaseUnit::Year => (days_from_months(count * 12), 0),
        BaseUnit::Month => (days_from_months(count), 0),
        BaseUnit::Week => (count * 7, 0),
        _ => {
            let per_day = length(BaseUnit::Day) / length(base);
            (count.div_euclid(per_day), count.rem_euclid(per_day) * length(base))
        }
    };
    let months = months_from_days(days);
    let seconds = attoseconds / length(BaseUnit::Second);
    // Each part is shown if the unit is at most this long. Weeks are shown down to the day.
    let parts = [
        (BaseUnit::Month, '-', months.rem_euclid(12) + 1),
        (BaseUnit::Week, '-', days - days_from_months(months) + 1),
        (BaseUnit::Hour, 'T', seconds / 3600),
        (BaseUnit::Minute, ':', seconds / 60 % 60),
        (BaseUnit::Second, ':', seconds % 60),
    ];
    let mut text = format!("{:04}", 1970 + months.div_euclid(12));
    for (_, separator, value) in parts.iter().filter(|&&(unit, ..)| length(base) <= length(unit)) {
        text += &format!("{separator}{value:02}");
    }
    if length(base) < length(BaseUnit::Second) {
        let digits = (length(BaseUnit::Second) / length(base)).ilog10() as usize;
        text += &format!(".{:0digits$}", attoseconds % length(BaseUnit::Second) / length(base));
    }
    text
}

/// A count and its unit, such as `5 days`.
pub(crate) fn span(ticks: i64, unit: TimeUnit) -> String {
    let name = match unit.base() {
        _ if ticks == NAT => return "NaT".to_owned(),
        BaseUnit::Generic => "generic time unit".to_owned(),
        base if TimeUnit::new(base, 1).attoseconds()
            < TimeUnit::new(BaseUnit::Second, 1).attoseconds() =>
        {
            format!("{base:?}second")
        }
        base => format!("{base:?}"),
    };
    format!("{} {}s", i128::from(ticks) * i128::from(unit.multiplier()), name.to_lowercase())
}
