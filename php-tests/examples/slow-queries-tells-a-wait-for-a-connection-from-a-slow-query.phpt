--TEST--
Slow queries tells a wait for a connection from a slow query
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
[$code, $output] = run([PHP_BINARY, __DIR__ . '/../../examples/slow-queries.php'], ['DB_DSN' => $db->dsn, 'DB_USER' => $db->user, 'DB_PASSWORD' => $db->password] + getenv());
same([0, "report: N s in select pg_sleep(0.5)\nlogin: N s waiting for a connection\n"], [$code, preg_replace('/: [\d.]+/', ': N', $output)]);
echo "ok\n";
?>
--EXPECT--
ok
