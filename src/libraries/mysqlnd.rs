//! MySQL's client library, which mysqli and pdo_mysql share: a connection, and the queries that we send through it on our own account.

use std::{
    cell::UnsafeCell,
    ffi::{CStr, c_char, c_uint, c_void},
    os::fd::RawFd,
    ptr,
};

use crate::zend::{
    Value,
    symbol::{library, text},
    sys,
};

/// The error is the server's or the library's message.
type Outcome<T = ()> = Result<T, String>;

pub type RawMysqlnd = *mut sys::MYSQLND_CONN_DATA;

/// Calls an entry of one of mysqlnd's method tables, all of which are filled.
macro_rules! method {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        ($table.$name.expect("mysqlnd fills its method tables"))($($argument),*)
    };
}
pub(crate) use method;

library!(pub Libmysqlnd {
    fn mysqlnd_connection_init(usize, bool, *mut c_void) -> *mut sys::MYSQLND;
    fn mysqlnd_connection_connect(*mut sys::MYSQLND, *const c_char, *const c_char, *const c_char, c_uint, *const c_char, c_uint, c_uint, *const c_char, c_uint, c_uint) -> *mut sys::MYSQLND;
});

/// The table that all connections share.
pub fn connection_methods() -> Option<*mut sys::st_mysqlnd_conn_data_methods> {
    // SAFETY: the connection is made and freed here, and its table is static.
    unsafe {
        let client = (Libmysqlnd::get()?.mysqlnd_connection_init)(0, false, ptr::null_mut()).as_mut()?;
        let methods = (*client.data).m;
        method!(*client.m, dtor(client));
        Some(methods)
    }
}

/// A view of a live connection of mysqlnd.
#[repr(transparent)]
pub struct Mysqlnd(UnsafeCell<sys::MYSQLND_CONN_DATA>);

impl Mysqlnd {
    /// # Safety
    /// The connection must stay alive for `'a`.
    pub unsafe fn of<'a>(connection: RawMysqlnd) -> &'a Self {
        // SAFETY: by the contract, and the view is transparent.
        unsafe { &*connection.cast() }
    }

    /// What the last reply said. `access` must only read and write fields.
    #[inline(always)]
    fn status<T>(&self, access: impl FnOnce(&mut sys::MYSQLND_UPSERT_STATUS) -> T) -> T {
        // SAFETY: a connection always has one, and the closures in this file call nothing that could reach it.
        access(unsafe { &mut *(*self.raw()).upsert_status })
    }

    /// The flags of the server's last reply.
    #[inline]
    pub fn flags(&self) -> u32 {
        self.status(|status| status.server_status)
    }

    pub fn set_flags(&self, flags: u32) {
        self.status(|status| status.server_status = flags);
    }

    pub fn reports(&self, flag: u32) -> bool {
        self.flags() & flag != 0
    }

    pub fn insert_id(&self) -> u64 {
        self.status(|status| status.last_insert_id)
    }

    pub fn set_insert_id(&self, id: u64) {
        self.status(|status| status.last_insert_id = id);
    }

    pub fn has_warnings(&self) -> bool {
        self.status(|status| status.warning_count > 0)
    }

    pub fn in_transaction(&self) -> bool {
        !matches!(self.state(), sys::CONN_ALLOCED | sys::CONN_QUIT_SENT) && self.reports(sys::SERVER_STATUS_IN_TRANS)
    }

    pub fn escapes_with_backslash(&self) -> bool {
        !self.reports(sys::SERVER_STATUS_NO_BACKSLASH_ESCAPES)
    }

    /// The address of the character set by which strings are escaped.
    pub fn charset(&self) -> usize {
        // SAFETY: the connection is alive.
        unsafe { (*self.raw()).charset as usize }
    }

    pub fn charset_name(&self) -> &'static [u8] {
        // SAFETY: the connection is alive, and mysqlnd's character sets and their names are static.
        unsafe { (*self.raw()).charset.as_ref().map_or(&[], |charset| CStr::from_ptr(charset.name).to_bytes()) }
    }

    /// # Safety
    /// The address must have come from `charset`.
    pub unsafe fn set_charset(&self, charset: usize) {
        // SAFETY: the connection is alive, and mysqlnd's character sets are static.
        unsafe { (*self.raw()).charset = charset as _ };
    }

    pub fn is_compressed(&self) -> bool {
        // SAFETY: the connection is alive.
        unsafe { (*(*(*self.raw()).protocol_frame_codec).data).compressed }
    }

    /// The result must not be kept across a call into mysqlnd.
    fn stream(&self) -> Option<&sys::php_stream> {
        // SAFETY: the connection is alive, and its stream is null or open.
        unsafe { (*(*(*self.raw()).vio).data).stream.as_ref() }
    }

    pub fn socket(&self) -> Option<RawFd> {
        // SAFETY: it is a socket stream, whose private data starts with this struct.
        let socket = unsafe { (*self.stream()?.abstract_.cast::<sys::php_netstream_data_t>()).socket };
        (socket >= 0).then_some(socket)
    }

    /// Whether it has a stream, and has read all that this has received.
    pub fn has_read_all(&self) -> bool {
        self.stream().is_some_and(|stream| stream.readpos == stream.writepos)
    }

    /// That of the last command. It is zero after a success.
    pub fn error_number(&self) -> c_uint {
        // SAFETY: the connection is alive, and always has its error.
        unsafe { (*(*self.raw()).error_info).error_no }
    }

    pub fn has_succeeded(&self) -> bool {
        self.error_number() == 0 && self.state() != sys::CONN_QUIT_SENT
    }

    /// Whether a reply is still to be read.
    pub fn is_busy(&self) -> bool {
        !matches!(self.state(), sys::CONN_ALLOCED | sys::CONN_READY | sys::CONN_QUIT_SENT)
    }

    /// Whether the rows that are still to be read end without an error. `None` unless their end has been received.
    pub fn end_of_rows(&self) -> Option<bool> {
        if self.state() != sys::CONN_FETCHING_DATA {
            return Some(true);
        }
        let stream = self.stream().filter(|stream| !self.is_compressed() && stream.readpos < stream.writepos)?;
        // SAFETY: the stream has unread bytes between the two positions.
        let mut packets = unsafe {
            std::slice::from_raw_parts(
                stream.readbuf.add(stream.readpos as usize),
                (stream.writepos - stream.readpos) as usize,
            )
        };
        loop {
            let [low, middle, high, _, kind, ..] = *packets else { return None };
            match (kind, u32::from_le_bytes([low, middle, high, 0])) {
                (0xff, _) => return Some(false),
                (0xfe, ..9) => return Some(true),
                (_, length) => packets = packets.get(4 + length as usize..)?,
            }
        }
    }

    /// After some errors in the middle of a result, mysqlnd still believes itself ready.
    pub fn is_lost(&self) -> bool {
        self.state() == sys::CONN_QUIT_SENT
            || matches!(self.error_number(), 1053 | 1927 | 2006 | 2013 | 2027 | 4031)
            || self.stream().is_none_or(|stream| stream.eof() != 0)
    }

    /// We have shut the socket down. Unless mysqlnd knows that, freeing a statement writes to it, and mysqli warns of the failure.
    pub fn note_shutdown(&self) {
        if self.state() == sys::CONN_READY {
            // SAFETY: the connection is alive, and this is the state that a failed write leaves.
            unsafe { (*self.raw()).state.state = sys::CONN_QUIT_SENT };
        }
    }

    /// Whether the last error is one with which the server may roll the transaction back. Only its next success says so.
    pub fn may_have_rolled_back(&self) -> bool {
        matches!(self.error_number(), 1020 | 1205 | 1206 | 1213)
    }

    pub fn raw(&self) -> RawMysqlnd {
        self.0.get()
    }

    #[inline]
    pub fn state(&self) -> sys::mysqlnd_connection_state {
        // SAFETY: the connection is alive.
        unsafe { (*self.raw()).state.state }
    }

    pub fn outcome(&self, status: sys::enum_func_status) -> Outcome {
        // SAFETY: the connection is alive, and its message is a C string.
        if status == sys::PASS { Ok(()) } else { Err(unsafe { text((*(*self.raw()).error_info).error.as_ptr()) }) }
    }

    pub fn version(&self) -> String {
        // SAFETY: the connection is alive, and its version is null or a C string.
        unsafe { text((*self.raw()).server_version) }
    }

    pub fn is_mariadb(&self) -> bool {
        self.version().contains("MariaDB")
    }

    /// Returns the first value of the results, if there is one.
    pub fn run(&self, sql: impl AsRef<[u8]>) -> Outcome<Option<String>> {
        let first = self.rows(sql)?.into_iter().flatten().next();
        Ok(first.map(|value| value.long().map_or_else(|| value.text(), |number| number.to_string())))
    }

    /// Returns the rows of all results.
    pub fn rows(&self, sql: impl AsRef<[u8]>) -> Outcome<Vec<Vec<Value>>> {
        self.send(sys::COM_QUERY, sql.as_ref())?;
        self.read_rows()
    }

    /// Does not wait for the answer, and leaves the connection ready to send more.
    pub fn send(&self, command: sys::php_mysqlnd_server_command, body: &[u8]) -> Outcome {
        let raw = self.raw();
        // SAFETY: these are the arguments that mysqlnd passes for any command.
        self.outcome(unsafe {
            let (codec, error, status) = ((*raw).payload_decoder_factory, (*raw).error_info, (*raw).upsert_status);
            let (state, stats, close) = (&raw mut (*raw).state, (*raw).stats, (*(*raw).m).send_close);
            let (bytes, length) = (body.as_ptr(), body.len());
            method!(
                (*codec).m,
                send_command(codec, command, bytes, length, true, state, error, status, stats, close, raw.cast())
            )
        })
    }

    /// Reads the answer to a query.
    pub fn read_rows(&self) -> Outcome<Vec<Vec<Value>>> {
        let (raw, mut rows) = (self.raw(), Vec::new());
        // SAFETY: this is mysqlnd's sequence of read, store, fetch, free and next. The values of a row are the caller's.
        unsafe {
            (*raw).state.state = sys::CONN_QUERY_SENT;
            self.outcome(method!(*(*raw).m, query_read_result_set_header(raw, ptr::null_mut())))?;
            loop {
                if self.state() == sys::CONN_FETCHING_DATA {
                    let result = method!(*(*raw).m, store_result(raw));
                    self.outcome(if result.is_null() { sys::FAIL } else { sys::PASS })?;
                    let (mut row, mut found) = (ptr::null_mut(), false);
                    while method!((*result).m, fetch_row(result, &raw mut row, 0, &raw mut found)) == sys::PASS && found
                    {
                        let columns = 0..(*result).field_count as usize;
                        rows.push(columns.map(|index| row.add(index).cast::<Value>().read()).collect());
                    }
                    method!((*result).m, free_result(result, true));
                }
                if self.state() != sys::CONN_NEXT_RESULT_PENDING {
                    return Ok(rows);
                }
                self.outcome(method!(*(*raw).m, next_result(raw)))?;
            }
        }
    }
}

/// Only for start-up.
pub fn guard_against_short_replies() {
    // SAFETY: there is one thread during start-up.
    unsafe { sys::ap_guard_mysqlnd() }
}
