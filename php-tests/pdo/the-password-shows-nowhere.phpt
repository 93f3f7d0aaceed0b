--TEST--
The password shows nowhere
--INI--
zend.exception_ignore_args=0
--FILE--
<?php

use Async\Pool;

use function Async\dump;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $secret = fn () => 'hunter' . 2;
    $pooled = [PDO::ATTR_POOL_ENABLED => true];
    $seen = [
        $pool = Pool::pdo($db->dsn, $db->user, $secret()),
        $pdo = new PDO($db->dsn, $db->user, $secret(), $pooled),
        throws(PDOException::class, fn () => $pool->acquire()),
        throws(PDOException::class, fn () => $pdo->query('select 1')),
        throws(ValueError::class, fn () => Pool::pdo($db->dsn, $db->user, $secret(), [], 0)),
        throws(ValueError::class, fn () => Pool::pdo("$db->dsn;password={$secret()}", max: 0)),
        throws(PDOException::class, fn () => Pool::pdo("$db->dsn;user=app;password={$secret()}")->acquire()),
        throws(PDOException::class, fn () => new PDO("$db->dsn;user=app;password={$secret()}", options: $pooled + [PDO::ATTR_POOL_MIN => 1])),
        dump(),
    ];
    ob_start();
    var_dump($seen);
    same(false, str_contains(ob_get_clean() . print_r($seen, true), $secret()));
});
echo "ok\n";
?>
--EXPECT--
ok
