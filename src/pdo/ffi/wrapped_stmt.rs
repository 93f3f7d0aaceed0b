//! A statement whose method table is ours. PDO calls that table in place of the driver's, and it asks `StatementHooks`
//! whether, when and where the stock driver's methods may run.

use std::{
    any::Any,
    cell::Cell,
    ffi::{c_int, c_void},
    ptr,
    rc::Rc,
};

use super::{
    driver_stmt::{Activity, DriverStmt, PendingStmt},
    errors::Failure,
    handle::DriverHandle,
    handle_guard::HandleGuard,
    stmt::{Owner, Stmt, Variables},
};
use crate::pdo::{
    driver::{PipelinedStmt, Refusal},
    rules::Rows,
};
use crate::zend::{Result, Shared, Slot, Value, sys};

type Raw = *mut sys::pdo_stmt_t;
type Methods = sys::pdo_stmt_methods;

/// A method returns false if PDO has an error to report, or nothing more to read.
pub trait StatementHooks: Any {
    /// `variables` are the values of the variables that are bound by reference, for `WrappedStmt::bind_again`.
    fn execute(&self, wrapped: WrappedStmt, variables: &mut Variables) -> Result<bool>;
    /// Only for rows that the driver has not buffered.
    fn fetch(&self, stock: StockMethod) -> Result<bool>;
    /// Only for a large object, and when the rows are gone.
    fn read_column(&self, stock: StockMethod) -> Result<bool>;
    fn column_meta(&self, stock: StockMethod) -> Result<bool>;
    fn next_rowset(&self, stock: StockMethod) -> Result<bool>;
    fn close_cursor(&self, wrapped: WrappedStmt) -> Result<bool>;
    fn binding_failed(&self, wrapped: WrappedStmt);
    /// What the driver last reported for it.
    fn failure(&self) -> Option<Failure>;
    /// PHP is freeing the statement. Its driver statement lives on until `DriverStmt::free`.
    fn destroy(&self, driver_stmt: Shared<DriverStmt>);
}

#[repr(C)]
struct StmtTable {
    /// First, so that the statement's pointer to it leads here.
    methods: Methods,
    /// The `PDOStatement`'s reference, which its destructor gives up.
    this: Slot<Shared<StmtWrapper<dyn StatementHooks>>>,
    hooks: Cell<Option<ptr::NonNull<dyn StatementHooks>>>,
    driver_stmt: Slot<Shared<DriverStmt>>,
    /// If the driver statement is not of the statement's own PDO, the PDO object that it is of.
    pdo_object: Slot<Value>,
    /// That object and its handle.
    foreign_owner: Cell<Option<Owner>>,
    /// The statement's real owner, while the driver is shown that object.
    hidden_owner: Cell<Option<Owner>>,
}

#[repr(C)]
struct StmtWrapper<H: ?Sized> {
    table: StmtTable,
    hooks: H,
}

#[derive(Clone, Copy)]
pub struct WrappedStmt<'a> {
    pub stmt: Stmt<'a>,
    table: &'a StmtTable,
}

/// Calls a method of the stock driver. All three drivers have every method that is called this way.
macro_rules! stock {
    ($methods:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: these are the arguments that PDO passes for this very method, and the driver statement has admitted the call.
        $methods.$name.map_or(0, |method| unsafe { method($($argument),*) })
    };
}

impl<'a> WrappedStmt<'a> {
    pub fn find(stmt: Stmt<'a>) -> Option<Self> {
        // SAFETY: a statement's table is null or alive, and only the one in a `StmtTable` has our destructor. That table lives as
        // long as the statement.
        unsafe {
            let methods = (*stmt.raw()).methods;
            let is_ours = ptr::fn_addr_eq(methods.as_ref()?.dtor?, destroy as unsafe extern "C" fn(Raw) -> c_int);
            is_ours.then(|| Self { stmt, table: &*methods.cast() })
        }
    }

    /// # Safety
    /// PDO must have called our table with this statement.
    unsafe fn called_with(raw: Raw) -> Self {
        // SAFETY: by the contract, and the table is the start of a `StmtTable`.
        unsafe { Self { stmt: Stmt::new(raw), table: &*(*raw).methods.cast() } }
    }

    /// Takes charge of a statement that a stock driver has made. `Ok(None)` if it is not that handle's.
    pub fn adopt<H: StatementHooks>(
        stmt: Stmt<'a>,
        handle: &Rc<DriverHandle>,
        hooks: H,
    ) -> std::result::Result<Option<Self>, Refusal> {
        if Self::find(stmt).is_some() || !handle.has_made(stmt) {
            return Ok(None);
        }
        // A preparer that has failed leaves its error on the handle, and only half a statement.
        let is_whole = stmt.was_executed() && !stmt.code().is_error();
        // SAFETY: the handle has made the statement, which has its stock table and therefore no driver statement.
        let driver_stmt = unsafe { DriverStmt::new(handle, stmt.raw(), is_whole) }?;
        let wrapped = Self::install(stmt, driver_stmt.stock, hooks);
        driver_stmt.attach();
        wrapped.table.driver_stmt.set(driver_stmt);
        Ok(Some(wrapped))
    }

    /// Completes a statement that the proxy is asked to prepare. `None` unless it is new and the pending statement is prepared.
    pub fn create<H: StatementHooks>(stmt: Stmt<'a>, pending: PendingStmt, hooks: H) -> Option<Self> {
        let is_new = stmt.is_unprepared();
        let driver_stmt =
            pending.prepared().ok()?.filter(|driver_stmt| is_new && !driver_stmt.private().is_null())?.clone();
        let wrapped = Self::install(stmt, driver_stmt.stock, hooks);
        wrapped.take(driver_stmt, pending);
        Some(wrapped)
    }

    fn install<H: StatementHooks>(stmt: Stmt<'a>, stock: &Methods, hooks: H) -> Self {
        let table = StmtTable {
            methods: Methods {
                dtor: Some(destroy),
                executer: Some(execute),
                fetcher: Some(fetch),
                describer: Some(describe),
                get_col: Some(read_column),
                param_hook: Some(on_parameter),
                set_attribute: None,
                get_attribute: stock.get_attribute.and(Some(get_attribute)),
                get_column_meta: Some(column_meta),
                next_rowset: stock.next_rowset.and(Some(next_rowset)),
                cursor_closer: Some(close_cursor),
            },
            this: Slot::default(),
            hooks: Cell::new(None),
            driver_stmt: Slot::default(),
            pdo_object: Slot::default(),
            foreign_owner: Cell::new(None),
            hidden_owner: Cell::new(None),
        };
        let wrapper =
            Shared::new(StmtWrapper { table, hooks }).unsize::<StmtWrapper<dyn StatementHooks>>(|inner| inner);
        wrapper.table.hooks.set(Some(ptr::NonNull::from(&wrapper.hooks)));
        // SAFETY: the table keeps itself alive until the statement's destructor.
        unsafe {
            (*stmt.raw()).methods = (&raw const wrapper.table).cast();
            let wrapped = Self::called_with(stmt.raw());
            wrapped.table.this.set(wrapper);
            wrapped
        }
    }

    /// Puts a new driver statement in place of the old one, and returns that with its PDO object. Gives the pending statement
    /// back if a call is inside the statement, or if the pending statement is not prepared.
    pub fn replace_driver_stmt(
        self,
        pending: PendingStmt,
    ) -> std::result::Result<(Shared<DriverStmt>, Option<Value>), PendingStmt> {
        let former = self.driver_stmt();
        let fits = |driver_stmt: &&Shared<DriverStmt>| {
            ptr::eq(driver_stmt.stock, former.stock) && !driver_stmt.private().is_null()
        };
        let Some(driver_stmt) =
            pending.prepared().ok().flatten().filter(fits).filter(|_| !former.is_entered()).cloned()
        else {
            return Err(pending);
        };
        let pdo_object = self.table.pdo_object.take();
        self.take(driver_stmt, pending);
        self.stmt.forget_columns();
        // SAFETY: the statement points at the new struct, and no call is inside the old one.
        unsafe { former.detach() };
        Ok((former, pdo_object))
    }

    fn take(self, driver_stmt: Shared<DriverStmt>, mut pending: PendingStmt) {
        let raw = self.stmt.raw();
        // SAFETY: the statement is alive. The pending statement frees the map that it gets in exchange.
        unsafe {
            ((*raw).driver_data, (*raw).named_rewrite_template) = (driver_stmt.private(), pending.template);
            (*raw).set_supports_placeholders(pending.placeholders as _);
            (*raw).bound_param_map = pending.parameter_map.replace((*raw).bound_param_map);
        }
        driver_stmt.attach();
        let is_foreign = driver_stmt.handle.dbh().raw() != self.stmt.owner().0;
        let pdo_object = pending.owner.take_if(|_| is_foreign);
        let owner = |object: &Value| Owner(driver_stmt.handle.dbh().raw(), object.address() as *mut _);
        self.table.foreign_owner.set(pdo_object.as_ref().map(owner));
        self.table.driver_stmt.set(driver_stmt);
        self.table.pdo_object.replace(pdo_object);
    }

    fn any_hooks(self) -> &'a dyn StatementHooks {
        // SAFETY: the hooks lie beside the table, and `install` has set the pointer.
        unsafe { self.table.hooks.get().unwrap_unchecked().as_ref() }
    }

    pub fn hooks<H: StatementHooks>(self) -> Option<&'a H> {
        (self.any_hooks() as &dyn Any).downcast_ref()
    }

    pub fn driver_stmt(self) -> Shared<DriverStmt> {
        self.table.driver_stmt.get().expect("a statement has its driver statement until it is freed")
    }

    /// `read` must not wait, run PHP code or use the statement.
    #[inline(always)]
    fn ask<T: Copy>(self, read: fn(&DriverStmt) -> T) -> T {
        self.table.driver_stmt.read(read).expect("a statement has its driver statement until it is freed")
    }

    #[inline(always)]
    pub fn rows(self) -> Rows {
        self.ask(|driver_stmt| driver_stmt.rows.get())
    }

    pub fn known_failure(self) -> Option<Failure> {
        self.any_hooks().failure()
    }

    /// Asks the driver about the statement's last error.
    pub fn fetch_failure(self) -> Failure {
        // SAFETY: the handle is alive or blank, and its driver has made the struct that the statement points at.
        unsafe { Failure::fetch(self.driver_stmt().handle.dbh().raw(), self.stmt.raw()) }
    }

    /// Runs a method of the stock driver, which must find its own handle in the statement.
    #[inline(always)]
    fn in_driver<T>(self, activity: Activity, spares_result: bool, method: impl FnOnce(&Methods) -> T) -> Result<T> {
        let driver_stmt = self.driver_stmt();
        driver_stmt.admit(spares_result)?;
        // SAFETY: the table keeps that PDO object while a call is inside the driver statement, and its handle is alive, or `admit` would
        // have refused.
        Ok(unsafe {
            self.shown_to(self.table.foreign_owner.get(), || {
                driver_stmt.entering(activity, || method(driver_stmt.stock))
            })
        })
    }

    /// # Safety
    /// The owner must stay alive during `call`.
    #[inline(always)]
    unsafe fn shown_to<T>(self, owner: Option<Owner>, call: impl FnOnce() -> T) -> T {
        let Some(owner) = owner else { return call() };
        // SAFETY: by the contract. The real owner is put back below, or by `destroy` after a fatal error.
        self.table.hidden_owner.set(Some(unsafe { self.stmt.swap_owner(owner) }));
        let result = call();
        self.restore_owner();
        result
    }

    fn restore_owner(self) {
        if let Some(owner) = self.table.hidden_owner.take() {
            // SAFETY: the statement has never given up its reference to that owner.
            unsafe { self.stmt.swap_owner(owner) };
        }
    }

    pub fn stock_execute(self) -> Result<bool> {
        let has_run =
            self.in_driver(Activity::Executing, false, |methods| stock!(methods, executer(self.stmt.raw())) != 0)?;
        if has_run {
            self.driver_stmt().note_execution();
        }
        Ok(has_run)
    }

    /// Runs a wait of its execution outside the driver, during which the statement takes no other call.
    pub fn holding<T>(self, wait: impl FnOnce() -> T) -> Result<T> {
        self.in_driver(Activity::Working, false, |_| wait())
    }

    /// Lets `execute` do so in the stock driver's place. `None` unless the statement can go through that guard's pipeline.
    pub fn as_pipelined<T>(self, guard: &HandleGuard, execute: impl FnOnce(&PipelinedStmt) -> T) -> Result<Option<T>> {
        let Some(mode) =
            guard.driver().pipeline_mode().filter(|_| ptr::eq(guard.handle, &raw const *self.driver_stmt().handle))
        else {
            return Ok(None);
        };
        self.in_driver(Activity::Executing, false, |_| {
            // SAFETY: the guard's driver has made the driver statement, which admits no other call and stays while this one is inside.
            unsafe { PipelinedStmt::new(mode, self.stmt) }.as_ref().map(execute)
        })
    }

    /// As `as_pipelined`, for a question. It is `None` too while a call is inside the statement.
    pub fn peek_as_pipelined<T>(self, guard: &HandleGuard, ask: impl FnOnce(&PipelinedStmt) -> T) -> Option<T> {
        self.driver_stmt().is_at_rest().then(|| self.as_pipelined(guard, ask).ok())??
    }

    /// The stock driver's way of closing the cursor.
    pub fn stock_closer<T>(self, run: impl FnOnce(StockMethod) -> T) -> T {
        run(StockMethod { wrapped: self, method: &|methods| stock!(methods, cursor_closer(self.stmt.raw())) != 0 })
    }

    /// Hands the bound values to the driver, as PDO does before an execution. The variables may have changed since, so
    /// `variables` stands in for them.
    pub fn bind_again(self, variables: &mut Variables) -> Result<bool> {
        let driver_stmt = self.driver_stmt();
        self.in_driver(Activity::Working, false, |methods| {
            let bind = |parameter: *mut sys::pdo_bound_param_data| {
                let is_bound =
                    stock!(methods, param_hook(self.stmt.raw(), parameter, sys::PDO_PARAM_EVT_EXEC_PRE)) != 0;
                // SAFETY: the parameter is alive.
                is_bound && unsafe { hold_value(&driver_stmt, parameter) }
            };
            // SAFETY: PDO has converted the values already, so the driver runs no PHP code that could bind others.
            unsafe { self.stmt.with_referenced_values(variables, || self.stmt.parameters().all(bind)) }
        })
    }
}

/// # Safety
/// The parameter must be alive.
unsafe fn hold_value(driver_stmt: &DriverStmt, parameter: *mut sys::pdo_bound_param_data) -> bool {
    // SAFETY: by the contract.
    unsafe {
        if (*parameter).is_param != 0 {
            driver_stmt.hold_value((*parameter).paramno, Value::borrow(&raw const (*parameter).parameter));
        }
    }
    true
}

/// A method of the stock driver, with the arguments that PDO has passed.
#[derive(Clone, Copy)]
pub struct StockMethod<'a> {
    pub wrapped: WrappedStmt<'a>,
    method: &'a dyn Fn(&Methods) -> bool,
}

impl StockMethod<'_> {
    pub fn run(self) -> Result<bool> {
        self.wrapped.in_driver(Activity::Working, false, self.method)
    }

    /// For a statement that has no rows to come, and must leave the connection's exchange alone.
    pub fn run_detached(self) -> Result<bool> {
        let mut outcome = Ok(false);
        // SAFETY: the statement keeps the PDO object of that handle alive.
        unsafe { self.wrapped.driver_stmt().handle.detached(&mut || outcome = self.run()) };
        outcome
    }

    /// For a method that asks the server about a buffered result, which any connection of the same driver can answer.
    pub fn run_on(self, guard: &HandleGuard) -> Result<bool> {
        let (wrapped, driver_stmt) = (self.wrapped, self.wrapped.driver_stmt());
        let Some(object) = guard.object.as_ref().filter(|_| ptr::eq(guard.handle.kind, driver_stmt.handle.kind)) else {
            return Ok(false);
        };
        driver_stmt.admit(false)?;
        let (dbh, first) = (guard.dbh().raw(), driver_stmt.private().cast::<*mut c_void>());
        // SAFETY: the guard keeps that owner alive. Every driver keeps its own struct for the handle first in that for a
        // statement, and gets its own back before anyone else is admitted.
        unsafe {
            let own = first.replace((*dbh).driver_data);
            let owner = Owner(dbh, object.address() as *mut _);
            let result = wrapped
                .shown_to(Some(owner), || driver_stmt.entering(Activity::Working, || (self.method)(driver_stmt.stock)));
            first.write(own);
            Ok(result)
        }
    }
}

fn status(outcome: Result<bool>) -> c_int {
    outcome.unwrap_or(false).into()
}

/// Declares the functions of our table, each of which gets its statement.
macro_rules! callbacks {
    ($($(#[$doc:meta])* fn $name:ident($wrapped:ident $(, $argument:ident: $kind:ty)*) $body:block)*) => {$(
        $(#[$doc])*
        unsafe extern "C" fn $name(raw: Raw $(, $argument: $kind)*) -> c_int {
            // SAFETY: this function is only in our table.
            let $wrapped = unsafe { WrappedStmt::called_with(raw) };
            $body
        }
    )*};
}

callbacks! {
    fn destroy(wrapped) {
        wrapped.restore_owner();
        let (this, driver_stmt) = (wrapped.table.this.take(), wrapped.driver_stmt());
        // SAFETY: PHP frees a statement only when none of its calls can return, and PDO calls no method after this one.
        unsafe {
            ((*wrapped.stmt.raw()).methods, (*wrapped.stmt.raw()).driver_data) = (ptr::null(), ptr::null_mut());
            driver_stmt.detach();
        }
        wrapped.any_hooks().destroy(driver_stmt);
        drop(this);
        1
    }

    fn execute(wrapped) {
        status(wrapped.any_hooks().execute(wrapped, &mut wrapped.stmt.referenced_values()))
    }

    fn fetch(wrapped, orientation: sys::pdo_fetch_orientation, offset: sys::zend_long) {
        let method = |methods: &Methods| stock!(methods, fetcher(wrapped.stmt.raw(), orientation, offset)) != 0;
        let has_buffered_rows = wrapped.ask(|driver_stmt| driver_stmt.rows.get() == Rows::Here && driver_stmt.is_buffered());
        if has_buffered_rows {
            return status(wrapped.in_driver(Activity::Working, false, method));
        }
        let has_row = wrapped.any_hooks().fetch(StockMethod { wrapped, method: &method }).unwrap_or(false);
        wrapped.driver_stmt().is_on_row.set(has_row);
        has_row.into()
    }

    fn describe(wrapped, column: c_int) {
        status(wrapped.in_driver(Activity::Working, false, |methods| stock!(methods, describer(wrapped.stmt.raw(), column)) != 0))
    }

    fn read_column(wrapped, column: c_int, result: *mut sys::zval, kind: *mut sys::pdo_param_type) {
        // SAFETY: the wanted type is null or valid.
        let is_stream = unsafe { kind.as_ref() } == Some(&sys::PDO_PARAM_LOB);
        // This neither waits nor runs PHP code.
        match wrapped.ask(DriverStmt::if_row_is_at_hand).filter(|_| !is_stream) {
            Some(methods) => stock!(methods, get_col(wrapped.stmt.raw(), column, result, kind)),
            // SAFETY: these are PDO's arguments.
            None => unsafe { read_column_with_care(wrapped.stmt.raw(), column, result, kind) },
        }
    }

    #[cold]
    #[inline(never)]
    fn read_column_with_care(wrapped, column: c_int, result: *mut sys::zval, kind: *mut sys::pdo_param_type) {
        let method = |methods: &Methods| stock!(methods, get_col(wrapped.stmt.raw(), column, result, kind)) != 0;
        let driver_stmt = wrapped.driver_stmt();
        // SAFETY: the wanted type is null or valid, and PDO has checked the column's number.
        let is_large_object = unsafe { kind.as_ref() == Some(&sys::PDO_PARAM_LOB) && driver_stmt.is_large_object(column as usize) };
        status(if is_large_object || driver_stmt.rows.get().are_gone() {
            wrapped.any_hooks().read_column(StockMethod { wrapped, method: &method })
        } else {
            wrapped.in_driver(Activity::Working, false, method)
        })
    }

    fn on_parameter(wrapped, parameter: *mut sys::pdo_bound_param_data, event: sys::pdo_param_event) {
        let method = |methods: &Methods| stock!(methods, param_hook(wrapped.stmt.raw(), parameter, event)) != 0;
        // This frees only what the driver has hung on the parameter, and cannot be refused.
        if event == sys::PDO_PARAM_EVT_FREE {
            return method(wrapped.ask(|driver_stmt| driver_stmt.stock)).into();
        }
        let is_binding = event == sys::PDO_PARAM_EVT_EXEC_PRE;
        let outcome = wrapped.in_driver(Activity::Working, !is_binding, method);
        match outcome {
            // SAFETY: PDO passes a live parameter.
            Ok(true) if is_binding => _ = unsafe { hold_value(&wrapped.driver_stmt(), parameter) },
            Ok(false) => wrapped.any_hooks().binding_failed(wrapped),
            _ => {}
        }
        status(outcome)
    }

    fn get_attribute(wrapped, attribute: sys::zend_long, value: *mut sys::zval) {
        let method = |methods: &Methods| stock!(methods, get_attribute(wrapped.stmt.raw(), attribute, value));
        wrapped.in_driver(Activity::Working, true, method).unwrap_or(-1)
    }

    fn column_meta(wrapped, column: sys::zend_long, result: *mut sys::zval) {
        const FAILURE: c_int = -1;
        let method = &|methods: &Methods| stock!(methods, get_column_meta(wrapped.stmt.raw(), column, result)) != FAILURE;
        // PDO would read the column from a list that is not there.
        let is_known = wrapped.stmt.is_described() && wrapped.any_hooks().column_meta(StockMethod { wrapped, method }).unwrap_or(false);
        if is_known { 0 } else { FAILURE }
    }

    fn next_rowset(wrapped) {
        let method = &|methods: &Methods| stock!(methods, next_rowset(wrapped.stmt.raw())) != 0;
        status(wrapped.any_hooks().next_rowset(StockMethod { wrapped, method }))
    }

    fn close_cursor(wrapped) {
        status(wrapped.any_hooks().close_cursor(wrapped))
    }
}
