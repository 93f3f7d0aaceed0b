--TEST--
Mistakes in the configuration say what is wrong
--INI--
zend.exception_ignore_args=0
--DESCRIPTION--
Valgrind reports uninitialised bytes that arise inside the handshake hash of rustls and spread through all TLS data. So it checks
accesses and leaks here, but not that.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --undef-value-errors=no --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite --num-callers=30 --suppressions=php-tests/support/valgrind.supp
--FILE--
<?php

use Async\ClickHouse\Client;
use Async\ClickHouse\ConnectionException;
use Async\ClickHouse\ServerException;

require __DIR__ . '/../support/init.php';

$query = fn (array $config) => fn () => clickhouse($config)->query('select 1')->fetchOne();
foreach ([['hots' => 1], ['pool' => ['min' => 1]], ['pool' => ['max' => 0]], ['port' => 70000], ['host' => 'a/b'], ['tls' => 'yes'], ['user' => "a\r\nb: c"], ['tls_ca' => '/no/such/file']] as $config) {
    throws(ValueError::class, $query($config), '"' . key($config['pool'] ?? $config) . '"');
}
$error = throws(ServerException::class, fn () => (new Client(clickhouseConfig(['password' => 'hunter' . 2])))->query('select 1'), 'Authentication failed');
same(false, str_contains(print_r($error, true), 'hunter' . 2));
throws(ConnectionException::class, $query(['port' => freePort()]), 'Cannot connect to ClickHouse at 127.0.0.1');
throws(ConnectionException::class, $query(['port' => getenv('TEST_CLICKHOUSE_NATIVE_PORT') ?: 9000]), 'native port');
throws(ValueError::class, fn () => clickhouse()->query('select 1', ['a b' => 1]), '($params)');
throws(ValueError::class, fn () => clickhouse()->query('select 1', ['a' => new stdClass()]), '"a"');
throws(ValueError::class, fn () => clickhouse()->query('select 1', [], ['setting' => []]), '"setting"');
same('system', clickhouse(['database' => 'system'])->query('select currentDatabase()')->fetchOne());

$tls = ['tls' => true, 'host' => 'localhost', 'port' => (new Proxy(clickhouseConfig()['port'], 0, $certificate = certificate()))->port];
same([1, 1], [$query($tls + ['tls_ca' => $certificate])(), $query($tls + ['tls_verify' => false])()]);
throws(ConnectionException::class, $query($tls), 'certificate');
echo "ok\n";
?>
--EXPECT--
ok
