use std::fmt;

/// The message names the cause and the fix.
#[derive(Clone)]
pub struct Error {
    message: String,
}

/// Not a method, so that users cannot construct errors.
pub fn error(message: impl Into<String>) -> Error {
    Error {
        message: message.into(),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// Shows the message, because that is what `main` prints when it returns an error.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
