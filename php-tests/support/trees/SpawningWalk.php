<?php

/** Each function is a task. */
final class SpawningWalk extends Walk
{
    public const TABLE = 'tree_spawned';

    public Dice $dice;

    protected function invoke(array $body)
    {
        inTask($this->take(...), $body);
    }

    protected function insertIdAround(array $body)
    {
        $this->invoke($body);
        return $this->pdo->lastInsertId();
    }

    protected function take(array $body)
    {
        foreach ($body as $step) {
            $this->dice->pause();
            parent::take([$step]);
        }
    }
}
