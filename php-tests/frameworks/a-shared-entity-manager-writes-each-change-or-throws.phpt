--TEST--
Tasks that share an entity manager each have a unit of work, and a flush() writes its task's changes or throws
--FILE--
<?php

use Doctrine\ORM\EntityManager;

use function Async\{await, delay, mapConcurrent, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/orm.inc';

final class OnlyOne extends Doctrine\ORM\Query\Filter\SQLFilter
{
    public function addFilterConstraint(Doctrine\ORM\Mapping\ClassMetadata $targetEntity, $targetTableAlias): string
    {
        return "$targetTableAlias.id = {$this->getParameter('id')}";
    }
}

$cases = [
    'each task writes its own' => function (EntityManager $manager) {
        $repository = $manager->getRepository(Article::class);
        mapConcurrent(range(1, 10), fn ($id) => [$repository->find($id)->stock++, $manager->flush()], 5);
        return array_fill(1, 10, 1);
    },
    "nobody writes another's half-made changes" => function (EntityManager $manager) {
        [$manager->find(Article::class, 1)->stock = 1, $manager->persist(new Article(20))];
        $other = spawn(fn () => [$manager->find(Article::class, 2)->stock = 2, delay(0.05), throw new DomainException()]);
        inTask(fn () => [delay(0.01), $manager->find(Article::class, 3)->stock = 3, $manager->flush()]);
        same([3], $manager->getConnection()->fetchFirstColumn('select id from orm_articles where stock > 0 or id = 20'));
        [$other->join(), $manager->flush()];
        return [1 => 1, 3 => 3];
    },
    "a child's flush does not know its parent's entity, but the parent's does" => function (EntityManager $manager) {
        $article = $manager->find(Article::class, 1);
        throws(LogicException::class, fn () => inTask(fn () => [$article->stock = 1, $manager->flush()]), 'another task has loaded');
        throws(LogicException::class, fn () => inTask(fn () => $manager->persist($article)), 'would insert this Article again');
        $manager->flush();
        return [1 => 1];
    },
    'an entity that a task has returned can be read and referred to, but not changed' => function (EntityManager $manager) {
        $load = fn () => mapConcurrent([1, 2, 3], fn ($id) => $manager->find(Article::class, $id), 3);
        [$new, $others] = [new Article(20), $load()];
        [$manager->persist($new), $new->shelf = $others[0]->shelf, $new->stock = 20, $manager->flush()];
        same([1, false], [(int) $manager->getConnection()->fetchOne('select shelf_id from orm_articles where id = 20'), $manager->contains($new->shelf)]);
        // No variable has the changed one any more.
        $load()[0]->stock = 1;
        gc_collect_cycles();
        throws(LogicException::class, $manager->flush(...), 'another task has loaded');
        $others[1]->stock = 2;
        throws(LogicException::class, fn () => inTask(fn () => [$others, $manager->flush()]), 'another task has loaded');
        [$manager->clear(), $manager->flush()];
        return [20 => 20];
    },
    "a child loads its parent's proxy and collection" => function (EntityManager $manager) {
        $shelf = $manager->getReference(Shelf::class, 1);
        same([0, [10, 10, 10]], [inTask($shelf->size(...)), concurrently(3, fn () => count($shelf->articles->toArray()))]);
        [$shelf->size = 5, $manager->flush()];
        same([5, 10], [(int) $manager->getConnection()->fetchOne('select size from orm_shelves'), count($shelf->articles)]);
        throws(LogicException::class, fn () => [$shelf->articles[0]->stock = 1, $manager->flush()], 'another task has loaded');
        return [];
    },
    "a parent loads its child's proxy, whose row it may have already" => function (EntityManager $manager) {
        $proxy = fn () => inTask(fn () => $manager->find(Article::class, 1))->shelf;
        [$first, $second] = [$proxy(), $proxy()];
        [$first->size = 5, $second->size(), $manager->flush()];
        throws(LogicException::class, fn () => [$second->size = 6, $manager->flush()], 'another task has loaded');
        same(5, (int) $manager->getConnection()->fetchOne('select size from orm_shelves'));
        return [];
    },
    "a parent's flush does not write what a child has left" => function (EntityManager $manager) {
        foreach ([fn () => $manager->persist(new Article(20)), fn () => $manager->find(Article::class, 1)->stock = 1, fn () => $manager->remove($manager->find(Article::class, 1))] as $change) {
            inTask(fn () => inTask($change));
            inTask($manager->flush(...));
            throws(LogicException::class, $manager->flush(...), 'left unwritten');
            $manager->flush();
        }
        return [];
    },
    'nor an orphan that it has removed' => function (EntityManager $manager) {
        $shelf = $manager->find(Shelf::class, 1);
        $first = $shelf->articles->first();
        inTask(fn () => $shelf->articles->removeElement($first));
        throws(LogicException::class, $manager->flush(...), 'left unwritten');
        return [];
    },
    "a failure closes only its own task's" => function (EntityManager $manager) {
        throws(Doctrine\DBAL\Exception::class, fn () => inTask(fn () => [$manager->persist(new Article(1)), $manager->flush()]));
        [$manager->find(Article::class, 1)->stock = 1, $manager->flush()];
        return [1 => 1];
    },
    'filters are inherited, and their changes are not' => function (EntityManager $manager) {
        $manager->getConfiguration()->addFilter('one', OnlyOne::class);
        $manager->getFilters()->enable('one')->setParameter('id', 9);
        $ids = fn () => array_column($manager->getRepository(Article::class)->findAll(), 'id');
        $choose = fn ($task) => [$ids(), [$manager->getFilters()->getFilter('one')->setParameter('id', $task + 1), delay(0.01), $ids()][2]];
        same([[[[9], [1]], [[9], [2]]], [9]], [concurrently(2, $choose), $ids()]);
        return [];
    },
];
Database::servers(function (Database $db) use ($cases) {
    [$connection, $configuration] = [sharedConnection($db), ormConfiguration()];
    foreach ($cases as $name => $case) {
        $stock = articles($db);
        same($case($manager = new EntityManager($connection, $configuration)), $stock(), $name);
        $manager->clear();
    }

    // One that has its own event manager is found at its first query.
    [$stock, $default] = [articles($db), new EntityManager($connection, $configuration, new Doctrine\Common\EventManager())];
    same($cases['each task writes its own']($default), $stock());
    $managers = new Async\Bridge\Doctrine\EntityManagers(fn () => new EntityManager($connection, $configuration));
    throws(LogicException::class, fn () => inTask(fn () => [$default->find(Article::class, 1)->stock++, $managers->get()->flush()]), 'another entity manager');
});
echo "ok\n";
?>
--EXPECT--
ok
