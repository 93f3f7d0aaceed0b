//! A place in PHP source.

use std::{fmt, mem::ManuallyDrop};

use super::{Value, engine, sys};

#[derive(Clone, Default)]
pub struct Site {
    file: ManuallyDrop<Value>,
    line: u32,
}

impl Site {
    /// The innermost line of PHP code that is running.
    #[inline]
    pub fn here() -> Self {
        let mut frame = engine::current_frame() as *const sys::zend_execute_data;
        // SAFETY: the chain of running frames is alive. A user function's frame has an op array and an opline.
        unsafe {
            while let Some(current) = frame.as_ref() {
                if !current.func.is_null() && u32::from((*current.func).type_) != sys::ZEND_INTERNAL_FUNCTION {
                    let code = &*current.func.cast::<sys::zend_op_array>();
                    let line = current.opline.as_ref().map_or(code.line_start, |opline| opline.lineno);
                    return Self { file: ManuallyDrop::new(Value::share_string(code.filename)), line };
                }
                frame = current.prev_execute_data;
            }
        }
        Self::default()
    }

    pub fn is(&self, file: &[u8], line: u32) -> bool {
        self.line == line && self.file.as_bytes() == Some(file)
    }
}

impl Drop for Site {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::take(&mut self.file) }.drop_quietly();
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file.as_bytes() {
            Some(file) => write!(out, "{}:{}", String::from_utf8_lossy(file), self.line),
            None => out.write_str("[internal]"),
        }
    }
}
