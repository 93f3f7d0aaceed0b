--TEST--
Queries overlap over tcp tls and unix sockets
--FILE--
<?php

use Async\Pool;
use Async\TimeoutException;

use function Async\async;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $name = strtoupper($db->driver);
    [$socket, $ca] = [setting("TEST_{$name}_SOCKET"), setting("TEST_{$name}_CA")];
    $transports = [
        [$db->dsn, [], false],
        [str_replace('127.0.0.1', $db->pick('localhost', '127.1'), $db->dsn), [], false],
        [$db->dsn . $db->pick(";sslmode=verify-full;sslrootcert=$ca", ''), $db->driver === 'mysql' ? [PDO::MYSQL_ATTR_SSL_CA => $ca, PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT => false] : [], true],
        [$db->dsn . $db->pick(";host=$socket", ";host=localhost;unix_socket=$socket"), [], false],
    ];
    foreach ($transports as [$dsn, $options, $encrypted]) {
        $pool = Pool::pdo($dsn, $db->user, $db->password, $options, 10);
        within(2.5, fn () => async(fn () => concurrently(100, fn () => $pool->with(fn (PDO $pdo) => $pdo->query($db->sleep(0.05))->fetchAll()))));
        same('10 0 0 10 0', stats($pool));
        $sql = $db->pick('select ssl from pg_stat_ssl where pid = pg_backend_pid()', "select variable_value <> '' from {$db->statusSchema()}.session_status where variable_name = 'ssl_cipher'");
        same($encrypted, (bool) $pool->with(fn (PDO $pdo) => scalar($pdo, $sql)));
        throws(TimeoutException::class, fn () => timeout(0.1, fn () => $pool->with(fn (PDO $pdo) => $pdo->query($db->sleep(21)))));
        eventually(fn () => $db->running('sleep(21)') === 0, 1.0);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
