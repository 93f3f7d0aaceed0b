--TEST--
What cannot be pooled is refused with the reason
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$make = fn (string $dsn, array $options = []) => fn () => new PDO($dsn, options: $options + [PDO::ATTR_POOL_ENABLED => true]);
$file = Database::named('sqlite')->dsn;
foreach (['', ':memory:', 'file::memory:', 'file:x?mode=memory', 'file:x?vfs=memdb', 'file:'] as $name) {
    throws(PDOException::class, $make("sqlite:$name"), 'sqlite:file:/name?vfs=memdb');
}
throws(PDOException::class, $make($file, [PDO::ATTR_PERSISTENT => true]), 'ATTR_PERSISTENT');
throws(PDOException::class, $make('odbc:anything'), 'pgsql, mysql');
throws(PDOException::class, $make('nonsense'), 'valid data source name');
throws(ValueError::class, $make($file, [PDO::ATTR_POOL_MAX => 0]), 'ATTR_POOL_MAX');
throws(ValueError::class, $make($file, [PDO::ATTR_POOL_MIN => -1]), 'ATTR_POOL_MIN');
throws(ValueError::class, $make($file, [PDO::ATTR_POOL_MIN => 11]), 'ATTR_POOL_MIN (11)');
throws(ValueError::class, $make($file, [PDO::ATTR_POOL_STMT_CACHE_SIZE => -1]), 'ATTR_POOL_STMT_CACHE_SIZE');
throws(ValueError::class, $make($file, [PDO::ATTR_POOL_HEALTHCHECK_INTERVAL => NAN]), 'ATTR_POOL_HEALTHCHECK_INTERVAL');
throws(TypeError::class, $make($file, [PDO::ATTR_POOL_MAX => 'many']), 'ATTR_POOL_MAX');
same(1, scalar($make('sqlite:file:shared?mode=memory&cache=shared')(), 'select 1'));
echo "ok\n";
?>
--EXPECT--
ok
