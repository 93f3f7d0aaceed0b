//! Reading the calls that a task is inside. It allocates nothing of PHP's, so the scheduler may do it.

use std::{marker::PhantomData, mem::ManuallyDrop};

use super::{Args, Value, engine, sys};

/// The methods and functions whose first string argument is SQL.
const TAKE_SQL: [(&str, &[&str]); 4] = [
    ("PDO", &["query", "exec", "prepare"]),
    ("mysqli", &["query", "real_query", "multi_query", "execute_query", "prepare"]),
    ("Async\\ClickHouse\\Client", &["query"]),
    (
        "",
        &[
            "pg_query",
            "pg_exec",
            "pg_query_params",
            "mysqli_query",
            "mysqli_real_query",
            "mysqli_multi_query",
            "mysqli_execute_query",
            "mysqli_prepare",
        ],
    ),
];

/// One call of a function, or of an included file.
#[derive(Clone, Copy)]
pub struct Frame<'a>(&'a sys::zend_execute_data, &'a sys::zend_function);

/// The calls that lead to a frame, innermost first.
#[derive(Clone, Copy)]
pub struct Frames<'a>(*const sys::zend_execute_data, PhantomData<&'a ()>);

impl Frames<'_> {
    /// # Safety
    /// The address must be zero or that of a frame which does not return while `read` runs.
    pub unsafe fn from<T>(address: usize, read: impl FnOnce(Frames) -> T) -> T {
        read(Frames(address as *const _, PhantomData))
    }

    /// Whether any of them is running a `finally` block, short of the frame with that address.
    pub fn are_in_finally(self, outermost: usize) -> bool {
        // SAFETY: the frames are alive, and the other address is only compared.
        unsafe { sys::ap_is_in_finally(self.0, outermost as *const _) }
    }

    pub fn running<T>(read: impl FnOnce(Frames) -> T) -> T {
        // SAFETY: the running frame is the caller's.
        unsafe { Self::from(engine::current_frame(), read) }
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    /// Leaves out the script's top level, and the frames that only mark where a stack begins.
    fn next(&mut self) -> Option<Frame<'a>> {
        loop {
            // SAFETY: a live frame keeps its callers and its function alive.
            let (data, function) = unsafe { self.0.as_ref().map(|data| (data, data.func.as_ref())) }?;
            self.0 = data.prev_execute_data;
            let Some(frame) = function.map(|function| Frame(data, function)) else { continue };
            let is_call = match frame.name() {
                Some(name) => frame.is_php() || name != b"{task}",
                None => frame.is_php() && frame.site().is_some(),
            };
            if is_call {
                return Some(frame);
            }
        }
    }
}

/// # Safety
/// The string must be null, or stay alive for `'a`.
unsafe fn bytes<'a>(string: *const sys::zend_string) -> Option<&'a [u8]> {
    // SAFETY: by the contract.
    (!string.is_null()).then(|| unsafe { Value::string_bytes(string) })
}

impl<'a> Frame<'a> {
    fn is_php(self) -> bool {
        // SAFETY: every kind of function starts with its type.
        u32::from(unsafe { self.1.type_ }) != sys::ZEND_INTERNAL_FUNCTION
    }

    fn name(self) -> Option<&'a [u8]> {
        // SAFETY: every kind of function has this part, and keeps its name alive.
        unsafe { bytes(self.1.common.function_name) }
    }

    pub fn function(self) -> &'a [u8] {
        self.name().unwrap_or(b"include")
    }

    /// The class that declares the method, and how it was called. An anonymous class's name ends at its NUL byte.
    pub fn class(self) -> Option<(&'a [u8], &'static str)> {
        // SAFETY: as in `name`. A method keeps its class alive.
        let name = self.name().and_then(|_| unsafe { bytes(self.1.common.scope.as_ref()?.name) })?;
        Some((name.split(|byte| *byte == 0).next()?, if self.this().is_object() { "->" } else { "::" }))
    }

    fn this(self) -> ManuallyDrop<Value> {
        // SAFETY: the frame is alive, and only its object is read.
        unsafe { Args::new(std::ptr::from_ref(self.0).cast_mut()) }.this()
    }

    /// The file and line of the call, unless PHP itself has made it.
    pub fn site(self) -> Option<(&'a [u8], u32)> {
        // SAFETY: as in `next`. The frame of PHP code has an op array and an opline.
        unsafe {
            let mut callers =
                std::iter::successors(self.0.prev_execute_data.as_ref(), |data| data.prev_execute_data.as_ref());
            let caller =
                callers.find_map(|data| Some(Frame(data, data.func.as_ref()?))).filter(|caller| caller.is_php())?;
            let code = &caller.1.op_array;
            Some((bytes(code.filename)?, caller.0.opline.as_ref().map_or(code.line_start, |opline| opline.lineno)))
        }
    }

    /// The SQL that a call of one of the database extensions is about, without any bound value.
    pub fn sql(self) -> Option<Value> {
        let (class, name) =
            (self.class().map_or(&b""[..], |(class, _)| class), self.name().filter(|_| !self.is_php())?);
        let is_listed = |(owner, names): &(&str, &[&str])| {
            owner.as_bytes() == class && names.iter().any(|one| one.as_bytes() == name)
        };
        let string = |value: &Value| value.is_string().then(|| value.clone());
        match (class, name) {
            (b"PDOStatement", _) => {
                // SAFETY: `queryString` is the first property of every statement, and the frame keeps the object alive.
                string(unsafe { Value::borrow((&raw const (*self.this().object_ptr()?).properties_table).cast()) })
            }
            _ if TAKE_SQL.iter().any(is_listed) => {
                // SAFETY: it is the live frame of an internal function.
                let args = unsafe { Args::new(std::ptr::from_ref(self.0).cast_mut()) };
                (0..2).find_map(|position| string(args.get(position)?))
            }
            _ => None,
        }
    }
}

impl std::fmt::Display for Frame<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = String::from_utf8_lossy;
        if let Some((class, operator)) = self.class() {
            write!(out, "{}{operator}", text(class))?;
        }
        write!(out, "{}()", text(self.function()))?;
        self.site().map_or(Ok(()), |(file, line)| write!(out, " at {}:{line}", text(file)))
    }
}
