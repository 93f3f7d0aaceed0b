//! What a statement answers when PDO calls its driver.

use super::{Statement, check_rows};
use crate::pdo::{
    connection::Waited,
    ffi::{Failure, Hooked, Part, StatementHooks, Stock, Variables},
    rules::Rows,
};
use crate::zend::{Shared, exception};

impl StatementHooks for Statement {
    fn execute(&self, statement: Hooked, variables: &mut Variables) -> Waited<bool> {
        self.is_done.set(false);
        match &self.roaming {
            Some(roaming) => self.send_pooled(statement, roaming, variables),
            None => self.send_plain(statement),
        }
    }

    fn fetch(&self, stock: Stock) -> Waited<bool> {
        let part = stock.statement.part();
        match part.rows.get() {
            // Where nothing is buffered, another fetch would run the statement again.
            Rows::Here if !part.is_buffered() => Ok(false),
            Rows::Here => stock.run(),
            _ => self.read_on(stock.statement, |_| stock.run()),
        }
    }

    fn read_column(&self, stock: Stock) -> Waited<bool> {
        check_rows(&stock.statement.part())?;
        self.ask_server(stock)
    }

    fn column_meta(&self, stock: Stock) -> Waited<bool> {
        if self.connection().rules().describes_on_server { self.ask_server(stock) } else { stock.run() }
    }

    fn next_rowset(&self, stock: Stock) -> Waited<bool> {
        let outcome = match stock.statement.part().rows.get() {
            Rows::Here => stock.run_detached(),
            _ => self.read_on(stock.statement, |_| stock.run()),
        };
        outcome.inspect(|has_more| self.is_done.set(!has_more))
    }

    fn close_cursor(&self, statement: Hooked) -> Waited<bool> {
        self.is_done.set(true);
        self.unblock(&statement.part())?;
        self.close(statement)
    }

    fn binding_failed(&self, statement: Hooked) {
        self.failure.set(statement.fetch_failure());
    }

    fn failure(&self) -> Option<Failure> {
        self.failure.get()
    }

    fn destroy(&self, part: Shared<Part>) {
        if part.drops_later_results(self.is_done.get()) {
            exception::set_aside(|| exception::ignore(self.unblock(&part)));
        }
        self.connection().dispose(part, self.loan.take(), self.epoch.get(), self.effects.get());
    }
}
