//! Reading a date or a time from a PHP value.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::{
    decode::SECONDS_A_DAY,
    values::{DATE_TIME, parse_time},
};
use crate::zend::{Value, exception};

const NANOS: i128 = 1_000_000_000;

pub struct Moment {
    pub seconds: i64,
    nanoseconds: u32,
    /// Of its own time zone, which decides on what day it falls.
    offset: i64,
    /// It was text without an offset, and this is what that said.
    pub wall_clock: Option<NaiveDateTime>,
}

/// The date and the time that the text begins with, and the rest.
fn split_text(text: &str) -> Option<(NaiveDateTime, &str)> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok().filter(|_| text.find('-') == Some(4))?;
    let clock = rest.strip_prefix(['T', 't', ' ']).unwrap_or(rest);
    let time =
        ["%H:%M:%S%.f", "%H:%M"].into_iter().find_map(|format| NaiveTime::parse_and_remainder(clock, format).ok());
    Some(time.map_or((date.into(), rest), |(time, rest)| (date.and_time(time), rest)))
}

impl Moment {
    /// From a `DateTimeInterface`, a Unix time, or text that starts with a date. Without an offset, that is read in the zone.
    /// `None` for anything else. A date's own method may have left an exception pending then.
    pub fn of(value: &Value, zone: &str) -> Option<Self> {
        if let Some(seconds) = value.long() {
            return Some(Self { seconds, nanoseconds: 0, offset: 0, wall_clock: None });
        }
        let Some(text) = value.as_bytes() else { return Self::of_object(value) };
        let (wall_clock, rest) = split_text(str::from_utf8(text).ok()?)?;
        let time = exception::catch(parse_time(value.clone(), zone)).ok()?;
        let moment = Self::of_object(&time)?;
        // PHP keeps six digits. It also moves a time on that the clocks have skipped, and lets more text change the date.
        let nanoseconds = if moment.nanoseconds / 1000 == wall_clock.nanosecond() / 1000 {
            wall_clock.nanosecond()
        } else {
            moment.nanoseconds
        };
        let moment = Self { nanoseconds, wall_clock: rest.trim().is_empty().then_some(wall_clock), ..moment };
        let hours = if rest.trim().eq_ignore_ascii_case("pm") && wall_clock.hour() < 12 { 12 } else { 0 };
        (moment.local_time() == Some(wall_clock + chrono::TimeDelta::hours(hours))).then_some(())?;
        if moment.wall_clock.is_some() { moment.first_of_two(&time) } else { Some(moment) }
    }

    /// As `of`. For a date, the server also reads 20240229 as one, and not as a Unix time.
    pub fn of_date(value: &Value) -> Option<Self> {
        let digits = value.long().map_or_else(|| value.text(), |int| int.to_string());
        match NaiveDate::parse_from_str(&digits, "%Y%m%d").ok().filter(|_| digits.len() == 8) {
            Some(date) => Self::of(&date.to_string().as_str().into(), "UTC"),
            None => Self::of(value, "UTC"),
        }
    }

    /// A time comes twice when the clocks go back. ClickHouse takes the first, and PHP may take the second.
    fn first_of_two(self, time: &Value) -> Option<Self> {
        let offset_at = |seconds: i64| {
            time.call_method("settimestamp", &[seconds.into()]).ok()?.call_method("getoffset", &[]).ok()?.long()
        };
        let offset = offset_at(self.seconds - SECONDS_A_DAY)?;
        let seconds = self.seconds + self.offset - offset;
        Some(if seconds < self.seconds && offset_at(seconds)? == offset {
            Self { seconds, offset, ..self }
        } else {
            self
        })
    }

    fn of_object(time: &Value) -> Option<Self> {
        let text = time.is_a(&DATE_TIME).then(|| time.call_method("format", &["U u Z".into()]).ok())??.text();
        let mut numbers = text.split(' ').map(|number| number.parse::<i64>().ok());
        let (seconds, microseconds, offset) = (numbers.next()??, numbers.next()??, numbers.next()??);
        Some(Self {
            seconds,
            nanoseconds: u32::try_from(microseconds).ok()?.checked_mul(1000)?,
            offset,
            wall_clock: None,
        })
    }

    /// The same instant, as the clocks of that zone show it.
    pub fn in_zone(&self, zone: &str) -> Option<NaiveDateTime> {
        let time = exception::catch(parse_time("now".into(), zone))
            .ok()?
            .call_method("settimestamp", &[self.seconds.into()])
            .ok()?;
        Self { nanoseconds: self.nanoseconds, ..Self::of_object(&time)? }.local_time()
    }

    pub fn local_time(&self) -> Option<NaiveDateTime> {
        DateTime::from_timestamp(self.seconds.checked_add(self.offset)?, self.nanoseconds).map(|time| time.naive_utc())
    }

    pub fn days(&self) -> i64 {
        self.seconds.saturating_add(self.offset).div_euclid(SECONDS_A_DAY)
    }

    /// In units of so many digits after the point, of which there are at most nine.
    pub fn ticks(&self, digits: u32) -> i128 {
        (i128::from(self.seconds) * NANOS + i128::from(self.nanoseconds)).div_euclid(10_i128.pow(9 - digits))
    }
}
