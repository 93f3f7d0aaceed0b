--TEST--
Subclasses keep their own methods
--FILE--
<?php

require __DIR__ . '/../support/init.php';

class Own extends PDO
{
    public function ping(int $times, string $word): string
    {
        return str_repeat($word, $times) . (parent::ping() ? '!' : '?');
    }

    private function resetSession()
    {
        return 'private';
    }

    protected static function getPool(): int
    {
        return 7;
    }

    public function hidden()
    {
        return [$this->resetSession(), static::getPool()];
    }
}

class Magic extends PDO
{
    public function __call($name, $arguments)
    {
        return "$name(" . implode(',', $arguments) . ')';
    }
}

$own = new Own('sqlite::memory:');
same(['aa!', ['private', 7]], [$own->ping(2, 'a'), $own->hidden()]);
throws(Error::class, fn () => $own->resetSession(), 'private method');
same('ping(1,2)', (new Magic('sqlite::memory:'))->ping(1, 2));
$pdo = new PDO('sqlite::memory:');
same([true, true, null, false], [method_exists(PDO::class, 'ping'), is_callable([$pdo, 'ping']), $pdo->getPool(), $pdo->getAttribute(PDO::ATTR_POOL_ENABLED)]);
throws(ArgumentCountError::class, fn () => $pdo->ping(1));
throws(Error::class, (new ReflectionClass(PDO::class))->newInstanceWithoutConstructor()->ping(...), 'not initialized');
echo "ok\n";
?>
--EXPECT--
ok
