//! The options that this extension adds to PDO.

pub const ENABLED: i64 = 900;
pub const MIN: i64 = 901;
pub const MAX: i64 = 902;
pub const HEALTHCHECK_INTERVAL: i64 = 903;
pub const STMT_CACHE_SIZE: i64 = 904;
pub const INIT: i64 = 905;
pub const CREDENTIALS: i64 = 906;
pub const DEDICATED: i64 = 907;
pub const KEEP: i64 = 908;
pub const SANDBOX: i64 = 909;
pub const PIPELINE: i64 = 910;

/// They lie between PDO's own, which end below 100, and the drivers', which start at 1000.
pub const ALL: [(&str, i64); 11] = [
    ("ATTR_POOL_ENABLED", ENABLED),
    ("ATTR_POOL_MIN", MIN),
    ("ATTR_POOL_MAX", MAX),
    ("ATTR_POOL_HEALTHCHECK_INTERVAL", HEALTHCHECK_INTERVAL),
    ("ATTR_POOL_STMT_CACHE_SIZE", STMT_CACHE_SIZE),
    ("ATTR_POOL_INIT", INIT),
    ("ATTR_POOL_CREDENTIALS", CREDENTIALS),
    ("ATTR_POOL_DEDICATED", DEDICATED),
    ("ATTR_POOL_KEEP", KEEP),
    ("ATTR_POOL_SANDBOX", SANDBOX),
    ("ATTR_POOL_PIPELINE", PIPELINE),
];
pub const DEFAULT_MAX: usize = 10;
pub const DEEPEST_PIPELINE: usize = 1000;

pub fn name_of(attribute: i64) -> Option<&'static str> {
    ALL.iter().find(|(_, value)| *value == attribute).map(|(name, _)| *name)
}
