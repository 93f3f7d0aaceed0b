--TEST--
A lazy row throws once another task has executed its statement
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach ([$db->plain(), $db->pooled()] as $pdo) {
        $statement = $pdo->prepare('select cast(? as char(3)) as v');
        $fetch = fn () => $statement->execute(['one']) ? $statement->fetch(PDO::FETCH_LAZY) : null;
        $row = await(spawn($fetch));
        same('one', $row->v);
        await(spawn($statement->execute(...), ['two']));
        throws(PDOException::class, fn () => $row->v, 'Another task has executed');

        $row = $fetch();
        $key = new class ($statement) {
            public function __construct(private PDOStatement $statement)
            {
            }

            public function __toString()
            {
                await(spawn($this->statement->execute(...), ['two']));
                return 'v';
            }
        };
        throws(PDOException::class, fn () => $row[$key], 'Another task has executed');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
