//! Finds the statements that set a savepoint, release one or roll back to one.

use super::lexer::{Dialect, Lexer, Token};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum SavepointCommand {
    Set,
    Release,
    RollBackTo,
}

/// Each with its savepoint's name. That is in lower case, unless the server tells the cases apart.
pub fn savepoints_in(sql: &[u8], dialect: Dialect, backslashes: bool) -> Vec<(SavepointCommand, Box<[u8]>)> {
    let (mut lexer, mut found) = (Lexer { rest: sql, dialect, backslashes }, Vec::new());
    while !lexer.rest.is_empty() {
        let tokens: Vec<_> = lexer.by_ref().take_while(|token| *token != Token::Symbol(b';')).collect();
        let command = match tokens.first() {
            Some(verb) if verb.is("savepoint") => SavepointCommand::Set,
            Some(verb) if verb.is("release") => SavepointCommand::Release,
            Some(verb) if verb.is("rollback") && tokens.iter().any(|token| token.is("to")) => {
                SavepointCommand::RollBackTo
            }
            _ => continue,
        };
        match tokens[1..] {
            [.., Token::Name(name)] if dialect == Dialect::Pgsql => found.push((command, name.into())),
            [.., Token::Word(name) | Token::Name(name) | Token::Text(name)] => {
                found.push((command, name.to_ascii_lowercase().into()));
            }
            _ => {}
        }
    }
    found
}
