//! Other extensions' private structs are mirrored by hand, so each mirror is checked before its first use.

#![allow(unsafe_code)]

use once_cell::sync::OnceCell;

use crate::zend::{
    Class, Thrown, Value,
    exception::{self, ERROR},
};

/// Asserts the offsets of a mirror's fields, and its size, in words.
macro_rules! assert_words {
    ($mirror:ty = $size:literal { $($field:ident: $offset:literal),* }) => {
        const _: () = {
            assert!(size_of::<$mirror>() == $size * size_of::<usize>());
            $(assert!(std::mem::offset_of!($mirror, $field) == $offset * size_of::<usize>());)*
        };
    };
}
pub(super) use assert_words;

/// Whether the mirrors of one extension are right.
pub(super) struct Layout {
    extension: &'static str,
    matches: OnceCell<bool>,
}

impl Layout {
    pub const fn of(extension: &'static str) -> Self {
        Self { extension, matches: OnceCell::new() }
    }

    /// Only the first call probes. The probe must not come back here.
    #[inline]
    pub fn matches(&self, probe: impl FnOnce() -> bool) -> bool {
        *self.matches.get_or_init(|| exception::set_aside(probe))
    }

    /// Whether a probe has failed.
    #[inline]
    pub fn differs(&self) -> bool {
        self.matches.get() == Some(&false)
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
pub(super) fn fits<Mirror>(object: &Value) -> bool {
    // SAFETY: the value keeps the object alive, and its handlers are static.
    object.object_ptr().is_some_and(|object| unsafe { (*(*object).handlers).offset } as usize == size_of::<Mirror>())
}

pub(super) fn class_fits<Mirror>(class: &Class) -> bool {
    exception::catch(class.instantiate()).is_ok_and(|object| fits::<Mirror>(&object))
}
