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
    pub struct Effects: u64 {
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
        /// The session state is no mere guess, so the task counts on it.
        const INTENDED = 1 << 13;
        /// Changes a setting until the transaction ends.
        const SETS_LOCALLY = 1 << 14;
        /// Has a literal that PostgreSQL may turn into a time when it parses it, by the session's settings.
        const DATED = 1 << 15;
        /// The same by the clock, as with 'now'.
        const MOMENTARY = 1 << 16;

        // It reads what an earlier statement left behind, one with the effect named.
        const AFTER_RUNS = Self::RUNS.bits() << 32;
        const AFTER_SELECTS = Self::SELECTS.bits() << 32;
        const AFTER_CHANGES_ROWS = Self::CHANGES_ROWS.bits() << 32;
        const AFTER_SESSION = Self::SESSION.bits() << 32;
        /// It reads a total over the connection's whole life. No statement has the matching effect.
        const AFTER_ALL = 1 << 63;
    }
}

impl Effects {
    pub const UNKNOWN: Self = Self::RUNS.union(Self::SELECTS).union(Self::MAKES_ID).union(Self::SESSION);

    pub const STATE: Self = Self::SESSION.union(Self::INTENDED);

    /// What earlier statements of the same task must have done on the same connection.
    pub fn needs(self) -> Self {
        Self::from_bits_retain(self.bits() >> 32)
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
        effects -= Effects::from_bits_retain(all.bits() << 32);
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
    // How deep in parentheses a call of `set_config` is, and whether the last two tokens were `, true`.
    let (mut config_depth, mut is_local) = (0_usize, false);
    for token in lexer.take_while(|token| *token != Token::Symbol(b';')) {
        let mut word = Word::NONE;
        is_empty = false;
        let opens_config = dialect == Dialect::Pgsql && config_depth == 0 && last_word.get() == b"set_config";
        match token {
            Token::Doubt => effects |= Effects::UNKNOWN | words::doubt(dialect),
            Token::Word(text) | Token::Name(text) | Token::Text(text) => {
                word = Word::new(text);
                if dialect == Dialect::Mysql && signs > 0 && matches!(last, Token::Symbol(b'@' | b'.')) {
                    effects |= words::variable(signs, word.get());
                } else if matches!(token, Token::Text(_)) {
                    effects |= words::literal(dialect, text);
                } else {
                    effects |= words::anywhere(dialect, head[0].get(), last_word.get(), word.get());
                }
                if words < head.len() && !has_argument && (words > 0 || matches!(token, Token::Word(_))) {
                    head[words] = word;
                    words += 1;
                }
            }
            // Its last argument decides, at the closing parenthesis.
            Token::Symbol(b'(') if opens_config => {}
            Token::Symbol(b')') if config_depth == 1 => {
                effects |= if is_local { Effects::SETS_LOCALLY } else { Effects::STATE }
            }
            // This is the setting local.name.
            Token::Symbol(b'.') if words == 2 && head[0].get() == b"set" => effects |= Effects::STATE,
            Token::Symbol(b'(') if matches!(last, Token::Word(_) | Token::Name(_)) => {
                effects |= words::function(dialect, last_word.get())
            }
            Token::Symbol(b'.') if dialect == Dialect::Sqlite && last_word.get() == b"temp" => {
                effects |= Effects::STATE
            }
            Token::Symbol(_) => {}
        }
        has_argument |= words > 0 && matches!(token, Token::Symbol(b'(' | b'='));
        config_depth = match token {
            Token::Symbol(b'(') if opens_config || config_depth > 0 => config_depth + 1,
            Token::Symbol(b')') => config_depth.saturating_sub(1),
            _ => config_depth,
        };
        is_local = last == Token::Symbol(b',') && matches!(token, Token::Word(_)) && word.get() == b"true";
        signs = match token {
            Token::Symbol(b'@') if last == token => signs + 1,
            Token::Symbol(b'@') => 1,
            // As in @@session.identity.
            Token::Symbol(b'.') if signs > 1 => signs,
            Token::Word(_) if signs > 1 && last == Token::Symbol(b'@') => signs,
            _ => 0,
        };
        (last, last_word) = (token, word);
    }
    if config_depth > 0 {
        effects |= Effects::SESSION;
    }
    if !is_empty {
        effects |= Effects::RUNS | words::statement(dialect, head.each_ref().map(Word::get), has_argument);
    }
    effects
}
