//! What the client must know of ClickHouse's SQL: how to quote, what a statement asks for, and which parameters it declares.

use std::{fmt::Write, ops::Range};

/// Escapes everything that is not printable UTF-8, so that any bytes can travel as text.
pub fn escape(out: &mut String, bytes: &[u8], quote: &str) {
    out.push_str(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = match character {
                '\\' | '\'' | '`' => write!(out, "\\{character}"),
                '\0'..' ' => write!(out, "\\x{:02X}", character as u8),
                _ => out.write_char(character),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\x{byte:02X}"));
    }
    out.push_str(quote);
}

#[derive(Clone, Copy)]
enum Token<'a> {
    /// Each has its place in the SQL.
    Word(&'a str, usize),
    Symbol(u8, usize),
}

/// Leaves out comments and whatever is quoted.
fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let (is_letter, mut place) = (|byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_', 0);
    let mut unclosed_tags = std::collections::HashSet::new();
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (place, sql.as_bytes().get(place..)?);
            let after = |from: usize, end: &[u8]| {
                memchr::memmem::find(&rest[from..], end).map(|found| from + found + end.len())
            };
            place += match rest {
                [] => return None,
                [b'-', b'-', ..] | [b'/', b'/', ..] | [b'#', b' ' | b'!', ..] => after(2, b"\n").unwrap_or(rest.len()),
                [b'/', b'*', ..] => comment_length(rest),
                [quote @ (b'\'' | b'"' | b'`'), text @ ..] => {
                    let mut is_escaped = false;
                    text.iter()
                        .position(|byte| {
                            let is_end = !is_escaped && byte == quote;
                            is_escaped = !is_escaped && *byte == b'\\';
                            is_end
                        })
                        .map_or(rest.len(), |end| end + 2)
                }
                [b'$', tail @ ..] => {
                    let tag = rest
                        .get(..tail.iter().take_while(|byte| is_letter(byte)).count() + 2)
                        .filter(|tag| tag.ends_with(b"$"));
                    // Each search that fails reads all the rest.
                    let tag = tag.filter(|tag| unclosed_tags.len() < 16 && !unclosed_tags.contains(tag));
                    tag.and_then(|tag| after(tag.len(), tag).or_else(|| unclosed_tags.insert(tag).then_some(1)))
                        .unwrap_or(1)
                }
                [first, ..] if is_letter(first) => {
                    place += rest.iter().take_while(|byte| is_letter(byte) || **byte == b'$').count();
                    return Some(Token::Word(&sql[start..place], start));
                }
                [first, ..] if first.is_ascii_graphic() => {
                    place += 1;
                    return Some(Token::Symbol(*first, start));
                }
                _ => 1,
            };
        }
    })
}

/// Comments nest.
fn comment_length(text: &[u8]) -> usize {
    let (mut depth, mut place) = (1, 2);
    while depth > 0 && place < text.len() {
        (depth, place) = match text[place..] {
            [b'/', b'*', ..] => (depth + 1, place + 2),
            [b'*', b'/', ..] => (depth - 1, place + 2),
            _ => (depth, place + 1),
        };
    }
    place
}

/// For a statement that changes only its session, the key of the client's configuration that does so for every request.
pub fn replacement_for(sql: &str) -> Option<&'static str> {
    let mut words = tokens(sql)
        .map_while(|token| if let Token::Word(word, _) = token { Some(word.to_ascii_lowercase()) } else { None });
    match &*words.next()? {
        "use" => Some("database"),
        "set" if words.next().as_deref() != Some("default") => Some("settings"),
        _ => None,
    }
}

/// A `{name:Type}`.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub place: Range<usize>,
}

#[derive(Default)]
pub struct Statement<'a> {
    /// One name may be declared several times, and with several types.
    pub declarations: Vec<Declaration<'a>>,
    pub is_select: bool,
    pub is_insert: bool,
    pub has_totals: bool,
    pub has_values: bool,
    /// The names in its `SETTINGS` clauses, each with its value if that is a plain word.
    pub settings: Vec<(&'a str, &'a str)>,
    /// Its last clause if that is `SETTINGS`, or else an empty range at its end. A semicolon may follow.
    pub tail: Range<usize>,
}

impl<'a> Statement<'a> {
    pub fn read(sql: &'a str) -> Self {
        let mut statement = Self { tail: sql.len()..sql.len(), ..Self::default() };
        let (mut recent, mut open, mut depth, mut first, mut in_settings) = ([None; 2], None, 0, None, false);
        let is = |word: &str, keyword: &str| word.eq_ignore_ascii_case(keyword);
        for token in tokens(sql) {
            match (recent, token) {
                ([Some(Token::Symbol(b'{', start)), Some(Token::Word(name, _))], Token::Symbol(b':', colon)) => {
                    open = Some((name, start, colon + 1))
                }
                (_, Token::Symbol(b'}', end)) => {
                    statement.declarations.extend(open.take().map(|(name, start, from)| Declaration {
                        name,
                        kind: sql[from..end].trim(),
                        place: start..end + 1,
                    }))
                }
                (_, Token::Symbol(bracket @ (b'(' | b')'), _)) => {
                    (depth, in_settings) = (depth + if bracket == b'(' { 1 } else { -1 }, false)
                }
                (_, Token::Symbol(b';', end)) if end < statement.tail.end => {
                    statement.tail = statement.tail.start.min(end)..end
                }
                ([before, Some(Token::Word(name, _))], Token::Symbol(b'=', place)) => {
                    if let Some(Token::Word(word, start)) = before
                        && is(word, "settings")
                    {
                        in_settings = true;
                        if depth == 0 && start < statement.tail.end {
                            statement.tail.start = start;
                        }
                    }
                    let value = sql[place + 1..].trim_start().trim_start_matches('\'');
                    let value = value.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
                    statement.settings.extend(in_settings.then_some((name, value)));
                }
                ([_, before], Token::Word(word, place)) => {
                    let follows = |keyword| matches!(before, Some(Token::Word(before, _)) if is(before, keyword));
                    first.get_or_insert(word);
                    statement.has_totals |= is(word, "totals") && follows("with");
                    statement.has_values |= is(word, "values") && depth == 0 && statement.is_insert;
                    statement.is_insert |= is(word, "into") && follows("insert") && depth == 0;
                    if is(word, "select") {
                        in_settings = false;
                        if depth == 0 && place < statement.tail.end {
                            statement.tail.start = statement.tail.end;
                        }
                    }
                }
                _ => {}
            }
            recent = [recent[1], Some(token)];
        }
        let begins_with =
            |keywords: &[&str]| first.is_some_and(|first| keywords.iter().any(|keyword| is(first, keyword)));
        statement.is_insert &= begins_with(&["insert", "with"]);
        statement.is_select = begins_with(&["select", "with", "from"]) && !statement.is_insert;
        statement
    }
}
