//! `datetime64` and `timedelta64` as elements.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::number::plain_element;
use super::units::Unit;
use super::{Decoder, Element, Encoder, Form, ViewElement, WritableElement};
use crate::engine::plan::{Cast, time::Rescale};
use crate::error::{Result, TimeError};
use crate::format::{BaseUnit, DType, Kind, NAT, TimeUnit, time_text};
use crate::sys::{Plain, tick_count};

tick_count! {
    /// A point in time, in ticks of `N` times the [unit](crate::units) `U` since 1970 began in UTC:
    /// NumPy's `datetime64`. `DateTime64<Millis, 10>` is `datetime64[10ms]`.
    ///
    /// A file in another unit is read with a [`Cast`]. Unlike in NumPy, NaT equals itself, and sorts
    /// first. Converting to or from [`SystemTime`] rounds down.
    ///
    /// ```
    /// use std::time::{Duration, SystemTime, UNIX_EPOCH};
    /// use ndnpy::{DateTime64, units::Days};
    ///
    /// let day = DateTime64::<Days>::from_ticks(20_000);
    /// assert_eq!(day.to_string(), "2024-10-04");
    /// assert_eq!(SystemTime::try_from(day)?, UNIX_EPOCH + Duration::from_secs(20_000 * 86_400));
    /// # Ok::<(), ndnpy::TimeError>(())
    /// ```
    pub struct DateTime64;
}

tick_count! {
    /// A span of time, in ticks of `N` times the [unit](crate::units) `U`: NumPy's `timedelta64`.
    ///
    /// A file in another unit is read with a [`Cast`]. Unlike in NumPy, NaT equals itself, and sorts
    /// first. Converting to or from [`Duration`] rounds down.
    ///
    /// ```
    /// use std::time::Duration;
    /// use ndnpy::{TimeDelta64, units::Millis};
    ///
    /// let span = TimeDelta64::<Millis, 10>::try_from(Duration::from_secs(2))?;
    /// assert_eq!(span.ticks(), Some(200));
    /// # Ok::<(), ndnpy::TimeError>(())
    /// ```
    pub struct TimeDelta64;
}

// The traits are implemented by hand, because a derive would require each of `U` too.
macro_rules! time_type {
    ($name:ident, $kind:ident, $text:path) => {
        impl<U: Unit, const N: u32> $name<U, N> {
            /// "Not a time", the missing value.
            pub const NAT: Self = Self::from_ticks(NAT);

            const UNIT: TimeUnit = {
                assert!(N <= i32::MAX as u32, "NumPy's multipliers end at 2^31 - 1");
                assert!(N == 1 || !matches!(U::BASE, BaseUnit::Generic), "`Generic` takes no multiplier");
                TimeUnit::new(U::BASE, N)
            };

            /// The value that is stored as `ticks`. `i64::MIN` is NaT.
            pub const fn from_ticks(ticks: i64) -> Self {
                Self { ticks, unit: PhantomData }
            }

            /// The number of ticks, or `None` for NaT.
            pub const fn ticks(self) -> Option<i64> {
                if self.is_nat() { None } else { Some(self.ticks) }
            }

            /// NumPy's `np.isnat`.
            pub const fn is_nat(self) -> bool {
                self.ticks == NAT
            }
        }

        plain_element!(
            [U: Unit, const N: u32] $name<U, N>,
            Kind::$kind(Self::UNIT),
            Self::PLAIN,
            |time: Self| time.ticks,
            Self::from_ticks
        );

        impl<U, const N: u32> Clone for $name<U, N> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<U, const N: u32> Copy for $name<U, N> {}

        /// Zero ticks, as in `np.zeros`.
        impl<U: Unit, const N: u32> Default for $name<U, N> {
            fn default() -> Self {
                Self::from_ticks(0)
            }
        }

        impl<U, const N: u32> PartialEq for $name<U, N> {
            fn eq(&self, other: &Self) -> bool {
                self.ticks == other.ticks
            }
        }

        impl<U, const N: u32> Eq for $name<U, N> {}

        impl<U, const N: u32> PartialOrd for $name<U, N> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<U, const N: u32> Ord for $name<U, N> {
            fn cmp(&self, other: &Self) -> Ordering {
                self.ticks.cmp(&other.ticks)
            }
        }

        impl<U, const N: u32> Hash for $name<U, N> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.ticks.hash(state);
            }
        }

        impl<U: Unit, const N: u32> fmt::Display for $name<U, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&$text(self.ticks, Self::UNIT))
            }
        }

        impl<U: Unit, const N: u32> fmt::Debug for $name<U, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}
time_type!(DateTime64, DateTime, time_text::date);
time_type!(TimeDelta64, TimeDelta, time_text::span);

const NANOS: TimeUnit = TimeUnit::new(BaseUnit::Nano, 1);
const OUT_OF_RANGE: TimeError = TimeError("the time value is out of the other type's range");

fn rescale(ticks: i128, from: TimeUnit, to: TimeUnit, dates: bool) -> Result<i128, TimeError> {
    let rescale = Rescale::new(from, to, dates);
    let rescale = rescale.filter(|rescale| rescale.needs != Cast::Lossy && from.attoseconds() != 0);
    let rescale = rescale.ok_or(TimeError("the unit has no fixed length"))?;
    Ok(rescale.apply(ticks).ok_or(OUT_OF_RANGE)?.0)
}

/// Whether the value is negative, and its size.
fn to_duration(
    ticks: Option<i64>,
    unit: TimeUnit,
    dates: bool,
) -> Result<(bool, Duration), TimeError> {
    let nanos = rescale(ticks.ok_or(TimeError("NaT is no time"))?.into(), unit, NANOS, dates)?;
    let (seconds, rest) =
        (nanos.unsigned_abs() / 1_000_000_000, nanos.unsigned_abs() % 1_000_000_000);
    Ok((nanos < 0, Duration::new(seconds.try_into().map_err(|_| OUT_OF_RANGE)?, rest as u32)))
}

fn from_nanos(nanos: i128, unit: TimeUnit, dates: bool) -> Result<i64, TimeError> {
    let ticks = i64::try_from(rescale(nanos, NANOS, unit, dates)?);
    ticks.ok().filter(|&ticks| ticks != NAT).ok_or(OUT_OF_RANGE)
}

impl<U: Unit, const N: u32> DateTime64<U, N> {
    /// Rounds down any time that converts to a [`SystemTime`], such as chrono's `DateTime` or jiff's
    /// `Timestamp` and `Zoned`. On Windows that keeps no less than 100 nanoseconds.
    ///
    /// ```
    /// use std::time::{Duration, SystemTime, UNIX_EPOCH};
    /// use ndnpy::{DateTime64, units::Seconds};
    ///
    /// let time = DateTime64::<Seconds>::from_time(UNIX_EPOCH + Duration::from_millis(1500))?;
    /// assert_eq!(time.to_time::<SystemTime>()?, UNIX_EPOCH + Duration::from_secs(1));
    /// # Ok::<(), ndnpy::TimeError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If this unit cannot count that far.
    pub fn from_time(time: impl Into<SystemTime>) -> Result<Self, TimeError> {
        time.into().try_into()
    }

    /// The same instant as any type that is made from a [`SystemTime`], such as chrono's `DateTime<Utc>`
    /// or jiff's `Timestamp`.
    ///
    /// # Errors
    ///
    /// For NaT, for a time that `T` or this system's `SystemTime` cannot hold, and for one over 250,000
    /// years from 1970.
    pub fn to_time<T: TryFrom<SystemTime>>(self) -> Result<T, TimeError> {
        // chrono panics a little beyond this.
        const MAX_DISTANCE: Duration = Duration::from_secs(250_000 * 31_556_952);
        let time = SystemTime::try_from(self)?;
        let distance = time.duration_since(UNIX_EPOCH).unwrap_or_else(|before| before.duration());
        if distance != to_duration(self.ticks(), Self::UNIT, true)?.1 {
            return Err(TimeError("this system's `SystemTime` is too coarse for the time value"));
        }
        if distance > MAX_DISTANCE {
            return Err(OUT_OF_RANGE);
        }
        T::try_from(time).map_err(|_| OUT_OF_RANGE)
    }
}

impl<U: Unit, const N: u32> TryFrom<SystemTime> for DateTime64<U, N> {
    type Error = TimeError;

    fn try_from(time: SystemTime) -> Result<Self, TimeError> {
        let nanos = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        from_nanos(nanos, Self::UNIT, true).map(Self::from_ticks)
    }
}

impl<U: Unit, const N: u32> TryFrom<DateTime64<U, N>> for SystemTime {
    type Error = TimeError;

    fn try_from(time: DateTime64<U, N>) -> Result<Self, TimeError> {
        match to_duration(time.ticks(), DateTime64::<U, N>::UNIT, true)? {
            (true, before) => UNIX_EPOCH.checked_sub(before),
            (false, after) => UNIX_EPOCH.checked_add(after),
        }
        .ok_or(OUT_OF_RANGE)
    }
}

impl<U: Unit, const N: u32> TryFrom<Duration> for TimeDelta64<U, N> {
    type Error = TimeError;

    fn try_from(span: Duration) -> Result<Self, TimeError> {
        from_nanos(span.as_nanos() as i128, Self::UNIT, false).map(Self::from_ticks)
    }
}

impl<U: Unit, const N: u32> TryFrom<TimeDelta64<U, N>> for Duration {
    type Error = TimeError;

    fn try_from(span: TimeDelta64<U, N>) -> Result<Self, TimeError> {
        match to_duration(span.ticks(), TimeDelta64::<U, N>::UNIT, false)? {
            (true, _) => Err(TimeError("a `Duration` cannot be negative")),
            (false, span) => Ok(span),
        }
    }
}
