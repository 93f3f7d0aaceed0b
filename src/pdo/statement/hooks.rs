//! What a statement answers when PDO calls its driver.

use super::{Statement, check_rows};
use crate::pdo::{
    connection::Waited,
    ffi::{DriverStmt, Failure, StatementHooks, StockMethod, Variables, WrappedStmt},
    rules::{PinReasons, Rows},
};
use crate::runtime::Runtime;
use crate::zend::{Shared, exception};

impl StatementHooks for Statement {
    fn execute(&self, statement: WrappedStmt, variables: &mut Variables) -> Waited<bool> {
        self.is_done.set(false);
        match self.pooled() {
            Some(pooled) => self.send_pooled(statement, &pooled.session(), variables),
            None => self.send_plain(statement, variables),
        }
    }

    fn fetch(&self, stock: StockMethod) -> Waited<bool> {
        match stock.wrapped.rows() {
            // Another fetch would run the statement again.
            Rows::Here => Ok(false),
            Rows::ToCome(PinReasons::ROWS) if self.steps_freely(stock.wrapped) => {
                // Only the end of its rows, or an error, changes anything for the connection.
                if stock.run()? { Ok(true) } else { self.read_on(stock.wrapped, |_| Ok(false)) }
            }
            _ => self.read_on(stock.wrapped, |_| stock.run()),
        }
    }

    fn read_column(&self, stock: StockMethod) -> Waited<bool> {
        check_rows(&stock.wrapped.driver_stmt())?;
        self.ask_server(stock)
    }

    fn column_meta(&self, stock: StockMethod) -> Waited<bool> {
        if self.connection().rules().describes_on_server { self.ask_server(stock) } else { stock.run() }
    }

    fn next_rowset(&self, stock: StockMethod) -> Waited<bool> {
        // Stock PDO goes on to the later results of whichever statement has some. Without tasks, they are the caller's.
        let takes_others =
            || self.pooled().is_none() && !Runtime::has_had_tasks() && self.connection().handle().has_later_results();
        let outcome = match stock.wrapped.driver_stmt().rows.get() {
            Rows::Here if !takes_others() => stock.run_detached(),
            _ => self.read_on(stock.wrapped, |_| stock.run()),
        };
        outcome.inspect(|has_more| self.is_done.set(!has_more))
    }

    fn close_cursor(&self, statement: WrappedStmt) -> Waited<bool> {
        self.is_done.set(true);
        self.unblock(&statement.driver_stmt())?;
        self.close(statement)
    }

    fn binding_failed(&self, statement: WrappedStmt) {
        self.failure.set(statement.fetch_failure());
    }

    fn failure(&self) -> Option<Failure> {
        self.failure.get()
    }

    fn destroy(&self, driver_stmt: Shared<DriverStmt>) {
        if driver_stmt.drops_later_results(self.is_done.get()) {
            exception::set_aside(|| exception::ignore(self.unblock(&driver_stmt)));
        }
        self.connection().dispose(driver_stmt, self.prepared_ref.take(), self.epoch.get(), self.effects.get());
    }
}
