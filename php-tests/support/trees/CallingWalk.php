<?php

/** Each function is called, on a PHP without the extension, and the settings are put back when it returns. */
final class CallingWalk extends Walk
{
    public const TABLE = 'tree_called';

    /** What the settings will be after a commit. PostgreSQL does not tell while a SET LOCAL hides it. */
    private array $lasting = [];

    protected function invoke(array $body)
    {
        $values = $this->settings->read($this->pdo);
        $lasting = $this->lasting = $this->pdo->inTransaction() ? $this->lasting : $values;
        try {
            $this->take($body);
        } finally {
            $this->lasting = $lasting;
            // The rollback that must follow an error puts them back too.
            if (outcome($this->pdo, 'select 1') !== 'error 25P02') {
                $this->settings->restore($this->pdo, $values, $lasting);
            }
        }
    }

    protected function insertIdAround(array $body)
    {
        $id = $this->pdo->lastInsertId();
        $this->invoke($body);
        return $id;
    }

    protected function set(array $step)
    {
        parent::set($step);
        if ($step['lasting'] !== null) {
            $this->lasting[$step['lasting']] = $this->settings->read($this->pdo)[$step['lasting']];
        }
    }

    protected function block(array $step, Closure $keep, Closure $undo)
    {
        $lasting = $this->lasting;
        parent::block($step, $keep, fn () => [$undo(), $this->lasting = $lasting]);
    }
}
