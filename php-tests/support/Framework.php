<?php

require __DIR__ . '/libraries.php';

/** An adapter over one table, behind the few calls that differ between Doctrine DBAL and Laravel. */
final class Framework
{
    public readonly object $adapter;

    public function __construct(public bool $isDoctrine, private Database $db, private string $table, int $max = 3, array $settings = [], array $options = [])
    {
        $db->table($table);
        $options += [PDO::ATTR_POOL_MAX => $max];
        preg_match_all('/(\w+)=([^;]*)/', $db->dsn, $parts);
        $name = array_combine($parts[1], $parts[2])['dbname'] ?? substr($db->dsn, strlen('sqlite:'));
        $settings += $db->driver === 'sqlite' ? [] : ['host' => '127.0.0.1', 'port' => $db->port(), 'password' => $db->password];
        $this->adapter = $isDoctrine
            ? new Async\Bridge\Doctrine\Connections($settings + ['driver' => "pdo_$db->driver", $db->pick('dbname', 'dbname', 'path') => $name, 'user' => $db->user, 'driverOptions' => $options])
            : new Async\Bridge\Laravel\Connections(['main' => $settings + ['driver' => $db->driver, 'database' => $name, 'username' => $db->user, 'options' => $options]]);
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

    public function transaction(Closure $body)
    {
        return $this->adapter->connection()->{$this->isDoctrine ? 'transactional' : 'transaction'}($body);
    }

    public function depth()
    {
        return $this->adapter->connection()->{$this->isDoctrine ? 'getTransactionNestingLevel' : 'transactionLevel'}();
    }

    /** Returns the new row's id. */
    public function insert(int $value)
    {
        $connection = $this->adapter->connection();
        if (!$this->isDoctrine) {
            return $connection->table($this->table)->insertGetId(['v' => $value]);
        }
        $connection->insert($this->table, ['v' => $value]);
        return (int) $connection->lastInsertId();
    }

    public function value(string $sql)
    {
        return $this->isDoctrine ? $this->adapter->connection()->fetchOne($sql) : current((array) $this->adapter->connection()->selectOne($sql));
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
