//! The units of [`DateTime64`](crate::DateTime64) and [`TimeDelta64`](crate::TimeDelta64), as types.

use crate::format::BaseUnit;

mod sealed {
    pub trait Sealed {}
}

/// One of the types in this module.
pub trait Unit: sealed::Sealed + 'static {
    /// The same unit, as a value.
    const BASE: BaseUnit;
}

macro_rules! units {
    ($($name:ident = $base:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {}

        impl sealed::Sealed for $name {}

        impl Unit for $name {
            const BASE: BaseUnit = BaseUnit::$base;
        }
    )*};
}

units! {
    Years = Year, "NumPy's `Y`.";
    Months = Month, "NumPy's `M`.";
    Weeks = Week, "NumPy's `W`.";
    Days = Day, "NumPy's `D`.";
    Hours = Hour, "NumPy's `h`.";
    Minutes = Minute, "NumPy's `m`.";
    Seconds = Second, "NumPy's `s`.";
    Millis = Milli, "NumPy's `ms`.";
    Micros = Micro, "NumPy's `us`.";
    Nanos = Nano, "NumPy's `ns`, which pandas uses.";
    Picos = Pico, "NumPy's `ps`.";
    Femtos = Femto, "NumPy's `fs`.";
    Attos = Atto, "NumPy's `as`.";
    Generic = Generic, "No unit, as in a bare `<m8`.";
}
