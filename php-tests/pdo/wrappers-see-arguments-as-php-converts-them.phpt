--TEST--
Wrappers see arguments as PHP converts them
--FILE--
<?php

require __DIR__ . '/../support/init.php';

final class Text
{
    public int $conversions = 0;

    public function __construct(private ?string $text)
    {
    }

    public function __toString(): string
    {
        $this->conversions++;
        return $this->text ?? throw new DomainException('no text');
    }
}

Database::each('mysql', function (Database $db) {
    $pool = $db->pool(1);
    $pool->with(fn (PDO $pdo) => $pdo->exec(new Text('use information_schema')));
    same('app', $pool->with(fn (PDO $pdo) => scalar($pdo, 'select database()')));
});

Database::all(function (Database $db) {
    $pool = $db->pool(1);
    $pool->with(fn (PDO $pdo) => $pdo->setAttribute((string) PDO::ATTR_CASE, PDO::CASE_UPPER));
    same(PDO::CASE_NATURAL, $pool->with(fn (PDO $pdo) => $pdo->getAttribute(PDO::ATTR_CASE)));
    same(false, $db->plain()->getAttribute((string) PDO::ATTR_POOL_ENABLED));

    foreach ([$db->pooled(), $pool->acquire()] as $pdo) {
        same([1, 1], [$pdo->query($sql = new Text('select 1'))->fetchColumn(), $sql->conversions]);
        throws(DomainException::class, fn () => $pdo->exec(new Text(null)));
        throws(TypeError::class, fn () => $pdo->exec(new stdClass()), 'must be of type string');
        throws(TypeError::class, function () use ($pdo) {
            eval('declare(strict_types=1); $pdo->exec(new Text("select 1"));');
        }, 'Text given');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
