<?php

/** One task of a program. It takes random steps, some of which contain others, and has every exception judged. */
final class Actor
{
    use Callbacks;
    use Reads;
    use Writes;

    /** The methods that are steps, with their weights. */
    public const STEPS = [
        'read' => 4, 'rebind' => 2, 'dropUnread' => 2, 'share' => 4, 'handOver' => 3, 'fail' => 2, 'pry' => 2, 'ping' => 1, 'slowRead' => 1, 'showSession' => 1,
        'waitInCallback' => 2, 'throwInCallback' => 1, 'reenter' => 2, 'stepInFiber' => 2, 'suspendFiber' => 3, 'readInDestructor' => 1, 'litter' => 1, 'collect' => 1,
        'write' => 5, 'transaction' => 6, 'setSession' => 2, 'readSession' => 2, 'reset' => 1, 'stepInTimeout' => 4, 'readResults' => 3,
    ];
    public const SERVERS_ONLY = ['slowRead', 'showSession'];
    public const MYSQL_ONLY = ['readResults'];
    /** These would end the transaction, be undone with it, or on PostgreSQL abort it. */
    private const NOT_IN_TRANSACTION = ['transaction', 'setSession', 'reset', 'fail', 'pry'];

    /** How many destructors are running, in which the program's own waits are left out. */
    public static int $destructors = 0;

    public Dice $dice;
    public bool $wasCancelled = false;
    public bool $wasInterrupted = false;
    /** Its connection may have rows to come that are out of its hands. */
    public bool $hasLeftRows = false;
    private bool $hasWritten = false;
    /** It has left a transaction open, which only the end of the task or the lease rolls back. */
    private bool $mustEnd = false;
    private array $situations = [];
    private int $tokens = 0;

    public function __construct(private Program $program, public Source $source, public string $name)
    {
        $this->dice = new Dice($name);
    }

    public function run()
    {
        for ($left = $this->dice->between(1, 3); $left > 0 && !$this->mustEnd && !$this->wasCancelled; $left--) {
            try {
                $this->source->pdo ? $this->steps($this->source->pdo) : $this->attempt('acquire', $this->lease(...));
            } catch (Throwable $thrown) {
                $this->recover($thrown);
            }
        }
    }

    /** Carries out what another task has left for it. */
    public function receive(Closure $gift)
    {
        try {
            $this->inside('received', fn () => $this->attempt('received', fn () => $gift($this)));
        } catch (Throwable) {
            // It has been judged.
        }
    }

    /** Proves that a connection is free, in no transaction and without session state, and holds it while the callback runs. */
    public function probe(Closure $meanwhile)
    {
        $probe = function (PDO $db) use ($meanwhile) {
            $this->pry($db);
            $db->beginTransaction();
            $this->readSession($db);
            $this->read($db);
            $meanwhile();
            $db->commit();
        };
        $this->source->pdo ? $probe($this->source->pdo) : $this->source->pool->with($probe);
    }

    public function isIn(string $situation)
    {
        return in_array($situation, $this->situations, true);
    }

    private function lease()
    {
        [$pool, $this->sessionTokens] = [$this->source->pool, ['']];
        try {
            if ($this->dice->oneIn(2)) {
                return $pool->with($this->steps(...));
            }
            $db = $pool->acquire();
            try {
                $this->steps($db);
            } finally {
                $ending = $this->dice->pick('release', 'release', 'discard');
                $this->program->note("$this->name $ending");
                $pool->$ending($db);
                $this->program->totals->count($ending);
            }
        } finally {
            $this->mustEnd = $this->hasLeftRows = $this->wasInterrupted = false;
        }
    }

    private function steps(PDO $db)
    {
        for ($left = $this->dice->between(1, 2); $left > 0; $left--) {
            $this->step($db);
            $this->dice->pause();
        }
    }

    private function step(PDO $db, ?string $step = null)
    {
        $step ??= $this->choose();
        $this->attempt($step, fn () => $this->$step($db));
    }

    private function choose()
    {
        $barred = [
            ...($this->program->db->driver === 'sqlite' ? self::SERVERS_ONLY : []),
            ...($this->program->db->driver === 'mysql' ? [] : self::MYSQL_ONLY),
            ...($this->isIn('transaction') ? self::NOT_IN_TRANSACTION : []),
            // Two leases that each kept their turn while they waited for the other's would be the program's own deadlock.
            ...($this->isIn('transaction') && $this->source->kind === 'lease' ? ['share'] : []),
        ];
        $choices = [];
        foreach (array_diff_key($this->program->steps, array_flip($barred)) as $step => $weight) {
            array_push($choices, ...array_fill(0, $weight, $step));
        }
        return $this->dice->pick(...$choices);
    }

    private function stepInTimeout(PDO $db)
    {
        // Any wait inside may be the one that is interrupted.
        $this->wasInterrupted = $this->source->wasInterrupted = true;
        try {
            Async\timeout(slack($this->dice->between(1, 40) / 10000), fn () => $this->inside('timeout', fn () => $this->step($db, !$this->isIn('transaction') && $this->dice->oneIn(3) ? 'transaction' : null)));
        } catch (Async\TimeoutException) {
            $this->program->note("$this->name timed out");
            $this->program->totals->count('timeout', 'expired');
            // A failure that left a transaction open may have been overtaken by the deadline.
            $this->mustEnd && throw new WalkedAway();
        }
    }

    private function attempt(string $step, Closure $body)
    {
        $this->program->note("$this->name $step");
        try {
            $body();
        } catch (Throwable $thrown) {
            $this->program->note("$this->name $step threw " . strtr($thrown->getMessage(), "\n", ' '));
            $this->program->totals->count($step, $this->judge($thrown));
            throw $thrown;
        }
        $this->program->note("$this->name $step done");
        $this->program->totals->count($step);
    }

    /** An exception is judged once, in the situation in which it arose. Returns the reason for it. */
    private function judge(Throwable $thrown)
    {
        if (!isset($this->program->verdicts[$thrown])) {
            $this->program->verdicts[$thrown] = ($reason = Excuses::find($thrown, $this)) ?? 'UNEXPECTED';
            $reason ?? $this->program->violation("$this->name got " . $thrown::class . ": {$thrown->getMessage()}, at " . basename($thrown->getFile()) . ":{$thrown->getLine()}");
        }
        return $this->program->verdicts[$thrown];
    }

    /** Does what an application would, so that one fault does not fail the rest of the program. */
    private function recover(Throwable $thrown)
    {
        $reason = $this->judge($thrown);
        if ($reason === 'pool closed' || $reason === 'connection lost' && $this->source->kind === 'plain') {
            $this->program->spent = $this->source;
            $this->mustEnd = true;
        } elseif (str_contains($thrown->getMessage(), 'Call resetSession()')) {
            try {
                $this->step($this->source->pdo, 'reset');
            } catch (Throwable) {
                $this->mustEnd = true;
            }
        }
    }

    private function inside(string $situation, Closure $body)
    {
        $this->situations[] = $situation;
        try {
            return $body();
        } catch (Throwable $thrown) {
            $this->judge($thrown);
            throw $thrown;
        } finally {
            array_pop($this->situations);
        }
    }

    private function giveAway(Closure $gift)
    {
        $this->source->wasMingled = $this->hasLeftRows = true;
        $this->program->gifts[] = [$this->source, $gift, $this->token()];
    }

    private function query(?PDOStatement $statement = null)
    {
        $query = new Query($this->program, $this->dice, $this->token());
        $statement && $query->statement = $statement;
        return $query;
    }

    private function token()
    {
        return "{$this->name}_" . ++$this->tokens;
    }
}
