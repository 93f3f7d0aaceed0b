--TEST--
A PostgreSQL session that ends right behind a reply fails no later task, though its socket is still open
--FILE--
<?php

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';

$direct = Database::named('pgsql');
[$proxy, $db] = $direct->proxied();
$proxy->linger();

// The thread does not look at the socket until it holds both the reply and the server's last word.
$killDuring = function (int $session, Closure $request) use ($direct) {
    $killer = pg_connect(strtr(substr($direct->dsn, 6), ';', ' ') . " user=$direct->user password=$direct->password", PGSQL_CONNECT_FORCE_NEW);
    pg_send_query($killer, "select pg_sleep(" . slack(0.2) . "), pg_terminate_backend($session)");
    $hog = spawn(function () {
        for ($end = microtime(true) + slack(0.5); microtime(true) < $end;) {
            continue;
        }
    });
    $request();
    await($hog);
    delay(0.002);
};
$sessionInTransaction = function (PDO $pdo) use ($db) {
    $pdo->beginTransaction();
    $session = $db->sessionOf($pdo);
    $pdo->commit();
    return $session;
};

$pool = $db->pool(1);
$lease = $pool->acquire();
$killDuring($session = $db->sessionOf($lease), fn () => $pool->release($lease));
holds($pool->with($db->sessionOf(...)) !== $session, 'after a reset');

$pooled = $db->pooled(1);
$killDuring($session = $db->sessionOf($pooled), fn () => $pooled->exec('select 1'));
holds(inTask($sessionInTransaction, $pooled) !== $session, 'after a query');

$kept = $db->kept(1);
$killDuring($session = $db->sessionOf($kept), function () use (&$kept) {
    $kept = null;
});
holds($sessionInTransaction($db->kept(1)) !== $session, 'after a request');

// Real notices still reach the driver, which has a callback for them from PHP 8.4 on.
$notices = [];
$listen = function (PDO $pdo) use (&$notices) {
    PHP_VERSION_ID >= 80400 && $pdo->setNoticeCallback(function (string $text) use (&$notices) {
        $notices[] = trim($text);
    });
};
$class = PHP_VERSION_ID >= 80400 ? 'Pdo\Pgsql' : 'PDO';
$noisy = new $class($db->dsn, $db->user, $db->password, [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_INIT => $listen]);
$session = $db->sessionOf($noisy);
$noisy->exec("do 'begin raise notice ''FATAL''; end'");
same([PHP_VERSION_ID >= 80400 ? ['NOTICE:  FATAL'] : [], $session], [$notices, $db->sessionOf($noisy)]);
echo "ok\n";
?>
--EXPECT--
ok
