--TEST--
No session state reaches the next user
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $cases = $db->pick([
        ['begin; insert into kept_rows (v) values (1)', 'select count(*) from kept_rows'],
        ['begin; select 1 / 0', 'select 1'],
        ["set time zone 'Asia/Tokyo'", 'show timezone'],
        ["set client_encoding = 'latin1'", 'show client_encoding'],
        ['set default_transaction_read_only = on', 'show transaction_read_only'],
        ['set role pg_monitor', 'select current_user'],
        ['select pg_advisory_lock(4711)', "select count(*) from pg_locks where locktype = 'advisory'"],
        ['create temp table kept_temp (v int)', 'select * from kept_temp'],
        ['prepare kept_plan as select 1', 'execute kept_plan'],
        ['declare kept_cursor cursor with hold for select 1', 'fetch kept_cursor'],
        ['listen kept_channel', 'select pg_listening_channels()'],
        ['insert into kept_rows (v) values (1); delete from kept_rows', 'select lastval()'],
        ['select kept_hidden()', "select current_setting('work_mem'), (select count(*) from pg_locks where locktype = 'advisory')"],
    ], [
        ['begin; insert into kept_rows (v) values (1)', 'select count(*) from kept_rows'],
        ["set time_zone = '+09:00'", 'select @@time_zone'],
        ['set names utf8mb4', 'select @@character_set_client'],
        ['set autocommit = 0', 'select @@autocommit'],
        ['set transaction read only', 'delete from kept_rows'],
        ['set @kept = 1', 'select @kept'],
        ['use mysql', 'select database()'],
        ["do get_lock('kept', 0)", "select is_free_lock('kept')"],
        ['create temporary table kept_temp (v int)', 'select * from kept_temp'],
        ["prepare kept_plan from 'select 1'", 'execute kept_plan'],
        ['lock tables kept_rows read', 'delete from kept_rows'],
        ['insert into kept_rows (v) values (1); delete from kept_rows', 'select last_insert_id()'],
        ['do 1 / 0', 'do 1; show warnings'],
        ['do kept_hidden()', 'select @hidden'],
    ]);
    $db->admin()->exec('drop function if exists kept_hidden');
    $db->admin()->exec($db->pick(
        "create function kept_hidden() returns int language sql as $$ select set_config('work_mem', '77MB', false), pg_advisory_lock(4712); select 1 $$",
        'create function kept_hidden() returns int no sql begin set @hidden = 1; return 1; end'
    ));
    $init = [PDO::ATTR_POOL_INIT => [$db->pick("set time zone 'Europe/Oslo'", "set time_zone = '+01:00'")]];
    $runAll = fn (PDO $pdo, string $script) => array_map(fn ($sql) => outcome($pdo, $sql), explode('; ', $script));
    $ways = [
        'pooled' => fn (array $options, Closure $body) => $body($db->kept(2, $options)),
        'leased' => fn (array $options, Closure $body) => $db->pool(2, $options + [PDO::ATTR_POOL_KEEP => 2])->with($body),
    ];
    foreach ($ways as $way => $request) {
        foreach ([[], $init, [PDO::ATTR_POOL_INIT => fn (PDO $pdo) => $pdo->exec($init[PDO::ATTR_POOL_INIT][0])]] as $variant => $options) {
            foreach ($cases as [$leave, $ask]) {
                $expected = $runAll($db->pooled(1, $options), $ask);
                $session = $request($options, function (PDO $pdo) use ($db, $leave, $runAll) {
                    $session = $db->sessionOf($pdo);
                    warmUp($pdo, 'select v from kept_rows where id = ?', 1);
                    $runAll($pdo, $leave);
                    return $session;
                });
                $found = $request($options, fn (PDO $pdo) => [$runAll($pdo, $ask), $db->sessionOf($pdo)]);
                same($expected, $found[0], "$way, init $variant, $leave");
                same($session, $found[1], "$way, init $variant, the session after $leave");
            }
        }
    }
    $db->admin()->exec('drop function kept_hidden');
});

// A request that has only run kept plans needs no reset, unless an operator or a cast may have run stored code.
Database::each('pgsql', function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $request = fn (string $sql) => [outcome($proxied->kept(1), $sql, 1), usleep(slack(20_000))];
    array_map($request, array_fill(0, 5, 'select ?::int'));
    same(1, $proxy->tripsOf(fn () => $request('select ?::int')));
    $db->admin()->exec("create function kept_mark(int, int) returns int language sql as 'select length(set_config(''kept.mark'', ''x'', false))';
        create operator <<< (leftarg = int, rightarg = int, function = kept_mark)");
    for ($round = 0; $round < 6; $round++) {
        $request('select ?::int <<< 2');
        same('', scalar($proxied->kept(1), "select current_setting('kept.mark')"));
    }
    $db->admin()->exec('drop function kept_mark cascade');
});
echo "ok\n";
?>
--EXPECT--
ok
