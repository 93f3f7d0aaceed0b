//! The character sets in which the second byte of a character can look like a backslash, a backtick or an `@`.

use std::borrow::Cow;

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub enum Charset {
    /// Every byte below 128 is an ASCII character, as in UTF-8.
    #[default]
    Transparent,
    ShiftJis,
    /// Every byte from 129 on begins a pair, as in GBK and Big5. Four bytes of GB 18030 read as two pairs.
    DoubleByte,
}

impl Charset {
    /// The one that the text names last, by MySQL's name or PostgreSQL's.
    pub fn named_in(text: &[u8]) -> Self {
        let of = |word: &[u8]| match &*word.to_ascii_lowercase() {
            b"sjis" | b"cp932" | b"jis" => Some(Self::ShiftJis),
            b"gbk" | b"gb18030" | b"big5" | b"uhc" | b"johab" => Some(Self::DoubleByte),
            _ => None,
        };
        text.split(|byte| !byte.is_ascii_alphanumeric()).rev().find_map(of).unwrap_or_default()
    }

    /// The text with each second byte moved out of ASCII, so that the lexer takes it for a letter.
    pub fn mask(self, sql: &[u8]) -> Cow<'_, [u8]> {
        let begins_pair = |byte: u8| match self {
            Self::Transparent => false,
            Self::ShiftJis => matches!(byte, 0x81..=0x9f | 0xe0..=0xfc),
            Self::DoubleByte => matches!(byte, 0x81..=0xfe),
        };
        if self == Self::Transparent {
            return sql.into();
        }
        let mask = |is_second: &mut bool, &byte: &u8| {
            let was_second = std::mem::replace(is_second, !*is_second && begins_pair(byte));
            Some(if was_second && matches!(byte, b'0'..=b'9' | 0x40..=0x7e) { byte | 0x80 } else { byte })
        };
        sql.iter().scan(false, mask).collect()
    }
}
