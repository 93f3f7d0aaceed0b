<?php

// Ten futures of AMPHP each run a transaction on one pooled PDO. They overlap, and a timer ticks meanwhile.
//
//     DB_DSN='pgsql:host=127.0.0.1;dbname=app' DB_USER=app DB_PASSWORD=secret php -d auto_prepend_file=vendor/autoload.php examples/event-loops/amphp.php

declare(strict_types=1);

use Revolt\EventLoop;

use function Amp\async;
use function Amp\Future\await;

$db = new PDO(getenv('DB_DSN') ?: 'pgsql:host=127.0.0.1', getenv('DB_USER') ?: null, getenv('DB_PASSWORD') ?: null, [PDO::ATTR_POOL_ENABLED => true]);

$transaction = function () use ($db): string {
    $db->beginTransaction();
    $result = $db->query('select txid_current(), pg_sleep(0.3)') ?: throw new RuntimeException('The query has failed');
    $db->commit();
    return (string) $result->fetchColumn();
};

$ticker = EventLoop::repeat(0.1, function (): void {
    echo '.';
});
$ids = await(array_map(fn (): Amp\Future => async($transaction), range(1, 10)));
EventLoop::cancel($ticker);
echo ' ', count(array_unique($ids)), " transactions\n";
