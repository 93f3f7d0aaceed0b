--TEST--
Pools follow the promotion of a standby
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

[$primaryFolder, $settings] = privateServer('pgsql');
$primary = Database::named('pgsql', $settings);
$primary->table('writes');
[$standbyFolder, $settings] = privateServer('pgsql', $primaryFolder);
$standby = Database::named('pgsql', $settings);
$dsn = "pgsql:host=127.0.0.1,127.0.0.1;port={$standby->port()},{$primary->port()};dbname=postgres;sslmode=disable;target_session_attrs=read-write";
$db = new Database('pgsql', $dsn, $primary->user, $primary->password);
[$explicit, $pdo] = [$db->pool(2), $db->pooled(2, cache: 4)];
$uses = [$explicit->with(...), fn ($body) => $body($pdo)];

$load = (object) ['isOn' => true, 'next' => 0, 'ports' => [], 'written' => []];
$workers = spawn(concurrently(...), 6, function (int $number) use ($uses, $load) {
    while ($load->isOn) {
        try {
            $uses[$number % 2](function (PDO $pdo) use ($load, $number) {
                $insert = $pdo->prepare('insert into writes (v) values (?) returning inet_server_port()');
                $insert->execute([$value = $load->next++]);
                [$load->written[], $load->ports[$number]] = [$value, $insert->fetchColumn()];
            });
        } catch (PDOException) {
        }
        delay(0.01);
    }
});
$allWriteTo = fn (Database $server) => eventually(fn () => array_count_values($load->ports) === [$server->port() => 6], 5.0);
try {
    $allWriteTo($primary);
    eventually(fn () => $standby->column('select count(*) > 0 from writes') === [true]);
    controlServer('pgsql', 'stop', $primaryFolder);
    controlServer('pgsql', 'promote', $standbyFolder);
    $allWriteTo($standby);
} finally {
    $load->isOn = false;
    await($workers);
}
$stored = $standby->column('select v from writes');
same([[], $stored], [array_diff($load->written, $stored), array_unique($stored)]);
same([0, 0], [$explicit->activeCount(), $pdo->getPool()->activeCount()]);
echo "ok\n";
?>
--EXPECT--
ok
