//! The engine's tables of pointers.

use std::ptr;

use super::sys;

/// Looks a name up, in any letter case, in one of the engine's tables of pointers.
///
/// # Safety
/// The table must be alive and hold pointers to `T`.
pub unsafe fn find<T>(table: *const sys::HashTable, name: &str) -> *mut T {
    let lower;
    let name = if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        lower = name.to_ascii_lowercase();
        &lower
    } else {
        name
    };
    // SAFETY: by the contract.
    unsafe {
        sys::zend_hash_str_find(table, name.as_ptr().cast(), name.len())
            .as_ref()
            .map_or(ptr::null_mut(), |zval| zval.value.ptr.cast())
    }
}

/// Every pointer in a table whose keys are names. Start-up walks thousands, and this is faster than `pointers`.
///
/// # Safety
/// The table must hold pointers to `T`, and not change while the iterator lives.
pub unsafe fn named_pointers<T>(table: *const sys::HashTable) -> impl Iterator<Item = *mut T> {
    // SAFETY: by the contract. A table with string keys is an array of buckets, some of them deleted.
    unsafe {
        let buckets = std::slice::from_raw_parts((*table).__bindgen_anon_1.arData, (*table).nNumUsed as usize);
        buckets
            .iter()
            .filter(|bucket| bucket.val.u1.type_info != sys::IS_UNDEF)
            .map(|bucket| bucket.val.value.ptr.cast())
    }
}

/// Every pointer in a table with keys of any kind.
///
/// # Safety
/// The table must be null or hold pointers to `T`, and not change while the iterator lives.
pub unsafe fn pointers<T>(table: *mut sys::HashTable) -> impl Iterator<Item = *mut T> {
    let mut position = 0;
    // SAFETY: by the contract.
    std::iter::from_fn(move || unsafe {
        let entry = sys::zend_hash_get_current_data_ex(table.as_mut()?, &raw mut position).as_ref()?;
        sys::zend_hash_move_forward_ex(table, &raw mut position);
        Some(entry.value.ptr.cast())
    })
}
