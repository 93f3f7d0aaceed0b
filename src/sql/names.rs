//! The names in a statement that may lead to stored code, or to a new insert id.

use super::lexer::{Dialect, Lexer, Token};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum NameUse {
    /// A parenthesis follows it, or `CALL` comes before it.
    Called,
    /// It stands where a table must, and may be one anywhere else too.
    Table,
    Other,
}

/// Calls `visit` with each word and quoted name, in lower case.
pub fn names_in(sql: &[u8], dialect: Dialect, backslashes: bool, mut visit: impl FnMut(&[u8], NameUse)) {
    let mut tokens = Lexer { rest: sql, dialect, backslashes };
    let (mut expected, mut name, mut next) = (NameUse::Other, Vec::new(), tokens.next());
    while let Some(token) = next {
        if token == Token::Symbol(b',') {
            tokens.skip_values();
        }
        next = tokens.next();
        let (Token::Word(text) | Token::Name(text)) = token else {
            expected = if token == Token::Symbol(b'.') { expected } else { NameUse::Other };
            continue;
        };
        name.clear();
        name.extend(text.iter().map(u8::to_ascii_lowercase));
        match next {
            Some(Token::Symbol(b'.')) => continue,
            Some(Token::Symbol(b'(')) if expected != NameUse::Table => visit(&name, NameUse::Called),
            // It is a function in FROM, or a table before its columns.
            Some(Token::Symbol(b'(')) => {
                [NameUse::Table, NameUse::Called].into_iter().for_each(|how| visit(&name, how))
            }
            _ => visit(&name, expected),
        }
        expected = match &*name {
            b"from" | b"join" | b"into" | b"update" | b"table" | b"copy" => NameUse::Table,
            b"call" => NameUse::Called,
            _ => NameUse::Other,
        };
    }
}

/// Whether it has a word that draws from a sequence or, on MySQL, gives `LAST_INSERT_ID()` an argument.
pub fn asks_for_id(sql: &[u8], dialect: Dialect, backslashes: bool) -> bool {
    let mut tokens = Lexer { rest: sql, dialect, backslashes };
    if dialect != Dialect::Mysql {
        return tokens.any(|token| ["insert", "copy", "merge", "nextval", "setval"].iter().any(|word| token.is(word)));
    }
    let has_argument = |call: &[Token]| call[1] == Token::Symbol(b'(') && call[2] != Token::Symbol(b')');
    tokens.collect::<Vec<_>>().windows(3).any(|call| call[0].is("last_insert_id") && has_argument(call))
}

/// Whether PostgreSQL may refuse it while another session is connected to the database that it drops, changes or copies.
pub fn needs_unused_database(sql: &[u8]) -> bool {
    let tokens = || Lexer { rest: sql, dialect: Dialect::Pgsql, backslashes: false };
    let is_any = |token: &Token, words: &[&str]| words.iter().any(|word| token.is(word));
    let is_ordinary =
        tokens().next().is_some_and(|verb| is_any(&verb, &["select", "with", "insert", "update", "delete"]));
    !is_ordinary
        && tokens()
            .zip(tokens().skip(1))
            .any(|(verb, what)| what.is("database") && is_any(&verb, &["create", "alter", "drop"]))
}
