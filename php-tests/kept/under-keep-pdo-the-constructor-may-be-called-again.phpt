--TEST--
Under keep_pdo the constructor may be called again
--DESCRIPTION--
PDO itself never frees the handle that a second call replaces. So valgrind checks accesses here, but not leaks.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=no
--CGI--
--FILE--
<?php

require __DIR__ . '/plain.inc';

class Retrying extends PDO
{
    public function __construct(private string $dsn, private string $user, private string $password, array $options)
    {
        throws(PDOException::class, fn () => parent::__construct($dsn, $user, "not $password", $options));
        $this->reconnect();
    }

    public function reconnect()
    {
        parent::__construct($this->dsn, $this->user, $this->password);
    }
}

Database::servers(function (Database $db) {
    $pdo = $db->plainKept(class: Retrying::class);
    ini_set('async_pool.keep_pdo', 1);
    [$first, $statement] = [$db->sessionOf($pdo), $pdo->prepare($db->pick('select pg_backend_pid()', 'select connection_id()'))];
    $pdo->reconnect();
    ini_set('async_pool.keep_pdo', 0);
    holds($db->sessionOf($pdo) !== $first && $statement->execute() && $statement->fetchColumn() === $first, 'the statement has its own session');

    sameWithTheSetting(function () use ($db) {
        $pdo = $db->plain(CHANGES);
        $pdo->query('select nonsense');
        $seen = [$pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [OwnStatement::class]), $pdo->errorCode(), failureOf(fn () => $pdo->__construct('none:'))];
        return [$seen, viewOf($pdo), $pdo->__construct($db->dsn, $db->user, $db->password, [PDO::ATTR_PERSISTENT => false]), viewOf($pdo)];
    });
});

Database::each('pgsql', function (Database $db) {
    // The constructor may be called again with a stream open, or from the arguments of a driver's method.
    ini_set('async_pool.keep_pdo', 1);
    ($pdo = $db->plain())->beginTransaction();
    $stream = driverCall($pdo, 'pgsqlLOBOpen', driverCall($pdo, 'pgsqlLOBCreate'), 'w');
    $again = fn () => $pdo->__construct($db->dsn, $db->user, $db->password) ?? PDO::FETCH_NUM;
    same([false, false], [@$pdo->pgsqlGetNotify($again()), @$pdo->pgsqlGetNotify($again())]);
    [$pdo, $again, $stream] = [null, null, null];
    ini_set('async_pool.keep_pdo', 0);
});
echo "ok\n";
?>
--EXPECT--
ok
