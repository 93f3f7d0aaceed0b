--TEST--
Each task has an entity manager of its own, and a closed one is replaced
--FILE--
<?php

use Async\Bridge\Doctrine\EntityManagers;
use Doctrine\DBAL\Exception\UniqueConstraintViolationException;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\Mapping as ORM;
use Doctrine\ORM\ORMSetup;

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';
require 'Doctrine/ORM/autoload.php';
require 'Symfony/Component/Cache/autoload.php';

#[ORM\Entity, ORM\Table(name: 'fw_entities')]
class Entity
{
    #[ORM\Id, ORM\Column, ORM\GeneratedValue(strategy: 'IDENTITY')]
    public ?int $id = null;

    public function __construct(#[ORM\Column] public int $v)
    {
    }
}

Database::all(function (Database $db) {
    $db->table('fw_entities', 'v int unique');
    $shared = sharedConnection($db);
    $configuration = ORMSetup::createAttributeMetadataConfiguration([], true, scratch());
    $managers = new EntityManagers(fn () => new EntityManager($shared, $configuration));
    $store = function (int $number, bool $isFlushed = true) use ($managers) {
        $managers->get()->persist($entity = new Entity($number));
        delay(0.005);
        $isFlushed && $managers->get()->flush();
        return $entity->id;
    };
    [$one, , $three] = awaitAll(spawn($store, 1), spawn($store, 2, false), spawn($store, 3));
    same([1, 3], [$managers->get()->find(Entity::class, $one)->v, $managers->get()->find(Entity::class, $three)->v]);
    throws(UniqueConstraintViolationException::class, fn () => $store(1));
    $store(4);
    same([1, 3, 4], $db->column('select v from fw_entities order by v'));
    $used = inTask(fn () => WeakReference::create($managers->get()));
    gc_collect_cycles();
    same(null, $used->get());
});
echo "ok\n";
?>
--EXPECT--
ok
