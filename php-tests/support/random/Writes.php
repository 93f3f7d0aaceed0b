<?php

/** The steps of an Actor that change the database or the session. */
trait Writes
{
    /** By token, in an open transaction: true once the insert is acknowledged, null while it is unanswered. */
    private ?array $uncommitted = null;
    /** What the session's token may be. There are several after a change that was not answered. */
    private array $sessionTokens = [''];

    private function write(PDO $db)
    {
        [$token, $ledger, $this->hasWritten] = [$this->token(), $this->program->ledger, true];
        $style = $this->dice->pick('exec', 'prepare', $this->program->db->pick('returning', 'prepare', 'returning'));
        $statement = $style === 'exec' ? null : $db->prepare('insert into random_writes (token) values (?)' . ($style === 'returning' ? ' returning id' : ''));
        $this->record($token, null);
        $this->send([$token], fn () => $statement ? $statement->execute([$token]) : $db->exec("insert into random_writes (token) values ('$token')"));
        $returned = $style === 'returning' ? $statement->fetchAll(PDO::FETCH_COLUMN) : null;
        $this->record($token, true);
        $this->dice->pause();
        $id = (int) $db->lastInsertId();
        if ($id !== 0 || !$this->source->isClearedForAll()) {
            $ledger->ids[$token] = $id;
            $returned === null || $this->program->expect([$id], [$returned], "lastInsertId(), against the id that $token returned");
        }
    }

    /** A write that throws its cancellation has not happened. */
    private function send(array $tokens, Closure $write)
    {
        try {
            $write();
        } catch (Async\CancelledException $cancelled) {
            $this->program->ledger->outcomes = array_fill_keys($tokens, false) + $this->program->ledger->outcomes;
            throw $cancelled;
        }
    }

    private function record(string $token, ?bool $outcome)
    {
        $this->program->ledger->outcomes[$token] = $this->uncommitted === null ? $outcome : false;
        if ($this->uncommitted !== null) {
            $this->uncommitted[$token] = $outcome;
        }
    }

    private function transaction(PDO $db)
    {
        $isRaw = $this->dice->oneIn(3);
        $this->program->expect($this->source->wasKilled || !$db->inTransaction(), [true], "$this->name is in no transaction before it begins one");
        try {
            $isRaw ? $db->exec($this->program->db->pick('begin', 'start transaction', 'begin immediate')) : $db->beginTransaction();
            $this->uncommitted = [];
            $this->inside('transaction', fn () => $this->fill($db));
            match ($this->dice->pick('commit', 'commit', 'commit', 'commit', 'roll back', 'reset', 'walk away')) {
                'commit' => $this->commit(fn () => $isRaw ? $db->exec('commit') : $db->commit()),
                'roll back' => $isRaw ? $db->exec('rollback') : $db->rollBack(),
                'reset' => $this->reset($db),
                'walk away' => throw new WalkedAway(),
            };
        } catch (PDOException $failure) {
            // An expired timeout() rolls back by itself, so a cancellation gets no help here.
            $this->mustEnd = $this->dice->oneIn(2) || !$this->rollBackQuietly($db);
            throw $failure;
        } catch (WalkedAway $walked) {
            $this->mustEnd = true;
            throw $walked;
        } finally {
            $this->uncommitted = null;
        }
    }

    private function fill(PDO $db)
    {
        for ($left = $this->dice->between(1, 3); $left > 0; $left--) {
            try {
                $this->step($db, $this->dice->oneIn(2) ? 'write' : null);
            } catch (PDOException $failure) {
                // A careless program goes on, and must not get half of its transaction committed.
                $this->judge($failure) === 'connection lost' || throw $failure;
            }
            $this->dice->pause();
        }
        if ($this->dice->oneIn(2) && $tokens = array_keys($this->uncommitted, true, true)) {
            $this->program->expect((int) scalar($db, "select count(*) from random_writes where token = '$tokens[0]'"), [1], "$tokens[0] inside its transaction");
        }
    }

    private function commit(Closure $send)
    {
        $ledger = $this->program->ledger;
        $ledger->outcomes = array_fill_keys(array_keys($this->uncommitted), null) + $ledger->outcomes;
        $this->send(array_keys($this->uncommitted), $send);
        $ledger->outcomes = $this->uncommitted + $ledger->outcomes;
    }

    private function rollBackQuietly(PDO $db)
    {
        try {
            return $db->rollBack();
        } catch (PDOException) {
            return false;
        }
    }

    private function setSession(PDO $db)
    {
        $this->sessionTokens[] = $token = $this->token();
        $db->exec($this->program->db->pick("set app.token = '$token'", "set @token = '$token'", "create temporary table $token (n int)"));
        $this->sessionTokens = [$token];
        $this->dice->pause();
        $this->readSession($db);
    }

    private function readSession(PDO $db)
    {
        $sql = $this->program->db->pick("select current_setting('app.token', true)", 'select @token', 'select name from sqlite_temp_master order by rowid desc limit 1');
        $token = (string) scalar($db, $sql);
        // The session of a plain PDO is everyone's.
        $this->source->kind === 'plain' || $this->program->expect($token, $this->sessionTokens, "the session state of $this->name");
    }

    private function reset(PDO $db)
    {
        [$this->source->wasReset, $this->sessionTokens[]] = [true, ''];
        $db->resetSession();
        $this->sessionTokens = [''];
    }
}
