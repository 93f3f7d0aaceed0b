<?php

/** The exceptions that a step may end with. Each is accepted only where the program has done what the manual names as its cause. */
final class Excuses
{
    private const LOST = '/SQLSTATE\[(08|57P01)|server closed the connection|terminating connection|no connection to the server|gone away'
        . '|Lost connection|Connection was killed|Query execution was interrupted|connection was (closed|lost)/i';

    /** Returns the name of the reason, or null if there is none. */
    public static function find(Throwable $thrown, Actor $actor)
    {
        $source = $actor->source;
        $says = fn (string $text) => str_contains($thrown->getMessage(), $text);
        $pdoSays = fn (string $text) => $thrown instanceof PDOException && $says($text);
        $isLost = $thrown instanceof PDOException && preg_match(self::LOST, $thrown->getMessage());
        $isPlain = $source->kind === 'plain';
        $inDestructor = $actor->isIn('destructor');
        $borrows = $actor->isIn('shared') || $actor->isIn('received');
        $mayBeLost = $source->wasKilled || $actor->wasInterrupted || $source->wasInterrupted && ($isPlain || $source->wasMingled || $inDestructor);
        $hasOpenRows = $actor->hasLeftRows || $actor->isIn('callback') || $inDestructor || $source->wasMingled && ($isPlain || $borrows || $source->kind === 'lease');
        $source->hasMissedCursor = $source->hasMissedCursor || $pdoSays('Invalid cursor name') && $borrows;

        return match (true) {
            // The program throws this itself.
            $thrown instanceof WalkedAway => 'walked away',
            // cancel() and an expired timeout() make every wait throw.
            $thrown instanceof Async\CancelledException && ($actor->wasCancelled || $actor->isIn('timeout') || $inDestructor) => 'cancelled',
            // close() fails the waiters and whoever comes later.
            ($thrown instanceof Async\PoolException || $thrown instanceof PDOException) && $says('closed') && $source->wasClosed => 'pool closed',
            // A connection that is killed or interrupted in use fails the call, and later ones that counted on it.
            $isLost && $mayBeLost => 'connection lost',
            // PDO asks the driver, for which a dead connection is in no transaction, or in an unknown one.
            $pdoSays('active transaction') && $source->kind !== 'pooled' && $mayBeLost => 'connection lost',
            // A task whose rows or bindings another has replaced gets an exception.
            ($pdoSays('Another task has') || $pdoSays('Cannot read a lazy row')) && $actor->isIn('shared') => 'statement taken',
            // A statement from before a reset throws if it would touch the connection.
            $pdoSays('session is gone') && ($borrows || $source->isClearedForAll() || $mayBeLost) => 'session gone',
            // As in stock PHP, a rollback takes the cursors of its transaction with it.
            $pdoSays('Invalid cursor name') && $borrows => 'session gone',
            // As in stock PHP, fetching from such a cursor fails the transaction that its connection has begun since.
            $pdoSays('25P02') && $source->hasMissedCursor && $actor->isIn('transaction') => 'session gone',
            // As in stock PHP, so does executing its statement again, which first closes the cursor.
            $pdoSays('25P02') && $source->mayHaveLostCursor && $actor->isIn('shared') && $actor->isIn('transaction') => 'session gone',
            // A connection that its pool drops is closed, also under a task that is using a statement from a lease that has ended.
            $isLost && $source->kind === 'lease' && $borrows => 'session gone',
            // resetSession() takes a task's cursors at once, and closes the connection if another task is in the middle of fetching from one.
            $isLost && $source->kind === 'pooled' && $source->wasReset && $actor->isIn('received') => 'session gone',
            // An insert id that only the server knows goes with its connection, and then the call throws.
            $pdoSays("The id of this task's last insert") && ($mayBeLost || $source->wasInterrupted || $source->wasRetired || $source->isClearedForAll()) => 'id gone',
            // This is how PostgreSQL says that a session has no insert id.
            $pdoSays('lastval is not yet defined') && $source->isClearedForAll() => 'id gone',
            // A wait that only another task could end throws where tasks cannot switch.
            $thrown::class === Error::class && $says('Cannot wait for') && $inDestructor => 'cannot switch',
            // A call that a suspended Fiber is still inside cannot be pulled from under it.
            $pdoSays('from inside one of its own statements') && $hasOpenRows => 'inside a call',
            // Only the script can resume a Fiber that an ended task has left inside a call.
            $pdoSays('left a Fiber suspended') && $source->wasGivenFiber => 'inside a call',
            // A pool drops the connection on which an ended task has left such a Fiber.
            $isLost && $source->wasGivenFiber && $actor->isIn('received') && $source->pool => 'session gone',
            // As in stock PHP, MySQL takes no query while a connection has rows to come.
            $pdoSays('2014') && $source->settings['unbuffered'] && $hasOpenRows => 'rows to come',
            // As in stock PHP, SQLite does not wait for the lock if the connection is reading an older state of the database.
            $pdoSays('database is locked') && ($hasOpenRows || $actor->isIn('transaction')) => 'stale snapshot',
            default => null,
        };
    }
}

/** Leaves a transaction or a read unfinished, as a failing application would. */
final class WalkedAway extends Exception
{
}
