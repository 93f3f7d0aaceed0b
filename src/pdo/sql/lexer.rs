//! Splits SQL into the tokens that matter for classifying it, in one pass.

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

pub struct Lexer<'a> {
    pub rest: &'a [u8],
    pub dialect: Dialect,
    /// Whether a backslash escapes the next character in an ordinary string.
    pub backslashes: bool,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

impl<'a> Lexer<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.rest.iter().position(|byte| !accept(*byte)).unwrap_or(self.rest.len()))
    }

    /// Starts at the opening quote. `None` in doubt.
    fn quoted(&mut self, close: u8, backslashes: bool) -> Option<&'a [u8]> {
        let (mut end, mut is_sure) = (1, true);
        while let Some(&byte) = self.rest.get(end) {
            if byte == b'\\' && backslashes {
                // It may be the second byte of a GBK or SJIS character, and under ANSI_QUOTES it is no escape in "...".
                is_sure &= self.rest[end - 1].is_ascii() && close != b'"';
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
                    self.take_while(|byte| !ends_line(byte) && byte != 0);
                    continue;
                }
                // MySQL runs what is in these comments, or skips it, depending on its version.
                ([b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..], Mysql) => {
                    self.take_while(|byte| byte != b'!');
                    self.take(1);
                    self.take_while(|byte| byte.is_ascii_digit());
                    Some(Token::Doubt)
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
                    self.quoted(b'\'', true).map(Token::Text)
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
                ([b'$', ..], Pgsql) => Some(self.dollar_quoted()),
                ([b'0'..=b'9', ..], Pgsql) => Some(Token::Text(self.take_while(|byte| byte.is_ascii_digit()))),
                ([first, ..], _) if is_word(*first) => Some(Token::Word(self.take_while(is_word))),
                _ => Some(Token::Symbol(self.take(1)[0])),
            };
            return Some(token.unwrap_or(Token::Doubt));
        }
    }
}
