//! The run's metadata, and Caliper's calls about the library itself.

use std::ffi::{c_char, c_int};

use caliper::__private::marks::tell;

use super::text::{CText, Text};

/// Caliper's variables that programs set to get what we always do: silence, and the work of OpenMP's
/// threads under the main thread's regions.
const NEEDLESS: [&str; 2] = ["CALI_LOG_VERBOSITY", "CALI_CALIPER_ATTRIBUTE_DEFAULT_SCOPE"];

#[unsafe(no_mangle)]
extern "C" fn cali_set_global_int_byname(name: CText, value: c_int) {
    caliper::metadata(&name.read(), value);
}

#[unsafe(no_mangle)]
extern "C" fn cali_set_global_uint_byname(name: CText, value: u64) {
    caliper::metadata(&name.read(), value);
}

#[unsafe(no_mangle)]
extern "C" fn cali_rs_set_global_int64(name: CText, value: i64) {
    caliper::metadata(&name.read(), value);
}

#[unsafe(no_mangle)]
extern "C" fn cali_set_global_double_byname(name: CText, value: f64) {
    caliper::metadata(&name.read(), value);
}

#[unsafe(no_mangle)]
extern "C" fn cali_set_global_string_byname(name: CText, value: CText) {
    caliper::metadata(&name.read(), value.read().as_ref());
}

#[unsafe(no_mangle)]
extern "C" fn cali_config_set(key: CText, _value: CText) {
    let key = key.read();
    if !NEEDLESS.contains(&&*key) {
        tell(format!(
            "the program sets {key}, a variable of LLNL's Caliper that caliper-rs lacks; going on without it"
        ));
    }
}

#[unsafe(no_mangle)]
extern "C" fn cali_config_preset(key: CText, value: CText) {
    cali_config_set(key, value);
}

// The library starts when it is loaded.

#[unsafe(no_mangle)]
extern "C" fn cali_init() {}

#[unsafe(no_mangle)]
extern "C" fn cali_mpi_init() {}

#[unsafe(no_mangle)]
extern "C" fn cali_is_initialized() -> c_int {
    1
}

/// The release of Caliper whose interface this is, as in `caliper-config.h`.
#[unsafe(no_mangle)]
extern "C" fn cali_caliper_version() -> *const c_char {
    c"2.15.0".as_ptr()
}
