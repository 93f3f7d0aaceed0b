<?php

declare(strict_types=1);

namespace Async\Bridge\Symfony;

use Async\Bridge\Doctrine\UnitsOfWork;
use Doctrine\ORM\EntityManagerInterface;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\Compiler\PassConfig;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Extension\ExtensionInterface;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpKernel\Bundle\Bundle;

/** Pools each Doctrine connection that has 'pool' among its options, and makes the entity managers fit for tasks. See docs/symfony.md. */
final class AsyncPoolBundle extends Bundle implements CompilerPassInterface
{
    public function build(ContainerBuilder $container): void
    {
        $container->register(DoctrineServices::class, DoctrineServices::class);
        $container->register(Lifecycle::class, Lifecycle::class)->addArgument(new Reference(DoctrineServices::class))->addTag('kernel.event_subscriber');
        // Other bundles read and change the arguments of connections until then.
        $container->addCompilerPass($this, PassConfig::TYPE_BEFORE_REMOVING, -100);
    }

    public function boot(): void
    {
        if (extension_loaded('async_pool') && interface_exists(EntityManagerInterface::class)) {
            UnitsOfWork::prepare();
        }
    }

    /** The bundle has no configuration. */
    public function getContainerExtension(): ?ExtensionInterface
    {
        return null;
    }

    /** The container may be built where the extension is missing, so the services decide when they are made. */
    public function process(ContainerBuilder $container): void
    {
        $ours = new Reference(DoctrineServices::class);
        foreach (self::definitions($container, 'doctrine.connections') as $connection) {
            $connection->setArguments([$connection->getFactory(), ...$connection->getArguments()])->setFactory([$ours, 'createConnection']);
        }
        foreach (self::definitions($container, 'doctrine.entity_managers') as $id => $manager) {
            $configurator = (new Definition('Closure', [$manager->getConfigurator(), new Reference('service_container'), $id]))->setFactory([$ours, 'configurator']);
            $manager->setConfigurator([$configurator, '__invoke']);
        }
    }

    /** @return array<string, Definition> by the ids of the services */
    private static function definitions(ContainerBuilder $container, string $parameter): array
    {
        /** @var array<array-key, string> $ids */
        $ids = $container->hasParameter($parameter) ? $container->getParameter($parameter) : [];
        $undecorated = static function (string $id) use ($container): Definition {
            $definition = $container->findDefinition($id);
            while (isset($definition->innerServiceId)) {
                $definition = $container->findDefinition((string) $definition->innerServiceId);
            }
            return $definition;
        };
        return array_map($undecorated, array_combine($ids, $ids));
    }
}
