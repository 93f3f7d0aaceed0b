--TEST--
A task inherits the value of a setting and not its text
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('drawn');
    add($pdo, 'drawn', 1);
    $look = fn () => row($pdo, $db->pick("select current_setting('app.value', true)", 'select cast(@value as char)'))[0];
    $changes = $db->pick([
        "select set_config('app.value', random()::text, false)" => [],
        "select set_config('app.value', current_setting('app.value') || '+', false)" => [],
        "select set_config('app.value', max(v)::text, false) from drawn" => [],
        "select set_config('app.value', ?, false)" => ["it's bound"],
    ], [
        'set @value = rand()' => [],
        "set @value = concat(@value, '+')" => [],
        'select max(v) into @value from drawn' => [],
        'select @value := uuid()' => [],
        'set @value = ?' => ["it's bound"],
    ]);
    // On a pool of one, this makes the settings leave the connection and come back.
    $strangers = array_map(fn () => heldBack($look), $changes);
    foreach ($changes as $sql => $values) {
        $before = $look();
        outcome($pdo, $sql, ...$values);
        holds($before !== $value = $look(), "$sql makes a difference");
        $pdo->exec('update drawn set v = v + 1');
        same('', (string) $strangers[$sql](), $sql);
        same([[$value, $value, $value], $value], [concurrently(3, $look), $look()], $sql);
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
