//! The values of Python's `datetime` module, as ISO 8601 text and as NumPy's ticks.

use super::graph::{Id, Node};
use super::object::{Instance, Object, Origin};
use super::resolve::Resolver;
use crate::error::Result;
use crate::format::{BaseUnit, Kind, TimeUnit, days_from_months};

const DATE: &str = "datetime.date";
const TIME: &str = "datetime.time";
const DATETIME: &str = "datetime.datetime";
const TIMEDELTA: &str = "datetime.timedelta";
const TIMEZONE: &str = "datetime.timezone";
const ZONE_INFO: &str = "zoneinfo.ZoneInfo";

const MICROS_PER_SECOND: i128 = 1_000_000;
const SECONDS_PER_DAY: i128 = 86_400;

/// Python keeps the flag for a repeated hour in the top bit of the month or of the hour.
const WITHOUT_FOLD: u8 = 0x7f;

struct Date {
    year: u16,
    month: u8,
    day: u8,
}

impl Date {
    fn new([high, low, month, day]: [u8; 4]) -> Self {
        Self { year: u16::from_be_bytes([high, low]), month: month & WITHOUT_FOLD, day }
    }

    fn text(&self) -> String {
        format!("{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }

    /// Since 1970.
    fn days(&self) -> i128 {
        let months = (i128::from(self.year) - 1970) * 12 + i128::from(self.month) - 1;
        days_from_months(months) + i128::from(self.day) - 1
    }
}

/// The microseconds since midnight.
fn time_of_day([hour, minute, second, high, middle, low]: [u8; 6]) -> i128 {
    let seconds =
        (i128::from(hour & WITHOUT_FOLD) * 60 + i128::from(minute)) * 60 + i128::from(second);
    seconds * MICROS_PER_SECOND + i128::from(u32::from_be_bytes([0, high, middle, low]))
}

fn clock_text(micros: i128) -> String {
    let seconds = micros / MICROS_PER_SECOND;
    format!(
        "{:02}:{:02}:{:02}{}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        fraction(micros)
    )
}

fn fraction(micros: i128) -> String {
    match micros % MICROS_PER_SECOND {
        0 => String::new(),
        fraction => format!(".{fraction:06}"),
    }
}

fn span_micros([days, seconds, micros]: [i64; 3]) -> i128 {
    (i128::from(days) * SECONDS_PER_DAY + i128::from(seconds)) * MICROS_PER_SECOND
        + i128::from(micros)
}

fn span_text(micros: i128) -> String {
    let (sign, seconds) = (if micros < 0 { "-" } else { "" }, micros.abs() / MICROS_PER_SECOND);
    let (days, seconds) = (seconds / SECONDS_PER_DAY, seconds % SECONDS_PER_DAY);
    format!("{sign}P{days}DT{seconds}{}S", fraction(micros.abs()))
}

impl Resolver<'_> {
    /// `None` for any other class, and for a time in a zone of an unknown class.
    pub fn time_value(&mut self, class: &str, arguments: &[Id]) -> Result<Option<Object>> {
        if class == TIMEDELTA {
            return self.span_fields(arguments).map(|fields| self.span(fields)).transpose();
        }
        let (Some(class), [state, zone @ ..]) =
            ([DATE, TIME, DATETIME].into_iter().find(|&known| known == class), arguments)
        else {
            return Ok(None);
        };
        let Some(state) = self.bytes(*state)? else { return Ok(None) };
        let date = state.first_chunk().copied().map(Date::new);
        let clock = state.last_chunk().map(|&clock| clock_text(time_of_day(clock)));
        let mut text = match (class, state.len(), date, clock) {
            (DATE, 4, Some(date), _) => date.text(),
            (TIME, 6, _, Some(clock)) => clock,
            (DATETIME, 10, Some(date), Some(clock)) => format!("{}T{clock}", date.text()),
            _ => return Ok(None),
        };
        let mut arguments = vec![Object::Bytes(state.into_owned())];
        if let Some(&zone) = zone.first().filter(|&&zone| !matches!(self.graph[zone], Node::None)) {
            let Some((suffix, zone)) = self.zone(zone)? else { return Ok(None) };
            text += &suffix;
            arguments.push(zone);
        }
        self.instance(class, text.into(), Origin::Call(class, arguments)).map(Some)
    }

    fn span_fields(&self, arguments: &[Id]) -> Option<[i64; 3]> {
        let &[days, seconds, micros] = arguments else { return None };
        Some([self.graph.int(days)?, self.graph.int(seconds)?, self.graph.int(micros)?])
    }

    fn span(&mut self, fields: [i64; 3]) -> Result<Object> {
        let text = span_text(span_micros(fields));
        self.instance(
            TIMEDELTA,
            text.into(),
            Origin::Call(TIMEDELTA, fields.map(Object::Int).into()),
        )
    }

    /// What a time zone adds to the text of a time, and the zone to write back.
    pub fn zone(&mut self, id: Id) -> Result<Option<(String, Object)>> {
        let graph = self.graph;
        let Some(call) = graph.call(id) else { return Ok(None) };
        // `ZoneInfo` is rebuilt by a method, which the pickle gets with `getattr`.
        let owner = graph
            .call(call.callee)
            .and_then(|getattr| graph.global(*graph.signature(getattr).1.first()?));
        let (callee, arguments) = graph.signature(call);
        let offset = match (owner.unwrap_or(callee), arguments) {
            // The offset would take a database of zones, so the name stands in brackets: RFC 9557.
            (ZONE_INFO, &[key, ..]) => {
                let Some(key) = graph.text(key) else { return Ok(None) };
                return Ok(Some((format!("[{key}]"), self.made_from_text(ZONE_INFO, key)?)));
            }
            (TIMEZONE, &[offset, ..]) => {
                graph.call(offset).and_then(|span| self.span_fields(graph.signature(span).1))
            }
            ("pytz._UTC", []) => Some([0; 3]),
            ("pytz._p", &[_, seconds, _, _]) => graph.int(seconds).map(|seconds| [0, seconds, 0]),
            _ => None,
        };
        let Some(offset) = offset else { return Ok(None) };
        let (micros, span) = (span_micros(offset), self.span(offset)?);
        let clock = clock_text(micros.abs());
        let text = format!(
            "{}{}",
            if micros < 0 { '-' } else { '+' },
            clock.strip_suffix(":00").unwrap_or(&clock)
        );
        let zone =
            self.instance(TIMEZONE, text.clone().into(), Origin::Call(TIMEZONE, vec![span]))?;
        Ok(Some((text, zone)))
    }
}

impl Instance {
    /// A date, a time span or a date and time without a zone, as NumPy would hold it.
    pub(crate) fn ticks(&self) -> Option<(Kind, i64)> {
        let Origin::Call(class, arguments) = &self.origin else { return None };
        let micros = TimeUnit::new(BaseUnit::Micro, 1);
        let (kind, ticks) = match (*class, &arguments[..]) {
            (DATE, [Object::Bytes(state)]) => (
                Kind::DateTime(TimeUnit::new(BaseUnit::Day, 1)),
                Date::new(*state.first_chunk()?).days(),
            ),
            (DATETIME, [Object::Bytes(state)]) => {
                let midnight =
                    Date::new(*state.first_chunk()?).days() * SECONDS_PER_DAY * MICROS_PER_SECOND;
                (Kind::DateTime(micros), midnight + time_of_day(*state.last_chunk()?))
            }
            (TIMEDELTA, &[Object::Int(days), Object::Int(seconds), Object::Int(rest)]) => {
                (Kind::TimeDelta(micros), span_micros([days, seconds, rest]))
            }
            _ => return None,
        };
        Some((kind, ticks.try_into().ok()?))
    }
}
