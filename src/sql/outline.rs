//! What the meaning of a PostgreSQL query may depend on, as far as its text shows that.

use super::lexer::{
    Dialect, Lexer,
    Token::{self, Name, Symbol, Text, Word},
};

/// Each name is looked up on the server.
const MOST_NAMES: usize = 500;

/// The names are quoted as PostgreSQL would read them, with their schemas, and can stand inside a string.
#[derive(Default, PartialEq, Debug)]
pub struct Outline {
    /// Any of them may be a table.
    pub names: Vec<String>,
    /// Those that may be a type, and those that may be a function.
    pub types: Vec<String>,
    pub functions: Vec<String>,
    /// The session's settings decide how some of it is read.
    pub has_literals: bool,
}

fn quoted(token: &Token) -> Option<String> {
    let name = match token {
        Word(word) => word.to_ascii_lowercase(),
        Name(name) => name.to_vec(),
        _ => return None,
    };
    String::from_utf8(name).ok().filter(|name| !name.contains(['\'', '\\', '"'])).map(|name| format!("\"{name}\""))
}

/// The parser turns such a word into the time at which it has run.
fn names_clock(text: &[u8]) -> bool {
    let is_clock = |word: &[u8]| {
        ["now", "today", "tomorrow", "yesterday"].iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
    };
    text.split(|byte| !byte.is_ascii_alphabetic()).any(is_clock)
}

/// `None` unless it is a query whose meaning depends on nothing else. The clock, a collation and a field of a composite type would.
pub fn outline(sql: &[u8], backslashes: bool) -> Option<Outline> {
    let tokens: Vec<_> = Lexer { rest: sql, dialect: Dialect::Pgsql, backslashes }.collect();
    let verb = tokens.iter().find(|token| **token != Symbol(b'('))?;
    ["select", "with", "values", "table"].iter().find(|word| verb.is(word))?;
    let mut outline = Outline { has_literals: !sql.is_ascii(), ..Outline::default() };
    for (place, token) in tokens.iter().enumerate() {
        match (&tokens[..place], token, tokens.get(place + 1)) {
            (_, Token::Doubt, _) | (_, Symbol(b')'), Some(Symbol(b'.'))) => return None,
            // Escapes, or a string that goes on in the next line, could spell that too.
            (_, Text(text), next) if names_clock(text) || text.contains(&b'\\') || matches!(next, Some(Text(_))) => {
                return None;
            }
            _ if token.is("collate") => return None,
            ([.., Symbol(b'$')], Text(_), _) | (_, Symbol(_), _) => {}
            (_, Text(_), _) => outline.has_literals = true,
            (before, _, next) => {
                outline.has_literals |= token.is("null");
                let own = quoted(token)?;
                let (name, before) = match before {
                    [before @ .., schema @ (Word(_) | Name(_)), Symbol(b'.')] => {
                        (format!("{}.{own}", quoted(schema)?), before)
                    }
                    _ => (own.clone(), before),
                };
                let is_called = next == Some(&Symbol(b'('));
                let follows_cast = before.last().is_some_and(|last| *last == Symbol(b':') || last.is("as"));
                outline
                    .types
                    .extend((is_called || follows_cast || matches!(next, Some(Text(_)))).then(|| name.clone()));
                outline.functions.extend(is_called.then_some(own));
                outline.names.push(name);
            }
        }
    }
    for list in [&mut outline.names, &mut outline.types, &mut outline.functions] {
        list.sort_unstable();
        list.dedup();
    }
    (outline.names.len() <= MOST_NAMES).then_some(outline)
}
