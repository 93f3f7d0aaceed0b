--TEST--
A relative SQLite path does not follow chdir
--FILE--
<?php

require __DIR__ . '/../support/init.php';

foreach (['sqlite:app.db', 'sqlite:file:app.db?mode=rwc'] as $dsn) {
    mkdir($home = scratch() . '/100% ?#');
    chdir($home);
    [$pdo, $pool] = [new PDO($dsn, options: [PDO::ATTR_POOL_ENABLED => true]), Async\Pool::pdo($dsn)];
    chdir(scratch());
    $pdo->exec('create table t (v int)');
    same(0, $pool->with(fn (PDO $db) => scalar($db, 'select count(*) from t')));
    same([true, false], [file_exists("$home/app.db"), file_exists('app.db')]);
    chdir(__DIR__);
}
echo "ok\n";
?>
--EXPECT--
ok
