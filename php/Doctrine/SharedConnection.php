<?php

declare(strict_types=1);

namespace Async\Bridge\Doctrine;

use Closure;
use Doctrine\Common\EventManager;
use Doctrine\DBAL\Cache\QueryCacheProfile;
use Doctrine\DBAL\Configuration;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Result;
use Doctrine\ORM\EntityManagerInterface;
use ReflectionProperty;
use SensitiveParameter;

use function Async\isolate;

/**
 * A pooled connection that all tasks may share, as a service container has them do. Name it as wrapperClass. See docs/symfony.md.
 *
 * @psalm-import-type Params from \Doctrine\DBAL\DriverManager
 */
class SharedConnection extends BaseConnection
{
    /** @param Params $params */
    public function __construct(#[SensitiveParameter] array $params, Driver $driver, mixed ...$rest)
    {
        $this->middleware = new PooledMiddleware($params['driverOptions']['pool'] ?? true);
        $this->hasReplicas = isset($params['primary']) || isset($params['replica']);
        /** @var Configuration|null $configuration */
        $configuration = $rest[0] ?? $rest['config'] ?? null;
        $driver = $this->taskDriver = new TaskDriver($params, $driver, $this->middleware, $configuration?->getMiddlewares() ?? []);
        $this->hasReplicas ? parent::__construct($params, $driver, ...$rest) : Connection::__construct($params, $driver, ...$rest);
        // DBAL 3's setter would connect. DBAL 4 always nests with savepoints.
        if (property_exists(Connection::class, 'nestTransactionsWithSavepoints')) {
            (new ReflectionProperty(Connection::class, 'nestTransactionsWithSavepoints'))->setValue($this, true);
        }
        foreach (['_conn', 'connections', 'transactionNestingLevel', 'isRollbackOnly'] as $property) {
            isolate($this, $property, inherit: false);
        }
        foreach (['transactionIsolationLevel', 'autoCommit', 'writesPassedOver'] as $property) {
            isolate($this, $property);
        }
        if (interface_exists(EntityManagerInterface::class)) {
            UnitsOfWork::prepare();
        }
    }

    /** @param array<array-key, int|string|\Doctrine\DBAL\Types\Type|null> $types */
    public function executeQuery(string $sql, array $params = [], mixed $types = [], ?QueryCacheProfile $qcp = null): Result
    {
        $onRows = UnitsOfWork::noteCall(isFlushing: false);
        $result = LoadingProxy::hideDuring(fn (): Result => parent::executeQuery($sql, $params, $types, $qcp));
        if ($onRows !== null) {
            $onRows();
        }
        return $result;
    }

    public function isConnectedToPrimary(): bool
    {
        return $this->hasReplicas ? parent::isConnectedToPrimary() : $this->isConnected();
    }

    /** An entity manager that is given none asks for this as it is constructed. DBAL 4 has none, and the ORM then makes a new one. */
    public function getEventManager(): EventManager
    {
        /** @var array{function: string, object?: object} $caller */
        $caller = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, 2)[1] ?? ['function' => ''];
        $manager = $caller['object'] ?? null;
        if ($manager instanceof EntityManagerInterface && $caller['function'] === '__construct') {
            UnitsOfWork::isolateAtSpawn($manager);
        }
        return $this->_eventManager ?? new EventManager();
    }

    /**
     * A request begins. One that a test has put inside a transaction leaves that as it is.
     *
     * @internal
     * @return Closure(): void ends the request's transaction and session, and takes back what it has chosen
     */
    public function beginRequest(): Closure
    {
        $choices = array_map(fn (string $name): ReflectionProperty => new ReflectionProperty(Connection::class, $name), ['autoCommit', 'transactionIsolationLevel']);
        $values = array_map(fn (ReflectionProperty $choice): mixed => $choice->getValue($this), $choices);
        return $this->isAutoCommit() && $this->isTransactionActive() ? static fn () => null : function () use ($choices, $values): void {
            $this->close();
            array_map(fn (ReflectionProperty $choice, mixed $value) => $choice->setValue($this, $value), $choices, $values);
        };
    }
}
