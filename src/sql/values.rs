//! Passing quickly over the lists of values of which bulk statements mostly consist.

use wide::u8x32;

const BLOCK: usize = 32;

/// The text follows a comma. Returns the length up to and with a later comma, before which there is nothing but numbers, plain strings,
/// placeholders, nulls and parentheses, or else 0. A bit of each mask stands for a byte of one block.
pub fn length_of_values(text: &[u8], backslashes: bool) -> usize {
    let (mut length, mut cleared_up_to, mut is_in_string) = (0, 0, false);
    for (start, block) in (0..).step_by(BLOCK).zip(text.as_chunks::<BLOCK>().0) {
        let bytes = u8x32::from(*block);
        let is = |byte| bytes.simd_eq(u8x32::splat(byte));
        let is_between = |first, last| bytes.max(u8x32::splat(first)).min(u8x32::splat(last)).simd_eq(bytes);
        let fillers =
            (is_between(1, b' ') | is_between(b'\'', b',') | is_between(b'0', b'9') | is(b'.') | is(b'?')).to_bitmask();
        // A byte is inside a string if an odd number of quotes has come by then.
        let quotes = is(b'\'').to_bitmask() ^ u32::from(is_in_string);
        let inside = [1, 2, 4, 8, 16].into_iter().fold(quotes, |odd, shift| odd ^ odd << shift);
        let escapes = if backslashes { is(b'\\').to_bitmask() } else { 0 };
        let mut others = !fillers & !inside | escapes;
        while others != 0 {
            let place = start + others.trailing_zeros() as usize;
            cleared_up_to = cleared_up_to.max(place + length_of_sign_or_null(text, place));
            if place >= cleared_up_to {
                break;
            }
            others &= others - 1;
        }
        let commas = is(b',').to_bitmask() & !inside & others.wrapping_sub(1) & !others;
        if commas != 0 {
            length = start + BLOCK - commas.leading_zeros() as usize;
        }
        if others != 0 {
            break;
        }
        is_in_string = inside >> (BLOCK - 1) == 1;
    }
    length
}

/// It is 0 for anything else.
fn length_of_sign_or_null(text: &[u8], place: usize) -> usize {
    let is_in_word = text[..place].last().is_some_and(u8::is_ascii_alphanumeric);
    match &text[place..] {
        [b'-', b'0'..=b'9', ..] => 1,
        [b'n' | b'N', b'u' | b'U', b'l' | b'L', b'l' | b'L', b',' | b')', ..] if !is_in_word => 4,
        _ => 0,
    }
}
