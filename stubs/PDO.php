<?php

// For editors and static analysers: only what async_pool adds to PDO.

class PDO
{
    public const ATTR_POOL_ENABLED = 900;
    public const ATTR_POOL_MIN = 901;
    public const ATTR_POOL_MAX = 902;
    public const ATTR_POOL_HEALTHCHECK_INTERVAL = 903;
    public const ATTR_POOL_STMT_CACHE_SIZE = 904;
    public const ATTR_POOL_INIT = 905;
    public const ATTR_POOL_CREDENTIALS = 906;
    public const ATTR_POOL_DEDICATED = 907;
    public const ATTR_POOL_KEEP = 908;
    public const ATTR_POOL_SANDBOX = 909;
    public const ATTR_POOL_PIPELINE = 910;

    /** False for a lost connection. */
    public function ping(): bool
    {
    }

    /** @throws PDOException in every error mode */
    public function resetSession(): void
    {
    }

    /** @return Async\Pool<PDO>|null null unless it is pooled */
    public function getPool(): ?Async\Pool
    {
    }
}
