//! The stock driver's own struct for a statement, which holds its result. It has an owner of its own, so that a connection can drain
//! its rows without touching the `PDOStatement`, which another task may free meanwhile.

use std::{
    cell::{Cell, RefCell},
    ffi::{c_char, c_void},
    mem::MaybeUninit,
    ptr,
    rc::Rc,
};

use super::{
    errors::{Failure, throw},
    handle::DriverHandle,
    handle_guard::HandleGuard,
    stmt::{STATEMENT, Stmt},
};
use crate::pdo::{
    driver::{Outcome, PreparedName, Refusal, StmtView},
    rules::{Rows, Rules, Staleness},
};
use crate::zend::{Result, Shared, Slot, Thrown, Value, engine, exception, is_sweeping, sys};

/// What its statement is doing in the driver.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activity {
    Idle,
    Executing,
    /// Any other call that may wait or run PHP code.
    Working,
}

pub struct DriverStmt {
    pub(super) handle: Rc<DriverHandle>,
    pub(super) stock: &'static sys::pdo_stmt_methods,
    /// The driver's struct. It is null once that is freed.
    private: Cell<*mut c_void>,
    view: *const dyn StmtView,
    /// A `PDOStatement` points at the struct.
    is_attached: Cell<bool>,
    activity: Cell<Activity>,
    is_draining: Cell<bool>,
    /// It is to be freed as soon as nobody is inside it.
    must_free: Cell<bool>,
    /// The prepared statement that it was lent, or that it has handed over.
    prepared: Slot<PreparedName>,
    /// The bound strings that the client library points into, by position.
    values: RefCell<Vec<Value>>,
    pub rows: Cell<Rows>,
    is_buffered: bool,
    /// The driver's last call on it was a fetch that has found a row.
    pub(super) is_on_row: Cell<bool>,
}

/// A statement that has only what the driver's `preparer`, `cursor_closer` and `dtor` need. With no PDO object in sight,
/// the stock destructors leave the connection alone.
struct BareStmt(MaybeUninit<sys::pdo_stmt_t>);

impl BareStmt {
    fn new(dbh: *mut sys::pdo_dbh_t, private: *mut c_void) -> Self {
        let mut bare = Self(MaybeUninit::zeroed());
        // SAFETY: zeroes are a valid statement.
        unsafe { ((*bare.raw()).dbh, (*bare.raw()).driver_data) = (dbh, private) };
        bare
    }

    fn raw(&mut self) -> *mut sys::pdo_stmt_t {
        self.0.as_mut_ptr()
    }
}

impl DriverStmt {
    /// # Safety
    /// The handle's driver must have made the statement, which has its stock table, and no other `DriverStmt` may own its struct.
    pub(super) unsafe fn new(
        handle: &Rc<DriverHandle>,
        stmt: *mut sys::pdo_stmt_t,
        is_whole: bool,
    ) -> std::result::Result<Shared<Self>, Refusal> {
        // SAFETY: by the contract. A driver's table is static.
        let (private, stock, view) =
            unsafe { ((*stmt).driver_data, &*(*stmt).methods, handle.view_of(stmt, is_whole)?) };
        Ok(Shared::new(Self {
            handle: handle.clone(),
            stock,
            private: Cell::new(private),
            view,
            is_attached: Cell::new(false),
            activity: Cell::new(Activity::Idle),
            is_draining: Cell::new(false),
            must_free: Cell::new(false),
            prepared: Slot::default(),
            values: RefCell::default(),
            rows: Cell::default(),
            // SAFETY: the struct is alive, and a cursor is chosen when it is made.
            is_buffered: handle.rules().buffers_rows && !unsafe { &*view }.has_cursor(),
            is_on_row: Cell::new(false),
        }))
    }

    /// The result must not be kept across a call that could free that struct.
    fn view(&self) -> Option<&dyn StmtView> {
        // SAFETY: the struct is alive until `private` is cleared, and the methods of this file keep to the rule above.
        (!self.private.get().is_null()).then(|| unsafe { &*self.view })
    }

    /// As `view`, unless a call is inside the struct, where it may be half changed.
    fn view_at_rest(&self) -> Option<&dyn StmtView> {
        self.view().filter(|_| !self.is_entered() && !self.is_draining.get())
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.view_at_rest().is_some()
    }

    pub fn rules(&self) -> &'static Rules {
        self.handle.rules()
    }

    /// Whether its own statement is inside the driver, perhaps in a callback or in a suspended `Fiber`.
    pub fn is_entered(&self) -> bool {
        self.activity.get() != Activity::Idle
    }

    /// The prepared statement that the driver has made for it, if there is one that nobody has taken charge of.
    pub fn take_new_prepared(&self) -> Option<PreparedName> {
        let prepared_name = self.view().filter(|_| !self.prepared.is_some())?.prepared_name()?;
        self.prepared.set(prepared_name.clone());
        Some(prepared_name)
    }

    pub fn run_unnamed(&self) -> bool {
        !self.prepared.is_some() && self.view_at_rest().is_some_and(StmtView::run_unnamed)
    }

    /// Whether the server has yet to prepare it, which `reprepare` does.
    pub fn is_deferred(&self) -> bool {
        self.prepared.is_some_and(PreparedName::is_deferred)
    }

    /// How many the prepared statement that it was lent has.
    pub fn parameters(&self) -> usize {
        self.prepared.peek(PreparedName::parameters).flatten().unwrap_or(0) as usize
    }

    pub fn can_reprepare(&self) -> bool {
        self.prepared.is_some_and(PreparedName::can_be_replaced)
    }

    /// Replaces the prepared statement that it was lent with a new one, which `take_new_prepared` then gives. With `executes`, the
    /// stock driver must execute it next.
    pub fn reprepare(&self, guard: &HandleGuard, executes: bool) -> bool {
        let lent = self.prepared.get().filter(|_| ptr::eq(guard.handle, &raw const *self.handle));
        let reprepare = |lent: PreparedName| {
            // SAFETY: the guard's driver has made the struct, which `occupying` keeps alive and lets no call into.
            self.occupying(|_| unsafe { guard.driver().reprepare(self.private.get(), &lent, executes) })
        };
        let is_reprepared = lent.and_then(reprepare).unwrap_or(false);
        if is_reprepared {
            self.prepared.take();
        }
        is_reprepared
    }

    pub fn staleness(&self, failure: &Failure) -> Staleness {
        self.view_at_rest().map_or(Staleness::Fresh, |view| view.staleness(failure))
    }

    pub fn drops_later_results(&self, is_done: bool) -> bool {
        self.view_at_rest().is_some_and(|view| view.drops_later_results(is_done))
    }

    pub fn has_cursor(&self) -> bool {
        self.view().is_some_and(StmtView::has_cursor)
    }

    pub(super) fn note_execution(&self) {
        self.view_at_rest().inspect(|view| view.note_execution());
    }

    /// Whether a result that has no rows to come may still have some to fetch.
    #[inline(always)]
    pub(super) fn is_buffered(&self) -> bool {
        self.is_buffered
    }

    /// The stock driver's methods, if it can read a column of the present row without its handle. One that buffers nothing needs that
    /// to report that there is no row.
    #[inline(always)]
    pub(super) fn if_row_is_at_hand(&self) -> Option<&'static sys::pdo_stmt_methods> {
        let has_row = match self.rows.get() {
            Rows::Here => self.is_buffered,
            Rows::ToCome(_) => self.is_on_row.get(),
            _ => false,
        };
        (has_row && !self.is_closed(false)).then_some(self.stock)
    }

    /// Whether its next row comes without a wait and without PHP code.
    #[inline]
    pub fn steps_freely(&self) -> bool {
        !self.handle.is_revoked() && self.view_at_rest().is_some_and(StmtView::steps_freely)
    }

    /// Asked after each call on the statement.
    pub fn has_rows_to_come(&self) -> bool {
        let has_rows = self.view_at_rest().is_some_and(|view| view.has_rows_to_come(self.handle.status()));
        if !has_rows || self.has_cursor() {
            self.handle.forget_statement(self.private.get());
        }
        has_rows
    }

    /// Ends a statement that has rows still to come, for a driver that commits its write only then.
    pub fn complete(&self) -> Outcome {
        self.occupying(StmtView::complete).unwrap_or(Ok(()))
    }

    /// Lets go of the rows, without sending anything.
    pub fn abandon_rows(&self) {
        self.occupying(StmtView::abandon_rows);
        self.handle.forget_statement(self.private.get());
    }

    /// Unbinds all values in the client library.
    pub fn forget_values(&self) {
        if let Some(view) = self.view_at_rest().filter(|view| view.points_into_values()) {
            self.is_on_row.set(false);
            view.forget_values();
            self.values.borrow_mut().clear();
        }
    }

    /// Reads and drops the rows that are still to come, unless a call is inside. Fails if that undoes a write.
    pub fn drain(&self, guard: &HandleGuard) -> Outcome {
        if !ptr::eq(guard.handle, &raw const *self.handle) {
            return Ok(());
        }
        let drain = |view: &(dyn StmtView + 'static)| {
            let outcome = view.complete();
            if let Some(close) = self.stock.cursor_closer {
                // SAFETY: the method belongs to the driver that made the struct, and the guard keeps its handle alive.
                unsafe { close(BareStmt::new(guard.dbh().raw(), self.private.get()).raw()) };
            }
            view.abandon_rows();
            self.handle.forget_statement(self.private.get());
            guard.driver().drop_pending_reply();
            outcome
        };
        self.occupying(drain).unwrap_or(Ok(()))
    }

    /// Runs work that may wait, during which the statement's own calls are refused and the struct stays.
    fn occupying<T>(&self, work: impl FnOnce(&(dyn StmtView + 'static)) -> T) -> Option<T> {
        self.view_at_rest()?;
        self.is_on_row.set(false);
        self.is_draining.set(true);
        // SAFETY: the struct is alive, and is not freed while this flag is set.
        let result = work(unsafe { &*self.view });
        self.is_draining.set(false);
        self.free_if_due();
        Some(result)
    }

    /// Frees the driver's struct without sending anything, as soon as no statement has it and no call is inside it.
    pub fn free(&self) {
        self.must_free.set(true);
        self.free_if_due();
    }

    fn free_if_due(&self) {
        if !self.must_free.get() || self.is_attached.get() || self.view_at_rest().is_none() {
            return;
        }
        let private = self.private.take();
        // SAFETY: the struct is alive, and nothing else can reach it now. Its driver's destructor frees nothing else.
        unsafe {
            (*self.view).disarm();
            self.handle.forget_statement(private);
            let mut bare = BareStmt::new(self.handle.dbh().raw(), private);
            self.handle.detached(&mut || _ = self.stock.dtor.map(|free| free(bare.raw())));
        }
        if let Some(prepared) = self.prepared.take() {
            // SAFETY: the struct that had it is freed.
            unsafe { prepared.release() };
        }
        self.values.take();
    }

    pub(super) fn private(&self) -> *mut c_void {
        self.private.get()
    }

    pub(super) fn attach(&self) {
        self.is_attached.set(true);
    }

    /// # Safety
    /// The statement must not point at the struct any more, and none of its calls may return.
    pub(super) unsafe fn detach(&self) {
        // A fatal error or a fork may have left it in the middle of a call.
        if let (Activity::Executing, Some(view)) = (self.activity.replace(Activity::Idle), self.view()) {
            view.forget_result();
        }
        self.is_attached.set(false);
        self.free_if_due();
    }

    /// Whether its statement may call the driver. `spares_result` says that the call leaves the result alone.
    #[inline(always)]
    pub(super) fn admit(&self, spares_result: bool) -> Result<()> {
        if self.is_closed(spares_result) { Err(self.refuse()) } else { Ok(()) }
    }

    #[inline(always)]
    fn is_closed(&self, spares_result: bool) -> bool {
        self.is_entered() || self.is_draining.get() && !spares_result || self.handle.is_revoked()
    }

    /// PDO frees the bound values before it calls the driver, so that must be refused earlier.
    pub fn check_not_entered(&self) -> Result<()> {
        if self.is_entered() { Err(self.refuse()) } else { Ok(()) }
    }

    #[cold]
    fn refuse(&self) -> Thrown {
        match exception::check() {
            Err(pending) => pending,
            Ok(()) if self.is_entered() => throw("HY000", "Cannot use a statement from inside its own execution"),
            Ok(()) => Self::session_is_gone(),
        }
    }

    #[cold]
    pub fn session_is_gone() -> Thrown {
        throw("HY000", "The statement's session is gone: its connection was reset or given back. Prepare it again")
    }

    /// Runs a call of its statement, once that is admitted.
    #[inline(always)]
    pub(super) fn entering<T>(&self, activity: Activity, call: impl FnOnce() -> T) -> T {
        self.is_on_row.set(false);
        self.activity.set(activity);
        let result = call();
        self.activity.set(Activity::Idle);
        result
    }

    /// PDO frees a value when another is bound, while SQLite may still be making rows from it.
    pub(super) fn hold_value(&self, position: i64, value: &Value) {
        let is_read_later = value.is_string() && self.view().is_some_and(StmtView::points_into_values);
        if let (true, Ok(position)) = (is_read_later, usize::try_from(position)) {
            let mut values = self.values.borrow_mut();
            if values.len() <= position {
                values.resize_with(position + 1, Value::null);
            }
            values[position] = value.clone();
        }
    }

    /// # Safety
    /// The result must have that column.
    pub(super) unsafe fn is_large_object(&self, column: usize) -> bool {
        // SAFETY: by the contract.
        self.view_at_rest().is_some_and(|view| unsafe { view.is_large_object(column) })
    }
}

/// The stock driver's own struct for a statement, made apart from it, so that a failure leaves the real statement as it was.
pub struct PendingStmt {
    driver_stmt: std::result::Result<Shared<DriverStmt>, Option<Refusal>>,
    is_prepared: bool,
    pub(super) placeholders: u32,
    pub(super) template: *const c_char,
    /// Maps the names of parameters to their positions.
    pub(super) parameter_map: Cell<*mut sys::HashTable>,
    pub(super) owner: Option<Value>,
}

impl PendingStmt {
    /// Prepares the statement's SQL. With the name of a prepared statement, the pending statement uses that and nothing is sent.
    pub fn prepare(
        handle: &Rc<DriverHandle>,
        stmt: Stmt,
        options: &Value,
        prepared_name: Option<&PreparedName>,
    ) -> Option<Self> {
        let (guard, prepared_name) =
            (handle.guard()?, prepared_name.filter(|prepared_name| prepared_name.is_available()));
        let mut bare = BareStmt::new(guard.dbh().raw(), ptr::null_mut());
        let raw = bare.raw();
        // SAFETY: the bare statement is new, and borrows the SQL from a live statement. A driver sets its table and its struct
        // together.
        unsafe {
            (*raw).query_string = (*stmt.raw()).query_string;
            let is_prepared = guard.driver().prepare(raw, options, prepared_name);
            let made = (!(*raw).driver_data.is_null()).then(|| DriverStmt::new(handle, raw, is_prepared));
            let driver_stmt = made.map_or(Err(None), |driver_stmt| driver_stmt.map_err(Some));
            if let (Ok(driver_stmt), true) = (&driver_stmt, is_prepared) {
                driver_stmt.prepared.replace(prepared_name.cloned());
            }
            Some(Self {
                driver_stmt,
                is_prepared,
                placeholders: (*raw).supports_placeholders() as _,
                template: (*raw).named_rewrite_template,
                parameter_map: Cell::new((*raw).bound_param_map),
                owner: guard.object.clone(),
            })
        }
    }

    /// `None` if the driver has failed, and has left its error in the handle.
    pub fn prepared(&self) -> Result<Option<&Shared<DriverStmt>>> {
        match &self.driver_stmt {
            Err(Some(refusal)) => Err(refusal.throw()),
            driver_stmt => Ok(driver_stmt.as_ref().ok().filter(|_| self.is_prepared && self.owner.is_some())),
        }
    }

    /// Even one that has failed may have a struct, which is to be freed.
    pub fn driver_stmt(&self) -> Option<&Shared<DriverStmt>> {
        self.driver_stmt.as_ref().ok()
    }
}

impl Drop for PendingStmt {
    fn drop(&mut self) {
        let map = self.parameter_map.get();
        if !map.is_null() && !is_sweeping() {
            // SAFETY: PDO allocated the table for one statement, which no longer has it.
            unsafe {
                sys::zend_hash_destroy(map);
                sys::ap_free(map.cast());
            }
        }
    }
}

impl DriverHandle {
    /// A fatal error or a fork has left a call inside the driver. If that was the first execution of a statement that we
    /// have not met, as in `query()`, the stock destructor would free a result that may be freed already.
    pub fn forget_unfinished_results(&self) {
        for object in engine::objects_of(&STATEMENT) {
            let Some(stmt) = Stmt::of(&object).filter(|stmt| !stmt.was_executed() && self.has_made(*stmt)) else {
                continue;
            };
            // SAFETY: this handle has made the statement, which is alive.
            unsafe {
                if let Ok(view) = self.view_of(stmt.raw(), false) {
                    (*view).forget_result();
                }
            }
        }
    }
}
