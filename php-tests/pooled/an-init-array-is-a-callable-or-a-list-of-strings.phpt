--TEST--
An init array is a callable or a list of strings
--FILE--
<?php

require __DIR__ . '/../support/init.php';

final class Setup
{
    public static int $calls = 0;

    public static function byClass(PDO $connection)
    {
        self::$calls += 1;
    }

    public function byObject(PDO $connection)
    {
        self::$calls += 10;
    }
}

$db = Database::named('sqlite');
foreach ([['Setup', 'byClass'], [new Setup(), 'byObject']] as $callable) {
    scalar($db->pooled(1, [PDO::ATTR_POOL_INIT => $callable]), 'select 1');
}
same(11, Setup::$calls);

$pair = $db->pooled(1, [PDO::ATTR_POOL_INIT => ['pragma foreign_keys = on', 'pragma cache_size = 77']]);
same([1, 77], [scalar($pair, 'pragma foreign_keys'), scalar($pair, 'pragma cache_size')]);

foreach ([['select 1', 2], [null], [['select 1']], [new Setup(), 'missing']] as $neither) {
    throws(Error::class, fn () => $db->pooled(1, [PDO::ATTR_POOL_INIT => $neither]), 'ATTR_POOL_INIT');
    throws(Error::class, fn () => $db->pool(1, [PDO::ATTR_POOL_INIT => $neither]), 'ATTR_POOL_INIT');
}
echo "ok\n";
?>
--EXPECT--
ok
