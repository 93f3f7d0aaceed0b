//! What the client must know of ClickHouse's SQL: how to quote, how a statement begins, and which parameters it declares.

use std::{collections::HashMap, fmt::Write};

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
    Word(&'a str),
    /// With its place in the SQL.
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
                    return Some(Token::Word(&sql[start..place]));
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
        .map_while(|token| if let Token::Word(word) = token { Some(word.to_ascii_lowercase()) } else { None });
    match &*words.next()? {
        "use" => Some("database"),
        "set" if words.next().as_deref() != Some("default") => Some("settings"),
        _ => None,
    }
}

/// The names of the types in each `{name:Type}`. One name may be declared with several.
pub fn declarations(sql: &str) -> HashMap<&str, Vec<&str>> {
    let (mut all, mut recent, mut open) = (HashMap::<_, Vec<_>>::new(), [None; 2], None);
    for token in tokens(sql) {
        match (recent, token) {
            ([Some(Token::Symbol(b'{', _)), Some(Token::Word(name))], Token::Symbol(b':', place)) => {
                open = Some((name, place + 1))
            }
            (_, Token::Symbol(b'}', end)) => {
                if let Some((name, start)) = open.take() {
                    all.entry(name).or_default().push(sql[start..end].trim());
                }
            }
            _ => {}
        }
        recent = [recent[1], Some(token)];
    }
    all
}
