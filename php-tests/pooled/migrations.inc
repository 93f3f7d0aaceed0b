<?php

/**
 * Caches an insert and a search, has another connection change the column's type, and then expects of both what new statements
 * give. The table holds $present by then.
 */
function followsMigration(Database $db, string $from, string $to, $before, $after, ?string $present = null, bool $inTransaction = false)
{
    $db->table('altered', "v $from");
    $pdo = $db->pooled(1, cache: 8);
    [$insert, $search] = ['insert into altered (v) values (?)', $db->pick(
        'select count(*) from altered where id = 1 and v = ?',
        'select count(*) from altered where v = ?'
    )];
    $search = $inTransaction ? str_replace('altered', 'altered join (select id from altered) other using (id)', $search) : $search;
    same([1, [[1]]], [outcome($pdo, $insert, $before), warmUp($pdo, $search, $before)], "$from before the migration");
    $db->driver === 'pgsql' && holds(runsOfKeptPlan($pdo, $search) > 0, "$from has a plan");
    $db->admin()->exec('delete from altered');
    $db->admin()->exec($db->pick("alter table altered alter v type $to using null", "alter table altered modify v $to"));

    $run = function (PDO $pdo, string $sql) use ($db, $after, $inTransaction) {
        $inTransaction && $pdo->beginTransaction();
        $result = outcome($pdo, $sql, $after);
        $inTransaction && $pdo->commit();
        return $result;
    };
    $play = function (PDO $pdo) use ($db, $run, $insert, $search, $after, $present) {
        $db->admin()->exec('delete from altered');
        outcome($db->admin(), 'insert into altered (id, v) values (1, ?)', $present ?? $after);
        $results = array_map(fn ($sql) => $run($pdo, $sql), [$search, $insert]);
        return [...$results, $db->column('select v from altered order by id')];
    };
    $expected = $play($db->plain([PDO::ATTR_EMULATE_PREPARES => false]));
    same([$expected, $expected], [inTask($play, $pdo), inTask($play, $pdo)], "$from to $to with " . json_encode($after));
}

/** The old type, the new one, a value for the old, and one that the old would change. */
function wideningMigrations(Database $db)
{
    $timestamp = $db->pick('timestamp', 'datetime(3)');
    return [
        ['date', $timestamp, '2024-05-06', '2024-05-06 07:08:09'],
        ['date', 'text', '2024-05-06', '20240506'],
        ['time', 'text', '07:08:09', '7:8'],
        [$timestamp, 'text', '2024-05-06 07:08:09', '2024-05-06T07:08:09'],
        ['int', 'text', '7', '007'],
        ['int', 'text', 7, '+7'],
        ['int', 'bigint', 7, 5_000_000_000],
        ['int', 'numeric(12, 2)', 7, '1.50'],
        ['numeric(12, 2)', 'text', '1.50', '1e3'],
        ['real', 'numeric(12, 2)', '1.5', '1234567.89'],
        ['real', 'double precision', '1.5', '16777217'],
        ['double precision', 'bigint', '1', '9007199254740993'],
        ['double precision', 'text', '1.5', '1.50'],
        ...$db->pick([
            ['timestamp', 'timestamptz', '2024-05-06 07:08:09', '2024-05-06 07:08:09+02:30'],
            ['time', 'timetz', '07:08:09', '07:08:09+02:30'],
            ['interval', 'text', '1 day', '90 minutes'],
            ['char(8)', 'text', 'a', 'a  '],
            ['name', 'text', 'a', str_repeat('x', 70)],
            ['jsonb', 'text', '{}', '{"b":1,  "a":2}'],
            ['uuid', 'text', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'A0EEBC999C0B4EF8BB6D6BB9BD380A11'],
            ['int[]', 'text[]', '{7}', '{007}'],
        ], []),
    ];
}
