//! Reads SQL statement by statement, and adds up the effects of its words.

use super::{
    effects::Effects,
    lexer::{Dialect, Lexer, Token},
    words,
};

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
    let (mut all, mut only_rolls_back, mut statements) = (Effects::empty(), true, 0);
    while !lexer.rest.is_empty() {
        let mut effects = classify_statement(&mut lexer);
        if effects.is_empty() {
            continue;
        }
        // What an earlier statement of this string has done needs nothing from before it.
        effects -= Effects::from_bits_retain(all.bits() << 32) & (Effects::AFTER_ANY - Effects::AFTER_ALL);
        if all.contains(Effects::BEGINS) {
            effects -= Effects::SAVEPOINT;
        }
        if all.intersects(Effects::ROLLS_BACK | Effects::COMMITS) && !all.contains(Effects::BEGINS) {
            effects |= Effects::ESCAPES;
        } else if all.contains(Effects::BEGINS) && effects.intersects(Effects::COMMITS | Effects::ROLLS_BACK) {
            effects |= Effects::WRITES | Effects::ESCAPES;
        } else if all.contains(Effects::BEGINS) && !effects.contains(Effects::ESCAPES) {
            effects -= Effects::WRITES;
        }
        statements += 1;
        // A transaction that an earlier statement of this string ends would be taken for the one that uses it up.
        if effects.contains(Effects::AWAITS_TRANSACTION) && !all.is_empty() {
            effects |= Effects::STATE;
        }
        only_rolls_back &= effects.contains(Effects::ROLLS_BACK);
        all |= effects;
    }
    // PostgreSQL runs a string of statements as one transaction, unless the string ends that.
    let is_divided = all.intersects(Effects::COMMITS | Effects::ESCAPES)
        || dialect != Dialect::Pgsql && all.contains(Effects::WRITES);
    if statements > 1 && is_divided {
        all |= Effects::IN_PARTS;
    }
    all.set(Effects::SEVERAL, statements > 1);
    if only_rolls_back { all } else { all - Effects::ROLLS_BACK }
}

/// Reads up to the next semicolon.
fn classify_statement(lexer: &mut Lexer) -> Effects {
    let mut reader = Classifier::new(lexer.dialect);
    while let Some(token) = lexer.next().filter(|token| *token != Token::Symbol(b';')) {
        reader.read(token);
        if token == Token::Symbol(b',') && reader.ignores_values() {
            lexer.skip_values();
        }
    }
    reader.finish()
}

/// What has been read of one statement.
struct Classifier<'a> {
    dialect: Dialect,
    effects: Effects,
    /// The first words, how many there are, and whether a `(` or `=` has followed them.
    head: [Word; 3],
    words: usize,
    has_argument: bool,
    last: Option<Token<'a>>,
    /// The words of the last two tokens, the later one first.
    recent: [Word; 2],
    /// How many `@` came right before.
    signs: usize,
    /// How deep in parentheses a call of `set_config` is, and whether the last two tokens were `, true`.
    config_depth: usize,
    is_local: bool,
    makes_temporary: bool,
    drops_on_commit: bool,
    /// It names a user variable of MySQL's, and has a `:=` or an `INTO` that may assign one.
    has_variable: bool,
    may_assign: bool,
    /// It is among the columns of a query, and has met a parenthesis there.
    is_in_columns: Option<bool>,
}

impl<'a> Classifier<'a> {
    fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            effects: Effects::empty(),
            head: [Word::NONE; 3],
            words: 0,
            has_argument: false,
            last: None,
            recent: [Word::NONE; 2],
            signs: 0,
            config_depth: 0,
            is_local: false,
            makes_temporary: false,
            drops_on_commit: false,
            has_variable: false,
            may_assign: false,
            is_in_columns: None,
        }
    }

    fn follows(&self, symbol: u8) -> bool {
        self.last == Some(Token::Symbol(symbol))
    }

    /// Whether no value in a list could change what it finds.
    fn ignores_values(&self) -> bool {
        matches!(self.head[0].get(), b"insert" | b"replace" | b"update" | b"delete" | b"select" | b"with" | b"merge")
            && (self.has_argument || self.words == self.head.len())
            && self.config_depth == 0
            && self.is_in_columns.is_none()
    }

    #[inline]
    fn read(&mut self, token: Token<'a>) {
        let mut word = Word::NONE;
        match token {
            Token::Doubt => self.effects |= words::unknown(self.dialect),
            Token::Word(text) | Token::Name(text) | Token::Text(text) => {
                word = Word::new(text);
                self.read_word(token, text, word);
            }
            Token::Symbol(symbol) => self.read_symbol(symbol),
        }
        self.is_local = self.follows(b',') && matches!(token, Token::Word(_)) && word.get() == b"true";
        self.signs = match token {
            Token::Symbol(b'@') if self.follows(b'@') => self.signs + 1,
            Token::Symbol(b'@') => 1,
            // As in @@session.identity.
            Token::Symbol(b'.') if self.signs > 1 => self.signs,
            Token::Word(_) if self.signs > 1 && self.follows(b'@') => self.signs,
            _ => 0,
        };
        (self.last, self.recent) = (Some(token), [word, self.recent[0]]);
    }

    fn read_word(&mut self, token: Token, text: &[u8], word: Word) {
        let (dialect, verb, before) = (self.dialect, self.head[0].get(), self.recent[0].get());
        if dialect == Dialect::Mysql && self.signs > 0 && (self.follows(b'@') || self.follows(b'.')) {
            if self.signs > 1 {
                self.effects |= words::variable(word.get());
            }
        } else if matches!(token, Token::Text(_)) {
            self.effects |= words::literal(dialect, verb, text);
        } else {
            self.effects |= words::anywhere(dialect, verb, before, word.get());
            self.makes_temporary |= words::makes_temporary(before, word.get());
        }
        match word.get() {
            b"select" if dialect == Dialect::Mysql => self.is_in_columns = Some(false),
            b"from" => self.is_in_columns = None,
            _ => {}
        }
        if dialect == Dialect::Pgsql {
            if self.config_depth > 0 || matches!(verb, b"set" | b"reset") {
                self.effects |= words::setting(word.get(), text);
            } else if self.follows(b'.') {
                self.effects |= words::field(word.get());
            }
            self.drops_on_commit |= matches!((token, self.last), (Token::Word(_), Some(Token::Word(_))))
                && (self.recent[1].get(), before, word.get()) == (b"on", b"commit", b"drop");
        }
        if self.words < self.head.len() && !self.has_argument && (self.words > 0 || matches!(token, Token::Word(_))) {
            self.head[self.words] = word;
            self.words += 1;
        }
    }

    fn read_symbol(&mut self, symbol: u8) {
        let (dialect, before) = (self.dialect, self.recent[0].get());
        let opens_config = dialect == Dialect::Pgsql && self.config_depth == 0 && before == b"set_config";
        self.effects |= match symbol {
            // Its last argument decides, at the closing parenthesis.
            b'(' if opens_config => Effects::empty(),
            b')' if self.config_depth == 1 && self.is_local => Effects::SETS_LOCALLY,
            b')' if self.config_depth == 1 => Effects::CONFIGURES,
            b'(' if self.config_depth > 0 && before == b"set_config" => Effects::CONFIGURES,
            b'(' if matches!(self.last, Some(Token::Word(_) | Token::Name(_))) => words::function(dialect, before),

            // This is the setting local.name.
            b'.' if self.words == 2 && self.head[0].get() == b"set" => Effects::CONFIGURES,
            b'.' if dialect == Dialect::Sqlite && before == b"temp" => Effects::STATE,
            _ => Effects::empty(),
        };
        match (symbol, self.is_in_columns) {
            (b'(', Some(_)) => self.is_in_columns = Some(true),
            (b'?' | b':', Some(true)) => self.effects |= Effects::MIXES_TYPES,
            _ => {}
        }
        self.has_variable |= symbol == b'@' && dialect == Dialect::Mysql;
        self.may_assign |= symbol == b'=' && self.follows(b':') || symbol == b'@' && before == b"into";
        self.has_argument |= self.words > 0 && matches!(symbol, b'(' | b'=');
        self.config_depth = match symbol {
            b'(' if opens_config || self.config_depth > 0 => self.config_depth + 1,
            b')' => self.config_depth.saturating_sub(1),
            _ => self.config_depth,
        };
    }

    fn finish(self) -> Effects {
        if self.last.is_none() {
            return Effects::empty();
        }
        let head = self.head.each_ref().map(Word::get);
        let mut effects = self.effects | Effects::RUNS | words::statement(self.dialect, head, self.has_argument);
        if self.config_depth > 0 {
            effects |= Effects::SESSION;
        }
        if self.has_variable && (self.may_assign || matches!(head[0], b"load" | b"get" | b"call")) {
            effects |= Effects::CONFIGURES;
        }
        // No other session sees a temporary object.
        match (self.makes_temporary, self.drops_on_commit) {
            (true, true) => (effects - Effects::CHANGES_SCHEMA) | Effects::SETS_LOCALLY,
            (true, false) => (effects - Effects::CHANGES_SCHEMA) | Effects::STATE,
            (false, _) => effects,
        }
    }
}
