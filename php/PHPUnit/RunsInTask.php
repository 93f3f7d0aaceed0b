<?php

declare(strict_types=1);

namespace Async\Bridge\PHPUnit;

use PHPUnit\Framework\Attributes\After;
use PHPUnit\Framework\Attributes\AfterClass;
use PHPUnit\Framework\Attributes\Before;

/** Gives each test a scope of its own, so that a task which it forgets fails that test and not the run. */
trait RunsInTask
{
    /** @before */
    #[Before]
    final protected function openScopeOfTest(): void
    {
        Scope::open();
    }

    /** @after */
    #[After]
    final protected function closeScopeOfTest(): void
    {
        Scope::close();
    }

    /** @afterClass */
    #[AfterClass]
    final public static function closeScopeOfLastTest(): void
    {
        Scope::closeSilently();
    }
}
