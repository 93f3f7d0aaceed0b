<?php

/** One of the three databases, with the SQL that differs between them. */
final class Database
{
    private ?PDO $admin = null;

    public function __construct(public string $driver, public string $dsn, public ?string $user = null, public ?string $password = null)
    {
    }

    public static function named(string $driver, ?array $settings = null): self
    {
        $get = fn ($name) => $settings[$key = 'TEST_' . strtoupper($driver) . "_$name"] ?? setting($key);
        return $driver === 'sqlite' ? new self($driver, 'sqlite:' . scratch() . '/db') : new self($driver, $get('DSN'), $get('USER'), $get('PASSWORD'));
    }

    /** Leaves out a driver only if TEST_WITHOUT says that this PHP lacks it. */
    public static function each(string $drivers, callable $test)
    {
        foreach (array_diff(explode(' ', $drivers), explode(' ', (string) getenv('TEST_WITHOUT'))) as $driver) {
            try {
                $test(self::named($driver));
            } catch (Throwable $failure) {
                throw new AssertionError("on $driver", 0, $failure);
            }
        }
    }

    public static function all(callable $test)
    {
        self::each('pgsql mysql sqlite', $test);
    }

    public static function servers(callable $test)
    {
        self::each('pgsql mysql', $test);
    }

    public function pick($pgsql, $mysql, $sqlite = null)
    {
        return ${$this->driver};
    }

    public function isMariadb()
    {
        return str_contains($this->admin()->getAttribute(PDO::ATTR_SERVER_VERSION), 'MariaDB');
    }

    /** Where MySQL has the tables session_status and global_status. */
    public function statusSchema()
    {
        return $this->driver === 'mysql' && !$this->isMariadb() ? 'performance_schema' : 'information_schema';
    }

    public function plain(array $options = [])
    {
        return new PDO($this->dsn, $this->user, $this->password, $options);
    }

    /** With a cache it prepares on the server, unless the options say otherwise. */
    public function pooled(int $max = 10, array $options = [], int $cache = 0)
    {
        $options += $cache > 0 && $this->driver === 'mysql' ? [PDO::ATTR_EMULATE_PREPARES => false] : [];
        return $this->plain($options + [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_MAX => $max, PDO::ATTR_POOL_STMT_CACHE_SIZE => $cache]);
    }

    /** Its connections are kept when it is freed, as they are at the end of a request. */
    public function kept(int $keep = 2, array $options = [], int $cache = 16)
    {
        return $this->pooled(10, $options + [PDO::ATTR_POOL_KEEP => $keep], $cache);
    }

    /** A plain PDO under async_pool.keep_pdo, which needs a test that runs as CGI. */
    public function plainKept(array $options = [], string $class = PDO::class)
    {
        holds(PHP_SAPI !== 'cli', 'this is no command line');
        $former = ini_set('async_pool.keep_pdo', 1);
        try {
            return new $class($this->dsn, $this->user, $this->password, $options);
        } finally {
            ini_set('async_pool.keep_pdo', $former);
        }
    }

    /** Its connections are open already, and the reads of its tasks share them. */
    public function pipelined(int $max = 1, int $depth = 8, array $options = [], int $cache = 16)
    {
        return $this->pooled($max, $options + [PDO::ATTR_POOL_PIPELINE => $depth, PDO::ATTR_POOL_MIN => $max], $cache);
    }

    public function pool(int $max = 10, array $options = [])
    {
        return Async\Pool::pdo($this->dsn, $this->user, $this->password, $options, $max);
    }

    public function port()
    {
        return preg_match('/port=(\d+)/', $this->dsn, $match) ? (int) $match[1] : $this->pick(5432, 3306);
    }

    public function onPort(int $port)
    {
        return new self($this->driver, preg_replace('/;port=\d+/', '', $this->dsn) . ";port=$port", $this->user, $this->password);
    }

    /** A proxy, and this database through it. */
    public function proxied(float $latency = 0.0)
    {
        return [$proxy = new Proxy($this->port(), $latency), $this->onPort($proxy->port)];
    }

    /** A connection that is none of the test's business. */
    public function admin()
    {
        return $this->admin ??= $this->plain();
    }

    /** Makes the table anew, with an id that counts up. */
    public function table(string $name, string $columns = 'v int')
    {
        $id = $this->pick('serial primary key', 'int primary key auto_increment', 'integer primary key');
        $this->admin()->exec("drop table if exists $name");
        $this->admin()->exec("create table $name (id $id, $columns)");
    }

    public function column(string $sql)
    {
        return $this->admin()->query($sql)->fetchAll(PDO::FETCH_COLUMN);
    }

    public function sleep(float $seconds)
    {
        return $this->pick("select pg_sleep($seconds)", "select sleep($seconds)");
    }

    public function sessionOf(PDO $db)
    {
        return (int) scalar($db, $this->pick('select pg_backend_pid()', 'select connection_id()'));
    }

    /** Returns once the session has gone. */
    public function kill(int $session)
    {
        $this->admin()->exec($this->pick("do 'begin perform pg_terminate_backend($session); end'", "kill $session"));
        eventually(fn () => !in_array($session, $this->sessions()));
    }

    /** The ids of all the server's sessions. */
    public function sessions()
    {
        return $this->column($this->pick('select pid from pg_stat_activity', 'select id from information_schema.processlist'));
    }

    /** How many sessions are running SQL that contains the text. */
    public function running(string $text)
    {
        $sql = $this->pick(
            "select query from pg_stat_activity where state = 'active'",
            'select info from information_schema.processlist where info is not null'
        );
        return count(array_filter($this->column($sql), fn ($running) => str_contains($running, $text)));
    }

    /** SQL that gives the numbers from 1 as the column n. */
    public function series(int $count)
    {
        return $this->pick(
            "select n from generate_series(1, $count) n",
            self::seriesFromDigits($count),
            "with recursive s(n) as (select 1 union all select n + 1 from s where n < $count) select n from s"
        );
    }

    /** Oracle's MySQL has no sequence tables, and both servers end a recursion at 1000. */
    private static function seriesFromDigits(int $count)
    {
        $digits = '(select 0 as d union all select ' . implode(' union all select ', range(1, 9)) . ')';
        $places = range(0, strlen((string) ($count - 1)) - 1);
        $sum = implode(' + ', array_map(fn ($place) => 10 ** $place . " * p$place.d", $places));
        $tables = implode(', ', array_map(fn ($place) => "$digits p$place", $places));
        return "select 1 + $sum as n from $tables having n <= $count order by n limit $count";
    }
}

function scalar(PDO $db, string $sql)
{
    return $db->query($sql)->fetchColumn();
}

/** Binds by PHP type, as query builders do, or as a pair of value and type says. Returns the rows, their count, or the SQLSTATE. */
function outcome(PDO $db, string $sql, ...$values)
{
    try {
        $statement = $db->prepare($sql);
        foreach ($values as $index => $value) {
            $type = ['int' => PDO::PARAM_INT, 'bool' => PDO::PARAM_BOOL, 'null' => PDO::PARAM_NULL][get_debug_type($value)] ?? PDO::PARAM_STR;
            $statement->bindValue($index + 1, ...(is_array($value) ? $value : [$value, $type]));
        }
        $statement->execute();
        return $statement->columnCount() ? $statement->fetchAll(PDO::FETCH_NUM) : $statement->rowCount();
    } catch (PDOException $error) {
        return "error {$error->getCode()}";
    }
}

/** How often PostgreSQL has run the plans that it keeps of a text on the task's connection. */
function runsOfKeptPlan(PDO $db, string $sql)
{
    $number = 0;
    $text = preg_replace_callback('/\?/', function () use (&$number) {
        return '$' . ++$number;
    }, $sql);
    $statement = $db->prepare('select coalesce(sum(generic_plans + custom_plans), 0)::int from pg_prepared_statements where statement = ?', [PDO::ATTR_EMULATE_PREPARES => true]);
    $statement->execute([$text]);
    return $statement->fetchColumn();
}

/** Runs a query often enough for the cache to keep its plan, and for the server to make that generic. */
function warmUp(PDO $db, string $sql, ...$values)
{
    for ($run = 0; $run < 12; $run++) {
        $result = outcome($db, $sql, ...$values);
    }
    return $result;
}

/** Returns the lines that the body writes to PHP's error log. */
function logged(callable $body)
{
    $former = ini_set('error_log', $log = tempnam(scratch(), 'log'));
    try {
        $body();
    } finally {
        ini_set('error_log', $former);
    }
    return preg_replace('/^\[.*?\] /', '', preg_grep('/async_pool: /', file($log, FILE_IGNORE_NEW_LINES)));
}

/** Calls a driver's own method by the name that it has in every PHP version, which PHP 8.5 deprecates. */
function driverCall(PDO $db, string $method, ...$arguments)
{
    $level = error_reporting(error_reporting() & ~E_DEPRECATED);
    try {
        return $db->$method(...$arguments);
    } finally {
        error_reporting($level);
    }
}
