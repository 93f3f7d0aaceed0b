--TEST--
A child's flush() is part of its parent's transaction, and its rollback-only reaches the owner
--FILE--
<?php

use Async\Bridge\Doctrine\EntityManagers;
use Doctrine\DBAL\ConnectionException;
use Doctrine\DBAL\Exception\UniqueConstraintViolationException;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\Mapping as ORM;
use Doctrine\ORM\ORMSetup;

use function Async\request;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';
require 'Doctrine/ORM/autoload.php';
require 'Symfony/Component/Cache/autoload.php';

#[ORM\Entity, ORM\Table(name: 'fw_flushed')]
class Entity
{
    #[ORM\Id, ORM\Column, ORM\GeneratedValue(strategy: 'IDENTITY')]
    public ?int $id = null;

    public function __construct(#[ORM\Column] public int $v)
    {
    }
}

Database::all(function (Database $db) {
    $db->table('fw_flushed', 'v int unique');
    $shared = sharedConnection($db);
    $configuration = ORMSetup::createAttributeMetadataConfiguration([], true, scratch());
    $managers = new EntityManagers(fn () => new EntityManager($shared, $configuration));
    $store = fn (int $number) => [$managers->get()->persist(new Entity($number)), $managers->get()->flush()];
    $committed = fn () => $db->column('select v from fw_flushed order by v');

    $shared->beginTransaction();
    concurrently(3, $store);
    inTask($shared->setRollbackOnly(...));
    same([true, true], [$shared->isRollbackOnly(), inTask($shared->isRollbackOnly(...))]);
    request(fn () => $shared->transactional(fn () => same(false, $shared->isRollbackOnly())));
    throws(ConnectionException::class, $shared->commit(...));
    $shared->rollBack();
    same([], $committed());

    $shared->transactional(fn () => [concurrently(3, $store), inTask(fn () => throws(UniqueConstraintViolationException::class, fn () => $store(1))), $store(3)]);
    same([0, 1, 2, 3], $committed());

    // Without auto-commit, a task begins a transaction as it connects, unless it has inherited one.
    $shared->close();
    $shared->setAutoCommit(false);
    $insert = fn (int $number) => [$shared->insert('fw_flushed', ['v' => $number]), same(1, $shared->getTransactionNestingLevel())];
    $insert(4);
    inTask($insert, 5);
    $shared->commit();
    request(fn () => $insert(6));
    $shared->close();
    same([0, 1, 2, 3, 4, 5], $committed());
});
echo "ok\n";
?>
--EXPECT--
ok
