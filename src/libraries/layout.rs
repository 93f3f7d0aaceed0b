//! Other extensions' private structs are mirrored by hand, so each mirror is checked against the headers that the build finds, and
//! against the extension itself before its first use.

use std::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Release},
};

use once_cell::sync::OnceCell;

use crate::zend::{
    Class, Thrown, Value,
    exception::{self, ERROR},
};

/// Asserts that each field of a mirror is where the real struct has it, if the build has found that extension's header. Only a field
/// whose real name differs is followed by that.
macro_rules! assert_layout {
    ($header:literal: $mirror:ty, $real:ident, $field:ident) => { assert_layout!($header: $mirror, $real, $field, $field); };
    ($header:literal: $mirror:ty, $real:ident, $field:ident, $name:ident) => {
        #[cfg(header = $header)]
        const _: () = assert!(
            std::mem::offset_of!($mirror, $field) == std::mem::offset_of!($crate::libraries::headers::$real, $name),
            concat!(stringify!($real), ".", stringify!($name), " has moved in this PHP")
        );
    };
    ($header:literal: $mirror:ident is $real:ident { $($field:ident $(: $name:ident)?),* }) => {
        $(assert_layout!($header: $mirror, $real, $field $(, $name)?);)*
    };
}
pub(crate) use assert_layout;

/// Whether the mirrors of one extension are right. Once one has been found wrong, that holds for the rest of the process.
pub struct Layout {
    extension: &'static str,
    is_probed: AtomicBool,
    mismatch: OnceCell<&'static str>,
}

impl Layout {
    pub const fn of(extension: &'static str) -> Self {
        Self { extension, is_probed: AtomicBool::new(false), mismatch: OnceCell::new() }
    }

    /// Only the first call probes. The probe must not come back here.
    #[inline]
    pub fn matches(&self, probe: impl FnOnce() -> bool) -> bool {
        self.probe(|| (!probe()).then_some("an object")).is_none()
    }

    /// As `matches`, for a probe that names what it has not found.
    #[inline]
    pub fn probe(&self, probe: impl FnOnce() -> Option<&'static str>) -> Option<&'static str> {
        // A fatal error may leave the probe at any point, so no lock is held meanwhile. Two threads may both probe.
        if !self.is_probed.load(Acquire) {
            exception::set_aside(probe).map(|field| self.note_mismatch(field));
            self.is_probed.store(true, Release);
        }
        self.mismatch()
    }

    #[inline]
    pub fn differs(&self) -> bool {
        self.mismatch().is_some()
    }

    /// What was first found not to be where we expect it.
    #[inline]
    pub fn mismatch(&self) -> Option<&'static str> {
        self.mismatch.get().copied()
    }

    /// Returns the first one.
    #[cold]
    pub fn note_mismatch(&self, field: &'static str) -> &'static str {
        self.mismatch.get_or_init(|| field)
    }

    #[cold]
    pub fn refuse(&self) -> Thrown {
        ERROR.throw(format!(
            "async_pool does not know the internal layout of this build of {0}, so {0} cannot be used while tasks run. Use a supported PHP, or update async_pool",
            self.extension
        ))
    }
}

/// Whether the extension keeps as many bytes in front of the object as the mirror has.
pub fn fits<Mirror>(object: &Value) -> bool {
    // SAFETY: the value keeps the object alive, and its handlers are static.
    object.object_ptr().is_some_and(|object| unsafe { (*(*object).handlers).offset } as usize == size_of::<Mirror>())
}

pub fn class_fits<Mirror>(class: &Class) -> bool {
    exception::catch(class.instantiate()).is_ok_and(|object| fits::<Mirror>(&object))
}

/// The first name whose condition does not hold.
pub fn first_failed<const N: usize>(checks: [(&'static str, &dyn Fn() -> bool); N]) -> Option<&'static str> {
    checks.into_iter().find(|(_, holds)| !holds()).map(|(name, _)| name)
}
