--TEST--
With a class of Connection::resolverFor(), a child's transaction is part of its parent's, or the class is refused
--FILE--
<?php

use Illuminate\Database\{Connection, SQLiteConnection};
use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

trait Extras
{
    public array $hooks = [];
    protected readonly string $vendor;
    private string $label = 'none';

    public function setUp(string $label)
    {
        [$this->label, $this->vendor, $this->hooks] = [$label, 'acme', [fn () => $this, $this->itself(...)]];
        // From Laravel 10 on, a grammar has its connection.
        return $this->setQueryGrammar(new class ($this) extends Illuminate\Database\Query\Grammars\Grammar {
            public function __construct(public Connection $owner)
            {
            }
        });
    }

    public function describe()
    {
        return "$this->vendor $this->label";
    }

    public function itself()
    {
        return $this;
    }
}

Database::all(function (Database $db) {
    $db->table('app_numbers');
    Connection::resolverFor($db->driver, fn (...$arguments) => ($db->pick(
        fn () => new class (...$arguments) extends Illuminate\Database\PostgresConnection {
            use Extras;
        },
        fn () => new class (...$arguments) extends Illuminate\Database\MySqlConnection {
            use Extras;
        },
        fn () => new class (...$arguments) extends SQLiteConnection {
            use Extras;
        },
    ))()->setUp('resolved'));
    laravelApplication(['main' => laravelConnection($db, ['pool' => ['max' => 3], 'foreign_key_constraints' => true])]);
    $committed = new ArrayObject();
    $child = fn (int $v) => inTask(fn () => DB::transaction(function () use ($v, $committed) {
        [DB::insert("insert into app_numbers (v) values ($v)"), DB::afterCommit(fn () => $committed->append($v))];
        return DB::transactionLevel();
    }));
    [DB::beginTransaction(), $level = $child(1), DB::rollBack()];
    DB::transaction(fn () => $child(2));
    same([[2], [2], 2], [array_map(intval(...), $db->column('select v from app_numbers')), (array) $committed, $level]);

    $connection = DB::connection();
    same('acme resolved', $connection->describe());
    holds([$connection->getQueryGrammar()->owner, $connection->hooks[0](), $connection->hooks[1]()] === [$connection, $connection, $connection]);
});

final class Sealed extends SQLiteConnection
{
}

$resolvers = [
    'it is final' => fn (...$arguments) => new Sealed(...$arguments),
    'keeps a reference' => fn (...$arguments) => $GLOBALS['kept'] = new SQLiteConnection(...$arguments),
    'it has a destructor' => fn (...$arguments) => new class (...$arguments) extends SQLiteConnection {
        public function __destruct()
        {
        }
    },
    'getReadPdo() cannot be overridden' => fn (...$arguments) => new class (...$arguments) extends SQLiteConnection {
        public function getReadPdo(): PDO
        {
            return parent::getReadPdo();
        }
    },
    "without Laravel's createTransaction()" => fn (...$arguments) => new class (...$arguments) extends SQLiteConnection {
        public function beginTransaction()
        {
            $this->transactions++;
        }
    },
];
foreach ($resolvers as $reason => $resolver) {
    Connection::resolverFor('sqlite', $resolver);
    laravelApplication(['main' => laravelConnection($db = Database::named('sqlite'), ['pool' => true]), 'plain' => laravelConnection($db)]);
    throws(LogicException::class, fn () => DB::transaction(fn () => null), $reason);
    same(1, DB::connection('plain')->selectOne('select 1 as v')->v);
}
echo "ok\n";
?>
--EXPECT--
ok
