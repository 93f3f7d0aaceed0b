--TEST--
USE and SET throw, and the configuration does their work
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$client = clickhouse(['settings' => ['max_threads' => 3, 'max_block_size' => 77]]);
foreach (['use system' => 'database', " /* a */ -- b\n\tUSE`system`" => 'database', 'SET max_threads = 1' => 'settings', "# c\nSeT/**/role none" => 'settings'] as $sql => $key) {
    throws(ValueError::class, fn () => $client->query($sql), "the key \"$key\"");
}
$look = "select getSetting('max_threads') a, getSetting('max_block_size') b";
same(['a' => 3, 'b' => 77], $client->query($look)->fetch());
same(['a' => 2, 'b' => 77], $client->query($look, [], ['settings' => ['max_threads' => 2]])->fetch());
foreach (['query_id', 'insert_deduplication_token', 'password'] as $name) {
    throws(ValueError::class, fn () => clickhouse(['settings' => [$name => 'a']]), "\"$name\"");
}

// In a session of the server's, they have their effect.
$client = clickhouse(['settings' => ['session_id' => uniqid()]]);
$client->query('use system');
same('system', $client->query('select currentDatabase()')->fetchOne());
echo "ok\n";
?>
--EXPECT--
ok
