--TEST--
Safety mysqli a persistent connection is not handed on while a statement uses it
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn ($host = '127.0.0.1') => new mysqli($host, $db->user, $db->password, 'app', $db->port());
$link = $connect('p:127.0.0.1');
[$session, $statement] = [$link->thread_id, $link->prepare('select 7, sleep(0.1)')];
$link->close();
$user = spawn(fn () => [$statement->execute(), $statement->get_result()->fetch_column()]);
suspend();
$next = $connect('p:127.0.0.1');
holds($next->thread_id !== $session);
same([true, 7], await($user));
unset($statement, $user);
same($session, await(spawn(fn () => $connect('p:127.0.0.1')->thread_id)));
echo "ok\n";
?>
--EXPECT--
ok
