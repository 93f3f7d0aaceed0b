--TEST--
Each way to write JSON, a Variant or a row stores the same or throws
--FILE--
<?php

use Async\ClickHouse\PreciseDateTime;

use function Async\{delay, timeout};

require __DIR__ . '/../support/init.php';

class Price implements JsonSerializable
{
    public function __construct(public $amount)
    {
    }

    public function jsonSerialize(): mixed
    {
        return $this->amount instanceof Closure ? ($this->amount)() : $this->amount;
    }
}

class Stamp extends DateTime implements JsonSerializable
{
    public function jsonSerialize(): mixed
    {
        return $this->format('c');
    }
}

$client = clickhouse();
$stored = function (string $type, Closure $write) use ($client) {
    clickhouseTable('written', "v $type");
    $write();
    return array_column($client->query('select toString(v) v from written')->fetchAll(), 'v');
};

// A batch takes a copy, and stores what insert() does.
ini_set('serialize_precision', '14');
$precise = $client->query("select toDateTime64('2026-03-01 00:00:00.123456789', 9, 'UTC')")->fetchOne();
$value = ['price' => $price = new Price(1), 'plain' => $plain = (object) ['at' => $precise, 'f' => 0.1234567890123456, 's' => "\xff"]];
$value['stamp'] = $stamp = new Stamp('2026-03-01T09:00:00+09:00');
$expected = $stored('JSON', fn () => $client->insert('written', ['v'], [[$value]]));
holds(str_contains($expected[0], '.123456789') && str_contains($expected[0], '0.1234567890123456'));
same($expected, $stored('JSON', function () use ($client, $value, $price, $plain, $stamp) {
    ($batch = $client->insertBatch('written', ['v']))->append([$value]);
    [$price->amount, $plain->f] = [2, 2.5];
    $stamp->modify('+1 day');
    $batch->flush();
}));
ini_restore('serialize_precision');

// What the server would change in VALUES is refused there.
$decimal = 'JSON(d Decimal(38, 10))';
$lossy = [[9007199254740993, 0.5], [true, 1], 1.2345678901234567e19, (object) ['at' => new DateTime()]];
foreach ([[$decimal, '1234567890123.0123456789'], ...array_map(fn ($value) => ['JSON', $value], $lossy)] as [$type, $value]) {
    throws(ValueError::class, fn () => $stored($type, fn () => $client->query("insert into written values ({v:$type})", ['v' => ['d' => $value]])), 'in VALUES');
}
same(['{"d":12.5}'], $stored($decimal, fn () => $client->query("insert into written values ({v:$decimal})", ['v' => ['d' => '12.50']])));
$text = fn ($number) => $stored($decimal, fn () => $client->insert('written', ['v'], [["{\"d\": $number}"]]));
throws(ValueError::class, fn () => $text('1234567890123.0123456789'), 'does not fit');
same([['{"d":1234567890123.0123456789}'], ['{"d":12.5}']], [$text('"1234567890123.0123456789"'), $text('12.50')]);

foreach (['Map(Int64, String)' => '007', 'Map(Date, String)' => '2026-03-01 10:00:00', 'Map(Float64, String)' => '1.50', 'JSON' => 'a.b'] as $other => $key) {
    $stored("Variant($other, Map(String, String))", fn () => $client->insert('written', ['v'], [[[$key => 'x']]]));
    same([$key => 'x'], $client->query('select v from written')->fetchOne(), $other);
}

clickhouseTable('written', '`1` String, `0` String');
$client->insert('written', ['1', '0'], [$row = [1 => 'one', 0 => 'zero']]);
same($row, $client->query('select * from written')->fetch());
same(7, $client->query('select {n:UInt8}', ['n' => '007'])->fetchOne());
same(123456789, PreciseDateTime::createFromInterface($precise)->getNanosecond());

// An interruption does not make a good row a malformed one.
clickhouseTable('written', 'v JSON');
throws(Async\TimeoutException::class, fn () => timeout(0.2, fn () => $client->insert('written', ['v'], [[new Price(fn () => delay(60))]])));

// PHP destroys the batch before the younger object.
clickhouseTable('written', 'v String');
same([0, ''], run(phpCommand(<<<'PHP'
    class Request { static $log, $current; function __destruct() { self::$log->append(['ended']); } }
    Request::$log = clickhouse()->insertBatch('written', ['v'], ['max_rows' => 100]);
    Request::$current = new Request();
    Request::$log->append(['began']);
    PHP)));
same([['v' => 'began'], ['v' => 'ended']], $client->query('select v from written order by v')->fetchAll());
echo "ok\n";
?>
--EXPECT--
ok
