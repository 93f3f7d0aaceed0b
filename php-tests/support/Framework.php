<?php

require __DIR__ . '/laravel.php';
require __DIR__ . '/../frameworks/doctrine.inc';

/** The bridge's connection over one table, behind the few calls that differ between Doctrine DBAL and Laravel. */
final class Framework
{
    public readonly object $connection;
    public readonly Async\Bridge\Laravel\Capsule $capsule;

    public function __construct(public bool $isDoctrine, private Database $db, private string $table, int $max = 3, array $settings = [], array $options = [])
    {
        $db->table($table);
        $pool = ['pool' => ['max' => $max]];
        if ($isDoctrine) {
            $this->connection = sharedConnection($db, $settings + ['driverOptions' => $pool + $options]);
        } else {
            $this->capsule = laravelCapsule(['default' => laravelConnection($db, $settings + $pool + ['options' => $options])]);
            $this->connection = $this->capsule->getConnection();
        }
    }

    /** Turns a test of one framework into a test of both, on the database that it is given. */
    public static function both(string $table, Closure $test, int $max = 3)
    {
        return function (Database $db) use ($table, $test, $max) {
            foreach (['Doctrine', 'Laravel'] as $name) {
                try {
                    $test(new self($name === 'Doctrine', $db, $table, $max), $db);
                } catch (Throwable $failure) {
                    throw new AssertionError("with $name", 0, $failure);
                }
            }
        };
    }

    public function pool()
    {
        return $this->connection->{$this->isDoctrine ? 'getNativeConnection' : 'getPdo'}()->getPool();
    }

    public function transaction(Closure $body)
    {
        return $this->connection->{$this->isDoctrine ? 'transactional' : 'transaction'}($body);
    }

    public function depth()
    {
        return $this->connection->{$this->isDoctrine ? 'getTransactionNestingLevel' : 'transactionLevel'}();
    }

    /** Returns the new row's id. */
    public function insert(int $value)
    {
        if (!$this->isDoctrine) {
            return $this->connection->table($this->table)->insertGetId(['v' => $value]);
        }
        $this->connection->insert($this->table, ['v' => $value]);
        return (int) $this->connection->lastInsertId();
    }

    public function value(string $sql)
    {
        return $this->isDoctrine ? $this->connection->fetchOne($sql) : current((array) $this->connection->selectOne($sql));
    }

    public function killConnection()
    {
        $this->db->kill($this->value($this->db->pick('select pg_backend_pid()', 'select connection_id()')));
    }

    public function committed()
    {
        return $this->db->column("select v from $this->table order by v");
    }
}
