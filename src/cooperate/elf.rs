//! The slots through which a loaded program or library calls the functions that it imports.
//!
//! The crates that do this ask glibc's loader for its private lists. `dl_iterate_phdr()` is in musl too.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_int, c_void},
    io, slice,
};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};

use crate::zend::symbol;

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;

/// The relocations `GLOB_DAT` and `JUMP_SLOT`.
const IMPORTS: [u32; 2] = if cfg!(target_arch = "aarch64") { [1025, 1026] } else { [6, 7] };

/// PHP unloads no library while requests run.
pub struct LoadedObject {
    /// It is empty for the main program under glibc.
    pub path: String,
    base: usize,
    segments: &'static [Elf64_Phdr],
}

impl LoadedObject {
    pub fn containing(address: *const c_void) -> Option<Self> {
        unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
            // SAFETY: the loader describes one object, whose program headers are mapped. The last argument is the list below.
            unsafe {
                let libc::dl_phdr_info { dlpi_addr, dlpi_name, dlpi_phdr, dlpi_phnum, .. } = *info;
                let (path, segments) = (symbol::text(dlpi_name), slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into()));
                (*all.cast::<Vec<LoadedObject>>()).push(LoadedObject { path, base: dlpi_addr as usize, segments });
            }
            0
        }
        let mut all = Vec::<Self>::new();
        // SAFETY: the list outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut all).cast()) };
        all.into_iter().find(|object| object.ranges(PT_LOAD).any(|range| range.contains(&address.addr())))
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base + segment.p_vaddr as usize;
            start..start + segment.p_memsz as usize
        })
    }

    /// An entry of the dynamic section.
    fn entry(&self, wanted: usize) -> Option<usize> {
        let section = self.ranges(PT_DYNAMIC).next()?;
        // SAFETY: the section is mapped, and consists of pairs of a tag and a value.
        let entries = unsafe {
            slice::from_raw_parts(section.start as *const [usize; 2], section.len() / size_of::<[usize; 2]>())
        };
        entries.iter().take_while(|[tag, _]| *tag != 0).find(|[tag, _]| *tag == wanted).map(|[_, value]| *value)
    }

    /// glibc has added the base to such an entry, and musl has not.
    fn table(&self, tag: usize) -> Option<usize> {
        self.entry(tag).map(|address| if address < self.base { self.base + address } else { address })
    }

    /// The name and the slot of each import.
    pub fn imports(&self) -> impl Iterator<Item = (&CStr, usize)> {
        let relocations = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)].into_iter().filter_map(|(table, size)| {
            let (table, count) = (self.table(table)? as *const Elf64_Rela, self.entry(size)? / size_of::<Elf64_Rela>());
            // SAFETY: the dynamic section gives the table and its size.
            Some(unsafe { slice::from_raw_parts(table, count) })
        });
        let tables = self.table(DT_SYMTAB).zip(self.table(DT_STRTAB));
        relocations.flatten().filter(|relocation| IMPORTS.contains(&(relocation.r_info as u32))).filter_map(
            move |import| {
                let (symbols, names) = tables?;
                // SAFETY: the relocation has the index of a symbol, and that has the offset of its name.
                let name = unsafe {
                    let symbol = &*(symbols as *const Elf64_Sym).add((import.r_info >> 32) as usize);
                    CStr::from_ptr((names + symbol.st_name as usize) as *const _)
                };
                Some((name, self.base + import.r_offset as usize))
            },
        )
    }

    /// # Safety
    /// The slot must come from `imports`. The function must have that import's signature, and stay mapped for good.
    pub unsafe fn replace(&self, slot: usize, function: *const c_void) -> io::Result<()> {
        // SAFETY: it takes no pointer.
        let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page = |address: usize| address & !(size - 1);
        // The loader leaves the last, partial page of that segment writable.
        let is_sealed = self.ranges(PT_GNU_RELRO).any(|range| (page(range.start)..page(range.end)).contains(&slot));
        // SAFETY: the page is the object's own, and stays readable.
        let protect = |access| match is_sealed && unsafe { libc::mprotect(page(slot) as _, size, access) } != 0 {
            true => Err(io::Error::last_os_error()),
            false => Ok(()),
        };
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        // SAFETY: by the contract. A thread that calls through the slot meanwhile gets the one function or the other.
        unsafe { (slot as *mut *const c_void).write_volatile(function) };
        protect(libc::PROT_READ)
    }
}
