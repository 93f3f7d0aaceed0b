use super::{
    Charset,
    Dialect::{self, Mysql, Pgsql, Sqlite},
    Effects, Sequence, SessionChanges, Stake, Transaction, changes_in, changes_in_code, classify,
    lexer::{Lexer, Token},
    needs_unused_database, outline, sequences_read, set_up_statements, sets_constants, settings_named_in,
};

fn effects(dialect: Dialect, sql: &str) -> Effects {
    classify(sql.as_bytes(), dialect, dialect == Mysql)
}

/// The same statement as people write it.
fn spellings(sql: &str) -> [String; 5] {
    [
        sql.into(),
        sql.to_uppercase(),
        format!(" /* set x; */\n\t-- set y;\n{sql} ;\r\n"),
        sql.replace(' ', "/**/"),
        sql.replace(' ', " \n "),
    ]
}

fn expect(dialect: Dialect, effect: Effects, is_present: bool, statements: &[&str]) {
    for sql in statements.iter().flat_map(|sql| spellings(sql)) {
        assert_eq!(effects(dialect, &sql).contains(effect), is_present, "{effect:?} of {sql:?} in {dialect:?}");
    }
}

#[test]
fn only_plain_reads_may_share_a_connection() {
    let reads =
        ["select count(*) from t where a > now()", "with a as (select 'for update') table a", "values ('2020-01-01')"];
    let others = [
        "select * from t for update",
        "select * from t for no key update",
        "select * from t for share",
        "select * from t for key share",
        "select 1 into t",
        "select own_function(1)",
        "select nextval('s')",
        "select lastval()",
        "select pg_notify('a', 'b')",
        "select pg_advisory_xact_lock(1)",
        "select set_config('a', 'b', true)",
        "with a as (delete from t) select 1",
        "explain analyze create table t as select 1",
        "select 1; begin",
        "fetch c",
        "",
    ];
    for (statements, is_read) in [(&reads[..], true), (&others, false)] {
        for sql in statements.iter().flat_map(|sql| spellings(sql)) {
            assert_eq!(effects(Pgsql, &sql).is_plain_read(), is_read, "{sql:?}");
        }
    }
}

#[test]
fn ordinary_statements_make_no_session_state() {
    let common = [
        "select 1",
        "(select 1) union (select 2)",
        "update t set a = ';set'",
        "insert into t (temp) values (1)",
        "begin",
        "commit",
        "create table t (a int)",
        "select 'it''s;set'",
    ];
    [Pgsql, Mysql, Sqlite].into_iter().for_each(|dialect| expect(dialect, Effects::SESSION, false, &common));
    expect(
        Pgsql,
        Effects::SESSION,
        false,
        &[
            "set local a = 1",
            "set local app.tenant = 1",
            "select set_config('a', lower($1), true)",
            "select $a$;set$$;$a$",
            "select e'\\';set'",
            "select 1 /*/*;set*/;set*/",
            "select a @> b, $1",
            "select pg_advisory_xact_lock(1)",
        ],
    );
    expect(
        Mysql,
        Effects::SESSION,
        false,
        &["select '\\';set'", "select `;set`", "select @@session.autocommit", "select 'a@b'", "select 1 #;set"],
    );
    expect(
        Sqlite,
        Effects::SESSION,
        false,
        &["select [;set]", "pragma table_info(t)", "pragma main.index_list(t)", "pragma user_version"],
    );
}

#[test]
fn session_state_is_found_wherever_it_hides() {
    let common = ["create temporary table t (a int)", "frobnicate", "select 'unclosed", "select 1\0"];
    [Pgsql, Mysql, Sqlite].into_iter().for_each(|dialect| expect(dialect, Effects::SESSION, true, &common));
    expect(
        Pgsql,
        Effects::SESSION,
        true,
        &[
            "select 1 into temp t",
            "create table pg_temp.t ()",
            "listen a",
            "do $$x$$",
            "select u&\"x\"()",
            "update pg_settings set a=1",
        ],
    );
    expect(
        Mysql,
        Effects::SESSION,
        true,
        &[
            "/*!50000 set a=1 */",
            "drop database a",
            "lock tables t read",
            "call p()",
            "select get_lock (1)",
            "begin not atomic end",
        ],
    );
    expect(Sqlite, Effects::SESSION | Effects::LASTING, true, &["attach 'a' as b"]);
    assert!(classify(br"select '\';set a=1", Mysql, false).contains(Effects::CONFIGURES));
}

#[test]
fn only_state_that_the_text_shows_is_counted_on() {
    expect(Mysql, Effects::INTENDED, true, &["select get_lock(1)", "lock tables t read"]);
    expect(Mysql, Effects::INTENDED, false, &["call p()", "select 'é\\''", "selcet 1"]);
}

#[test]
fn only_a_query_whose_meaning_a_guard_can_watch_has_an_outline() {
    let hidden = [
        "select 'now'::date",
        "select '[yesterday,)'",
        r"select E'n\x6fw'::date",
        "select 'no'\n'w'::date",
        "select (a).b",
        "select a collate b",
        "show a",
        "select \"a'\"",
    ];
    hidden.iter().for_each(|sql| assert_eq!(outline(sql.as_bytes(), false), None, "{sql}"));
    let found = outline(b"(SELECT Now(), $1::s.T /* x */ FROM \"U\")", false).unwrap();
    assert_eq!(found.names.join(" "), r#""U" "from" "now" "s" "s"."t" "select""#);
    assert_eq!([found.types.join(" "), found.functions.join(" ")], [r#""now" "s" "s"."t""#, r#""now""#]);
    assert!(!found.has_literals);
    assert!(
        ["select 1", "select 'a'", "select a = null"]
            .iter()
            .all(|sql| outline(sql.as_bytes(), false).unwrap().has_literals)
    );
}

#[test]
fn a_setting_is_constant_only_if_nothing_else_decides_its_value() {
    let judge = |sql: &str| sets_constants(sql.as_bytes(), Mysql, true, |name| name == "sql_mode");
    for sql in ["SET NAMES 'utf8mb4' collate utf8mb4_bin;", "set /* ? */ sql_mode = ''", "use `a`"] {
        assert_eq!(judge(sql), Some(false), "{sql}");
    }
    assert_eq!(judge("set sql_mode = (select replace(@@SESSION.sql_mode, 'a', ''))"), Some(true));
    let values = [
        "?",
        ":a",
        "@a",
        "@@global.sql_mode",
        "@@time_zone",
        "f()",
        "default",
        "(select a from t)",
        "current_date",
        "1; do 2",
        "concat('a', @a = 1)",
    ];
    values.iter().for_each(|value| assert_eq!(judge(&format!("set sql_mode = {value}")), None, "{value}"));
    assert_eq!(judge("update t set a = 1"), None);
}

#[test]
fn set_up_is_split_into_statements_and_stays_in_its_session() {
    let split = |sql: &str| set_up_statements(sql.as_bytes(), Mysql, true);
    assert_eq!(split("SET a = ';' -- b\n; ;set @c = 1; # d"), Some(vec!["SET a = ';'".into(), "set @c = 1".into()]));
    for sql in ["set a = 1, GLOBAL b = 2", "set password = 'a'", "set a = 1; select 2", "set @a = @b", "set a = 'é'"] {
        assert_eq!(split(sql), None, "{sql}");
    }
}

#[test]
fn statements_that_need_a_database_unused_are_found() {
    let needing = ["/* a */ DROP\nDatabase a", "create database a template b", "begin; alter database a rename to b"];
    assert!(needing.iter().all(|sql| needs_unused_database(sql.as_bytes())));
    assert!(!["drop table database", "select 'drop database'"].iter().any(|sql| needs_unused_database(sql.as_bytes())));
}

#[test]
fn only_statements_that_may_draw_an_id_cost_a_round_trip() {
    expect(
        Pgsql,
        Effects::MAKES_ID,
        false,
        &["select count(*), coalesce(a, 1) from t where b in (1) for update", "with a as (select 1) select 2"],
    );
    expect(
        Pgsql,
        Effects::MAKES_ID,
        true,
        &[
            "select nextval('s')",
            "select own_function()",
            "with a as (insert into t default values) select 1",
            "update t set a = 1",
        ],
    );
}

#[test]
fn leftovers_are_needed_unless_the_same_string_makes_them() {
    expect(Mysql, Effects::READS_ID, true, &["select last_insert_id ()", "select @@session.identity"]);
    expect(Mysql, Effects::AFTER_SELECTS, true, &["select found_rows()", "do 1; select found_rows()"]);
    expect(Mysql, Effects::AFTER_SELECTS, false, &["select 1; select found_rows()"]);
    expect(Pgsql, Effects::SAVEPOINT, false, &["begin; savepoint a", "release savepoint a", "rollback to savepoint a"]);
    expect(Pgsql, Effects::ROLLS_BACK, true, &["rollback", "rollback work"]);
    expect(Pgsql, Effects::ROLLS_BACK, false, &["rollback to a", "rollback; delete from t", "rollback and chain"]);
}

#[test]
fn state_that_ends_with_the_transaction_is_no_session_state() {
    let passing = [
        "create temp table t (a int) on commit drop",
        "declare c cursor without hold for select 1",
        "fetch all from c",
    ];
    expect(Pgsql, Effects::SESSION, false, &passing);
    let staying = ["create temp table t (a int) on commit delete rows", "declare c cursor with hold for select 1"];
    expect(Pgsql, Effects::SESSION, true, &staying);
    expect(Mysql, Effects::SESSION, false, &["set transaction read only", "set transaction read only; begin"]);
    expect(Mysql, Effects::SESSION, true, &["commit; set transaction read only"]);
}

#[test]
fn sequences_are_found() {
    let sql = b"select CurrVal ('a'), currval(pg_get_serial_sequence('t', 'c')), currval('a' || b), 'currval(x)'";
    assert_eq!(sequences_read(sql, false), [Sequence::Named(b"a"), Sequence::Owned(b"t", b"c"), Sequence::Computed]);
}

/// Any of these would take hours if a step were quadratic.
#[test]
fn time_is_linear_in_the_length() {
    let long_tag = format!("${}$", "a".repeat(500_000));
    let texts = ["$a", "$", "/*", "'", ";", "(", "@", "--\n", "e'' --\n", "/*! ", "set_config(", "begin set a,", "@a."]
        .map(|unit| unit.repeat(500_000));
    for sql in texts.into_iter().chain([format!("{long_tag}{}", "$aaaa".repeat(200_000)), "$1".repeat(500_000)]) {
        [Pgsql, Mysql, Sqlite].into_iter().for_each(|dialect| {
            assert!(effects(dialect, &format!("listen a; {sql}")).contains(Effects::SESSION));
            assert!(
                changes_in_code(format!("prepare a; {sql}").as_bytes(), dialect).effects.contains(Effects::SESSION)
            );
        });
    }
}

fn expect_stake(dialect: Dialect, transaction: Transaction, stake: Option<Stake>, statements: &[&str]) {
    for sql in statements.iter().flat_map(|sql| spellings(sql)) {
        assert_eq!(effects(dialect, &sql).stake(|| transaction), stake, "{sql:?} in {dialect:?}, {transaction:?}");
    }
}

#[test]
fn only_what_outlasts_a_cut_connection_is_at_stake() {
    let writes = ["insert into t values (1)", "update t set a = 1", "delete from t", "select own_function(1)"];
    for dialect in [Pgsql, Mysql] {
        let reads = ["select count(*) from t where a > now()", "select 'insert'", "rollback"];
        expect_stake(dialect, Transaction::None, None, &reads);
        expect_stake(dialect, Transaction::None, Some(Stake::Write), &writes);
        expect_stake(dialect, Transaction::Open, None, &writes);
        expect_stake(dialect, Transaction::Open, Some(Stake::Commit), &["commit"]);
        expect_stake(dialect, Transaction::None, None, &["commit", "begin"]);
        expect_stake(dialect, Transaction::None, Some(Stake::Batch), &["call p()", "begin; delete from t; commit"]);
    }
    expect_stake(Pgsql, Transaction::None, Some(Stake::Write), &["with a as (delete from t) select 1"]);
    expect_stake(Pgsql, Transaction::None, Some(Stake::Write), &["delete from t; delete from u"]);
    expect_stake(Mysql, Transaction::None, Some(Stake::Batch), &["delete from t; delete from u"]);
    expect_stake(Mysql, Transaction::Implicit, None, &writes);
    expect_stake(Mysql, Transaction::None, Some(Stake::Batch), &["do own_function()"]);
    expect_stake(Mysql, Transaction::None, Some(Stake::Commit), &["analyze delete from t"]);
    expect_stake(Mysql, Transaction::None, None, &["do sleep(1)", "analyze select 1", "lock tables t write"]);
}

#[test]
fn what_commits_by_itself_in_mysql_is_at_stake_inside_a_transaction() {
    expect_stake(
        Mysql,
        Transaction::Open,
        Some(Stake::Commit),
        &["begin", "set autocommit = 1", "unlock tables", "analyze table t"],
    );
    expect_stake(Mysql, Transaction::Open, Some(Stake::Write), &["truncate t", "create table t (a int)"]);
    expect_stake(Pgsql, Transaction::Open, None, &["truncate t", "create table t (a int)"]);
}

/// The settings, with a `?` behind the local ones, then the temporary tables, and `!` if the rest cannot be copied.
fn described(changes: &SessionChanges) -> String {
    let settings = changes.settings.iter().map(|one| format!("{}{}", one.name, if one.is_local { "?" } else { "" }));
    let tables = changes.temporaries.iter().map(|name| format!("#{}", String::from_utf8_lossy(name)));
    let opaque = changes.effects.contains(Effects::OPAQUE).then(|| "!".into());
    settings.chain(tables).chain(opaque).collect::<Vec<_>>().join(" ")
}

/// Each must also be found by the classifier, without which nobody would ask.
fn expect_changes(dialect: Dialect, cases: &[(&str, &str)]) {
    for (sql, expected) in cases.iter().flat_map(|(sql, expected)| spellings(sql).map(|sql| (sql, *expected))) {
        assert_eq!(described(&changes_in(sql.as_bytes(), dialect, dialect == Mysql)), expected, "{sql:?}");
        let triggers = Effects::CONFIGURES | Effects::SETS_LOCALLY | Effects::SESSION;
        assert!(expected.is_empty() || effects(dialect, &sql).intersects(triggers), "{sql:?}");
    }
}

#[test]
fn settings_are_named_wherever_they_hide() {
    expect_changes(
        Pgsql,
        &[
            ("select '\\';set a=1", "a"),
            ("set session search_path to a, b; reset timezone", "search_path timezone"),
            ("set local time zone 'utc'", "timezone?"),
            ("set local.tenant = 1", "local.tenant"),
            ("set session authorization a", "role session_authorization"),
            ("set transaction read only", ""),
            ("select set_config('a', coalesce($1, true), false), set_config('b', '', not true)", "a !"),
            ("select pg_catalog.set_config ('a', set_config('b', '', false), true)", "a? b"),
            ("select set_config($1, '', false)", "!"),
            ("select a$b$;set a=1;$b$", "a !"),
            ("select 1--\rfrom t;set a=1", "a"),
            ("create temp table if not exists t (a int); select 1 into temporary u", "#t #u"),
        ],
    );
    expect_changes(
        Mysql,
        &[
            ("set @a = (select 1, 2), @@session.b = @c, global d = 1, e = 2, session f := 3", "@a b f"),
            ("set names utf8mb4", "character_set_client character_set_results collation_connection"),
            ("select @a := @b into @`d`, @e", "@a @d @e"),
            ("select 1--1;use a", "database"),
            ("set session transaction read only", "transaction_isolation transaction_read_only"),
            ("select @a from t where b = @c", ""),
            ("set timestamp = 1", "!"),
            ("/*!50000 set a=1 */", "!"),
            ("create procedure p() begin select 1; set @a = 1; end", ""),
        ],
    );
    expect_changes(
        Sqlite,
        &[
            ("pragma foreign_keys = on; pragma main.cache_size(1)", "cache_size foreign_keys"),
            ("pragma journal_mode = wal; pragma user_version = 1", ""),
            ("select '\\';pragma a=1", "!"),
        ],
    );
}

#[test]
fn stored_code_shows_its_changes_or_counts_as_opaque() {
    let cases = [
        (Pgsql, "begin if a then set role b; end if; update t set c = 1; end", "role"),
        (Pgsql, "begin execute format('insert into %I values ($1)', a); end", ""),
        (Pgsql, "begin execute 'select set_config(''a'', '''', false)'; end", "a"),
        (Pgsql, "begin execute a; end", "!"),
        (Mysql, "begin declare a int; set a = 1, new.b = 2, @c = 3, sql_mode = ''; end", "@c sql_mode"),
        (Mysql, "begin prepare a from b; execute a; end", "!"),
    ];
    for (dialect, code, expected) in cases {
        assert_eq!(described(&changes_in_code(code.as_bytes(), dialect)), expected, "{code}");
    }
}

#[test]
fn the_second_byte_of_a_character_is_no_quote() {
    let sql = b"select 1 as `\x83\x60`, @total := '\x95\x5c', 2 as `\x83\x60`";
    for charset in [Charset::ShiftJis, Charset::DoubleByte] {
        assert_eq!(described(&changes_in(&charset.mask(sql), Mysql, true)), "@total");
    }
    assert_eq!(described(&changes_in("select `名`, @total := 'é\\''".as_bytes(), Mysql, true)), "@total");
}

#[test]
fn settings_that_cannot_be_copied_are_named_too() {
    let cases = [
        (Mysql, "/*!40101 SET @A = 1, SESSION sql_mode := '', @@local.time_zone='@no' */", "@a sql_mode time_zone"),
        (Mysql, "# set x = 1\nuse `a`; select 'it\\'s @no', 1 into @`b c`; set global x = 1", "@b c database"),
        (Mysql, "set timestamp = 1, autocommit = 0", "autocommit timestamp"),
        (Mysql, "update t set a = 1, b = 2 where c = '", ""),
        (
            Pgsql,
            "SET SESSION TIME ZONE 'UTC'; set local a.b = 1; reset \"app.x\"; update t set c = 1",
            "app.x timezone",
        ),
        (Pgsql, "select set_config('App.T', 'x', false), set_config($1, $2, $3)", "$1 app.t"),
        (Pgsql, "select set_config(name, '', false) from t", "*"),
        (Pgsql, "do $$ begin set role x; end $$; discard all", "role *"),
    ];
    for (dialect, sql, expected) in cases {
        assert_eq!(settings_named_in(sql.as_bytes(), dialect, dialect == Mysql).join(" "), expected, "{sql}");
    }
}

#[test]
fn passing_over_lists_of_values_changes_nothing() {
    let values = [
        "1",
        "-2.5",
        "null",
        "NULL",
        "?",
        "(",
        ")",
        ",",
        ",",
        ", ",
        " ",
        "'a, b'",
        "'it''s; set x = 1'",
        "''",
        "1234567890",
    ];
    let others = [
        "'\\'",
        "'",
        "-- '\n",
        "/* ' */",
        "nullif(",
        "1null,",
        "f(",
        "get_lock(",
        ".pg_advisory_lock",
        "e'\\', '",
        "@a := ",
        ";",
        "\0",
        "$$'$$",
        "u",
        "\"'\"",
        "set_config('a', '', true)",
        "lastval()",
        "é",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut piece = |_| if random.u8(..30) == 0 { random.choice(others) } else { random.choice(values) }.unwrap();
        let text: String = (0..60).map(&mut piece).collect();
        for (dialect, backslashes) in [(Pgsql, false), (Pgsql, true), (Mysql, true), (Mysql, false), (Sqlite, false)] {
            let (mut slow, mut quick) = [0, 1].map(|_| Lexer { rest: text.as_bytes(), dialect, backslashes }).into();
            quick.skip_values();
            let mut last = Token::Symbol(b',');
            while slow.rest.len() > quick.rest.len() {
                last = slow.next().unwrap();
                let is_value = match last {
                    Token::Text(_) => true,
                    Token::Word(word) => last.is("null") || word.iter().all(u8::is_ascii_digit),
                    Token::Symbol(symbol) => b"(),.?-".contains(&symbol),
                    _ => false,
                };
                assert!(is_value, "{last:?} in {text:?}");
            }
            assert_eq!((slow.rest, last), (quick.rest, Token::Symbol(b',')), "{text:?}");
        }
    }
    let rows = "(12, -3.5, 'text', null, ?), ".repeat(100);
    let mut lexer = Lexer { rest: rows.as_bytes(), dialect: Mysql, backslashes: true };
    lexer.skip_values();
    assert!(lexer.rest.len() < 64);
    expect(Mysql, Effects::SESSION, true, &[&format!("insert into t values {rows} (get_lock('a', 0)), {rows} (1)")]);
}
