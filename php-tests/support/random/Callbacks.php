<?php

/** The steps of an Actor that run code in the middle of PDO's calls, in Fibers and in destructors. */
trait Callbacks
{
    private function waitInCallback(PDO $db)
    {
        $this->readWith($db, $this->query(), fn () => Async\delay($this->dice->between(0, 5) / 10000));
    }

    private function throwInCallback(PDO $db)
    {
        $this->readWith($db, $this->query(), fn () => $this->dice->oneIn(6) && throw new WalkedAway());
    }

    private function reenter(PDO $db)
    {
        $this->readWith($db, $this->query(), fn () => $this->dice->oneIn(2) && $this->inside('callback', fn () => $this->step($db, $this->dice->pick('read', 'rebind', 'dropUnread', 'collect'))));
    }

    private function stepInFiber(PDO $db)
    {
        (new Fiber(fn () => $this->step($db)))->start();
    }

    /** A Fiber stops in the middle of a read. This task resumes it, or another does, or nobody. */
    private function suspendFiber(PDO $db)
    {
        [$query, $stops] = [$this->query(), $this->dice->between(1, 2)];
        $fiber = new Fiber(fn () => $this->readWith($db, $query, static function () use (&$stops) {
            $stops-- > 0 && Fiber::suspend();
        }));
        $finish = static function (Actor $actor) use ($fiber) {
            while ($fiber->isSuspended()) {
                $actor->dice->pause();
                $fiber->resume();
            }
        };
        $fiber->start();
        $fate = $this->dice->pick('resume', 'read and resume', 'drop', 'give', 'give', 'give to drop');
        $this->source->wasGivenFiber = $this->source->wasGivenFiber || str_starts_with($fate, 'give') && $fiber->isSuspended();
        match ($fate) {
            'resume' => $finish($this),
            'read and resume' => [$this->inside('callback', fn () => $this->read($db)), $finish($this)],
            'drop' => $this->dice->pause(),
            'give' => $this->giveAway($finish),
            'give to drop' => $this->giveAway(static fn () => $fiber),
        };
    }

    private function readInDestructor(PDO $db)
    {
        inDestructor(fn () => $this->destructing(fn () => $this->query()->open($db)->readRest(fn () => null)));
    }

    /** Leaves a half-read statement, and perhaps a destructor that reads, to whichever task next collects cycles. */
    private function litter(PDO $db)
    {
        $query = $this->query()->open($db)->readSome();
        $this->source->wasMingled = $this->hasLeftRows = true;
        $ghost = new Actor($this->program, $this->source, $this->token());
        new Litter($query, $this->dice->oneIn(2) ? null : static fn () => $ghost->destructing($ghost->readAfresh(...)));
    }

    private function collect()
    {
        gc_collect_cycles();
    }

    /** A lease that has ended must not be used again, and a destructor cannot queue for a new one. */
    private function readAfresh()
    {
        // From PHP 8.4 it could. But it would hold up the collector, and so wait for ever for a connection that other litter pins.
        $pool = $this->source->pool;
        if (PHP_VERSION_ID >= 80400 && $pool && $pool->activeCount() >= $pool->metrics()['max']) {
            return;
        }
        if ($db = $this->source->pdo ?? $this->source->pool->tryAcquire()) {
            try {
                $read = fn () => $this->query()->open($db)->readRest(fn () => null);
                // The pool can still fill up, if the free connection turns out to have been killed.
                PHP_VERSION_ID >= 80400 && $this->source->kind === 'pooled' ? Async\timeout(slack(3), $read) : $read();
            } catch (Async\TimeoutException) {
                $this->source->wasInterrupted = true;
            } finally {
                $this->source->pdo || $this->source->pool->release($db);
            }
        }
    }

    private function destructing(Closure $body)
    {
        self::$destructors++;
        try {
            $this->inside('destructor', fn () => $this->attempt('destructor', $body));
        } catch (Throwable) {
            // It has been judged, and would otherwise hit whichever task was collecting.
        } finally {
            self::$destructors--;
        }
    }

    /** The callback runs in a SQLite function, a FETCH_FUNC callback, a FETCH_CLASS constructor or the body of a loop. */
    private function readWith(PDO $db, Query $query, Closure $callback)
    {
        if ($this->program->db->driver !== 'sqlite' || $this->dice->oneIn(2)) {
            return $query->open($db)->readRest($callback, $this->dice->pick('function', 'class', 'function', 'class', 'foreach', 'lazy'));
        }
        Query::$hooks[$query->token] = $callback;
        try {
            $query->open($db)->readRest(fn () => null);
        } finally {
            unset(Query::$hooks[$query->token]);
        }
    }
}

/** Only the cycle collector frees it. */
final class Litter
{
    private self $cycle;

    public function __construct(private Query $query, private ?Closure $lastWords)
    {
        $this->cycle = $this;
    }

    public function __destruct()
    {
        $this->lastWords?->__invoke();
    }
}
