<?php

// Makes transfers through both kinds of PDO pool, and one with pipelining, on servers of its own, while it injects faults: SECONDS SEED.
// After each round of a few seconds it checks the books, and reports memory and descriptors.

use Async\CancelledException;
use Async\TimeoutException;

use function Async\async;
use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/init.php';

final class Bank
{
    private const ACCOUNTS = 20;
    private const FAULTS = ['cancel', 'kill', 'cancel', 'reset', 'cancel', 'stall', 'cancel', 'lose'];

    private string $folder;
    private Database $db;
    private Proxy $proxy;
    private Async\Pool $explicit;
    private PDO $pooled;
    private PDO $pipelined;
    /** By token: true once a commit is acknowledged, null while it is unanswered, false if none was sent. */
    private array $outcomes;
    private array $running = [];
    private array $faults;

    public function __construct(string $driver)
    {
        [$this->folder, $settings] = privateServer($driver);
        $this->db = Database::named($driver, $settings);
        $this->direct()->table('accounts');
        $this->direct()->table('ledger', 'token int, source int, target int, amount int');
        $this->db->plain()->exec('insert into accounts (v) values (0)' . str_repeat(', (0)', self::ACCOUNTS - 1));
        [$this->proxy, $proxied] = $this->db->proxied();
        [$this->explicit, $this->pooled] = [$proxied->pool(4), $proxied->pooled(4, cache: 3)];
        $this->pipelined = $proxied->pooled(2, [PDO::ATTR_POOL_PIPELINE => 4], 3);
    }

    public function round(float $seconds)
    {
        [$this->outcomes, $this->faults, $end] = [[], [], microtime(true) + $seconds];
        async(function () use ($end, $seconds) {
            array_map(fn ($number) => spawn($this->work(...), $number, $end), range(0, 23));
            spawn($this->sabotage(...), $end, $end - $seconds * 0.6);
        });
        // A connection that the proxy has stalled may still hold locks.
        $this->proxy->reset();
        $this->audit();
        ksort($this->faults);
        $counts = [count(array_keys($this->outcomes, true, true)), count(array_keys($this->outcomes, null, true)), count($this->outcomes)];
        vprintf("{$this->db->driver}: %d acknowledged and %d unanswered of %d; %s\n", [...$counts, http_build_query($this->faults, '', ' ')]);
    }

    /** A connection made before a restart would be dead. */
    private function direct()
    {
        return clone $this->db;
    }

    private function work(int $number, float $end)
    {
        while (microtime(true) < $end) {
            $this->outcomes[$token = count($this->outcomes) + 1] = false;
            $transfer = fn (PDO $db) => $this->transfer($db, $token);
            $body = match ($number % 4) {
                0 => fn () => $transfer($this->pooled),
                1, 2 => fn () => $this->explicit->with($transfer),
                3 => fn () => [concurrently(4, $this->checkTotal(...)), $transfer($this->pipelined)],
            };
            try {
                await($this->running[$number] = spawn(timeout(...), mt_rand(0, 19) ? 1.0 : mt_rand(1, 80) / 1000, $body));
            } catch (PDOException | CancelledException | TimeoutException) {
                delay(0.01);
            }
        }
    }

    /** A total that stays wrong is half a commit. One that does not is a bad read, which can also be the server's. */
    private function checkTotal()
    {
        $total = fn (PDO $db) => (int) scalar($db, 'select sum(v) from accounts');
        if (($seen = $total($this->pipelined)) !== 0) {
            try {
                $later = $total($this->db->plain());
            } catch (Throwable $failure) {
                $later = $failure->getMessage();
            }
            same(0, $seen, "the total on {$this->db->driver}, of which a new connection then says '$later'");
        }
    }

    private function transfer(PDO $db, int $token)
    {
        $ask = function (string $sql, int ...$values) use ($db) {
            ($statement = $db->prepare($sql))->execute($values);
            return str_starts_with($sql, 'select') ? (int) $statement->fetchColumn() : null;
        };
        same($token, $ask('select cast(? as decimal)', $token), 'a reply');
        [$source, $target, $amount] = [mt_rand(1, self::ACCOUNTS / 2), mt_rand(self::ACCOUNTS / 2 + 1, self::ACCOUNTS), mt_rand(-50, 50)];
        $db->beginTransaction();
        $ask('update accounts set v = v - ? where id = ?', $amount, $source);
        delay(mt_rand(0, 1) / 1000);
        $ask('update accounts set v = v + ? where id = ?', $amount, $target);
        $ask('insert into ledger (token, source, target, amount) values (?, ?, ?, ?)', $token, $source, $target, $amount);
        same($token, $ask('select token from ledger where id = ?', $db->lastInsertId()), 'an insert id');
        if (mt_rand(0, 19) > 0) {
            try {
                $this->outcomes[$token] = $db->commit();
            } catch (PDOException $failure) {
                // Only this error leaves the outcome open.
                $this->outcomes[$token] = $failure->getCode() === '08007' ? null : false;
                throw $failure;
            }
        }
    }

    private function sabotage(float $end, float $restartAt)
    {
        while (microtime(true) < $end || $restartAt < INF) {
            delay(mt_rand(20, 120) / 1000);
            $fault = microtime(true) >= $restartAt ? 'restart' : self::FAULTS[array_rand(self::FAULTS)];
            $this->faults[$fault] = ($this->faults[$fault] ?? 0) + 1;
            match ($fault) {
                'cancel' => $this->running[array_rand($this->running)]->cancel(),
                'kill' => $this->killOne(),
                'reset' => $this->proxy->reset(),
                'stall' => [$this->proxy->stall(), delay(0.15), $this->proxy->reset()],
                'lose' => $this->proxy->loseReplyTo('COMMIT'),
                'restart' => [controlServer($this->db->driver, 'stop', $this->folder), controlServer($this->db->driver, 'start', $this->folder), $restartAt = INF],
            };
        }
    }

    private function killOne()
    {
        $admin = $this->db->plain([PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
        $session = scalar($admin, $this->db->pick(
            "select max(pid) from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()",
            "select max(id) from information_schema.processlist where user = 'app' and id <> connection_id()"
        ));
        $admin->exec($this->db->pick("select pg_terminate_backend($session)", "kill $session"));
    }

    private function audit()
    {
        $admin = $this->db->plain();
        $admin->beginTransaction();
        $balances = $admin->query('select id, v from accounts order by id for update')->fetchAll(PDO::FETCH_KEY_PAIR);
        same(0, array_sum($balances), 'the total');
        $tokens = [];
        foreach ($admin->query('select token, source, target, amount from ledger', PDO::FETCH_NUM) as [$token, $source, $target, $amount]) {
            holds(!isset($tokens[$token]) && $this->outcomes[$token] !== false, "transfer $token is there twice, or was never committed");
            [$tokens[$token], $balances[$source], $balances[$target]] = [true, $balances[$source] + $amount, $balances[$target] - $amount];
        }
        same([], array_filter($balances), 'the balances that the ledger does not explain');
        same([], array_diff_key(array_filter($this->outcomes), $tokens), 'the acknowledged commits that are missing');
        holds(count($tokens) >= 20, 'transfers get through');
        $admin->exec('delete from ledger');
        $admin->exec('update accounts set v = 0');
        $admin->commit();
        foreach ([$this->explicit, $this->pooled->getPool(), $this->pipelined->getPool()] as $pool) {
            same([0, 0], [$pool->stats()['busy'], $pool->stats()['waiting']], 'busy and waiting');
        }
    }
}

[, $seconds, $seed] = $argv;
mt_srand((int) $seed);
Database::servers(function (Database $db) use (&$banks) {
    $banks[] = new Bank($db->driver);
});
for ($start = microtime(true); microtime(true) - $start < $seconds;) {
    concurrently(count($banks), fn (int $index) => $banks[$index]->round(6.0));
    gc_collect_cycles();
    $resident = (int) explode('RssAnon:', file_get_contents('/proc/self/status'))[1];
    printf("after %d s: %d KiB resident, %d KiB in PHP's heap, %d descriptors\n", microtime(true) - $start, $resident, memory_get_usage() >> 10, count(scandir('/proc/self/fd')) - 3);
}
echo "all invariants hold\n";
