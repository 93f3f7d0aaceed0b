<?php

/** The steps of an Actor that read rows and errors. */
trait Reads
{
    private function read(PDO $db)
    {
        $query = $this->query()->open($db);
        $this->dice->pause();
        $query->readRest($this->dice->pause(...));
    }

    private function rebind(PDO $db)
    {
        $first = $this->query()->prepare($db)->execute()->readSome();
        if ($this->dice->oneIn(2)) {
            $first->statement->closeCursor();
        }
        $this->dice->pause();
        $this->query($first->statement)->execute()->readRest($this->dice->pause(...));
    }

    private function dropUnread(PDO $db)
    {
        $query = $this->query()->open($db)->readSome();
        $this->dice->pause();
        unset($query);
    }

    /** Reads some of the results of a batch or a procedure, and perhaps asks for one more when others have had the connection. */
    private function readResults(PDO $db)
    {
        [$token, $count] = [$this->token(), $this->dice->between(1, 3)];
        $isBatch = $db->getAttribute(PDO::ATTR_EMULATE_PREPARES) && $this->dice->oneIn(2);
        $selects = array_map(fn ($number) => "select '$token:$number'", range(1, $count));
        $statement = $db->query($isBatch ? implode('; ', $selects) : "call random_results('$token', $count)");
        $seen = [];
        do {
            $this->dice->pause();
            array_push($seen, ...($statement->columnCount() ? $statement->fetchAll(PDO::FETCH_COLUMN) : []));
        } while (!($isDropped = $this->dice->oneIn(8)) && $statement->nextRowset());
        if (!$isDropped) {
            $this->program->expect($seen, [array_map(fn ($number) => "$token:$number", range(1, $count))], "the results of $token");
            $this->dice->pause();
            $this->program->expect($statement->nextRowset(), [false], "a result after the last of $token");
        }
    }

    /** Several tasks bind, execute and read one statement at once. */
    private function share(PDO $db)
    {
        $this->source->wasMingled = $this->hasLeftRows = true;
        if (!$statement = $this->source->sharedStatement?->get()) {
            $first = $this->query()->prepare($db);
            [$statement, $this->source->sharedScrolls, $this->source->mayHaveLostCursor] = [$first->statement, $first->scrolls, false];
            unset($first);
        }
        $this->source->sharedStatement = WeakReference::create($statement);
        $this->inside('shared', function () use ($statement) {
            Async\delay($this->dice->between(0, 20) / 10000);
            $query = $this->query($statement)->execute();
            $this->source->mayHaveLostCursor = $this->source->sharedScrolls && $this->isIn('transaction');
            $this->dice->pause();
            $query->readRest($this->dice->pause(...));
        });
    }

    /** Another task gets a half-read statement, perhaps after this one has ended or given its connection back. */
    private function handOver(PDO $db)
    {
        $fate = $this->dice->pick('finish', 'finish', 'rebind', 'close', 'drop');
        $query = ($fate === 'rebind' ? $this->query()->prepare($db)->execute() : $this->query()->open($db))->readSome();
        $this->giveAway(match ($fate) {
            'finish' => static fn (Actor $heir) => $query->readRest($heir->dice->pause(...)),
            'rebind' => static fn (Actor $heir) => $heir->query($query->statement)->execute()->readRest($heir->dice->pause(...)),
            'close' => static fn () => $query->statement->closeCursor(),
            'drop' => static fn () => $query,
        });
    }

    private function fail(PDO $db)
    {
        $table = 'missing_' . $this->token();
        try {
            $db->{$this->dice->pick('exec', 'query')}("delete from $table");
            $this->program->violation("$table was found");
        } catch (PDOException $failure) {
            str_contains($failure->getMessage(), $table) || throw $failure;
            $this->dice->pause();
            $this->program->expect($db->errorCode(), [$failure->getCode(), ...($this->source->isClearedForAll() ? ['00000'] : [])], "the code of the error about $table");
            $this->dice->pause();
            // Dropping a Fiber inside a SQLite function fails the call that this task began there, as on a private connection.
            $dropped = $this->source->wasGivenFiber && $this->program->db->driver === 'sqlite' ? [['HY000', 1, '']] : [];
            $this->program->expect($db->errorInfo(), [$failure->errorInfo, ...$dropped, ...($this->source->isClearedForAll() ? [['00000', null, null]] : [])], "the error about $table");
        }
    }

    /** Asks for what earlier calls have left behind, which must be nothing of another task's. */
    private function pry(PDO $db)
    {
        $message = (string) $db->errorInfo()[2];
        if (str_contains($message, 'missing_') && !str_contains($message, "missing_{$this->name}_")) {
            $this->program->violation("$this->name sees another task's error: $message");
        }
        try {
            $this->hasWritten || $this->program->expect($db->lastInsertId(), ['0'], "the insert id of $this->name, which has inserted nothing");
        } catch (PDOException $failure) {
            // This is how PostgreSQL says that there is none.
            $failure->getCode() === '55000' || throw $failure;
        }
    }

    private function ping(PDO $db)
    {
        $isAlive = $db->ping();
        if (!$isAlive) {
            throw new PDOException('ping() says that the connection was lost');
        }
    }

    /** Takes long enough for a cancellation or a kill to land inside it. */
    private function slowRead(PDO $db)
    {
        $token = $this->token();
        $sleep = $this->program->db->pick('pg_sleep', 'sleep');
        $this->program->expect($db->query("select '$token', $sleep(0.003)")->fetchAll(PDO::FETCH_COLUMN), [[$token]], 'a slow reply');
    }

    /** Tells the saboteur of a session that it may kill. */
    private function showSession(PDO $db)
    {
        $this->program->sessions[$this->program->db->sessionOf($db)] = $this->source;
    }
}
