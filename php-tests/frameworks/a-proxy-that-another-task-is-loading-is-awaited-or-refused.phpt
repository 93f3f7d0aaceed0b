--TEST--
A task that uses a Doctrine proxy while another is loading it waits, or with a lazy ghost throws
--FILE--
<?php

use Doctrine\ORM\{EntityManager, Mapping as ORM};

use function Async\{await, awaitAll, spawn, suspend};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/orm.inc';

#[ORM\Entity, ORM\Table(name: 'orm_rooms')]
class Room
{
    #[ORM\Id, ORM\Column]
    public int $id;
    #[ORM\Column]
    public int $size = 0;
    #[ORM\Column]
    private string $name = 'none';
    // The ORM loads this side with a second query.
    #[ORM\OneToOne(targetEntity: Door::class, mappedBy: 'room')]
    public ?Door $door = null;

    public function name()
    {
        return $this->name;
    }
}

#[ORM\Entity, ORM\Table(name: 'orm_doors')]
class Door
{
    #[ORM\Id, ORM\Column]
    public int $id;
    #[ORM\OneToOne(targetEntity: Room::class, inversedBy: 'door')]
    public ?Room $room = null;
}

Database::servers(function (Database $db) {
    $db->table('orm_rooms', 'size int, name text');
    $db->table('orm_doors', 'room_id int');
    $db->admin()->exec("insert into orm_rooms values (1, 7, 'hall'), (2, 8, 'attic')");
    $db->admin()->exec('insert into orm_doors values (3, 1)');
    $manager = new EntityManager(sharedConnection($db), ormConfiguration());
    $proxy = fn (int $id = 1) => [$manager->clear(), $manager->getReference(Room::class, $id)][1];

    $waits = $proxy() instanceof Doctrine\Common\Proxy\Proxy;
    $attempt = fn (Closure $use) => spawn(function () use ($use, $waits) {
        try {
            return $use();
        } catch (LogicException $refusal) {
            return !$waits && str_contains($refusal->getMessage(), 'while another was loading it') ? 'refused' : throw $refusal;
        }
    });

    $room = $proxy();
    $uses = [fn () => $room->size, fn () => $room->size, $room->name(...), fn () => $room->door?->id, fn () => isset($room->door)];
    same($waits ? [7, 7, 'hall', 3, true] : [7, ...array_fill(0, 4, 'refused')], awaitAll(...array_map($attempt, $uses)));
    same([7, 7, 'hall', 3, true], array_map(fn (Closure $use) => $use(), $uses));

    // Readers keep coming, also during the second query.
    [$room, $readers] = [$proxy(), []];
    $loader = spawn($room->name(...));
    while (!$loader->isDone()) {
        $readers[] = $attempt(fn () => "$room->size {$room->door?->id}");
        suspend();
    }
    same([[], 'hall'], [array_diff(awaitAll(...$readers), ['7 3', 'refused']), await($loader)]);

    $room = $proxy();
    $results = awaitAll($attempt($room->name(...)), $attempt(fn () => $room->size = 9));
    same($waits ? ['hall', 9, 9] : ['hall', 'refused', 7], [...$results, $room->size], 'a change');

    $room = $proxy();
    $results = awaitAll($attempt($room->name(...)), $attempt($room->name(...)), $attempt(fn () => $room->size = 9));
    holds($room->size === 9 || $results[0] === 'refused' || $results[2] === 'refused', 'a change after a refusal');

    $room = $proxy();
    $loader = spawn($room->name(...));
    suspend();
    $manager->getRepository(Room::class)->findOneBy(['name' => 'hall'])->size = 10;
    [await($loader), $manager->flush()];
    same([10, [10, 8]], [$room->size, array_map(intval(...), $db->column('select size from orm_rooms order by id'))], "the owner's query");

    $room = $proxy(2);
    [$loader, $reader] = [spawn($room->name(...)), $attempt($room->name(...))];
    [suspend(), $loader->cancel(), $loader->join()];
    same([$waits ? 'attic' : 'refused', 8], [await($reader), $room->size], 'a load that is cancelled');

    $room = $proxy();
    $loader = spawn($room->name(...));
    suspend();
    $waits ? throws(LogicException::class, fn () => clone $room, 'has cloned this Room') : same('hall', (clone $room)->name());
    same('hall', await($loader));
});
echo "ok\n";
?>
--EXPECT--
ok
