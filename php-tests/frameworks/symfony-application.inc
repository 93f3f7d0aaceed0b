<?php

// Runs a Symfony application with the bundle, and prints what its requests and its command find. Debian has no DoctrineBundle, so the
// kernel defines the services as that bundle does.

use Doctrine\DBAL\{Connection, DriverManager};
use Doctrine\ORM\{EntityManager, EntityManagerInterface};
use Symfony\Component\Config\Loader\LoaderInterface;
use Symfony\Component\Console\{Command\Command, Input\ArrayInput, Input\InputInterface, Output\OutputInterface};
use Symfony\Component\DependencyInjection\{ContainerBuilder, Definition, Reference};
use Symfony\Component\HttpFoundation\{Request, Response};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/orm.inc';
require 'Symfony/Bundle/FrameworkBundle/autoload.php';
require 'Symfony/Component/Console/autoload.php';
require 'Composer/InstalledVersions.php';

Composer\InstalledVersions::reload(['root' => ['name' => 'shop', 'dev' => false], 'versions' => []]);

final class Articles extends Doctrine\ORM\EntityRepository
{
    public function __construct(EntityManagerInterface $manager)
    {
        parent::__construct($manager, $manager->getClassMetadata(Article::class));
    }
}

final class Restock extends Command
{
    public function __construct(private Articles $articles, private EntityManagerInterface $manager)
    {
        parent::__construct('restock');
    }

    public static function configureManager(EntityManagerInterface $manager)
    {
        echo "configured\n";
    }

    public function controller(Request $request)
    {
        $connection = $this->manager->getConnection();
        $found = [$connection->fetchOne('show timezone'), $connection->getTransactionNestingLevel(), $connection->isAutoCommit()];
        $connection->executeStatement("set time zone 'Europe/Rome'");
        [$connection->beginTransaction(), $connection->executeStatement('update orm_articles set stock = 100')];
        return new Response(json_encode($found));
    }

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $restock = fn ($id) => [$this->articles->find($id)->stock++, usleep(1000), $this->manager->flush()];
        array_map(extension_loaded('async_pool') ? fn ($id) => Async\spawn($restock, $id) : $restock, range(1, 10));
        return 0;
    }
}

final class Shop extends Symfony\Component\HttpKernel\Kernel
{
    public function registerBundles(): iterable
    {
        return [new Symfony\Bundle\FrameworkBundle\FrameworkBundle(), new Async\Bridge\Symfony\AsyncPoolBundle()];
    }

    public function getProjectDir(): string
    {
        return $GLOBALS['argv'][1];
    }

    public function registerContainerConfiguration(LoaderInterface $loader): void
    {
        $loader->load(function (ContainerBuilder $container) {
            $container->loadFromExtension('framework', ['secret' => 'secret', 'http_method_override' => false]);
            $parameters = doctrineParameters(Database::named('pgsql'), ['driverOptions' => ['pool' => ['max' => 3]]]);
            $container->register('factory', Factory::class);
            $container->register('connection', Connection::class)->setPublic(true)->setFactory([new Reference('factory'), 'createConnection'])->addArgument($parameters);
            $container->register('manager', EntityManager::class)->setConfigurator([Restock::class, 'configureManager'])->setArguments([
                new Reference('connection'), (new Definition(Doctrine\ORM\Configuration::class))->setFactory('ormConfiguration'), new Definition(Doctrine\Common\EventManager::class),
            ]);
            $container->setAlias(EntityManagerInterface::class, 'manager');
            $container->setParameter('doctrine.connections', ['default' => 'connection']);
            $container->setParameter('doctrine.entity_managers', ['default' => 'manager']);
            $container->autowire(Articles::class, Articles::class);
            $container->autowire(Restock::class, Restock::class)->setPublic(true)->addTag('console.command');
        });
    }
}

final class Factory
{
    public function createConnection(array $parameters)
    {
        isset($parameters['wrapperClass']) && holds(is_subclass_of($parameters['wrapperClass'], Connection::class));
        return DriverManager::getConnection($parameters);
    }
}

$kernel = new Shop('prod', false);
$kernel->boot();
$connection = $kernel->getContainer()->get('connection');
echo $connection::class, "\n";
if (extension_loaded('async_pool')) {
    $connection->executeStatement("set time zone 'Asia/Tokyo'");
    foreach ([true, false, true] as $terminates) {
        $response = $kernel->handle($request = new Request(attributes: ['_controller' => Restock::class . '::controller']), catch: false);
        $terminates && $kernel->terminate($request, $response);
        echo $response->getContent(), "\n";
    }
}
(new Symfony\Bundle\FrameworkBundle\Console\Application($kernel))->run(new ArrayInput(['command' => 'restock']));
echo "The console has not called exit()\n";
