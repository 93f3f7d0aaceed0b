//! Finds the statements that begin or end a transaction, which a sandbox cannot let through.

use super::lexer::{Dialect, Lexer, Token};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Control {
    Begin,
    Commit,
    RollBack,
    /// One among other statements, or one with an effect that a savepoint cannot have.
    Other,
}

pub fn control_in(sql: &[u8], dialect: Dialect, backslashes: bool) -> Option<Control> {
    let mut lexer = Lexer { rest: sql, dialect, backslashes };
    let (mut found, mut statements, mut is_in_body) = (None, 0, false);
    while !lexer.rest.is_empty() {
        let word = |token| if let Token::Word(text) = token { text.to_ascii_lowercase() } else { Vec::new() };
        let words: Vec<_> = lexer.by_ref().take_while(|token| *token != Token::Symbol(b';')).map(word).collect();
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        if is_in_body {
            is_in_body = !matches!(words[..], [b"end"]);
            continue;
        }
        statements += usize::from(!words.is_empty());
        is_in_body = opens_body(&words, dialect);
        found = control_of(&words, dialect).or(found);
    }
    found.map(|control| if statements == 1 { control } else { Control::Other })
}

/// The body of SQLite's trigger, or of PostgreSQL's routine, has semicolons of its own.
fn opens_body(words: &[&[u8]], dialect: Dialect) -> bool {
    match words {
        [b"create", b"trigger", ..] | [b"create", _, b"trigger", ..] if dialect == Dialect::Sqlite => true,
        [.., b"begin", b"atomic", b"end"] => false,
        [b"create", ..] => words.windows(2).any(|pair| matches!(pair, [b"begin", b"atomic"])),
        _ => false,
    }
}

fn control_of(words: &[&[u8]], dialect: Dialect) -> Option<Control> {
    let is_filler =
        |word: &&[u8]| matches!(*word, b"work" | b"transaction" | b"deferred" | b"immediate" | b"exclusive");
    let control = match words {
        [b"rollback", rest @ ..] if rest.contains(&&b"to"[..]) => return None,
        [b"begin", ..] | [b"start", b"transaction", ..] => Control::Begin,
        [b"commit", ..] => Control::Commit,
        [b"end", ..] if dialect != Dialect::Mysql => Control::Commit,
        [b"rollback" | b"abort", ..] => Control::RollBack,
        [b"prepare", b"transaction", ..] | [b"xa", ..] => Control::Other,
        [b"lock" | b"truncate" | b"optimize" | b"repair" | b"check" | b"flush" | b"grant" | b"revoke", ..]
        | [b"analyze", b"table" | b"local" | b"no_write_to_binlog", ..]
            if dialect == Dialect::Mysql =>
        {
            Control::Other
        }
        _ => return None,
    };
    Some(if words[1..].iter().all(is_filler) { control } else { Control::Other })
}
