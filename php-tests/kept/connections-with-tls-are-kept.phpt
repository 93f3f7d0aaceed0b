--TEST--
Connections with TLS are kept
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $secure = new Database($db->driver, str_replace('sslmode=disable', 'sslmode=require', $db->dsn), $db->user, $db->password);
    $options = $db->driver === 'mysql' ? [PDO::MYSQL_ATTR_SSL_CA => setting('TEST_MYSQL_CA')] : [];
    $ask = $db->pick('select cipher from pg_stat_ssl where pid = pg_backend_pid()', "show status like 'Ssl_cipher'");
    $sessions = [];
    for ($round = 0; $round < 4; $round++) {
        $pdo = $secure->kept(2, $options);
        holds(str_contains(json_encode(outcome($pdo, $ask)), 'SHA'), 'it is encrypted');
        same([[null]], outcome($pdo, $db->pick("select nullif(current_setting('kept.v', true), '')", 'select @v')));
        $sessions = [...$sessions, ...concurrently(1, fn () => [scalar($pdo, $db->sleep(0.01)), $db->sessionOf($pdo)][1])];
        $pdo->exec($db->pick('set kept.v = 1', 'set @v = 1'));
        $pdo = null;
    }
    holds(count(array_unique($sessions)) <= 2, implode(' ', $sessions));
    array_map($db->kill(...), array_unique($sessions));
    same(1, scalar($secure->kept(2, $options), 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
