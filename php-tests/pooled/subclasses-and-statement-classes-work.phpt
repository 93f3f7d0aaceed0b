--TEST--
Subclasses and statement classes work
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

class Rows extends PDOStatement
{
    protected function __construct(public string $label)
    {
    }
}

class Db extends PDO
{
    public function scalar(string $sql)
    {
        return parent::query($sql)->fetchColumn();
    }
}

Database::all(function (Database $db) {
    $pdo = new Db($db->dsn, $db->user, $db->password, [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_STATEMENT_CLASS => [Rows::class, ['default']]]);
    same([1, 'default', true], [$pdo->scalar('select 1'), $pdo->query('select 1')->label, $pdo->ping()]);
    same('own', await(spawn(fn () => $pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [Rows::class, ['own']]) ? $pdo->prepare('select 1')->label : null)));
    same(['default', 'given'], [$pdo->prepare('select 1')->label, $pdo->prepare('select 1', [PDO::ATTR_STATEMENT_CLASS => [Rows::class, ['given']]])->label]);

    $pdo->exec('create temporary table gone (v int)');
    $pdo->beginTransaction();
    $pdo->resetSession();
    same(false, $pdo->inTransaction());
    throws(PDOException::class, fn () => $pdo->query('select * from gone'));

    if (PHP_VERSION_ID >= 80400) {
        $class = 'Pdo\\' . ucfirst($db->driver);
        $arguments = [$db->dsn, $db->user, $db->password, [PDO::ATTR_POOL_ENABLED => true]];
        foreach ([PDO::connect(...$arguments), $class::connect(...$arguments), new $class(...$arguments)] as $pdo) {
            same([$class, 1, 1], [get_class($pdo), scalar($pdo, 'select 1'), count($pdo->getPool())]);
        }
        throws(PDOException::class, fn () => new ($db->pick('Pdo\Sqlite', 'Pdo\Sqlite', 'Pdo\Pgsql'))(...$arguments), 'cannot be used');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
