//! Splits SQL into the tokens that matter for classifying it, in one pass. `Charset::mask` comes first.

use super::values::length_of_values;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dialect {
    Pgsql,
    Mysql,
    Sqlite,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Token<'a> {
    Word(&'a [u8]),
    /// A quoted identifier, which is never a keyword.
    Name(&'a [u8]),
    Text(&'a [u8]),
    Symbol(u8),
    /// The server may split this text differently than we do.
    Doubt,
}

impl Token<'_> {
    /// Whether it is that keyword, which is given in lower case.
    pub fn is(&self, keyword: &str) -> bool {
        matches!(self, Token::Word(text) if text.eq_ignore_ascii_case(keyword.as_bytes()))
    }
}

pub struct Lexer<'a> {
    pub rest: &'a [u8],
    pub dialect: Dialect,
    /// Whether a backslash escapes the next character in an ordinary string.
    pub backslashes: bool,
}

fn is_word(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

impl<'a> Lexer<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    #[inline]
    fn span(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.rest.iter().position(|byte| !accept(*byte)).unwrap_or(self.rest.len()))
    }

    /// Comes after a comma, and skips to behind a later one if only values lie in between.
    pub fn skip_values(&mut self) {
        self.take(length_of_values(self.rest, self.backslashes));
    }

    /// Starts at the opening quote. `None` in doubt.
    fn quoted(&mut self, close: u8, backslashes: bool) -> Option<&'a [u8]> {
        let (mut end, mut is_sure) = (1, true);
        while let Some(&byte) = self.rest.get(end) {
            if byte == b'\\' && backslashes {
                // Under ANSI_QUOTES it is no escape in "...".
                is_sure &= close != b'"';
                end += 1;
            } else if byte == close && close != b']' && self.rest.get(end + 1) == Some(&close) {
                end += 1;
            } else if byte == close {
                return Some(&self.take(end + 1)[1..end]).filter(|_| is_sure);
            }
            end += 1;
        }
        self.rest = &[];
        None
    }

    /// Starts at the opening quote. A string that goes on in a later line keeps its escapes.
    fn escaped(&mut self) -> Option<&'a [u8]> {
        let mut text = self.quoted(b'\'', true)?;
        loop {
            let mut ahead = Self { ..*self };
            let mut has_line_break = false;
            loop {
                has_line_break |= ahead.span(is_space).iter().any(|byte| matches!(byte, b'\n' | b'\r'));
                if !ahead.rest.starts_with(b"--") {
                    break;
                }
                ahead.span(|byte| !matches!(byte, b'\n' | b'\r' | 0));
            }
            if !has_line_break || !ahead.rest.starts_with(b"'") {
                return Some(text);
            }
            self.rest = ahead.rest;
            text = self.quoted(b'\'', true)?;
        }
    }

    /// Starts at the comment. MySQL runs what is in it, or skips it, depending on its version. True if neither matters.
    fn skip_harmless_hint(&mut self) -> bool {
        self.span(|byte| byte != b'!');
        self.take(1);
        self.span(|byte| byte.is_ascii_digit());
        self.span(is_space);
        let mut ahead = Self { ..*self };
        let hint = ahead.span(is_word);
        ahead.span(is_space);
        let is_known = ["sql_no_cache", "sql_cache", "straight_join"]
            .iter()
            .any(|known| hint.eq_ignore_ascii_case(known.as_bytes()));
        let after = ahead.rest.strip_prefix(b"*/").filter(|_| is_known);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// SQLite's name of a parameter may end in parentheses, which hold anything but spaces.
    fn parameter(&mut self) -> Token<'a> {
        let sign = self.take(1)[0];
        if !self.span(|byte| is_word(byte) || byte == b':').is_empty() && self.rest.starts_with(b"(") {
            self.span(|byte| !is_space(byte) && byte != b')' && byte != 0);
        }
        Token::Symbol(sign)
    }

    /// Starts after the opening mark. False if it never closes.
    fn skip_block_comment(&mut self) -> bool {
        let mut depth = 1_usize;
        while depth > 0 && !self.rest.is_empty() {
            let change = match self.rest {
                [b'*', b'/', ..] => -1,
                [b'/', b'*', ..] if self.dialect == Dialect::Pgsql => 1,
                _ => 0,
            };
            depth = depth.saturating_add_signed(change);
            self.take(if change == 0 { 1 } else { 2 });
        }
        depth == 0
    }

    /// A tag holds no `$`, so no two attempts to match it overlap, and the search is linear.
    fn dollar_quoted(&mut self) -> Token<'a> {
        let length = self.rest[1..].iter().position(|byte| !is_word(*byte) || *byte == b'$').map(|length| length + 1);
        let Some(length) = length.filter(|length| self.rest[*length] == b'$' && !self.rest[1].is_ascii_digit()) else {
            return Token::Symbol(self.take(1)[0]);
        };
        let tag = self.take(length + 1);
        let closes = |start: &usize| {
            self.rest.len() - start >= tag.len() && self.rest[*start..].iter().zip(tag).all(|(one, other)| one == other)
        };
        let end = (0..self.rest.len()).find(closes);
        let text = self.take(end.unwrap_or(usize::MAX));
        self.take(tag.len());
        end.map_or(Token::Doubt, |_| Token::Text(text))
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        use Dialect::{Mysql, Pgsql, Sqlite};
        let dialect = self.dialect;
        let ends_line = |byte| byte == b'\n' || byte == b'\r' && dialect == Pgsql;
        loop {
            let token = match (self.rest, dialect) {
                ([], _) => return None,
                ([b' ' | b'\t'..=b'\r', ..], _) => {
                    self.take(1);
                    continue;
                }
                ([b'-', b'-', ..], Pgsql | Sqlite)
                | ([b'-', b'-'] | [b'-', b'-', 1..=b' ' | 0x7f, ..] | [b'#', ..], Mysql) => {
                    self.span(|byte| !ends_line(byte) && byte != 0);
                    continue;
                }
                // A byte order mark.
                ([0xef, 0xbb, 0xbf, ..], Sqlite) => {
                    self.take(3);
                    continue;
                }
                ([b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..], Mysql) => {
                    if self.skip_harmless_hint() {
                        continue;
                    }
                    None
                }
                ([b'/', b'*', ..], _) => {
                    self.take(2);
                    if self.skip_block_comment() {
                        continue;
                    }
                    None
                }
                ([b'e' | b'E', b'\'', ..], Pgsql) => {
                    self.take(1);
                    self.escaped().map(Token::Text)
                }
                // Escapes can spell any name.
                ([b'u' | b'U', b'&', b'"', ..], Pgsql) | ([0, ..], _) => {
                    self.take(1);
                    None
                }
                ([b'\'', ..], _) => self.quoted(b'\'', self.backslashes).map(Token::Text),
                ([b'"', ..], _) => self.quoted(b'"', self.backslashes && dialect == Mysql).map(Token::Name),
                ([b'`', ..], Mysql | Sqlite) => self.quoted(b'`', false).map(Token::Name),
                ([b'[', ..], Sqlite) => self.quoted(b']', false).map(Token::Name),
                ([b'$' | b'@' | b':' | b'#', ..], Sqlite) => Some(self.parameter()),
                ([b'$', ..], Pgsql) => Some(self.dollar_quoted()),
                ([b'0'..=b'9', ..], Pgsql) => Some(Token::Text(self.span(|byte| byte.is_ascii_digit()))),
                ([first, ..], _) if is_word(*first) => Some(Token::Word(self.span(is_word))),
                _ => Some(Token::Symbol(self.take(1)[0])),
            };
            return Some(token.unwrap_or(Token::Doubt));
        }
    }
}
