//! The circuit breaker as PHP sees it: its states, its strategy, and `ConsecutiveFailures`.

use std::cell::Cell;

use ext_php_rs::flags::ClassFlags;

use super::{Ledger, POOL, Pool, observer::warn_on_failure};
use crate::api::{count, duration};
use crate::pool::{Circuit, Nanos, SECOND};
use crate::runtime::now;
use crate::zend::{Args, Class, Exception, Native, NativeClass, Result, Shared, Value, exception, handler};

static STATE: Class = Class::named("Async\\CircuitBreakerState");
pub(super) static STRATEGY: Class = Class::named("Async\\CircuitBreakerStrategy");
static CONSECUTIVE: NativeClass<ConsecutiveFailures> = NativeClass::named("Async\\ConsecutiveFailures");
static THROWABLE: Class = Class::named("Throwable");

const REPORT_SUCCESS: &str = "reportSuccess(mixed $source): void";
const REPORT_FAILURE: &str = "reportFailure(mixed $source, Throwable $error): void";
const SHOULD_RECOVER: &str = "shouldRecover(): bool";

pub(super) fn declare() {
    STATE.declare_enum(&["ACTIVE", "INACTIVE", "RECOVERING"]);
    let interface = STRATEGY.declare().flags(ClassFlags::Interface);
    interface.method(REPORT_SUCCESS, None).method(REPORT_FAILURE, None).method(SHOULD_RECOVER, None).register();
    CONSECUTIVE.register(|class| {
        class
            .implements(&STRATEGY)
            .method("__construct(int $threshold = 5, float $cooldown = 5.0)", handler!(ConsecutiveFailures::construct))
            .method(
                REPORT_SUCCESS,
                handler!(|args: Args| {
                    CONSECUTIVE.this(args)?.succeed(POOL.unwrap(args.value(0)));
                    Ok(())
                }),
            )
            .method(REPORT_FAILURE, handler!(ConsecutiveFailures::report_failure))
            .method(SHOULD_RECOVER, handler!(|args| Ok(CONSECUTIVE.this(args)?.has_cooled_down())))
    });
}

impl Pool {
    pub(super) fn circuit(&self) -> Circuit {
        self.ledger().borrow().breaker.circuit
    }

    pub(super) fn circuit_case(&self) -> Value {
        STATE.enum_case(match self.circuit() {
            Circuit::Active => c"ACTIVE",
            Circuit::Inactive => c"INACTIVE",
            Circuit::Recovering => c"RECOVERING",
        })
    }

    pub(super) fn set_circuit(&self, circuit: Circuit) {
        self.ledger().borrow_mut().breaker.circuit = circuit;
        match circuit {
            Circuit::Inactive => self.turn_waiters_away(),
            _ => self.wake_keeper(),
        }
    }

    /// Failures from before must not undo what the script has decided.
    pub(super) fn set_circuit_by_hand(&self, circuit: Circuit) {
        if let Some(builtin) = self.builtin_strategy() {
            builtin.forget();
        }
        self.set_circuit(circuit);
    }

    fn builtin_strategy(&self) -> Option<Shared<ConsecutiveFailures>> {
        CONSECUTIVE.unwrap(&self.strategy.get()?)
    }

    /// Lets an acquire through a breaker that is not active, and says whether it is the trial.
    #[cold]
    pub(super) fn pass_breaker(&self, ledger: &Ledger) -> Result<bool> {
        if ledger.borrow().is_closed() {
            return Ok(false);
        }
        if self.circuit() == Circuit::Inactive
            && self.tell_strategy("shouldRecover", Vec::new).is_truthy()
            && self.circuit() == Circuit::Inactive
        {
            self.set_circuit(Circuit::Recovering);
        }
        exception::check()?;
        let admitted = ledger.borrow_mut().breaker.admit();
        let reason = if self.circuit() == Circuit::Inactive {
            "its circuit breaker is open"
        } else {
            "it is recovering, and a trial is under way"
        };
        admitted.ok_or_else(|| self.reject(ledger, reason))
    }

    pub(super) fn report_success(&self) {
        match self.builtin_strategy() {
            Some(builtin) => builtin.succeed(self.shared()),
            None => drop(self.tell_strategy("reportSuccess", || vec![self.object.get().into()])),
        }
    }

    /// An object that is still held has just done its work. A trial that is pinned may never come back.
    #[inline]
    pub fn report_progress(&self) {
        if self.strategy.is_some() && self.circuit() == Circuit::Recovering {
            self.report_success();
        }
    }

    /// Connections that died while idle have failed their pings one after another, but a new one works.
    pub(super) fn take_back_failures(&self) {
        if self.builtin_strategy().is_some_and(|builtin| builtin.opened.get().is_some()) {
            self.set_circuit(Circuit::Active);
            self.report_success();
        }
    }

    /// Makes the trial itself when the strategy allows one, so that a pool that nobody asks recovers too.
    pub(super) fn try_to_recover(&self) -> Result<()> {
        if self.circuit() == Circuit::Inactive && self.tell_strategy("shouldRecover", Vec::new).is_truthy() {
            self.set_circuit(Circuit::Recovering);
            match exception::catch(self.acquire(super::Patience::None)) {
                Ok(object) => _ = self.give_back(&object, None),
                Err(interruption) if super::is_interruption(&interruption) => return Err(interruption.throw()),
                Err(_) => {}
            }
        }
        exception::check()
    }

    pub(super) fn report_failure(&self, failure: impl FnOnce() -> Exception) {
        self.tell_strategy("reportFailure", || vec![self.object.get().into(), failure().value().clone()]);
    }

    fn tell_strategy(&self, method: &str, args: impl FnOnce() -> Vec<Value>) -> Value {
        let mut answer = Value::null();
        if let Some(strategy) = self.strategy.get() {
            warn_on_failure("the circuit breaker's strategy", || {
                strategy.call_method(method, &args()).map(|value| answer = value)
            });
        }
        answer
    }
}

struct ConsecutiveFailures {
    threshold: usize,
    cooldown: Nanos,
    failures: Cell<usize>,
    opened: Cell<Option<Nanos>>,
}

impl Native for ConsecutiveFailures {
    fn class() -> &'static NativeClass<Self> {
        &CONSECUTIVE
    }
}

impl ConsecutiveFailures {
    fn construct(args: Args) -> Result<()> {
        let threshold = args.optional(0, count::<1>)?.unwrap_or(5);
        let cooldown = args.optional(1, duration)?.unwrap_or(5 * SECOND);
        CONSECUTIVE.construct(args, || {
            Shared::new(Self { threshold, cooldown, failures: Cell::new(0), opened: Cell::new(None) })
        })
    }

    /// What comes back while the breaker is open began before it opened, and says nothing about now.
    fn succeed(&self, pool: Option<Shared<Pool>>) {
        if pool.as_ref().is_none_or(|pool| pool.circuit() != Circuit::Inactive) {
            self.forget();
            if let Some(pool) = pool.filter(|pool| pool.circuit() == Circuit::Recovering) {
                pool.set_circuit(Circuit::Active);
            }
        }
    }

    fn forget(&self) {
        self.failures.set(0);
        self.opened.set(None);
    }

    fn report_failure(args: Args) -> Result<()> {
        let (this, pool) = (CONSECUTIVE.this(args)?, POOL.unwrap(args.value(0)));
        args.object(1, &THROWABLE)?;
        let circuit = pool.as_ref().map_or(Circuit::Active, |pool| pool.circuit());
        this.failures.update(|failures| failures.saturating_add(1));
        if circuit == Circuit::Recovering || circuit == Circuit::Active && this.failures.get() >= this.threshold {
            this.opened.set(Some(now()));
            if let Some(pool) = pool {
                pool.set_circuit(Circuit::Inactive);
            }
        }
        Ok(())
    }

    fn has_cooled_down(&self) -> bool {
        self.opened.get().is_some_and(|opened| now() - opened >= self.cooldown)
    }
}
