--TEST--
Cache hits with ordinary values cost one round trip
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $columns = [
        ['int', fn ($n) => $n * 37 - 100],
        ['bigint', fn ($n) => (string) ($n * 5_000_000_000)],
        ['int', fn ($n) => $n % 3 ? $n : null],
        ['varchar(200)', fn ($n) => str_repeat("it's $n", $n)],
        ['text', fn ($n) => "00$n"],
        ['numeric(12, 2)', fn ($n) => "$n.50"],
        ['double precision', fn ($n) => $n + 0.25],
        ['boolean', fn ($n) => $n % 2 === 0],
        ['date', fn ($n) => sprintf('2024-05-%02d', $n)],
        [$db->pick('timestamp', 'datetime'), fn ($n) => sprintf('2024-05-06 07:08:%02d', $n)],
        [$db->pick('uuid', 'char(36)'), fn ($n) => sprintf('a0eebc99-9c0b-4ef8-bb6d-%012d', $n)],
    ];
    [$proxy, $proxied] = $db->proxied();
    foreach ($columns as [$type, $valueOf]) {
        $db->table('ordinary', "v $type");
        $pdo = $proxied->pooled(1, cache: 8);
        $use = function (int $n) use ($pdo, $valueOf) {
            same(1, outcome($pdo, 'insert into ordinary (v) values (?)', $valueOf($n)));
            holds(is_array(outcome($pdo, 'select id from ordinary where v = ?', $valueOf($n))));
        };
        inTask(function () use ($proxy, $use, $type) {
            array_map($use, range(1, 3));
            same(20, $proxy->tripsOf(fn () => array_map($use, range(4, 13))), $type);
        });
    }
});
echo "ok\n";
?>
--EXPECT--
ok
