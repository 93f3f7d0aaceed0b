//! Reading integers, floats and decimals from PHP values, and writing them in so many bytes.

use super::decode::Wide;
use crate::zend::Value;

#[inline]
pub fn parsed<T: std::str::FromStr>(value: &Value) -> Option<T> {
    str::from_utf8(value.as_bytes()?).ok()?.parse().ok()
}

/// Text with digits that overflows is no infinity.
#[inline]
pub fn float_of(value: &Value) -> Option<f64> {
    let from_text = || {
        parsed(value)
            .filter(|float: &f64| float.is_finite() || !value.text().contains(|digit: char| digit.is_ascii_digit()))
    };
    value.double().or_else(|| value.long().map(|int| int as f64)).or_else(from_text)
}

#[inline(always)]
pub fn put_int(out: &mut Vec<u8>, number: i64, bytes: usize, signed: bool) -> Option<()> {
    let above = if bytes < 8 { number >> (8 * bytes - usize::from(signed)) } else { number >> 63 };
    (above == 0 || signed && above == -1).then_some(())?;
    let end = out.len() + bytes;
    out.extend(number.to_le_bytes());
    if bytes <= 8 {
        out.truncate(end)
    } else {
        out.resize(end, above as u8)
    }
    Some(())
}

#[inline]
pub fn put_wide(out: &mut Vec<u8>, number: Wide, bytes: usize, signed: bool) -> Option<()> {
    let (words, sign) = (*number.to_bits().digits(), if number.is_negative() { u64::MAX } else { 0 });
    let fits = |count: usize| words[count..].iter().all(|word| *word == sign);
    if fits(1) && (words[0] as i64 >> 63) as u64 == sign {
        return put_int(out, words[0] as i64, bytes, signed);
    }
    let top = *words.get((bytes / 8).checked_sub(1)?)?;
    (fits(bytes / 8) && sign == if signed { (top as i64 >> 63) as u64 } else { 0 }).then_some(())?;
    words[..bytes / 8].iter().for_each(|word| out.extend(word.to_le_bytes()));
    Some(())
}

/// From decimal text with at most so many digits in all, and so many after the point. In units of the last of those.
#[inline]
fn units_of(text: &[u8], precision: u32, scale: usize) -> Option<Wide> {
    /// So many digits fit into a `u64`.
    const WORD: usize = 19;
    let (is_negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let (mut whole, mut fraction) = text
        .iter()
        .position(|byte| *byte == b'.')
        .map_or((text, &[][..]), |point| (&text[..point], &text[point + 1..]));
    (whole.len() + fraction.len() > 0).then_some(())?;
    while let [b'0', rest @ ..] = whole {
        whole = rest;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    let zeros = scale.checked_sub(fraction.len()).filter(|_| whole.len() + scale <= precision as usize)?;
    let word_of = |start: u64, digits: &[u8]| {
        digits.iter().try_fold(start, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0')))
    };
    let units = if whole.len() + scale <= WORD {
        Wide::from(word_of(word_of(0, whole)?, fraction)? * 10_u64.pow(zeros as u32))
    } else {
        let mut words = [0_u64; 5];
        for digits in whole.chunks(WORD).chain(fraction.chunks(WORD)).chain([b'0'; 76][..zeros].chunks(WORD)) {
            let (factor, mut carry) = (u128::from(10_u64.pow(digits.len() as u32)), u128::from(word_of(0, digits)?));
            for word in &mut words {
                carry += u128::from(*word) * factor;
                (*word, carry) = (carry as u64, carry >> 64);
            }
        }
        Wide::from_bits(words.into())
    };
    Some(if is_negative { -units } else { units })
}

/// From decimal text.
#[inline]
pub fn integer_of(value: &Value) -> Option<Wide> {
    units_of(value.as_bytes().filter(|text| !text.contains(&b'.'))?, 78, 0)
}

/// As PHP prints it, and not with the further digits of its binary form.
fn float_text(float: f64, scale: usize) -> String {
    let shortest = float.to_string();
    if shortest.split_once('.').is_none_or(|(_, fraction)| fraction.len() <= scale) {
        shortest
    } else {
        format!("{float:.scale$}")
    }
}

/// The number in units of its last digit. Only a float is rounded.
#[inline]
pub fn decimal_units(value: &Value, precision: u32, scale: usize) -> Option<Wide> {
    if let Some(text) = value.as_bytes() {
        return units_of(text, precision, scale);
    }
    let text = value.long().map(|int| int.to_string()).or_else(|| Some(float_text(value.double()?, scale)))?;
    units_of(text.as_bytes(), precision, scale)
}
