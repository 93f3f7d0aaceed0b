<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

/** What one seed stands for: a source of connections, lanes of short tasks, the faults that hit them, and the checks at the end. */
final class Program
{
    public Source $source;
    /** A source that is closed or dead for good, and is to be replaced. */
    public ?Source $spent = null;
    /** The steps that this program takes, with their weights. */
    public array $steps;
    /** Statements and Fibers on their way to another task. */
    public array $gifts = [];
    /** By the server's id: the source of a session that may be killed. */
    public array $sessions = [];
    /** By exception: why it was accepted. */
    public WeakMap $verdicts;

    private Dice $dice;
    private string $kind;
    private array $settings;
    private array $faults = [];
    private array $sources = [];
    /** By name: the actors that are running, each with its task. */
    private array $running = [];
    private array $tasks = [];

    public function __construct(public Database $db, private int $seed, private Journal $journal, public Totals $totals, public Ledger $ledger)
    {
        $dice = $this->dice = new Dice("program $seed");
        $this->verdicts = new WeakMap();
        $this->kind = ['pooled', 'lease', 'pooled', 'plain'][abs($seed) % 4];
        $this->settings = [
            'max' => $dice->between(1, 3),
            'cache' => $dice->pick(0, 0, 2, 16),
            'emulate' => $dice->pick(true, false, null),
            'unbuffered' => $dice->oneIn(2) && $db->driver === 'mysql',
            'statementClass' => $dice->oneIn(4),
            'pipeline' => abs($seed) % 4 === 2 ? 3 : 0,
        ];
        // Leaving steps out makes the others meet more often, and leaves fewer excuses for an exception.
        $this->steps = array_filter(Actor::STEPS, fn ($step) => $step === 'read' || !$dice->oneIn(3), ARRAY_FILTER_USE_KEY);
        for ($left = $dice->pick(0, 1, 2, 4); $left > 0; $left--) {
            $this->faults[] = $dice->pick('cancel', 'cancel', 'cancel', 'kill', 'kill', 'retireAll', 'close');
        }
        if (in_array('kill', $this->faults)) {
            $this->steps['showSession'] = 8;
        }
    }

    public function run()
    {
        $this->journal->begin("seed $this->seed, {$this->db->driver}, $this->kind (" . http_build_query($this->settings, '', ' ') . ')');
        set_error_handler(function (int $level, string $message) {
            error_reporting() & $level && $this->violation("a warning: $message");
        });
        try {
            $this->open();
            for ($lane = $this->dice->between(3, 5); $lane > 0; $lane--) {
                $this->tasks[] = spawn($this->lane(...), $lane);
            }
            $this->tasks[] = spawn($this->sabotage(...));
            $this->supervise();
            $this->tasks[] = spawn($this->checkCapacity(...));
            $this->supervise();
            $this->ledger->audit($this);
            $this->totals->count($this->kind);
        } catch (Throwable $thrown) {
            $this->violation("the program threw $thrown");
        } finally {
            restore_error_handler();
        }
    }

    public function note(string $line)
    {
        $this->journal->note($line);
    }

    public function violation(string $text)
    {
        $this->journal->violation($text);
    }

    public function expect($actual, array $allowed, string $what)
    {
        if (!in_array($actual, $allowed, true)) {
            $show = fn ($value) => substr(json_encode($value, JSON_INVALID_UTF8_SUBSTITUTE), 0, 300);
            $this->violation("$what: expected " . implode(' or ', array_map($show, $allowed)) . ", got {$show($actual)}");
        }
    }

    private function open()
    {
        $make = fn () => new Source($this->db, $this->kind, $this->settings);
        $this->sources[] = $this->source = $this->dice->oneIn(2) ? $make() : await(spawn($make));
    }

    private function lane(int $lane)
    {
        for ($number = 1; $number <= 3; $number++) {
            $actor = new Actor($this, $this->source, 's' . abs($this->seed) . "l{$lane}t$number");
            $this->perform($actor, $actor->run(...));
        }
    }

    private function perform(Actor $actor, Closure $body)
    {
        $this->running[$actor->name] = [$actor, $task = spawn($body)];
        try {
            await($task);
        } catch (Async\CancelledException $cancelled) {
            $actor->wasCancelled || throw $cancelled;
        } finally {
            unset($this->running[$actor->name]);
            $this->note("$actor->name ended");
        }
    }

    /** Until every task has ended, sees to it that nothing which pins a connection is left lying about. It never uses one itself. */
    private function supervise()
    {
        $deadline = microtime(true) + slack(10);
        do {
            delay(0.001);
            if ($this->spent === $this->source) {
                $this->note('a new source');
                $this->open();
            }
            $this->deliver();
            $this->tasks = array_filter($this->tasks, function (Async\Task $task) {
                $task->isDone() && await($task);
                return !$task->isDone();
            });
            if (!$this->tasks || $this->dice->oneIn(4)) {
                await(spawn(gc_collect_cycles(...)));
            }
            if (microtime(true) > $deadline) {
                $this->violation('the program hangs');
                $this->note(Async\dump());
                $this->journal->end();
                exit(1);
            }
        } while ($this->tasks || $this->gifts);
    }

    private function deliver()
    {
        while ([$source, $gift, $name] = array_shift($this->gifts)) {
            $heir = new Actor($this, $source, $name);
            $this->tasks[] = spawn($this->perform(...), $heir, fn () => $heir->receive($gift));
        }
    }

    private function sabotage()
    {
        $dice = new Dice("faults $this->seed");
        foreach ($this->faults as $fault) {
            // Counting turns, and not only time, lets a fault land early in a program that seldom waits for a server.
            for ($left = $dice->between(1, 8); $left > 0; $left--) {
                $dice->oneIn(2) ? Async\suspend() : delay(slack(0.001));
            }
            while ($fault === 'kill' && $this->db->driver !== 'sqlite' && !$this->sessions && $this->running) {
                delay(0.001);
            }
            if ($fault === 'cancel' && $this->running) {
                [$actor, $task] = $dice->pick(...array_values($this->running));
                $actor->wasCancelled = $actor->wasInterrupted = true;
                $actor->source->wasInterrupted = true;
                $this->note("cancel $actor->name");
                $task->cancel();
            } elseif ($fault === 'kill' && $this->sessions) {
                $this->kill(array_key_last($this->sessions));
            } elseif (($fault === 'retireAll' || $fault === 'close') && $source = $this->source->pool ? $this->source : null) {
                $this->note($fault);
                $source->wasRetired = true;
                if ($fault === 'close') {
                    [$source->wasClosed, $this->spent] = [true, $source];
                }
                $source->pool->$fault();
            } else {
                continue;
            }
            $this->totals->count($fault);
        }
    }

    private function kill(int $session)
    {
        $this->note("kill session $session");
        $this->sessions[$session]->wasKilled = true;
        unset($this->sessions[$session]);
        try {
            $this->db->kill($session);
        } catch (PDOException $failure) {
            // MySQL objects if the session has ended already.
            $failure->errorInfo[1] === 1094 || throw $failure;
        }
    }

    private function checkCapacity()
    {
        foreach ($this->sources as $source) {
            $this->note('capacity');
            if ($source->pool) {
                // Room that never returns shows as a hang, with the holder in the dump.
                while ($source->pool->stats()['busy'] + $source->pool->stats()['waiting'] > 0) {
                    delay(0.001);
                }
                // A pool does not check a connection that has only just answered.
                delay(0.001);
                $this->expect(count($source->pool), range(0, $source->wasClosed ? 0 : $this->settings['max']), 'the size of the pool');
            }
            if ($source->wasClosed || !$source->pool && ($source->wasKilled || $source->wasInterrupted) && !$source->pdo->ping()) {
                continue;
            }
            // No probe lets go until all have a connection.
            $absent = $count = $source->pool ? $this->settings['max'] : 1;
            $meet = function () use (&$absent) {
                for ($absent--; $absent > 0;) {
                    delay(0.0005);
                }
            };
            concurrently($count, fn (int $number) => (new Actor($this, $source, "probe$number"))->probe($meet));
        }
    }
}
