<?php

/** Where tasks get their PDO: a pooled one, Pool::pdo(), or a plain one that they share. It remembers what has been done to it. */
final class Source
{
    public const KINDS = ['pooled', 'lease', 'plain'];

    public ?PDO $pdo = null;
    public ?Async\Pool $pool = null;
    /** Weak, so that rows which a cancelled task left unread pin no connection for good. */
    public ?WeakReference $sharedStatement = null;
    public bool $sharedScrolls = false;
    /** That statement last opened its cursor inside a transaction. */
    public bool $mayHaveLostCursor = false;
    public bool $wasClosed = false;
    public bool $wasRetired = false;
    public bool $wasKilled = false;
    public bool $wasInterrupted = false;
    public bool $wasReset = false;
    /** A Fiber that is suspended in a read has passed to another task, and may outlive the one that started it. */
    public bool $wasGivenFiber = false;
    /** A fetch from a cursor that a rollback had taken has failed. */
    public bool $hasMissedCursor = false;
    /** A statement has been within the reach of two tasks, so one's interruption may have cost the other its connection. */
    public bool $wasMingled = false;

    public function __construct(Database $db, public string $kind, public array $settings)
    {
        $options = $settings['emulate'] === null ? [] : [PDO::ATTR_EMULATE_PREPARES => $settings['emulate']];
        if ($settings['statementClass']) {
            $options[PDO::ATTR_STATEMENT_CLASS] = [WaitingStatement::class];
        }
        if ($settings['unbuffered']) {
            $options[constant(PHP_VERSION_ID < 80400 ? 'PDO::MYSQL_ATTR_USE_BUFFERED_QUERY' : 'Pdo\Mysql::ATTR_USE_BUFFERED_QUERY')] = false;
        }
        $register = static fn (PDO $pdo) => $db->driver === 'sqlite' && driverCall($pdo, 'sqliteCreateFunction', 'hook', Query::hook(...), 1);
        $speedUp = static fn (PDO $pdo) => $db->driver === 'sqlite' && $pdo->exec('pragma synchronous = off');
        if ($kind === 'lease') {
            $this->pool = $db->pool($settings['max'], $options + [PDO::ATTR_POOL_INIT => static fn (PDO $pdo) => [$speedUp($pdo), $register($pdo)]]);
        } elseif ($kind === 'pooled') {
            $options[PDO::ATTR_POOL_PIPELINE] = $settings['pipeline'];
            $register($this->pdo = $db->pooled($settings['max'], $options + [PDO::ATTR_POOL_INIT => $speedUp], $settings['cache']));
            $this->pool = $this->pdo->getPool();
        } else {
            $register($this->pdo = $db->plain($options));
            $speedUp($this->pdo);
        }
    }

    /** The session of a plain PDO is everyone's, so one task's reset clears the ids and errors of all. */
    public function isClearedForAll()
    {
        return $this->kind === 'plain' && $this->wasReset;
    }
}

/** Waits while PDO is in the middle of making it. */
final class WaitingStatement extends PDOStatement
{
    private function __construct()
    {
        if (!Actor::$destructors) {
            Async\suspend();
        }
    }
}
