<?php

/** Takes the steps of one tree, and notes what they see. A subclass says what it is to run a function. */
abstract class Walk
{
    private array $seen = [];

    final public function __construct(protected Database $db, protected PDO $pdo, protected Settings $settings, private int $tree)
    {
    }

    /** The places where a tree's table can be, as prefixes. */
    public static function places(Database $db)
    {
        return $db->driver === 'sqlite' ? [''] : ['', ...array_map(fn ($schema) => "$schema.", Settings::SCHEMAS)];
    }

    /** Returns the rows of all trees, and deletes them. */
    public static function harvest(Database $db)
    {
        foreach (self::places($db) as $place) {
            $rows[] = $db->admin()->query("select tree, step, note from $place" . static::TABLE . ' order by tree, step')->fetchAll(PDO::FETCH_NUM);
            $db->admin()->exec("delete from $place" . static::TABLE);
        }
        return $rows;
    }

    public function run(array $body)
    {
        try {
            $this->call(['catches' => true, 'body' => [...$body, ['do' => 'look']]]);
        } catch (Throwable $unexpected) {
            $this->seen[] = ['unexpected', get_class($unexpected), $unexpected->getMessage()];
        }
        return $this->seen;
    }

    abstract protected function invoke(array $body);

    /** Runs the function between an insert and the question for its id. */
    abstract protected function insertIdAround(array $body);

    protected function take(array $body)
    {
        foreach ($body as $step) {
            $this->{$step['do']}($step);
        }
    }

    protected function set(array $step)
    {
        if (str_starts_with($step['sql'], 'select')) {
            $this->pdo->query($step['sql'])->fetchAll();
        } else {
            // MySQL cannot prepare a USE.
            $step['prepares'] && !str_starts_with($step['sql'], 'use') ? $this->pdo->prepare($step['sql'])->execute() : $this->pdo->exec($step['sql']);
        }
    }

    /** Runs and ends a transaction or a savepoint that has just begun. */
    protected function block(array $step, Closure $keep, Closure $undo)
    {
        try {
            $this->take($step['body']);
        } catch (DomainException | RangeException $thrown) {
            $undo();
            $this->seen[] = ['undone', $thrown->getMessage()];
            return $step['catches'] ? null : throw new DomainException('passed on');
        }
        $step['keeps'] ? $keep() : $undo();
    }

    private function look()
    {
        $this->seen[] = ['look', $this->settings->read($this->pdo), $this->pdo->inTransaction()];
    }

    private function rows()
    {
        $this->seen[] = ['rows', outcome($this->pdo, 'select step, note from ' . static::TABLE . ' where tree = ? order by step', $this->tree)];
    }

    private function write(array $step)
    {
        $sql = 'insert into ' . static::TABLE . " (tree, step, note) values (?, ?, {$this->settings->expressions[$step['setting']]})";
        $this->seen[] = ['write', outcome($this->pdo, $sql, $this->tree, $step['number'])];
    }

    private function identify(array $step)
    {
        $this->write($step);
        $id = (int) $this->insertIdAround($step['body']);
        $this->seen[] = ['identify', outcome($this->pdo, 'select tree, step from ' . static::TABLE . ' where id = ?', $id)];
    }

    /** On PostgreSQL this spoils a transaction, so inside one only a block catches a RangeException. */
    private function fail()
    {
        $this->seen[] = ['fail', outcome($this->pdo, 'select nonsense from ' . static::TABLE)];
        throw new RangeException('failed');
    }

    private function raise()
    {
        throw new DomainException('raised');
    }

    private function call(array $step)
    {
        try {
            $this->invoke($step['body']);
        } catch (DomainException | RangeException $thrown) {
            if (!$step['catches'] || ($thrown instanceof RangeException && $this->pdo->inTransaction())) {
                throw $thrown;
            }
            $this->seen[] = ['caught', $thrown->getMessage()];
        }
    }

    private function transaction(array $step)
    {
        // Stock PDO does not notice a raw BEGIN on SQLite.
        if ($step['isRaw'] && $this->db->driver !== 'sqlite') {
            $this->pdo->exec('begin');
            return $this->block($step, fn () => $this->pdo->exec('commit'), fn () => $this->pdo->exec('rollback'));
        }
        $this->pdo->beginTransaction();
        if ($this->db->driver === 'sqlite') {
            // A transaction that has read cannot wait for the write lock.
            $this->pdo->exec('delete from ' . static::TABLE . ' where tree < 0');
        }
        $this->block($step, $this->pdo->commit(...), $this->pdo->rollBack(...));
    }

    private function savepoint(array $step)
    {
        $this->pdo->exec("savepoint $step[name]");
        $release = fn () => $this->pdo->exec("release savepoint $step[name]");
        $this->block($step, $release, fn () => [$this->pdo->exec("rollback to savepoint $step[name]"), $release()]);
    }
}
