//! Standing in front of the process's signal handlers.
//!
//! While the main script sleeps, we notice the signals that have a PHP handler, whichever task is running. A *claimed* signal
//! loses its default effect. It is noted, and the engine is asked to call us between two opcodes.

#![allow(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    ffi::{c_int, c_void},
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use foldhash::HashMap;

use crate::zend::{engine, request_local};

/// One bit for each signal.
pub type Set = u64;

const SIGNALS: usize = 64;

type SignalHandler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

static HAS_ARRIVED: AtomicBool = AtomicBool::new(false);
/// The script's handlers, for the signals that have one and in front of which ours stands.
static BEHIND: [AtomicUsize; SIGNALS] = [const { AtomicUsize::new(0) }; SIGNALS];
static IS_LISTENING: AtomicBool = AtomicBool::new(false);
static CLAIMED: AtomicU64 = AtomicU64::new(0);
static PENDING: AtomicU64 = AtomicU64::new(0);
/// The interrupt flag of the thread that has claims.
static CLAIMANT: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());

#[derive(Default)]
struct Dispositions {
    /// The signals to which the script has given a handler.
    handled: Cell<Set>,
    claimed: Cell<Set>,
    /// Those of them whose arrival may end a wait that nothing else would.
    stopping: Cell<Set>,
    is_listening: Cell<bool>,
    /// What ours has replaced.
    former: RefCell<HashMap<usize, libc::sigaction>>,
}
request_local!(Dispositions);

/// `None` for a number that is no signal, or one that a script must not take over: it cannot be caught, reports a crash, or
/// serves the C library or PHP's time limit.
pub fn set_of(signal: i64) -> Option<Set> {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGPROF, SIGSEGV, SIGSTOP};
    let number = c_int::try_from(signal).ok().filter(|number| (1..SIGNALS as c_int).contains(number))?;
    let is_refused = matches!(number, SIGKILL | SIGSTOP | SIGSEGV | SIGBUS | SIGFPE | SIGILL | SIGPROF)
        || (32..libc::SIGRTMIN()).contains(&number);
    (!is_refused).then_some(1 << number)
}

/// `pcntl_signal()` has replaced whatever was installed for the signal.
pub fn note_handler(signal: i64, has_handler: bool) {
    if (1..SIGNALS as i64).contains(&signal) {
        Dispositions::with(|all| {
            all.handled.update(|set| set & !(1 << signal) | Set::from(has_handler) << signal);
            all.former.borrow_mut().remove(&(signal as usize));
            all.install();
        });
    }
}

pub(super) fn are_any_handled() -> bool {
    Dispositions::with_existing(|all| all.handled.get() != 0) == Some(true)
}

pub(super) fn are_any_stopping() -> bool {
    Dispositions::with_existing(|all| all.stopping.get() != 0) == Some(true)
}

/// Since `while_listening` began, and only during it.
#[inline]
pub(super) fn has_arrived() -> bool {
    HAS_ARRIVED.load(Relaxed)
}

pub(super) fn forget() {
    HAS_ARRIVED.store(false, Relaxed);
}

unsafe extern "C" fn notice(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let claimant = CLAIMANT.load(Relaxed);
    if CLAIMED.load(Relaxed) & 1 << signal != 0 && !claimant.is_null() {
        PENDING.fetch_or(1 << signal, Relaxed);
        // SAFETY: a thread gives its claims up before it ends, and the engine treats its flag as atomic.
        unsafe { AtomicU8::from_ptr(claimant) }.store(1, Relaxed);
    }
    if let behind @ 1.. = BEHIND[signal as usize].load(Relaxed) {
        // SAFETY: only the address of a handler with this signature is stored there.
        unsafe { std::mem::transmute::<usize, SignalHandler>(behind)(signal, info, context) };
        HAS_ARRIVED.store(IS_LISTENING.load(Relaxed), Relaxed);
    }
}

impl Dispositions {
    /// Puts ours in front for the signals that need it, and takes it away from the others.
    fn install(&self) {
        let wanted = self.claimed.get() | if self.is_listening.get() { self.handled.get() } else { 0 };
        let mut former = self.former.borrow_mut();
        for (signal, action) in former.extract_if(|signal, _| wanted & 1 << signal == 0) {
            // SAFETY: the action is one that the system has reported.
            unsafe { libc::sigaction(signal as c_int, &raw const action, ptr::null_mut()) };
        }
        for signal in (1..SIGNALS).filter(|signal| wanted & 1 << signal != 0) {
            former.entry(signal).or_insert_with(|| stand_in_front(signal, self.handled.get() & 1 << signal != 0));
        }
    }
}

/// Returns the action that ours replaces.
fn stand_in_front(signal: usize, has_handler: bool) -> libc::sigaction {
    // SAFETY: zeroes are a valid action, and ours has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut former: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as c_int, ptr::null(), &raw mut former);
        let ours = notice as SignalHandler as usize;
        let is_function = former.sa_flags & libc::SA_SIGINFO != 0
            && former.sa_sigaction > libc::SIG_IGN
            && former.sa_sigaction != ours;
        let passes_on = has_handler && is_function;
        BEHIND[signal].store(if passes_on { former.sa_sigaction } else { 0 }, Relaxed);
        let sa_flags = if passes_on { former.sa_flags } else { libc::SA_SIGINFO | libc::SA_RESTART };
        let action = libc::sigaction { sa_sigaction: ours, sa_flags, ..former };
        libc::sigaction(signal as c_int, &raw const action, ptr::null_mut());
        former
    }
}

pub(super) fn while_listening<T>(body: impl FnOnce() -> T) -> T {
    let listen = |is_on| {
        forget();
        IS_LISTENING.store(is_on, Relaxed);
        Dispositions::with_existing(|all| {
            all.is_listening.set(is_on);
            all.install();
        })
    };
    listen(true);
    let result = body();
    listen(false);
    result
}

/// Replaces this thread's claims. False if another thread has some, because signals are the whole process's.
pub(super) fn claim(set: Set, stopping: Set) -> bool {
    let own = engine::interrupt_flag();
    if CLAIMANT.compare_exchange(ptr::null_mut(), own, Relaxed, Relaxed).is_err_and(|other| other != own) {
        return false;
    }
    CLAIMED.fetch_or(set, Relaxed);
    Dispositions::with(|all| {
        all.claimed.set(set);
        all.stopping.set(stopping);
        all.install();
    });
    CLAIMED.store(set, Relaxed);
    PENDING.fetch_and(set, Relaxed);
    if set == 0 {
        CLAIMANT.store(ptr::null_mut(), Relaxed);
    }
    true
}

/// The claimed signals that have arrived since the last call.
pub(super) fn take_pending() -> Set {
    if CLAIMANT.load(Relaxed) == engine::interrupt_flag() { PENDING.swap(0, Relaxed) } else { 0 }
}

/// Nothing of ours may stay in place for the next request, even if a fatal error has ended a sleep.
pub(super) fn end_request() {
    if Dispositions::with_existing(|all| all.is_listening.take()).is_some() {
        claim(0, 0);
        Dispositions::with(Dispositions::install);
    }
}
