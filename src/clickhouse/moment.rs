//! Reading a date, a time or a time of day from a PHP value.

use std::cell::RefCell;

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime, Time},
    fmt::{strtime::BrokenDownTime, temporal::Pieces},
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use super::{decode::SECONDS_A_DAY, precise, values::parse_time};
use crate::zend::{Value, exception};

const NANOS: u32 = 1_000_000_000;

pub struct Moment {
    pub seconds: i64,
    pub nanoseconds: u32,
    /// Of its own time zone, which decides on what day it falls.
    offset: i64,
    /// It was text without an offset, and this is what that said.
    pub wall_clock: Option<DateTime>,
}

/// Finding a zone by its name costs more than reading a time.
#[inline(always)]
fn with_zone<T>(name: &str, read: impl FnOnce(&TimeZone) -> T) -> Option<T> {
    const REMEMBERED: usize = 16;
    thread_local!(static RECENT: RefCell<Vec<(String, TimeZone)>> = const { RefCell::new(Vec::new()) });
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, zone)) = recent.iter().find(|(known, _)| known == name) {
            return Some(read(zone));
        }
        recent.truncate(REMEMBERED);
        recent.insert(0, (name.to_owned(), TimeZone::get(name).ok()?));
        Some(read(&recent[0].1))
    })
}

/// `YYYY-MM-DD` or `YYYY-MM-DD HH:MM:SS`, at a quarter of the general parser's cost.
#[inline(always)]
fn usual_form(text: &[u8]) -> Option<DateTime> {
    let pair = |at: usize| {
        let (tens, ones) = (text[at].wrapping_sub(b'0'), text[at + 1].wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
    };
    let time = match text {
        [_, _, _, _, b'-', _, _, b'-', _, _] => Time::MIN,
        [_, _, _, _, b'-', _, _, b'-', _, _, b' ', _, _, b':', _, _, b':', _, _] => {
            Time::new(pair(11)?, pair(14)?, pair(17)?, 0).ok()?
        }
        _ => return None,
    };
    Some(Date::new(i16::from(pair(0)?) * 100 + i16::from(pair(2)?), pair(5)?, pair(8)?).ok()?.to_datetime(time))
}

/// The date and the time that the text begins with, and the rest.
fn split_text(text: &[u8]) -> Option<(DateTime, &[u8])> {
    let (date, length) = BrokenDownTime::parse_prefix("%Y-%m-%d", text).ok()?;
    let (date, rest) = (date.to_date().ok()?, &text[length..]);
    let clock = if let [b'T' | b't' | b' ', clock @ ..] = rest { clock } else { rest };
    let time = ["%H:%M:%S%.f", "%H:%M"].into_iter().find_map(|format| BrokenDownTime::parse_prefix(format, clock).ok());
    match time {
        Some((time, length)) => Some((date.to_datetime(time.to_time().ok()?), &clock[length..])),
        None => Some((date.into(), rest)),
    }
}

/// Since 1970, by the clocks that show it.
#[inline(always)]
fn seconds_of(time: DateTime) -> i64 {
    days_of(time.date()) * SECONDS_A_DAY
        + i64::from(time.hour()) * 3600
        + i64::from(time.minute()) * 60
        + i64::from(time.second())
}

#[inline(always)]
fn days_of(date: Date) -> i64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_secs() / SECONDS_A_DAY
}

impl Moment {
    /// From a `DateTimeInterface`, a Unix time, or text that starts with a date. Without an offset, that is read in the zone.
    #[inline]
    pub fn of(value: &Value, zone: &str) -> Option<Self> {
        if let Some(seconds) = value.long() {
            return Some(Self { seconds, nanoseconds: 0, offset: 0, wall_clock: None });
        }
        let Some(text) = value.as_bytes() else { return Self::of_object(value) };
        if let Some(time) = usual_form(text) {
            return Self::on_clocks(time, zone);
        }
        Self::of_text(value, text, zone)
    }

    #[inline(never)]
    fn of_text(value: &Value, text: &[u8], zone: &str) -> Option<Self> {
        // The parsers would take a leap second for the one before it.
        (text.get(4) == Some(&b'-') && text.get(16..19) != Some(b":60")).then_some(())?;
        match Pieces::parse(text) {
            Ok(pieces) if pieces.time_zone_annotation().is_none() => {
                let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
                match pieces.to_numeric_offset() {
                    Some(offset) => Some(Self::at(time, offset.seconds().into())),
                    None => Self::on_clocks(time, zone),
                }
            }
            _ => Self::of_free_text(value, zone),
        }
    }

    #[inline(always)]
    fn at(time: DateTime, offset: i64) -> Self {
        Self {
            seconds: seconds_of(time) - offset,
            nanoseconds: time.subsec_nanosecond() as u32,
            offset,
            wall_clock: None,
        }
    }

    /// A time comes twice when the clocks go back, and ClickHouse takes the first. `None` for one that they skip.
    #[inline(always)]
    fn on_clocks(time: DateTime, zone: &str) -> Option<Self> {
        match with_zone(zone, |zone| zone.to_ambiguous_timestamp(time).offset())? {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
                Some(Self { wall_clock: Some(time), ..Self::at(time, offset.seconds().into()) })
            }
            AmbiguousOffset::Gap { .. } => None,
        }
    }

    /// PHP reads what follows the time, such as "pm" or a zone's name. That may not change the date.
    #[cold]
    fn of_free_text(value: &Value, zone: &str) -> Option<Self> {
        let (time, rest) = split_text(value.as_bytes()?)?;
        if rest.trim_ascii().is_empty() {
            return Self::on_clocks(time, zone);
        }
        let moment = Self::of_object(&exception::catch(parse_time(value.clone(), zone)).ok()?)?;
        let hours = if rest.trim_ascii().eq_ignore_ascii_case(b"pm") && time.hour() < 12 { 12 } else { 0 };
        let time = time.checked_add(SignedDuration::from_hours(hours)).ok()?;
        Some(Self::at(time, moment.offset)).filter(|read| read.seconds == moment.seconds)
    }

    /// As `of`. For a date, the server also reads 20240229 as one, and not as a Unix time.
    #[inline]
    pub fn of_date(value: &Value) -> Option<Self> {
        let digits = value.as_bytes().filter(|text| text.len() == 8).and_then(|_| value.text().parse().ok());
        let digits = value.long().or(digits).filter(|digits| (10_000_000..100_000_000).contains(digits));
        let date =
            |digits: i64| Date::new((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8).ok();
        match digits.and_then(date).map(DateTime::from).or_else(|| usual_form(value.as_bytes()?)) {
            Some(time) => Some(Self::at(time, 0)),
            None => Self::of(value, "UTC"),
        }
    }

    #[inline]
    pub fn of_object(time: &Value) -> Option<Self> {
        let date = time.date()?;
        let day = Date::new(date.year.try_into().ok()?, date.month as i8, date.day as i8).ok()?;
        Some(Self {
            seconds: date.seconds,
            nanoseconds: u32::try_from(date.microseconds * 1000 + precise::digits_of(time)).ok()?,
            offset: days_of(day) * SECONDS_A_DAY + date.second_of_day - date.seconds,
            wall_clock: None,
        })
    }

    /// The same instant, as the clocks of that zone show it.
    pub fn in_zone(&self, zone: &str) -> Option<DateTime> {
        let second = Timestamp::from_second(self.seconds).ok()?;
        with_zone(zone, |zone| zone.to_datetime(second))
    }

    pub fn date(&self) -> Option<Date> {
        Some(Offset::UTC.to_datetime(Timestamp::from_second(self.days().checked_mul(SECONDS_A_DAY)?).ok()?).date())
    }

    #[inline]
    pub fn days(&self) -> i64 {
        self.seconds.saturating_add(self.offset).div_euclid(SECONDS_A_DAY)
    }

    /// Whether a `Date` holds all of it.
    pub fn is_date(&self) -> bool {
        self.nanoseconds == 0 && self.offset == 0 && self.seconds % SECONDS_A_DAY == 0
    }

    /// In units of so many digits after the point, of which there are at most nine.
    #[inline]
    pub fn ticks(&self, digits: u32) -> i128 {
        let unit = 10_u32.pow(9 - digits);
        i128::from(self.seconds) * i128::from(NANOS / unit) + i128::from(self.nanoseconds / unit)
    }
}

/// For a `Time`, from seconds or from text such as `-100:30:00.25`. In units of so many digits after the point.
pub fn clock_ticks(value: &Value, digits: u32) -> Option<i64> {
    const LONGEST: i64 = 1000 * 3600;
    let per_second = 10_i64.pow(digits);
    let Some(text) = value.as_bytes() else {
        return value
            .long()
            .filter(|seconds| (1 - LONGEST..LONGEST).contains(seconds))
            .map(|seconds| seconds * per_second);
    };
    let number = |text: &[u8]| {
        text.iter().try_fold(0, |sum: i64, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')))
    };
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |text| (-1, text));
    let (hours, rest) = text.split_at(text.iter().take(4).position(|byte| *byte == b':').filter(|length| *length > 0)?);
    let (minutes, seconds, fraction) = match rest {
        [b':', _, _] => (&rest[1..], &[][..], &[][..]),
        [b':', _, _, b':', _, _] => (&rest[1..3], &rest[4..], &[][..]),
        [b':', _, _, b':', _, _, b'.', fraction @ ..] if fraction.len() <= 9 => (&rest[1..3], &rest[4..6], fraction),
        _ => return None,
    };
    let sixtieths = |text| number(text).filter(|count| *count < 60);
    let whole = number(hours)? * 3600 + sixtieths(minutes)? * 60 + sixtieths(seconds)?;
    Some(sign * (whole * per_second + number(fraction)? * per_second / 10_i64.pow(fraction.len() as u32)))
}
