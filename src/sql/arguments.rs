//! What PostgreSQL's driver needs to know of a statement's text, besides its effects.

use std::collections::HashMap;

use super::lexer::{Dialect, Lexer, Token};

/// How a call of `currval()` names its sequence.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Sequence<'a> {
    Named(&'a [u8]),
    /// By a table and a column.
    Owned(&'a [u8], &'a [u8]),
    Computed,
}

fn tokens(sql: &[u8], backslashes: bool) -> Vec<Token<'_>> {
    Lexer { rest: sql, dialect: Dialect::Pgsql, backslashes }.collect()
}

fn is(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(text) | Token::Name(text) if text.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn sequences_read(sql: &[u8], backslashes: bool) -> Vec<Sequence<'_>> {
    use Token::{Symbol, Text};
    let tokens = tokens(sql, backslashes);
    let calls = (0..tokens.len()).filter(|place| is(&tokens[*place], "currval"));
    let argument = |place: usize| match &tokens[place + 1..] {
        [Symbol(b'('), Text(name), Symbol(b')'), ..] => Sequence::Named(name),
        [Symbol(b'('), Text(name), Symbol(b':'), Symbol(b':'), _, Symbol(b')'), ..] => Sequence::Named(name),
        [
            Symbol(b'('),
            function,
            Symbol(b'('),
            Text(table),
            Symbol(b','),
            Text(column),
            Symbol(b')'),
            Symbol(b')'),
            ..,
        ] if is(function, "pg_get_serial_sequence") => Sequence::Owned(table, column),
        _ => Sequence::Computed,
    };
    calls.map(argument).collect()
}

/// The SQL with the name and the scope of each `set_config()` written out, where they are placeholders. `value` gives the one that
/// is bound at a position, counting from 0.
pub fn with_bound_settings(sql: &[u8], backslashes: bool, value: impl Fn(usize) -> Option<Vec<u8>>) -> Vec<u8> {
    use Token::{Symbol, Word};
    let (mut lexer, mut written) = (Lexer { rest: sql, dialect: Dialect::Pgsql, backslashes }, Vec::new());
    let (mut recent, mut names, mut count) = ([Token::Doubt; 2], HashMap::new(), 0);
    loop {
        let before = lexer.rest;
        let Some(token) = lexer.next() else { return written };
        let position = match (token, recent[0], (Lexer { ..lexer }).next()) {
            (Symbol(b'?'), last, next) if last != token && next != Some(token) => {
                count += 1;
                Some(count - 1)
            }
            (Symbol(b':'), last, Some(Word(name))) if last != token => {
                let next = names.len();
                lexer.next();
                Some(*names.entry(name).or_insert(next))
            }
            _ => None,
        };
        let is_name = recent[0] == Symbol(b'(') && is(&recent[1], "set_config");
        let is_last = recent[0] == Symbol(b',') && (Lexer { ..lexer }).next() == Some(Symbol(b')'));
        match position.filter(|_| is_name || is_last).and_then(&value).as_deref() {
            Some(name) if is_name && !name.contains(&b'\'') && !name.contains(&b'\\') => {
                written.extend([b"'", name, b"'"].concat())
            }
            Some(b"1" | b"t" | b"true") if is_last => written.extend(b"true"),
            Some(b"0" | b"f" | b"false") if is_last => written.extend(b"false"),
            _ => written.extend(&before[..before.len() - lexer.rest.len()]),
        }
        recent = [token, recent[0]];
    }
}
