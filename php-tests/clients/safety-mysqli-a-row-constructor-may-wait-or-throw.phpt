--TEST--
Safety mysqli a row constructor may wait or throw
--EXTENSIONS--
mysqli
--FILE--
<?php

require __DIR__ . '/../support/init.php';

final class Row
{
    public string $n;

    public function __construct()
    {
        usleep(2000);
        $this->n === '3' && throw new DomainException();
    }
}

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$link = $connect();
concurrently(3, function () use ($db, $link) {
    $result = $link->query($db->series(5), MYSQLI_USE_RESULT);
    same(['1', '2'], [$result->fetch_object(Row::class)->n, $result->fetch_object(Row::class)->n]);
    throws(DomainException::class, fn () => $result->fetch_object(Row::class));
    $result->free();
});
echo "ok\n";
?>
--EXPECT--
ok
