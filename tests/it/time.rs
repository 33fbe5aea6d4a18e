//! Dates and spans.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ndnpy::units::*;
use ndnpy::{AnyArray, Cast, DateTime64, TimeDelta64};

use crate::support::{
    array, native, npy, read, saved, saved_with, says, storing, unzip, with_native_order,
};

const TICKS: [i64; 5] = [0, 1, -1, 1234, i64::MIN];

#[test]
fn every_unit_has_a_type() {
    fn check<U: Unit, const N: u32>(name: &str) {
        let dates = TICKS.map(DateTime64::<U, N>::from_ticks);
        assert_eq!(saved(&dates), native(array(name)));
        assert_eq!(read::<Vec<DateTime64<U, N>>>(&array(name)), dates);
        assert!(dates[4].is_nat() && dates[4].ticks().is_none());
    }
    check::<Years, 1>("date_0_Y");
    check::<Months, 1>("date_1_M");
    check::<Weeks, 1>("date_2_W");
    check::<Days, 1>("date_3_D");
    check::<Hours, 1>("date_4_h");
    check::<Minutes, 1>("date_5_m");
    check::<Seconds, 1>("date_6_s");
    check::<Millis, 1>("date_7_ms");
    check::<Micros, 1>("date_8_us");
    check::<Nanos, 1>("date_9_ns");
    check::<Picos, 1>("date_10_ps");
    check::<Femtos, 1>("date_11_fs");
    check::<Attos, 1>("date_12_as");
    check::<Millis, 10>("date_13_10ms");
    assert_eq!(
        read::<Vec<TimeDelta64<Hours, 25>>>(&array("span_big")),
        TICKS.map(TimeDelta64::from_ticks)
    );
    assert_eq!(
        saved(&TICKS.map(TimeDelta64::<Generic>::from_ticks)),
        native(array("span_generic"))
    );
}

#[test]
fn units_convert_as_in_numpy() {
    let member = |name: String| unzip(include_bytes!("../../fixtures/times.npz"), &(name + ".npy"));
    for kind in ["M", "m"] {
        for source in ["Y", "3M", "W", "D", "7h", "s", "10ms"] {
            let from: AnyArray = read(&member(format!("{kind} {source}")));
            for target in ["Y", "M", "W", "D", "s", "ms"] {
                let converted =
                    saved_with(&storing(&format!("<{kind}8[{target}]")).cast(Cast::Lossy), &from);
                assert_eq!(
                    converted,
                    member(format!("{kind} {source} {target}")),
                    "{kind} {source} {target}"
                );
            }
        }
    }
}

#[test]
fn units_follow_the_cast_rules() {
    let (seconds, years) = (array("date_6_s"), array("date_0_Y"));
    says(
        npy(&seconds).read::<Vec<DateTime64<Millis>>>(),
        &["<M8[s]", &with_native_order("=M8[ms]"), "Cast::Lossless"],
    );
    let finer: Vec<DateTime64<Millis>> = npy(&seconds).cast(Cast::Lossless).read().unwrap();
    assert_eq!((finer[3].ticks(), finer[4]), (Some(1_234_000), DateTime64::NAT));
    says(npy(&seconds).cast(Cast::Lossless).read::<Vec<DateTime64<Days>>>(), &["Cast::Checked"]);
    says(
        npy(&seconds).cast(Cast::Checked).read::<Vec<DateTime64<Days>>>(),
        &["[1]", "Cast::Lossy"],
    );
    says(npy(&years).cast(Cast::Lossy).read::<Vec<DateTime64<Nanos>>>(), &["[3]", "overflows"]);
    says(npy(&seconds).cast(Cast::Lossy).read::<Vec<TimeDelta64<Seconds>>>(), &["DateTime64"]);
    says(
        npy(&array("span")).cast(Cast::Checked).read::<Vec<TimeDelta64<Months>>>(),
        &["Cast::Lossy"],
    );
    assert_eq!(npy(&seconds).cast(Cast::Checked).read::<Vec<i64>>().unwrap(), TICKS);
}

#[test]
fn the_standard_types_convert_both_ways() {
    let before = UNIX_EPOCH - Duration::from_millis(1500);
    assert_eq!(DateTime64::<Seconds>::try_from(before).unwrap().ticks(), Some(-2));
    assert_eq!(SystemTime::try_from(DateTime64::<Millis, 500>::from_ticks(-3)), Ok(before));
    assert_eq!(
        SystemTime::try_from(DateTime64::<Months>::from_ticks(2)),
        Ok(UNIX_EPOCH + Duration::from_secs(59 * 86_400))
    );
    assert_eq!(
        Duration::try_from(TimeDelta64::<Minutes>::from_ticks(2)),
        Ok(Duration::from_secs(120))
    );
    says(SystemTime::try_from(DateTime64::<Days>::NAT), &["NaT"]);
    says(SystemTime::try_from(DateTime64::<Years>::from_ticks(i64::MAX)), &["range"]);
    says(Duration::try_from(TimeDelta64::<Days>::from_ticks(-1)), &["negative"]);
    says(Duration::try_from(TimeDelta64::<Months>::from_ticks(1)), &["no fixed length"]);
    says(TimeDelta64::<Nanos>::try_from(Duration::MAX), &["range"]);
}

#[test]
fn a_time_that_other_crates_cannot_hold_is_an_error() {
    let day = |ticks| DateTime64::<Days>::from_ticks(ticks).to_time::<SystemTime>().ok();
    assert_eq!(day(-1), Some(UNIX_EPOCH - Duration::from_secs(86_400)));
    assert_eq!([day(i64::MIN), day(100_000_000), day(-100_000_000)], [None; 3]);
}
