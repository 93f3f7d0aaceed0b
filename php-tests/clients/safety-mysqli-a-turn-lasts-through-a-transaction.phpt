--TEST--
Safety mysqli a turn lasts through a transaction
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
$link->query('create temporary table clients_turns (id int primary key auto_increment, v int) engine=InnoDB');
concurrently(6, function ($number) use ($link) {
    $link->begin_transaction();
    $link->query("insert into clients_turns (v) values ($number)");
    delay(0.005);
    [$link->commit(...), $link->rollback(...), fn () => null][$number % 3]();
});
same([['0'], ['3']], $link->query('select v from clients_turns order by v')->fetch_all());
concurrently(5, function ($number) use ($link) {
    $link->query("insert into clients_turns (v) values ($number)");
    same("$number", $link->query("select v from clients_turns where id = $link->insert_id")->fetch_column());
});
echo "ok\n";
?>
--EXPECT--
ok
