--TEST--
A pool logs in over TLS, as an ACL user and on a Unix socket
--EXTENSIONS--
redis
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';

ini_set('zend.exception_ignore_args', '0');
[$port, $secure, $path, $certificate] = [freePort(), freePort(), scratch() . '/redis.sock', certificate()];
background([
    'redis-server', '--bind', '127.0.0.1', '--port', "$port", '--unixsocket', $path, '--save', '', '--requirepass', 'first', '--user', 'app', 'on', '>second', '~*', '+@all',
    '--tls-port', "$secure", '--tls-cert-file', $certificate, '--tls-key-file', $certificate, '--tls-auth-clients', 'no', '--loglevel', 'warning', '--maxclients', '3',
]);
eventually(fn () => file_exists($path), 10.0);
$who = fn (#[SensitiveParameter] array $config) => Pool::redis($config)->with(fn (Redis $redis) => $redis->rawCommand('acl', 'whoami'));
same('default', $who(['port' => $port, 'password' => 'first', 'user' => '']));
same('app', $who(['host' => $path, 'port' => 0, 'user' => 'app', 'password' => 'second']));
same('app', inTask($who, ['host' => 'localhost', 'port' => $secure, 'tls' => ['cafile' => $certificate], 'user' => 'app', 'password' => 'second']));
holds(str_contains(implode(warnings(fn () => throws(RedisException::class, fn () => $who(['port' => $secure, 'tls' => true])))), 'certificate verify failed'));
throws(RedisException::class, fn () => $who(['port' => $port]), 'NOAUTH');
throws(RedisException::class, fn () => $who(['port' => $port, 'password' => 'first', 'database' => 99]), 'out of range');
foreach ([[], ['user' => 'app']] as $user) {
    $error = throws(RedisException::class, fn () => $who($user + ['port' => $port, 'password' => 'hunter' . 2]), 'WRONGPASS');
    same(false, str_contains(print_r($error, true), 'hunter' . 2));
}

// When the server has no room for more, tasks wait for the clients that there are.
$pool = Pool::redis(['port' => $port, 'password' => 'first'], 6);
$first = $pool->acquire();
same(array_fill(0, 6, true), concurrently(6, fn () => $pool->with(fn (Redis $redis) => [delay(0.05), $redis->ping()][1])));

foreach ([['hots' => 1], ['port' => 70000], ['database' => -1], ['timeout' => 'soon'], ['tls' => 'yes'], ['tls' => true, 'host' => $path], ['options' => ['prefix' => 'a']]] as $config) {
    throws(ValueError::class, fn () => Pool::redis($config), '"' . key($config) . '"');
}
$alone = [PHP_BINARY, '-n', '-d', 'extension=' . setting('EXTENSION'), '-r', 'Async\Pool::redis();'];
holds(str_contains(run($alone)[1], 'needs the extension redis (phpredis)'));
echo "ok\n";
?>
--EXPECT--
ok
