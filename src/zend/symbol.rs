//! Functions of libraries that may not be loaded, found at run time so that the extension loads without them, and
//! their strings.

use std::ffi::{CStr, CString, c_char, c_void};

/// # Safety
/// The pointer must be null or a C string.
pub unsafe fn copy(text: *const c_char) -> Option<CString> {
    // SAFETY: by the contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_owned())
}

/// # Safety
/// The pointer must be null or a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: by the contract.
    unsafe { copy(pointer) }.unwrap_or_default().to_string_lossy().trim_end().to_owned()
}

pub fn pointer(text: Option<&CString>) -> *const c_char {
    text.map_or(std::ptr::null(), |text| text.as_ptr())
}

pub fn find(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: it only searches the loaded objects. PHP loads extensions, and so their libraries, into the global scope.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|address| !address.is_null())
}

/// Declares a struct of C functions, with `get()`, which is `None` unless all of them are loaded.
macro_rules! library {
    ($visibility:vis $name:ident { $(fn $function:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        $visibility struct $name {
            $($visibility $function: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl $name {
            #[inline]
            $visibility fn get() -> Option<&'static Self> {
                static LOADED: once_cell::sync::OnceCell<Option<$name>> = once_cell::sync::OnceCell::new();
                let load = || Some(Self {
                    $($function: {
                        let name = std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($function), "\0").as_bytes());
                        let address = $crate::zend::symbol::find(name.ok()?)?;
                        // SAFETY: the declaration gives the signature that the library documents for this name.
                        unsafe { std::mem::transmute::<*mut std::ffi::c_void, unsafe extern "C" fn($($parameter),*) $(-> $result)?>(address) }
                    },)*
                });
                LOADED.get_or_init(load).as_ref()
            }
        }
    };
}
pub(crate) use library;
