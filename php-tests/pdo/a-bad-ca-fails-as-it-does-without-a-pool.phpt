--TEST--
A bad ca fails as it does without a pool
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $ca = certificate();
    $db->dsn .= $db->pick(";sslmode=verify-full;sslrootcert=$ca", '');
    $options = $db->driver === 'mysql' ? [PDO::MYSQL_ATTR_SSL_CA => $ca] : [];
    $stock = throws(PDOException::class, fn () => $db->plain($options))->getMessage();
    same($stock, throws(PDOException::class, $db->pool(1, $options)->acquire(...))->getMessage());
    same($stock, throws(PDOException::class, fn () => $db->pooled(1, $options)->query('select 1'))->getMessage());
});
echo "ok\n";
?>
--EXPECT--
ok
