<?php

/** What the tasks were told about their writes, to be held against the table. */
final class Ledger
{
    /** By token: true once it is acknowledged, null while it is unanswered, false if it was never committed. */
    public array $outcomes = [];
    /** By token: the id that the task was given. */
    public array $ids = [];
    private int $lastId = 0;

    public function __construct(private Database $db)
    {
        $db->table('random_writes', 'token varchar(40)');
    }

    public function audit(Program $program)
    {
        $found = [];
        foreach ($this->db->admin()->query("select id, token from random_writes where id > $this->lastId order by id")->fetchAll(PDO::FETCH_KEY_PAIR) as $id => $token) {
            $found[$token][] = $this->lastId = $id;
        }
        // An unanswered write of an earlier program may land late, so only this program's tokens are looked for.
        foreach ($this->outcomes as $token => $outcome) {
            $ids = $found[$token] ?? [];
            $program->expect(count($ids), $outcome === null ? [0, 1] : [(int) $outcome], "the copies of the write $token");
            if ($ids && isset($this->ids[$token])) {
                $program->expect($this->ids[$token], $ids, "the insert id of $token");
            }
            if ($outcome) {
                $program->totals->count('acknowledged');
            }
        }
        $this->outcomes = $this->ids = [];
    }
}
