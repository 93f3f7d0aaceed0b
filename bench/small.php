<?php

// One case that needs no server: CONTENDER CASE COUNT [TASKS]. Each contender has its own loop, so no layer is measured.

declare(strict_types=1);

use Swoole\Coroutine;

require __DIR__ . '/FiberPool.php';

function resident(): int
{
    preg_match('/VmRSS:\s*(\d+)/', file_get_contents('/proc/self/status'), $match);
    return (int) $match[1];
}

function repeat(int $count, Closure $body): void
{
    while ($count-- > 0) {
        $body();
    }
}

function numbers(int $count): Generator
{
    while ($count-- > 0) {
        yield $count;
    }
}

function ours(string $case, int $count, int $tasks): void
{
    $pool = new Async\Pool(fn (): object => new stdClass(), 10);
    $each = fn (Closure $body): array => Async\awaitAll(...array_map(fn (): Async\Task => Async\spawn($body, intdiv($count, $tasks)), range(1, $tasks)));
    if ($case === 'contend') {
        $each(function (int $rounds) use ($pool): void {
            while ($rounds-- > 0) {
                $object = $pool->acquire();
                Async\suspend();
                $pool->release($object);
            }
        });
    } elseif ($case === 'spawn') {
        $body = fn (): int => 1;
        for (; $count > 0; $count -= $tasks) {
            for ($batch = [], $i = 0; $i < $tasks; $i++) {
                $batch[] = Async\spawn($body);
            }
            foreach ($batch as $task) {
                Async\await($task);
            }
        }
    } elseif ($case === 'cancel' || $case === 'timer') {
        repeat(10, $pool->acquire(...));
        repeat($tasks, fn (): Async\Task => Async\spawn(fn (): array => [$case === 'cancel' ? $pool->acquire(1e6) : Async\delay(1e6)]));
        repeat($count, function () use ($case, $pool): void {
            if ($case === 'timer') {
                Async\timeout(1e5, Async\suspend(...));
                return;
            }
            $waiter = Async\spawn($pool->acquire(...));
            Async\suspend();
            $waiter->cancel();
        });
        exit;
    } elseif ($case === 'message') {
        $channel = Async\channel($tasks);
        Async\spawn(function () use ($channel, $count): void {
            while ($count-- > 0) {
                $channel->send($count);
            }
        });
        while ($channel->recv() > 0) {
        }
    } elseif ($case === 'permit') {
        for ($semaphore = new Async\Semaphore(10); $count > 0; $count--) {
            $semaphore->acquire();
            $semaphore->release();
        }
    } elseif ($case === 'select') {
        $channels = array_map(fn (): Async\Channel => Async\channel(), range(1, $tasks));
        $rounds = intdiv($count, 100);
        Async\spawn(repeat(...), $rounds, fn (): array => [Async\suspend(), $channels[$tasks - 1]->send(1)]);
        repeat($rounds, fn (): Async\Selected => Async\select($channels));
    } elseif ($case === 'each') {
        Async\eachConcurrent(numbers($count), fn (): array => [Async\suspend()], 100);
        echo resident();
    } elseif ($case === 'park') {
        $before = resident();
        repeat($count, fn (): Async\Task => Async\spawn(fn (): array => [Async\delay(100)]));
        Async\suspend();
        exit((string) ((resident() - $before) / $count));
    } else {
        lease($pool, $case, $count);
    }
}

function lease(Async\Pool|FiberPool $pool, string $case, int $count): void
{
    $body = function (): void {
    };
    if ($case === 'with') {
        while ($count-- > 0) {
            $pool->with($body);
        }
    }
    while ($count-- > 0) {
        $pool->release($pool->acquire());
    }
}

function fibers(string $case, int $count, int $tasks): void
{
    $pool = new FiberPool(fn (): object => new stdClass(), 10);
    if ($case === 'contend') {
        repeat($tasks, fn (): Fiber => FiberPool::spawn(function () use ($pool, $count, $tasks): void {
            for ($rounds = intdiv($count, $tasks); $rounds > 0; $rounds--) {
                $object = $pool->acquire();
                FiberPool::suspend();
                $pool->release($object);
            }
        }));
        FiberPool::run();
    } elseif ($case === 'spawn') {
        for ($body = fn (): int => 1; $count > 0; $count -= $tasks) {
            for ($i = 0; $i < $tasks; $i++) {
                FiberPool::spawn($body);
            }
            FiberPool::run();
        }
    } elseif ($case === 'park') {
        $before = resident();
        $parked = array_map(fn (): Fiber => FiberPool::spawn(fn (): mixed => Fiber::suspend()), range(1, $count));
        FiberPool::run();
        echo (resident() - $before) / count($parked);
    } else {
        lease($pool, $case, $count);
    }
}

function swoole(string $case, int $count, int $tasks): void
{
    $pool = new Swoole\ConnectionPool(fn (): object => new stdClass(), 10);
    if ($case === 'contend') {
        // Swoole has no suspend(). A deferred resume is the cheapest thing that lets the others run.
        repeat($tasks, fn (): int => Coroutine::create(function () use ($pool, $count, $tasks): void {
            $id = Coroutine::getCid();
            $resume = fn (): bool => Coroutine::resume($id);
            for ($rounds = intdiv($count, $tasks); $rounds > 0; $rounds--) {
                $object = $pool->get();
                Swoole\Event::defer($resume);
                Coroutine::yield();
                $pool->put($object);
            }
        }));
    } elseif ($case === 'spawn') {
        for ($group = new Coroutine\WaitGroup(), $body = $group->done(...); $count > 0; $count -= $tasks) {
            for ($group->add($tasks), $i = 0; $i < $tasks; $i++) {
                Coroutine::create($body);
            }
            $group->wait();
        }
    } elseif ($case === 'message') {
        $channel = new Coroutine\Channel($tasks);
        Coroutine::create(function () use ($channel, $count): void {
            while ($count-- > 0) {
                $channel->push($count);
            }
        });
        while ($channel->pop() > 0) {
        }
    } elseif ($case === 'permit') {
        // Swoole has no semaphore, so a channel serves as one.
        for ($semaphore = new Coroutine\Channel(10); $count > 0; $count--) {
            $semaphore->push(true);
            $semaphore->pop();
        }
    } elseif ($case === 'park') {
        $before = resident();
        repeat($count, fn (): int => Coroutine::create(fn (): bool => Coroutine::sleep(0.5)));
        echo (resident() - $before) / $count;
    } else {
        while ($count-- > 0) {
            $pool->put($pool->get());
        }
    }
}

/** Uses the functions that the extension wraps, and no task. */
function unused(int $count): void
{
    [$pdo, $file] = [new PDO('sqlite::memory:'), fopen('php://memory', 'w')];
    $pdo->exec('create table t (id integer primary key, v text)');
    while ($count-- > 0) {
        $pdo->prepare('insert into t values (?, ?)')->execute([$count, md5((string) $count)]);
        fwrite($file, $pdo->query("select v from t where id = $count")->fetchColumn());
    }
}

[$contender, $case, $count, $tasks] = [$argv[1], $argv[2], (int) $argv[3], (int) ($argv[4] ?? 0)];
match (true) {
    $case === 'nothing' => null,
    $case === 'unused' => unused($count),
    $contender === 'swoole' => Coroutine\run(swoole(...), $case, $count, $tasks),
    default => $contender($case, $count, $tasks),
};
