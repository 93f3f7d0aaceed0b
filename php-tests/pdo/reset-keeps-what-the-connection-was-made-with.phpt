--TEST--
Reset keeps what the connection was made with
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    same(['latin1'], $db->column('select @@global.character_set_server'));
    $db->dsn .= ';charset=utf8mb4';
    $pool = $db->pool(1, [PDO::MYSQL_ATTR_INIT_COMMAND => 'set @init = 5', PDO::ATTR_AUTOCOMMIT => false]);
    $state = fn (PDO $pdo) => $pdo->query("select char_length('😀'), @init, database(), @@autocommit, @@collation_connection")->fetch(PDO::FETCH_NUM);
    $first = $pool->with($state);
    same([1, 5, 'app', 0], array_slice($first, 0, 4));
    foreach (['set names latin1, @init = 6, autocommit = 1', 'use mysql'] as $change) {
        $pool->with(fn (PDO $pdo) => [$pdo->exec($change), $pdo->setAttribute(PDO::ATTR_AUTOCOMMIT, true)]);
        same($first, $pool->with($state));
    }
    same('1 0 0 1 0', stats($pool));
});
Database::each('pgsql', function (Database $db) {
    $db->dsn .= ";options='-c statement_timeout=7000'";
    $pool = $db->pool(1);
    $pool->with(fn (PDO $pdo) => $pdo->exec('set statement_timeout = 1000'));
    same('7s', $pool->with(fn (PDO $pdo) => scalar($pdo, 'show statement_timeout')));
});
$pdo = new PDO('sqlite::memory:', options: [PDO::ATTR_CASE => PDO::CASE_UPPER]);
driverCall($pdo, 'sqliteCreateFunction', 'answer', fn () => 42);
$pdo->setAttribute(PDO::ATTR_CASE, PDO::CASE_LOWER);
$pdo->resetSession();
same(['N' => 42], $pdo->query('select answer() as n')->fetch(PDO::FETCH_ASSOC));
echo "ok\n";
?>
--EXPECT--
ok
