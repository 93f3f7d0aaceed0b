--TEST--
A result whose failure refers back to it can be collected
--INI--
zend.exception_ignore_args=0
--FILE--
<?php

use Async\ClickHouse\ServerException;

require __DIR__ . '/../support/init.php';

$result = clickhouse()->query('select number + throwIf(number = 2000000) from numbers(3000000)', [], ['settings' => ['max_block_size' => 50000]]);
throws(ServerException::class, fn () => iterator_count($result));
$weak = WeakReference::create($result);
unset($result);
same(true, $weak->get() !== null);
gc_collect_cycles();
same(null, $weak->get());
echo "ok\n";
?>
--EXPECT--
ok
