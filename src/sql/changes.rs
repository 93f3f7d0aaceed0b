//! Which settings and temporary tables a string of SQL, or the body of a stored routine, may change.

use super::{
    effects::Effects,
    lexer::{
        Dialect::{self, Mysql, Pgsql, Sqlite},
        Lexer,
        Token::{self, Name, Symbol, Text, Word},
    },
    settings::{COMMON_VARIABLES, SettingKind, kind_of},
    words,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct SettingChange {
    /// In lower case. MySQL's user variables begin with `@`, and its database and role count as settings of those names.
    pub name: Box<str>,
    /// It ends with the transaction.
    pub is_local: bool,
}

#[derive(Clone, Default, PartialEq, Debug)]
pub struct SessionChanges {
    /// Sorted, and each at most once. So are the temporary tables that it makes.
    pub settings: Vec<SettingChange>,
    pub temporaries: Vec<Box<[u8]>>,
    /// The tables that it drops.
    pub dropped: Vec<Box<[u8]>>,
    /// It puts every setting back to what it was at login.
    pub resets_all: bool,
    /// What it does to the session besides.
    pub effects: Effects,
}

impl SessionChanges {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn may_set(&self, name: &str) -> bool {
        self.effects.contains(Effects::OPAQUE) || self.settings.iter().any(|change| &*change.name == name)
    }

    /// Says whether that has added anything.
    pub fn include(&mut self, other: &Self) -> bool {
        let size = |all: &Self| (all.settings.len(), all.temporaries.len(), all.resets_all, all.effects);
        let before = size(self);
        self.settings.extend_from_slice(&other.settings);
        self.temporaries.extend_from_slice(&other.temporaries);
        self.resets_all |= other.resets_all;
        self.effects |= other.effects;
        self.sort();
        size(self) != before
    }

    fn sort(&mut self) {
        self.settings.sort();
        self.settings.dedup();
        self.temporaries.sort();
        self.temporaries.dedup();
    }
}

pub fn changes_in(sql: &[u8], dialect: Dialect, backslashes: bool) -> SessionChanges {
    Scanner::new(dialect, 0, false).scan(sql, backslashes)
}

pub fn changes_in_code(code: &[u8], dialect: Dialect) -> SessionChanges {
    Scanner::new(dialect, 1, false).scan(code, dialect == Mysql)
}

/// Stands for any setting, in the answer of `settings_named_in`.
pub const ANY_SETTING: &str = "*";

/// Every setting that the SQL may change for the session, copyable or not, for a caller that then compares their values.
/// PostgreSQL's parameter, such as `$1`, stands for the name that is bound to it.
pub fn settings_named_in(sql: &[u8], dialect: Dialect, backslashes: bool) -> Vec<Box<str>> {
    let changes = Scanner::new(dialect, 0, true).scan(sql, backslashes);
    let named = changes.settings.into_iter().filter(|change| !change.is_local).map(|change| change.name);
    named.chain(changes.resets_all.then(|| ANY_SETTING.into())).collect()
}

/// How deep SQL may be quoted inside SQL.
const DEEPEST: usize = 4;
/// The statements that dynamic SQL may begin with, and still change only what its text shows.
const PLAIN_VERBS: &str = "select insert update delete with create alter drop truncate refresh analyze grant comment";

struct Scanner {
    dialect: Dialect,
    /// Above zero, the text is the body of a routine.
    depth: usize,
    /// It lists the settings that cannot be copied too, and reads on where the text is in doubt.
    lists_all: bool,
    changes: SessionChanges,
    has_drawn_id: bool,
}

fn lower(token: &Token) -> Vec<u8> {
    if let Word(text) | Name(text) | Text(text) = token { text.to_ascii_lowercase() } else { Vec::new() }
}

/// A name with dots in it, and the tokens after it.
fn dotted<'t, 'a>(mut tokens: &'t [Token<'a>]) -> (Vec<u8>, &'t [Token<'a>]) {
    let mut name = Vec::new();
    while let [part @ (Word(_) | Name(_) | Text(_)), rest @ ..] = tokens {
        name.extend(lower(part));
        let [Symbol(b'.'), after @ ..] = rest else { return (name, rest) };
        name.push(b'.');
        tokens = after;
    }
    (name, tokens)
}

fn skip<'t, 'a>(mut tokens: &'t [Token<'a>], words: &str) -> &'t [Token<'a>] {
    while let [word @ Word(_), rest @ ..] = tokens
        && words::is_one_of(words, &lower(word))
        && rest.first() != Some(&Symbol(b'.'))
    {
        tokens = rest;
    }
    tokens
}

/// The name of a table, without its schema.
fn table(tokens: &[Token]) -> Box<[u8]> {
    let (name, _) = dotted(skip(tokens, "recursive table view sequence temporary if not exists"));
    name.rsplit(|byte| *byte == b'.').next().unwrap_or_default().into()
}

/// Splits at the commas outside parentheses, up to the parenthesis that closes the list.
fn list<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (place, token) in tokens.iter().chain([&Symbol(b')')]).enumerate() {
        depth += i32::from(*token == Symbol(b'(')) - i32::from(*token == Symbol(b')'));
        if depth < 0 || depth == 0 && *token == Symbol(b',') {
            items.push(&tokens[std::mem::replace(&mut start, place + 1)..place]);
        }
        if depth < 0 {
            break;
        }
    }
    items
}

impl Scanner {
    fn new(dialect: Dialect, depth: usize, lists_all: bool) -> Self {
        Self { dialect, depth, lists_all, changes: SessionChanges::default(), has_drawn_id: false }
    }

    fn scan(mut self, sql: &[u8], backslashes: bool) -> SessionChanges {
        let mut lexer = Lexer { rest: sql, dialect: self.dialect, backslashes };
        while !lexer.rest.is_empty() {
            let statement = lexer.by_ref().take_while(|token| *token != Symbol(b';'));
            let tokens: Vec<_> = statement.filter(|token| !self.lists_all || *token != Token::Doubt).collect();
            // What follows is a definition, which does not run now. We cannot tell where it ends, so the session is reset afterwards.
            let defines = |token: &Token| words::is_one_of("function procedure trigger event", &lower(token));
            if self.dialect == Mysql && tokens.first().is_some_and(|verb| verb.is("create")) {
                let is_other = |token: &Token| words::is_one_of("table view index database", &lower(token));
                let head = tokens.iter().take_while(|token| **token != Symbol(b'(') && !is_other(token));
                if head.take(12).any(defines) {
                    self.changes.effects |= if lexer.rest.is_empty() { Effects::empty() } else { Effects::SESSION };
                    break;
                }
            }
            self.read(&tokens);
        }
        self.changes.sort();
        self.changes
    }

    fn read(&mut self, tokens: &[Token]) {
        // MariaDB runs a block as it would a routine.
        if self.dialect == Mysql && matches!(tokens, [verb, next, ..] if verb.is("begin") && next.is("not")) {
            self.depth = 1;
        }
        // Some words make us read the rest of the statement, so the number of those is bounded.
        let mut lists = 0..((1 << 22) / (tokens.len() + 1)).max(8);
        for (place, token) in tokens.iter().enumerate() {
            let (before, rest) = (place.checked_sub(1).map(|place| lower(&tokens[place])), &tokens[place + 1..]);
            let opens_block = |word: &Vec<u8>| words::is_one_of("begin atomic then else loop do repeat", word);
            let is_verb = before.as_ref().is_none_or(|word| self.depth > 0 && opens_block(word));
            let word = if matches!(token, Word(_) | Name(_)) { lower(token) } else { Vec::new() };
            let has_list =
                matches!(&*word, b"set_config" | b"pg_temp" | b"temp" | b"temporary") || word == b"set" && is_verb;
            if *token == Token::Doubt || has_list && lists.next().is_none() {
                return self.changes.effects |= Effects::UNCOPYABLE;
            }
            if is_verb {
                self.read_verb(&word, rest);
            }
            match (&*word, rest) {
                (b"set_config", [Symbol(b'('), arguments @ ..]) if self.dialect == Pgsql => self.read_config(arguments),
                (b"execute", _) if is_verb || self.depth > 0 => self.read_dynamic(rest),
                (b"pg_temp", [Symbol(b'.'), ..]) => self.make_temporary(rest, tokens),
                _ if words::makes_temporary(before.as_deref().unwrap_or_default(), &word) => {
                    self.make_temporary(rest, tokens);
                }
                (b"insert" | b"nextval", _) => self.has_drawn_id = true,
                ([_, ..], [Symbol(b'('), ..]) if self.depth > 0 => self.read_call(&word),
                _ => {}
            }
        }
        if self.dialect == Mysql {
            self.read_user_variables(tokens);
        }
    }

    fn set(&mut self, name: &[u8], is_local: bool) {
        let change = |name| SettingChange { name: String::from_utf8_lossy(name).into(), is_local };
        match kind_of(self.dialect, name) {
            SettingKind::Copyable => self.changes.settings.push(change(name)),
            SettingKind::Uncopyable(_) if self.lists_all => {
                self.changes.settings.push(change(if name.is_empty() { ANY_SETTING.as_bytes() } else { name }));
            }
            SettingKind::Uncopyable(effects) if !is_local => self.changes.effects |= effects,
            SettingKind::Uncopyable(_) | SettingKind::Global => {}
        }
    }

    fn set_all(&mut self, names: &str, is_local: bool) {
        names.split(' ').for_each(|name| self.set(name.as_bytes(), is_local));
    }

    fn read_verb(&mut self, verb: &[u8], rest: &[Token]) {
        match (verb, self.dialect) {
            (b"set" | b"reset", Pgsql) => self.read_pgsql_setting(rest),
            (b"discard", Pgsql) => self.changes.resets_all |= rest.first().is_some_and(|what| what.is("all")),
            (b"do", Pgsql) => rest.iter().for_each(|token| self.read_quoted(token)),
            (b"listen" | b"prepare" | b"lock", _) if self.depth > 0 && (verb, self.dialect) != (b"lock", Pgsql) => {
                self.changes.effects |= Effects::STATE;
            }
            (b"set", Mysql) => self.read_mysql_settings(rest),
            (b"use", Mysql) => self.set(b"database", false),
            (b"pragma", Sqlite) => self.read_pragma(rest),
            (b"drop", _) if self.depth == 0 => self.changes.dropped.extend(list(rest).into_iter().map(table)),
            _ => {}
        }
    }

    fn read_pgsql_setting(&mut self, rest: &[Token]) {
        let is_local = matches!(rest, [scope, Word(_) | Name(_), ..] if scope.is("local"));
        let (name, _) = dotted(skip(rest, "session local"));
        let names = match &*name {
            b"all" => return self.changes.resets_all = true,
            b"transaction" | b"constraints" => return,
            b"time" => "timezone",
            b"schema" => "search_path",
            b"names" => "client_encoding",
            b"xml" => "xmloption",
            b"authorization" | b"session_authorization" => "session_authorization role",
            b"characteristics" => {
                "default_transaction_isolation default_transaction_read_only default_transaction_deferrable"
            }
            _ => return self.set(&name, is_local),
        };
        self.set_all(names, is_local);
    }

    fn read_config(&mut self, arguments: &[Token]) {
        let arguments = list(arguments);
        let is_local = matches!(arguments[..], [_, _, [flag]] if flag.is("true"));
        if !is_local && !self.lists_all && !matches!(arguments[..], [_, _, [flag]] if flag.is("false")) {
            return self.set(b"", false);
        }
        match arguments.first() {
            Some([name @ Text(_)] | [name @ Text(_), Symbol(b':'), Symbol(b':'), _]) => {
                self.set(&lower(name), is_local)
            }
            Some([Symbol(b'$'), Text(number), ..]) if self.lists_all => self.set(&[b"$", *number].concat(), is_local),
            _ => self.set(b"", is_local),
        }
    }

    fn read_mysql_settings(&mut self, rest: &[Token]) {
        // A scope holds for the later assignments too.
        let mut is_global = false;
        for item in list(rest) {
            let (signs, item) = match item {
                [Symbol(b'@'), Symbol(b'@'), item @ ..] => (true, item),
                [Symbol(b'@'), ..] | [] => continue,
                _ => (false, item),
            };
            let scope = item.first().map(lower).filter(|word| words::is_one_of(SCOPES, word));
            let is_beyond = scope.as_ref().map(|scope| !matches!(&**scope, b"session" | b"local"));
            is_global = is_beyond.filter(|_| !signs).unwrap_or(is_global);
            let item = &item[usize::from(scope.is_some())..];
            let (name, after) = dotted(item.strip_prefix(&[Symbol(b'.')]).unwrap_or(item));
            let is_variable = self.depth == 0 || signs || scope.is_some() || words::is_one_of(COMMON_VARIABLES, &name);
            match &*name {
                _ if !is_variable || is_beyond.unwrap_or(is_global && !signs) => {}
                b"statement" | b"password" | b"default" | b"resource" => return,
                b"transaction" if scope.is_none() => return,
                b"transaction" => return self.set_all("transaction_isolation transaction_read_only", false),
                b"role" => return self.set(b"role", false),
                b"names" | b"charset" | b"character" | b"char" => {
                    self.set_all("character_set_client character_set_results collation_connection", false);
                }
                // Such a one sets only the next transaction's.
                b"tx_isolation" | b"transaction_isolation" | b"tx_read_only" | b"transaction_read_only"
                    if signs && scope.is_none() =>
                {
                    self.changes.effects |= Effects::STATE;
                }
                b"tx_isolation" => self.set(b"transaction_isolation", false),
                b"tx_read_only" => self.set(b"transaction_read_only", false),
                b"character_set_connection" => self.set(b"collation_connection", false),
                _ if matches!(after, [Symbol(b'=' | b':'), ..]) => self.set(&name, false),
                _ => self.set(b"", self.depth > 0),
            }
        }
    }

    fn read_user_variables(&mut self, tokens: &[Token]) {
        let takes_any = tokens.iter().any(|token| ["call", "load", "diagnostics"].iter().any(|verb| token.is(verb)));
        let mut is_in_list = false;
        for (place, _) in tokens.iter().enumerate().filter(|(_, token)| **token == Symbol(b'@')) {
            let (before, rest) =
                (place.checked_sub(1).map_or(Token::Doubt, |place| tokens[place]), &tokens[place + 1..]);
            if before == Symbol(b'@') || rest.first() == Some(&Symbol(b'@')) {
                continue;
            }
            let (name, after) = dotted(rest);
            is_in_list = before.is("into") || is_in_list && before == Symbol(b',');
            let is_target = (before.is("set") || before == Symbol(b',')) && after.first() == Some(&Symbol(b'='));
            if takes_any || is_in_list || is_target || after.starts_with(&[Symbol(b':'), Symbol(b'=')]) {
                self.set(&if name.is_empty() { name } else { [b"@", &*name].concat() }, false);
            } else if rest.first() == Some(&Symbol(b'.')) {
                self.set(b"", false);
            }
        }
    }

    fn read_pragma(&mut self, rest: &[Token]) {
        let (name, after) = dotted(rest);
        let name = name.strip_prefix(b"main.").unwrap_or(&name);
        match after {
            [Symbol(b'=' | b'('), mode, ..] if name == b"journal_mode" && lower(mode) == b"wal" => {}
            [Symbol(b'=' | b'('), ..] if !words::is_inquiring_pragma(name) => self.set(name, false),
            _ => {}
        }
    }

    fn make_temporary(&mut self, rest: &[Token], statement: &[Token]) {
        let name = table(rest.strip_prefix(&[Symbol(b'.')]).unwrap_or(rest));
        self.changes.temporaries.extend(Some(name).filter(|name| !name.is_empty()));
        if !statement.windows(2).any(|pair| pair[0].is("commit") && pair[1].is("drop")) {
            self.changes.effects |= Effects::STATE;
        }
    }

    /// Code that inserts before it asks for an id gets its own.
    fn read_call(&mut self, name: &[u8]) {
        let wanted = Effects::UNCOPYABLE | Effects::PERMANENT;
        let reads_id = if self.has_drawn_id { Effects::empty() } else { Effects::READS_ID };
        self.changes.effects |= words::function(self.dialect, name) & (wanted | reads_id);
    }

    fn read_dynamic(&mut self, rest: &[Token]) {
        let text = match rest {
            [text @ Text(_), ..] => text,
            [function, Symbol(b'('), text @ Text(_), ..] if function.is("format") => text,
            // This is part of a trigger's definition, or a grant.
            [next, ..] if ["function", "procedure", "on"].iter().any(|word| next.is(word)) => return,
            _ => &Token::Doubt,
        };
        let verb = lower(text).trim_ascii_start().split(|byte| !byte.is_ascii_alphabetic()).next().map(<[u8]>::to_vec);
        if self.dialect == Pgsql && verb.is_some_and(|verb| words::is_one_of(PLAIN_VERBS, &verb)) {
            self.read_quoted(text);
        } else {
            self.changes.effects |= Effects::UNCOPYABLE;
        }
    }

    fn read_quoted(&mut self, token: &Token) {
        let Text(text) = token else { return };
        if self.depth >= DEEPEST {
            return self.changes.effects |= Effects::UNCOPYABLE;
        }
        // The token does not tell whether its quotes are doubled.
        let is_doubled = text.split(|byte| *byte == b'\'').skip(1).step_by(2).all(<[u8]>::is_empty);
        let single: Vec<_> = text.split(|byte| *byte == b'\'').step_by(2).collect();
        let code = if is_doubled { single.join(&b'\'') } else { text.to_vec() };
        let scan = |code| Self::new(self.dialect, self.depth + 1, self.lists_all).scan(code, false);
        let mut found = scan(&code);
        if is_doubled && found.effects.contains(Effects::OPAQUE) {
            found = scan(text);
        }
        self.changes.settings.append(&mut found.settings);
        self.changes.temporaries.append(&mut found.temporaries);
        self.changes.resets_all |= found.resets_all;
        self.changes.effects |= found.effects;
    }
}

const SCOPES: &str = "session local global persist persist_only";
