//! What a string of SQL may do to its connection, judged from the text alone. In doubt, it makes session state.

#![forbid(unsafe_code)]

mod lexer;
#[cfg(test)]
mod tests;
mod words;

pub use lexer::Dialect;
use lexer::{Lexer, Token};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
    pub struct Effects: u32 {
        const RUNS = 1;
        const SELECTS = 1 << 1;
        const CHANGES_ROWS = 1 << 2;
        /// May change the id that the server remembers for the session.
        const MAKES_ID = 1 << 3;
        const CHANGES_SCHEMA = 1 << 4;
        /// Leaves state in the session.
        const SESSION = 1 << 5;
        /// Leaves state that the ordinary reset keeps: a SQLite pragma or attachment, MySQL's database or role.
        const LASTING = 1 << 6;
        const DROPS_PLANS = 1 << 7;
        /// Sets a savepoint without having begun a transaction itself.
        const SAVEPOINT = 1 << 8;
        /// Does nothing but roll the transaction back.
        const ROLLS_BACK = 1 << 9;
        const READS_ID = 1 << 10;
        const READS_WARNINGS = 1 << 11;
        const BEGINS = 1 << 12;

        // It reads what an earlier statement left behind, one with the effect named.
        const AFTER_RUNS = Self::RUNS.bits() << 16;
        const AFTER_SELECTS = Self::SELECTS.bits() << 16;
        const AFTER_CHANGES_ROWS = Self::CHANGES_ROWS.bits() << 16;
        const AFTER_SESSION = Self::SESSION.bits() << 16;
        /// It reads a total over the connection's whole life. No statement has the matching effect.
        const AFTER_ALL = 1 << 31;
    }
}

impl Effects {
    pub const UNKNOWN: Self = Self::RUNS.union(Self::SELECTS).union(Self::MAKES_ID).union(Self::SESSION);

    /// What earlier statements of the same task must have done on the same connection.
    pub fn needs(self) -> Self {
        Self::from_bits_retain(self.bits() >> 16)
    }
}

/// A word in lower case. One too long to be a keyword is cut, and matches none.
#[derive(Clone, Copy)]
struct Word([u8; 32], usize);

impl Word {
    const NONE: Self = Self([0; 32], 0);

    fn new(text: &[u8]) -> Self {
        let mut word = Self([0; 32], text.len().min(32));
        word.0.iter_mut().zip(text).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
        word
    }

    fn get(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

pub fn classify(sql: &[u8], dialect: Dialect, backslashes: bool) -> Effects {
    let mut lexer = Lexer { rest: sql, dialect, backslashes };
    let (mut all, mut only_rolls_back) = (Effects::empty(), true);
    while !lexer.rest.is_empty() {
        let mut effects = classify_statement(&mut lexer);
        // What an earlier statement of this string has done needs nothing from before it.
        effects -= Effects::from_bits_retain(all.bits() << 16);
        if all.contains(Effects::BEGINS) {
            effects -= Effects::SAVEPOINT;
        }
        only_rolls_back &= effects.is_empty() || effects.contains(Effects::ROLLS_BACK);
        all |= effects;
    }
    if only_rolls_back { all } else { all - Effects::ROLLS_BACK }
}

/// Reads up to the next semicolon.
fn classify_statement(lexer: &mut Lexer) -> Effects {
    let dialect = lexer.dialect;
    let (mut effects, mut head, mut words) = (Effects::empty(), [Word::NONE; 3], 0);
    // The last token and its word, and how many `@` came right before.
    let (mut last, mut last_word, mut signs) = (Token::Symbol(b';'), Word::NONE, 0);
    let (mut is_empty, mut has_argument) = (true, false);
    for token in lexer.take_while(|token| *token != Token::Symbol(b';')) {
        let mut word = Word::NONE;
        is_empty = false;
        match token {
            Token::Doubt => effects |= Effects::UNKNOWN | words::doubt(dialect),
            Token::Word(text) | Token::Name(text) | Token::Text(text) => {
                word = Word::new(text);
                if dialect == Dialect::Mysql && signs > 0 {
                    effects |= words::variable(signs, word.get());
                } else if !matches!(token, Token::Text(_)) {
                    effects |= words::anywhere(dialect, head[0].get(), last_word.get(), word.get());
                }
                if words < head.len() && !has_argument && (words > 0 || matches!(token, Token::Word(_))) {
                    head[words] = word;
                    words += 1;
                }
            }
            Token::Symbol(b'(') if matches!(last, Token::Word(_) | Token::Name(_)) => {
                effects |= words::function(dialect, last_word.get())
            }
            Token::Symbol(b'.') if dialect == Dialect::Sqlite && last_word.get() == b"temp" => {
                effects |= Effects::SESSION
            }
            Token::Symbol(_) => {}
        }
        has_argument |= words > 0 && matches!(token, Token::Symbol(b'(' | b'='));
        signs = match token {
            Token::Symbol(b'@') => signs + 1,
            // As in @@session.identity.
            Token::Symbol(b'.') | Token::Word(_) if signs > 1 => signs,
            _ => 0,
        };
        (last, last_word) = (token, word);
    }
    if !is_empty {
        effects |= Effects::RUNS | words::statement(dialect, head.each_ref().map(Word::get), has_argument);
    }
    effects
}
