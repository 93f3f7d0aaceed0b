<?php

/** A read whose every row names the token that asked for it, so that a foreign, missing or repeated row shows. */
final class Query
{
    private const ROWS = 6;

    /** By token: what the SQLite function does for each row. */
    public static array $hooks = [];

    public PDOStatement $statement;
    public bool $scrolls = false;
    private array $seen = [];
    private int $count;

    public function __construct(private Program $program, private Dice $dice, public string $token)
    {
        $this->count = $dice->between(1, self::ROWS);
    }

    public static function install(Database $db)
    {
        if ($db->driver === 'sqlite') {
            // Otherwise every unfinished read would block every writer.
            $db->admin()->exec('pragma journal_mode = wal');
        }
        if ($db->driver === 'mysql') {
            $db->admin()->exec('drop procedure if exists random_results');
            $db->admin()->exec("create procedure random_results(token text, n int) begin select concat(token, ':1');
                if n > 1 then select concat(token, ':2'); end if; if n > 2 then select concat(token, ':3'); end if; end");
        }
        $db->table('random_rows');
        $db->admin()->exec('insert into random_rows (v) values (0)' . str_repeat(', (0)', self::ROWS - 1));
    }

    public static function hook(string $label)
    {
        (self::$hooks[strtok($label, ':')] ?? fn () => null)();
        return $label;
    }

    public function prepare(PDO $db)
    {
        $this->scrolls = $this->program->db->driver === 'pgsql' && $this->dice->oneIn(4);
        $this->statement = $db->prepare($this->sql(':token', ':most'), $this->scrolls ? [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL] : []);
        return $this;
    }

    public function execute()
    {
        // The statement gets the only copy of the string, so that a use after it is freed shows.
        $fresh = fn () => strrev(strrev($this->token));
        $style = $this->dice->pick('execute', 'bindValue', 'bindParam');
        if ($style !== 'execute') {
            $variable = $fresh();
            $this->statement->$style('token', $variable);
            unset($variable);
            Actor::$destructors || $this->dice->pause();
            $this->statement->bindValue('most', $this->count, PDO::PARAM_INT);
            Actor::$destructors || $this->dice->pause();
        }
        $this->program->expect($this->statement->execute($style === 'execute' ? ['token' => $fresh(), 'most' => $this->count] : null), [true], 'execute()');
        return $this;
    }

    public function open(PDO $db)
    {
        if (!$this->dice->oneIn(3)) {
            return $this->prepare($db)->execute();
        }
        $this->statement = $db->query($this->sql("'$this->token'", (string) $this->count));
        return $this;
    }

    public function readSome()
    {
        for ($left = $this->dice->between(0, $this->count - 1); $left > 0; $left--) {
            $this->see($this->statement->fetchColumn());
        }
        return $this;
    }

    /** Reads the remaining rows. The callback runs between them, and in two of the styles inside PDO's own call. */
    public function readRest(Closure $between, ?string $style = null)
    {
        $statement = $this->statement;
        $visit = function ($label) use ($between) {
            $between();
            $this->see($label);
        };
        switch ($style ??= $this->dice->pick('fetchAll', 'fetch', 'foreach', 'lazy', 'function', 'class')) {
            case 'fetchAll':
                array_map($this->see(...), $statement->fetchAll(PDO::FETCH_COLUMN));
                break;
            case 'fetch':
                while ($row = $statement->fetch(PDO::FETCH_NUM)) {
                    $visit($row[0]);
                }
                break;
            case 'foreach':
                foreach ($statement as $row) {
                    $visit($row['label']);
                }
                break;
            case 'lazy':
                while ($row = $statement->fetch(PDO::FETCH_LAZY)) {
                    $between();
                    $this->see($row->label);
                }
                break;
            case 'function':
                $statement->fetchAll(PDO::FETCH_FUNC, $visit);
                break;
            case 'class':
                $statement->fetchAll(PDO::FETCH_CLASS, VisitedRow::class, [$visit]);
        }
        $this->program->expect(count($this->seen), [$this->count], "the number of rows of $this->token, read by $style");
    }

    private function see($label)
    {
        $this->seen[] = $label;
        $this->program->expect($label, ["$this->token:" . count($this->seen)], "a row of $this->token");
    }

    /** Wide rows overflow the server's send buffer, so that an unbuffered read has to wait between them. */
    private function sql(string $token, string $most)
    {
        $columns = $this->program->db->pick(
            "cast($token as text) || ':' || id as label, '' as padding",
            "concat($token, ':', id) as label, " . $this->dice->pick("''", "''", "repeat('x', 20000)", "concat(repeat('x', 20000), sleep(0.001))") . ' as padding',
            "hook($token || ':' || id) as label, '' as padding"
        );
        return "select $columns from random_rows where id <= $most order by id";
    }
}

final class VisitedRow
{
    public $label;
    public $padding;

    public function __construct(Closure $visit)
    {
        $visit($this->label);
    }
}
