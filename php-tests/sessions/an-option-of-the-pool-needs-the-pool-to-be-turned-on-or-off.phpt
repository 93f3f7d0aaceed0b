--TEST--
An option of the pool needs the pool to be turned on or off
--FILE--
<?php

require __DIR__ . '/sessions.inc';

$options = [
    'ATTR_POOL_MIN' => 1,
    'ATTR_POOL_MAX' => 2,
    'ATTR_POOL_HEALTHCHECK_INTERVAL' => 5,
    'ATTR_POOL_STMT_CACHE_SIZE' => 8,
    'ATTR_POOL_PIPELINE' => 4,
    'ATTR_POOL_KEEP' => 2,
    'ATTR_POOL_INIT' => ['select 1'],
    'ATTR_POOL_DEDICATED' => true,
    'ATTR_POOL_CREDENTIALS' => fn () => ['app', 'secret'],
];
Database::all(function (Database $db) use ($options) {
    foreach ($options as $name => $value) {
        $option = [constant("PDO::$name") => $value];
        $message = throws(Throwable::class, fn () => $db->plain($option), 'ATTR_POOL_ENABLED')->getMessage();
        holds(str_contains($message, $name), $message);
        same(null, $db->plain($option + [PDO::ATTR_POOL_ENABLED => false])->getPool(), "$name, off on purpose");
    }
    $init = [PDO::ATTR_POOL_INIT => fn (PDO $connection) => setMark($connection, 7)];
    same([7, 7], [markOf($db->pooled(1, $init)), $db->pool(1, $init)->with(markOf(...))]);
});
echo "ok\n";
?>
--EXPECT--
ok
