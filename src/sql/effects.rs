//! The ways in which a statement may affect its session, or depend on it.

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
    pub struct Effects: u64 {
        const RUNS = 1;
        const SELECTS = 1 << 1;
        const CHANGES_ROWS = 1 << 2;
        /// May change the id that the server remembers for the session.
        const MAKES_ID = 1 << 3;
        const CHANGES_SCHEMA = 1 << 4;
        /// Leaves state in the session that is no setting, such as a lock or a temporary table.
        const SESSION = 1 << 5;
        /// Leaves state that the ordinary reset keeps: a SQLite pragma or attachment, MySQL's database or role.
        const LASTING = 1 << 6;
        const DROPS_PREPARED = 1 << 7;
        /// Sets a savepoint without having begun a transaction itself.
        const SAVEPOINT = 1 << 8;
        /// Does nothing but roll the transaction back.
        const ROLLS_BACK = 1 << 9;
        const READS_ID = 1 << 10;
        const READS_WARNINGS = 1 << 11;
        const BEGINS = 1 << 12;
        /// The session state is no mere guess, so the task counts on it.
        const INTENDED = 1 << 13;
        /// Changes a setting until the transaction ends.
        const SETS_LOCALLY = 1 << 14;
        /// Sets `UNKNOWN` apart from known statements that have its other effects between them.
        const UNREADABLE = 1 << 15;
        /// Leaves state that the server's reset never undoes, such as a random seed or a resource group.
        const PERMANENT = 1 << 18;
        /// Leaves state that the next transaction uses up.
        const AWAITS_TRANSACTION = 1 << 19;
        /// The server may close the connection just after its answer.
        const HANGS_UP = 1 << 20;
        /// The script has said that there may be state which no text shows.
        const HIDDEN = 1 << 21;
        /// May change a setting of the session. `changes_in` says which.
        const CONFIGURES = 1 << 22;
        /// Waits for the server without having sent anything.
        const ONLY_LISTENS = 1 << 23;
        /// The server has said that the session has changed.
        const REPORTED = 1 << 24;
        /// Does more than read, though it may begin as a query does: it locks, notifies or makes a table.
        const ACTS = 1 << 25;
        /// Exchanges its rows in a protocol of its own.
        const COPIES = 1 << 26;
        /// May store something, outside any transaction that the same string has begun and left open.
        const WRITES = 1 << 27;
        /// Commits the transaction that is open.
        const COMMITS = 1 << 28;
        /// What it stores is not rolled back with a transaction that was open before it.
        const ESCAPES = 1 << 29;
        /// What it stores may be committed in several steps, or its success would not show that it was stopped.
        const IN_PARTS = 1 << 30;

        /// May change a setting that we cannot name or read, and so cannot copy to another connection.
        const OPAQUE = 1 << 40;
        /// The string has more than one statement.
        const SEVERAL = 1 << 41;
        /// Ends the transaction in so many words, even if it begins the next.
        const ENDS = 1 << 42;
        /// Ends it by a rollback.
        const UNDOES = 1 << 43;
        /// Sets a savepoint, releases one or rolls back to one.
        const NAMES_SAVEPOINT = 1 << 44;
        /// Must come before the first query of its transaction.
        const OPENS = 1 << 45;
        /// May change which stored code a name leads to.
        const DEFINES_CODE = 1 << 46;
        /// The call runs nothing, but needs its task's settings in force.
        const USES_SETTINGS = 1 << 47;

        /// The type of a column of its result may come from a parameter's. Only MySQL's statements have this.
        const MIXES_TYPES = 1 << 48;

        // It reads what an earlier statement left behind, one with the effect named.
        const AFTER_RUNS = Self::RUNS.bits() << 32;
        const AFTER_SELECTS = Self::SELECTS.bits() << 32;
        const AFTER_CHANGES_ROWS = Self::CHANGES_ROWS.bits() << 32;
        const AFTER_SESSION = Self::SESSION.bits() << 32;
        /// It reads a total over the connection's whole life. No statement has the matching effect.
        const AFTER_ALL = 1 << 63;
    }
}

impl Effects {
    pub const UNKNOWN: Self =
        Self::RUNS.union(Self::SELECTS).union(Self::MAKES_ID).union(Self::SESSION).union(Self::UNREADABLE);

    pub const STATE: Self = Self::SESSION.union(Self::INTENDED);
    pub const ROLLING_BACK: Self = Self::ROLLS_BACK.union(Self::ENDS).union(Self::UNDOES);
    pub const UNCOPYABLE: Self = Self::STATE.union(Self::OPAQUE);
    pub(super) const AFTER_ANY: Self = Self::from_bits_retain(0xff << 32).union(Self::AFTER_ALL);

    /// Whether it is known only to read, and to depend on nothing that its task has done on the connection.
    #[inline]
    pub fn is_plain_read(self) -> bool {
        self - Self::SEVERAL - Self::MIXES_TYPES == Self::RUNS | Self::SELECTS
    }

    /// Whether it is known to get one ordinary reply, as everything in a pipeline must.
    #[inline]
    pub fn suits_pipeline(self) -> bool {
        self.contains(Self::RUNS) && !self.intersects(Self::SESSION | Self::COPIES)
    }

    /// What earlier statements of the same task must have done on the same connection.
    pub fn needs(self) -> Self {
        Self::from_bits_retain((self & Self::AFTER_ANY).bits() >> 32)
    }
}
