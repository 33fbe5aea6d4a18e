//! The units of `datetime64` and `timedelta64`, and the calendar behind them.

use std::fmt;

/// The tick count that means "not a time".
pub(crate) const NAT: i64 = i64::MIN;

const SECOND: u128 = 1_000_000_000_000_000_000;
const DAY: u128 = 86_400 * SECOND;
/// The Gregorian calendar repeats after 400 years.
const ERA_DAYS: i128 = 146_097;
const ERA_MONTHS: i128 = 4_800;

/// A unit of time without a multiplier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BaseUnit {
    /// `Y`
    Year,
    /// `M`
    Month,
    /// `W`
    Week,
    /// `D`
    Day,
    /// `h`
    Hour,
    /// `m`
    Minute,
    /// `s`
    Second,
    /// `ms`
    Milli,
    /// `us`
    Micro,
    /// `ns`
    Nano,
    /// `ps`
    Pico,
    /// `fs`
    Femto,
    /// `as`
    Atto,
    /// No unit, as in a bare `<m8`.
    Generic,
}

/// Each unit with its code and length in attoseconds, which for years and months is the mean.
const UNITS: [(BaseUnit, &str, u128); 14] = [
    (BaseUnit::Year, "Y", ERA_DAYS as u128 * DAY / 400),
    (BaseUnit::Month, "M", ERA_DAYS as u128 * DAY / ERA_MONTHS as u128),
    (BaseUnit::Week, "W", 7 * DAY),
    (BaseUnit::Day, "D", DAY),
    (BaseUnit::Hour, "h", 3600 * SECOND),
    (BaseUnit::Minute, "m", 60 * SECOND),
    (BaseUnit::Second, "s", SECOND),
    (BaseUnit::Milli, "ms", 10u128.pow(15)),
    (BaseUnit::Micro, "us", 10u128.pow(12)),
    (BaseUnit::Nano, "ns", 10u128.pow(9)),
    (BaseUnit::Pico, "ps", 10u128.pow(6)),
    (BaseUnit::Femto, "fs", 10u128.pow(3)),
    (BaseUnit::Atto, "as", 1),
    (BaseUnit::Generic, "generic", 0),
];

/// The length of one tick, such as `10ms`: NumPy's `np.datetime_data(dtype)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimeUnit {
    base: BaseUnit,
    multiplier: u32,
}

impl TimeUnit {
    pub(crate) const fn new(base: BaseUnit, multiplier: u32) -> Self {
        Self { base, multiplier }
    }

    /// The `ms` of `10ms`.
    pub fn base(self) -> BaseUnit {
        self.base
    }

    /// The `10` of `10ms`.
    pub fn multiplier(self) -> u32 {
        self.multiplier
    }

    /// Zero for a generic unit.
    pub(crate) fn attoseconds(self) -> u128 {
        UNITS[self.base as usize].2 * u128::from(self.multiplier)
    }

    /// The months in a tick, for the units that have no fixed length.
    pub(crate) fn months(self) -> Option<i128> {
        match self.base {
            BaseUnit::Year => Some(12 * i128::from(self.multiplier)),
            BaseUnit::Month => Some(self.multiplier.into()),
            _ => None,
        }
    }

    /// Parses what stands between the brackets: `ns`, `10ms` or `s/4`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (text, divisor) = match text.split_once('/') {
            Some((text, divisor)) => (text, divisor.parse::<u32>().ok().filter(|&d| d != 0)?),
            None => (text, 1),
        };
        let code = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let multiplier: u32 = match &text[..text.len() - code.len()] {
            "" => 1,
            digits => digits.parse().ok()?,
        };
        let code = if code == "\u{3bc}s" { "us" } else { code };
        let own = UNITS.iter().position(|unit| unit.1 == code)?;
        if UNITS[own].0 == BaseUnit::Generic {
            return Some(Self::new(BaseUnit::Generic, 1));
        }
        // A divided unit becomes the first finer one of which it is a whole number. For this, NumPy
        // takes a month to have 30 days.
        let own_length = if UNITS[own].0 == BaseUnit::Month { 30 * DAY } else { UNITS[own].2 };
        let (base, parts) = UNITS[own..UNITS.len() - 1].iter().find_map(|&(base, _, length)| {
            let parts = (own_length / length).max(1);
            parts.is_multiple_of(divisor.into()).then(|| (base, parts / u128::from(divisor)))
        })?;
        let multiplier = i32::try_from(parts.checked_mul(multiplier.into())?).ok()?;
        Some(Self::new(base, multiplier.unsigned_abs()))
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.multiplier != 1 {
            write!(f, "{}", self.multiplier)?;
        }
        f.write_str(UNITS[self.base as usize].1)
    }
}

/// The day on which a month starts, both counted from January 1970.
pub(crate) fn days_from_months(months: i128) -> i128 {
    // Count from March of the year 0, so that a leap day is the last day of its year.
    let months = months + 1970 * 12 - 2;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    const MARCH_OF_0_TO_1970: i128 = 719_468;
    year * 365 + leap_days + (153 * month + 2) / 5 - MARCH_OF_0_TO_1970
}

/// The month in which a day lies, both counted from January 1970.
pub(crate) fn months_from_days(days: i128) -> i128 {
    // A guess from the mean length of a month is off by a few days at most, so by one month at most.
    let within_era = days.rem_euclid(ERA_DAYS) * ERA_MONTHS / ERA_DAYS;
    let guess = days.div_euclid(ERA_DAYS) * ERA_MONTHS + within_era;
    if days < days_from_months(guess) {
        guess - 1
    } else if days >= days_from_months(guess + 1) {
        guess + 1
    } else {
        guess
    }
}
