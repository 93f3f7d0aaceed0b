--TEST--
A prepare or a second constructor that fails does not look like a moved field
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $plain = $db->plain([PDO::ATTR_EMULATE_PREPARES => false]);
    foreach (['select * from missing', 'select from where', 'select * from missing where ? = :mixed'] as $sql) {
        throws(PDOException::class, fn () => inTask(fn () => $plain->query($sql)));
        throws(PDOException::class, fn () => inTask(fn () => $plain->prepare($sql)->execute()));
    }
    if ($db->driver === 'mysql') {
        same([0, '1'], run(phpCommand(<<<'PHP'
            $broken = ($db = Database::named('mysql'))->plain();
            throws(PDOException::class, fn () => $broken->__construct($db->dsn, 'nobody', 'wrong'));
            throws(PDOException::class, fn () => inTask(fn () => $broken->query('select 1')));
            echo scalar($db->pooled(), 'select 1');
            PHP)));
    }
    same([1, 2], [scalar($db->pooled(), 'select 1'), inTask(fn () => scalar($db->plain(), 'select 2'))]);
});
echo "ok\n";
?>
--EXPECT--
ok
