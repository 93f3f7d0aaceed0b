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
    errors::Failure,
    link::Link,
    part::{Activity, Draft, Part},
    stmt::{Owner, Stmt, Variables},
    wire::Wire,
};
use crate::pdo::driver::{Passenger, Refusal};
use crate::zend::{Result, Shared, Slot, Value, sys};

type Raw = *mut sys::pdo_stmt_t;
type Methods = sys::pdo_stmt_methods;

/// A method returns false if PDO has an error to report, or nothing more to read.
pub trait StatementHooks: Any {
    /// `variables` are the values of the variables that are bound by reference, for `Hooked::bind_again`.
    fn execute(&self, statement: Hooked, variables: &mut Variables) -> Result<bool>;
    fn fetch(&self, stock: Stock) -> Result<bool>;
    /// Only for a large object, and when the rows are gone.
    fn read_column(&self, stock: Stock) -> Result<bool>;
    fn column_meta(&self, stock: Stock) -> Result<bool>;
    fn next_rowset(&self, stock: Stock) -> Result<bool>;
    fn close_cursor(&self, statement: Hooked) -> Result<bool>;
    fn binding_failed(&self, statement: Hooked);
    /// What the driver last reported for it.
    fn failure(&self) -> Option<Failure>;
    /// PHP is freeing the statement. Its part lives on until it is freed.
    fn destroy(&self, part: Shared<Part>);
}

#[repr(C)]
struct Seat {
    /// First, so that the statement's pointer to it leads here.
    table: Methods,
    /// The `PDOStatement`'s reference, which its destructor gives up.
    this: Slot<Shared<Seated<dyn StatementHooks>>>,
    hooks: Cell<Option<ptr::NonNull<dyn StatementHooks>>>,
    part: Slot<Shared<Part>>,
    /// If the part is not of the statement's own PDO, the PDO object that it is of.
    lender: Slot<Value>,
    /// The statement's real owner, while the driver is shown the lender.
    hidden_owner: Cell<Option<Owner>>,
}

#[repr(C)]
struct Seated<H: ?Sized> {
    seat: Seat,
    hooks: H,
}

#[derive(Clone, Copy)]
pub struct Hooked<'a> {
    pub stmt: Stmt<'a>,
    seat: &'a Seat,
}

/// Calls a method of the stock driver. All three drivers have every method that is called this way.
macro_rules! stock {
    ($methods:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: these are the arguments that PDO passes for this very method, and the part has admitted the call.
        $methods.$name.map_or(0, |method| unsafe { method($($argument),*) })
    };
}

impl<'a> Hooked<'a> {
    #[inline]
    pub fn find(stmt: Stmt<'a>) -> Option<Self> {
        // SAFETY: a statement's table is null or alive, and only the one in a `Seat` has our destructor. That seat lives as
        // long as the statement.
        unsafe {
            let methods = (*stmt.raw()).methods;
            let is_ours = ptr::fn_addr_eq(methods.as_ref()?.dtor?, destroy as unsafe extern "C" fn(Raw) -> c_int);
            is_ours.then(|| Self { stmt, seat: &*methods.cast() })
        }
    }

    /// # Safety
    /// PDO must have called our table with this statement.
    #[inline]
    unsafe fn called_with(raw: Raw) -> Self {
        // SAFETY: by the contract, and the table is the start of a `Seat`.
        unsafe { Self { stmt: Stmt::new(raw), seat: &*(*raw).methods.cast() } }
    }

    /// Takes charge of a statement that a stock driver has made. `Ok(None)` if it is not that link's.
    pub fn adopt<H: StatementHooks>(
        stmt: Stmt<'a>,
        link: &Rc<Link>,
        hooks: H,
    ) -> std::result::Result<Option<Self>, Refusal> {
        if Self::find(stmt).is_some() || !link.has_made(stmt) {
            return Ok(None);
        }
        // SAFETY: the link has made the statement, which has its stock table and therefore no part.
        let part = unsafe { Part::new(link, stmt.raw(), !stmt.code().is_error()) }?;
        let statement = Self::install(stmt, part.stock, hooks);
        part.seat();
        statement.seat.part.set(part);
        Ok(Some(statement))
    }

    /// Completes a statement that the stand-in is asked to prepare. `None` unless it is new and the draft is prepared.
    pub fn create<H: StatementHooks>(stmt: Stmt<'a>, draft: Draft, hooks: H) -> Option<Self> {
        let is_new = stmt.is_unprepared();
        let part = draft.prepared().ok()?.filter(|part| is_new && !part.private().is_null())?.clone();
        let statement = Self::install(stmt, part.stock, hooks);
        statement.take(part, draft);
        Some(statement)
    }

    fn install<H: StatementHooks>(stmt: Stmt<'a>, stock: &Methods, hooks: H) -> Self {
        let seat = Seat {
            table: Methods {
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
            part: Slot::default(),
            lender: Slot::default(),
            hidden_owner: Cell::new(None),
        };
        let seated = Shared::new(Seated { seat, hooks }).unsize::<Seated<dyn StatementHooks>>(|inner| inner);
        seated.seat.hooks.set(Some(ptr::NonNull::from(&seated.hooks)));
        // SAFETY: the seat keeps itself alive until the statement's destructor.
        unsafe {
            (*stmt.raw()).methods = (&raw const seated.seat).cast();
            let statement = Self::called_with(stmt.raw());
            statement.seat.this.set(seated);
            statement
        }
    }

    /// Puts a new part in place of the old one, and returns that with its PDO object. Gives the draft back if a call is
    /// inside the statement, or if the draft is not prepared.
    pub fn replace_part(self, draft: Draft) -> std::result::Result<(Shared<Part>, Option<Value>), Draft> {
        let former = self.part();
        let fits = |part: &&Shared<Part>| ptr::eq(part.stock, former.stock) && !part.private().is_null();
        let Some(part) = draft.prepared().ok().flatten().filter(fits).filter(|_| !former.is_entered()).cloned() else {
            return Err(draft);
        };
        let lender = self.seat.lender.take();
        self.take(part, draft);
        self.stmt.forget_columns();
        // SAFETY: the statement points at the new struct, and no call is inside the old one.
        unsafe { former.unseat() };
        Ok((former, lender))
    }

    fn take(self, part: Shared<Part>, mut draft: Draft) {
        let raw = self.stmt.raw();
        // SAFETY: the statement is alive. The draft frees the map that it gets in exchange.
        unsafe {
            ((*raw).driver_data, (*raw).named_rewrite_template) = (part.private(), draft.template);
            (*raw).set_supports_placeholders(draft.placeholders as _);
            (*raw).bound_param_map = draft.parameter_map.replace((*raw).bound_param_map);
        }
        part.seat();
        self.seat.part.set(part);
        self.seat.lender.replace(draft.owner.take());
    }

    #[inline]
    fn any_hooks(self) -> &'a dyn StatementHooks {
        // SAFETY: the hooks lie beside the seat, and `install` has set the pointer.
        unsafe { self.seat.hooks.get().unwrap_unchecked().as_ref() }
    }

    #[inline]
    pub fn hooks<H: StatementHooks>(self) -> Option<&'a H> {
        (self.any_hooks() as &dyn Any).downcast_ref()
    }

    #[inline]
    pub fn part(self) -> Shared<Part> {
        self.seat.part.get().expect("a statement has its part until it is freed")
    }

    pub fn known_failure(self) -> Option<Failure> {
        self.any_hooks().failure()
    }

    /// Asks the driver about the statement's last error.
    pub fn fetch_failure(self) -> Failure {
        // SAFETY: the handle is alive or blank, and its driver has made the struct that the statement points at.
        unsafe { Failure::fetch(self.part().link.dbh().raw(), self.stmt.raw()) }
    }

    /// Runs a method of the stock driver, which must find its own handle in the statement.
    #[inline]
    fn in_driver<T>(self, activity: Activity, spares_result: bool, method: impl FnOnce(&Methods) -> T) -> Result<T> {
        let part = self.part();
        part.admit(spares_result)?;
        let lender = self.seat.lender.peek(|object| Owner(part.link.dbh().raw(), object.address() as *mut _));
        // SAFETY: the seat keeps its lender while a call is inside the part.
        Ok(unsafe { self.shown_to(lender, || part.entering(activity, || method(part.stock))) })
    }

    /// # Safety
    /// The owner must stay alive during `call`.
    #[inline]
    unsafe fn shown_to<T>(self, owner: Option<Owner>, call: impl FnOnce() -> T) -> T {
        let Some(owner) = owner else { return call() };
        // SAFETY: by the contract. The real owner is put back below, or by `destroy` after a fatal error.
        self.seat.hidden_owner.set(Some(unsafe { self.stmt.swap_owner(owner) }));
        let result = call();
        self.restore_owner();
        result
    }

    #[inline]
    fn restore_owner(self) {
        if let Some(owner) = self.seat.hidden_owner.take() {
            // SAFETY: the statement has never given up its reference to that owner.
            unsafe { self.stmt.swap_owner(owner) };
        }
    }

    pub fn stock_execute(self) -> Result<bool> {
        let has_run =
            self.in_driver(Activity::Executing, false, |methods| stock!(methods, executer(self.stmt.raw())) != 0)?;
        if has_run {
            self.part().note_execution();
        }
        Ok(has_run)
    }

    /// Lets `execute` do so in the stock driver's place. `None` unless the statement can go through that wire's pipeline.
    #[inline]
    pub fn as_passenger<T>(self, wire: &Wire, execute: impl FnOnce(&Passenger) -> T) -> Result<Option<T>> {
        let Some(pipe) = wire.driver().pipe().filter(|_| ptr::eq(wire.link, &raw const *self.part().link)) else {
            return Ok(None);
        };
        // SAFETY: the wire's driver has made the part, which admits no other call and stays while this one is inside.
        self.in_driver(Activity::Executing, false, |_| unsafe { Passenger::new(pipe, self.stmt) }.as_ref().map(execute))
    }

    /// As `as_passenger`, for a question. It is `None` too while a call is inside the statement.
    #[inline]
    pub fn peek_as_passenger<T>(self, wire: &Wire, ask: impl FnOnce(&Passenger) -> T) -> Option<T> {
        self.part().is_at_rest().then(|| self.as_passenger(wire, ask).ok())??
    }

    /// The stock driver's way of closing the cursor.
    pub fn stock_closer<T>(self, run: impl FnOnce(Stock) -> T) -> T {
        run(Stock { statement: self, method: &|methods| stock!(methods, cursor_closer(self.stmt.raw())) != 0 })
    }

    /// Hands the bound values to the driver, as PDO does before an execution. The variables may have changed since, so
    /// `variables` stands in for them.
    pub fn bind_again(self, variables: &mut Variables) -> Result<bool> {
        let part = self.part();
        self.in_driver(Activity::Working, false, |methods| {
            let bind = |parameter: *mut sys::pdo_bound_param_data| {
                let is_bound =
                    stock!(methods, param_hook(self.stmt.raw(), parameter, sys::PDO_PARAM_EVT_EXEC_PRE)) != 0;
                // SAFETY: the parameter is alive.
                is_bound && unsafe { hold_value(&part, parameter) }
            };
            // SAFETY: PDO has converted the values already, so the driver runs no PHP code that could bind others.
            unsafe { self.stmt.with_referenced_values(variables, || self.stmt.parameters().into_iter().all(bind)) }
        })
    }
}

/// # Safety
/// The parameter must be alive.
#[inline]
unsafe fn hold_value(part: &Part, parameter: *mut sys::pdo_bound_param_data) -> bool {
    // SAFETY: by the contract.
    unsafe {
        if (*parameter).is_param != 0 {
            part.hold_value((*parameter).paramno, Value::borrow(&raw const (*parameter).parameter));
        }
    }
    true
}

/// A method of the stock driver, with the arguments that PDO has passed.
#[derive(Clone, Copy)]
pub struct Stock<'a> {
    pub statement: Hooked<'a>,
    method: &'a dyn Fn(&Methods) -> bool,
}

impl Stock<'_> {
    #[inline]
    pub fn run(self) -> Result<bool> {
        self.statement.in_driver(Activity::Working, false, self.method)
    }

    /// For a statement that has no rows to come, and must leave the connection's exchange alone.
    pub fn run_detached(self) -> Result<bool> {
        let mut outcome = Ok(false);
        // SAFETY: the statement keeps its PDO or its lender alive.
        unsafe { self.statement.part().link.detached(&mut || outcome = self.run()) };
        outcome
    }

    /// For a method that asks the server about a buffered result, which any connection of the same driver can answer.
    pub fn run_on(self, wire: &Wire) -> Result<bool> {
        let (statement, part) = (self.statement, self.statement.part());
        let Some(object) = wire.object.as_ref().filter(|_| ptr::eq(wire.link.kind, part.link.kind)) else {
            return Ok(false);
        };
        part.admit(false)?;
        let (dbh, first) = (wire.dbh().raw(), part.private().cast::<*mut c_void>());
        // SAFETY: the wire keeps that owner alive. Every driver keeps its own struct for the handle first in that for a
        // statement, and gets its own back before anyone else is admitted.
        unsafe {
            let own = first.replace((*dbh).driver_data);
            let owner = Owner(dbh, object.address() as *mut _);
            let result =
                statement.shown_to(Some(owner), || part.entering(Activity::Working, || (self.method)(part.stock)));
            first.write(own);
            Ok(result)
        }
    }
}

#[inline]
fn status(outcome: Result<bool>) -> c_int {
    outcome.unwrap_or(false).into()
}

/// Declares the functions of our table, each of which gets its statement.
macro_rules! callbacks {
    ($($(#[$doc:meta])* fn $name:ident($statement:ident $(, $argument:ident: $kind:ty)*) $body:block)*) => {$(
        $(#[$doc])*
        unsafe extern "C" fn $name(raw: Raw $(, $argument: $kind)*) -> c_int {
            // SAFETY: this function is only in our table.
            let $statement = unsafe { Hooked::called_with(raw) };
            $body
        }
    )*};
}

callbacks! {
    fn destroy(statement) {
        statement.restore_owner();
        let (this, part) = (statement.seat.this.take(), statement.part());
        // SAFETY: PHP frees a statement only when none of its calls can return, and PDO calls no method after this one.
        unsafe {
            ((*statement.stmt.raw()).methods, (*statement.stmt.raw()).driver_data) = (ptr::null(), ptr::null_mut());
            part.unseat();
        }
        statement.any_hooks().destroy(part);
        drop(this);
        1
    }

    fn execute(statement) {
        status(statement.any_hooks().execute(statement, &mut statement.stmt.referenced_values()))
    }

    fn fetch(statement, orientation: sys::pdo_fetch_orientation, offset: sys::zend_long) {
        let method = &|methods: &Methods| stock!(methods, fetcher(statement.stmt.raw(), orientation, offset)) != 0;
        status(statement.any_hooks().fetch(Stock { statement, method }))
    }

    fn describe(statement, column: c_int) {
        status(statement.in_driver(Activity::Working, false, |methods| stock!(methods, describer(statement.stmt.raw(), column)) != 0))
    }

    fn read_column(statement, column: c_int, result: *mut sys::zval, kind: *mut sys::pdo_param_type) {
        let method = |methods: &Methods| stock!(methods, get_col(statement.stmt.raw(), column, result, kind)) != 0;
        let part = statement.part();
        // SAFETY: the wanted type is null or valid, and PDO has checked the column's number.
        let is_large_object = unsafe { kind.as_ref() == Some(&sys::PDO_PARAM_LOB) && part.is_large_object(column as usize) };
        status(if is_large_object || part.rows.get().are_gone() {
            statement.any_hooks().read_column(Stock { statement, method: &method })
        } else if part.link.rules().buffers_rows || !statement.seat.lender.is_some() {
            // This neither waits nor runs PHP code, and only a driver that buffers nothing needs its own handle for it.
            part.admit(false).map(|()| method(part.stock))
        } else {
            statement.in_driver(Activity::Working, false, method)
        })
    }

    fn on_parameter(statement, parameter: *mut sys::pdo_bound_param_data, event: sys::pdo_param_event) {
        let method = |methods: &Methods| stock!(methods, param_hook(statement.stmt.raw(), parameter, event)) != 0;
        // This frees only what the driver has hung on the parameter, and cannot be refused.
        if event == sys::PDO_PARAM_EVT_FREE {
            return method(statement.part().stock).into();
        }
        let is_binding = event == sys::PDO_PARAM_EVT_EXEC_PRE;
        let outcome = statement.in_driver(Activity::Working, !is_binding, method);
        match outcome {
            // SAFETY: PDO passes a live parameter.
            Ok(true) if is_binding => _ = unsafe { hold_value(&statement.part(), parameter) },
            Ok(false) => statement.any_hooks().binding_failed(statement),
            _ => {}
        }
        status(outcome)
    }

    fn get_attribute(statement, attribute: sys::zend_long, value: *mut sys::zval) {
        let method = |methods: &Methods| stock!(methods, get_attribute(statement.stmt.raw(), attribute, value));
        statement.in_driver(Activity::Working, true, method).unwrap_or(-1)
    }

    fn column_meta(statement, column: sys::zend_long, result: *mut sys::zval) {
        const FAILURE: c_int = -1;
        let method = &|methods: &Methods| stock!(methods, get_column_meta(statement.stmt.raw(), column, result)) != FAILURE;
        // PDO would read the column from a list that is not there.
        let is_known = statement.stmt.is_described() && statement.any_hooks().column_meta(Stock { statement, method }).unwrap_or(false);
        if is_known { 0 } else { FAILURE }
    }

    fn next_rowset(statement) {
        let method = &|methods: &Methods| stock!(methods, next_rowset(statement.stmt.raw())) != 0;
        status(statement.any_hooks().next_rowset(Stock { statement, method }))
    }

    fn close_cursor(statement) {
        status(statement.any_hooks().close_cursor(statement))
    }
}
