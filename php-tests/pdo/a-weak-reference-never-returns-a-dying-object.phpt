--TEST--
A weak reference never returns a dying object
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pdo = $db->plain();
    $weak = WeakReference::create($pdo);
    $pdo->beginTransaction();
    $task = spawn($weak->get(...));
    unset($pdo);
    same(null, await($task));
});

Database::each('mysql', function (Database $db) {
    $pdo = $db->pooled(1, [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false]);
    $statement = $pdo->query("select repeat('x', 100000) union all select repeat('y', 100000) union all select sleep(0.1)");
    $weak = WeakReference::create($statement);
    $task = spawn($weak->get(...));
    unset($statement);
    same(null, await($task));
});

$pool = Database::named('sqlite')->pool(1, [PDO::ATTR_POOL_INIT => (function () use (&$weak, &$seen) {
    $witness = new class (function () use (&$weak, &$seen) {
        $seen = [$weak->get()];
    }) {
        public function __construct(private Closure $atEnd)
        {
        }

        public function __destruct()
        {
            ($this->atEnd)();
        }
    };
    return fn () => $witness;
})()]);
$weak = WeakReference::create($pool);
unset($pool);
same([null], $seen);
echo "ok\n";
?>
--EXPECT--
ok
