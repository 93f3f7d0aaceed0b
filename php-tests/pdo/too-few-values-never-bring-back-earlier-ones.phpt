--TEST--
Too few values never bring back earlier ones
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
foreach ([$db->pooled(1), $db->plain()] as $pdo) {
    $statement = $pdo->prepare('select ?, ?');
    $run = fn (string ...$values) => concurrently(1, fn () => $statement->execute(array_map(strrev(...), $values)) ? $statement->fetchAll(PDO::FETCH_NUM) : null);
    same([[[['ba', 'dc']]], [[['fe', null]]]], [$run('ab', 'cd'), $run('ef')]);
}
echo "ok\n";
?>
--EXPECT--
ok
