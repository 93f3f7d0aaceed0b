//! PostgreSQL's client library.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::zend::symbol::library;

type Pointer = *mut c_void;
type NoticeProcessor = Option<unsafe extern "C" fn(Pointer, *const c_char)>;
pub type NoticeReceiver = Option<unsafe extern "C" fn(Pointer, Pointer)>;

/// From `PQstatus`.
pub const CONNECTION_BAD: c_int = 1;

/// From `PQtransactionStatus`, as are the next three. A connection that is lost has a higher one.
pub const IDLE: c_int = 0;
pub const ACTIVE: c_int = 1;
pub const IN_TRANSACTION: c_int = 2;
pub const IN_FAILED_TRANSACTION: c_int = 3;

/// From `PQresultStatus`, as are the next four.
pub const COMMAND_OK: c_int = 1;
pub const TUPLES_OK: c_int = 2;
pub const FATAL_ERROR: c_int = 7;
pub const PIPELINE_SYNC: c_int = 10;
pub const PIPELINE_ABORTED: c_int = 11;

library!(pub Libpq {
    fn PQtransactionStatus(Pointer) -> c_int;
    fn PQparameterStatus(Pointer, *const c_char) -> *const c_char;
    fn PQserverVersion(Pointer) -> c_int;
    fn PQbackendPID(Pointer) -> c_int;
    fn PQnfields(Pointer) -> c_int;
    fn PQgetisnull(Pointer, c_int, c_int) -> c_int;
    fn PQreset(Pointer);
    fn PQsocket(Pointer) -> c_int;
    fn PQsendQuery(Pointer, *const c_char) -> c_int;
    fn PQgetResult(Pointer) -> Pointer;
    fn PQexec(Pointer, *const c_char) -> Pointer;
    fn PQerrorMessage(Pointer) -> *const c_char;
    fn PQresultStatus(Pointer) -> c_int;
    fn PQresultErrorField(Pointer, c_int) -> *const c_char;
    fn PQntuples(Pointer) -> c_int;
    fn PQgetvalue(Pointer, c_int, c_int) -> *const c_char;
    fn PQmakeEmptyPGresult(Pointer, c_int) -> Pointer;
    fn PQclear(Pointer);
    fn PQnotifies(Pointer) -> Pointer;
    fn PQfreemem(Pointer);
    fn PQstatus(Pointer) -> c_int;
    fn PQfinish(Pointer);
    fn PQftable(Pointer, c_int) -> c_uint;
    fn PQsetNoticeProcessor(Pointer, NoticeProcessor, Pointer) -> NoticeProcessor;
    fn PQsetNoticeReceiver(Pointer, NoticeReceiver, Pointer) -> NoticeReceiver;
    fn PQgetCancel(Pointer) -> Pointer;
    fn PQcancel(Pointer, *mut c_char, c_int) -> c_int;
    fn PQfreeCancel(Pointer);
    fn PQsslInUse(Pointer) -> c_int;
});

// These came with libpq 14.
library!(pub Pipelines {
    fn PQenterPipelineMode(Pointer) -> c_int;
    fn PQexitPipelineMode(Pointer) -> c_int;
    fn PQpipelineStatus(Pointer) -> c_int;
    fn PQpipelineSync(Pointer) -> c_int;
    fn PQsendPrepare(Pointer, *const c_char, *const c_char, c_int, *const c_uint) -> c_int;
    fn PQsendQueryParams(Pointer, *const c_char, c_int, *const c_uint, *const *mut c_char, *const c_int, *const c_int, c_int) -> c_int;
    fn PQsendQueryPrepared(Pointer, *const c_char, c_int, *const *mut c_char, *const c_int, *const c_int, c_int) -> c_int;
    fn PQsetnonblocking(Pointer, c_int) -> c_int;
    fn PQflush(Pointer) -> c_int;
    fn PQconsumeInput(Pointer) -> c_int;
    fn PQisBusy(Pointer) -> c_int;
    fn PQgssEncInUse(Pointer) -> c_int;
    fn PQsslStruct(Pointer, *const c_char) -> Pointer;
    fn PQresultErrorMessage(Pointer) -> *const c_char;
    fn PQcmdTuples(Pointer) -> *const c_char;
});

// From libpq 17 on, a cancel request can be encrypted as its connection is.
library!(pub Encrypting {
    fn PQcancelCreate(Pointer) -> Pointer;
    fn PQcancelStart(Pointer) -> c_int;
    fn PQcancelPoll(Pointer) -> c_int;
    fn PQcancelSocket(Pointer) -> c_int;
    fn PQcancelReset(Pointer);
    fn PQcancelFinish(Pointer);
});

// The TLS library that libpq has loaded.
library!(pub OpenSsl {
    fn SSL_pending(Pointer) -> c_int;
});
