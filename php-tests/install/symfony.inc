<?php

// A Symfony application in the Composer project that the argument names. Debian has no DoctrineBundle, so the kernel defines the
// connection as that bundle does.

use Doctrine\DBAL\{Connection, DriverManager};
use Symfony\Component\Config\Loader\LoaderInterface;
use Symfony\Component\DependencyInjection\{ContainerBuilder, Reference};

require __DIR__ . '/../support/init.php';
set_include_path('/usr/share/php');
require 'Doctrine/DBAL/autoload.php';
require 'Symfony/Bundle/FrameworkBundle/autoload.php';
require "$argv[1]/vendor/autoload.php";

final class ConnectionFactory
{
    public function createConnection(array $parameters)
    {
        return DriverManager::getConnection($parameters);
    }
}

final class Installed extends Symfony\Component\HttpKernel\Kernel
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
            $db = Database::named('pgsql');
            parse_str(strtr(substr($db->dsn, strlen('pgsql:')), ';', '&'), $dsn);
            $parameters = ['driver' => 'pdo_pgsql', 'user' => $db->user, 'password' => $db->password, 'driverOptions' => ['pool' => ['max' => 3]]] + $dsn;
            $container->loadFromExtension('framework', ['secret' => 'secret', 'http_method_override' => false]);
            $container->register('factory', ConnectionFactory::class);
            $container->register('connection', Connection::class)->setPublic(true)->setFactory([new Reference('factory'), 'createConnection'])->addArgument($parameters);
            $container->setParameter('doctrine.connections', ['default' => 'connection']);
        });
    }
}

$kernel = new Installed('prod', false);
$kernel->boot();
$connection = $kernel->getContainer()->get('connection');
$session = fn () => $connection->fetchOne('select pg_backend_pid(), pg_sleep(?)', [slack(0.3)]);
echo count(array_unique(Async\awaitAll(Async\spawn($session), Async\spawn($session), Async\spawn($session))));
