//! The functions of libraries that count as I/O.

/// The C library's functions for files and sockets.
#[rustfmt::skip]
const IO: &[&str] = &[
    "read", "pread", "readv", "preadv", "write", "pwrite", "writev", "pwritev", "open", "openat",
    "close", "lseek", "stat", "fstat", "statx", "fsync", "fdatasync", "msync", "sync", "ftruncate",
    "fallocate", "flock", "rename", "unlink", "unlinkat", "mkdir", "getdents", "sendfile",
    "copy_file_range", "splice", "connect", "send", "sendto", "sendmsg", "recv", "recvfrom",
    "recvmsg", "io_getevents", "io_uring_enter",
];

#[rustfmt::skip]
const STDIO: &[&str] = &[
    "printf", "vprintf", "fprintf", "vfprintf", "dprintf", "puts", "fputs", "putc", "fputc",
    "putchar", "fwrite", "scanf", "fscanf", "vfscanf", "getc", "fgetc", "getchar", "fgets",
    "getline", "getdelim", "fread", "fopen", "freopen", "fclose", "fflush", "fseek", "fseeko",
    "rewind", "overflow", "uflow",
];

/// How the names begin in C++, and in the runtimes of gfortran, ifort and flang.
#[rustfmt::skip]
const STREAMS: &[&str] = &[
    "std::ostream::", "std::istream::", "std::basic_ostream", "std::basic_istream",
    "std::__ostream_insert", "std::endl", "std::getline", "std::basic_filebuf",
    "std::basic_ofstream", "std::basic_ifstream", "std::basic_fstream", "_gfortran_st_",
    "_gfortran_transfer_", "_gfortran_flush", "for_write_seq", "for_read_seq", "for_write_dir",
    "for_read_dir", "for_open", "for_close", "_FortranAio",
];

pub fn is_io_function(name: &str) -> bool {
    IO.contains(&name.trim_end_matches("64"))
}

/// Whether the function, which a program has called, reads or writes a buffered file.
pub fn is_stream_function(name: &str) -> bool {
    let c_name = (["__isoc99_", "__isoc23_", "_IO_", "__"].iter())
        .fold(name, |name, prefix| name.trim_start_matches(prefix));
    let c_name = (["_chk", "_unlocked", "64"].iter())
        .fold(c_name, |name, suffix| name.trim_end_matches(suffix));
    STDIO.contains(&c_name) || STREAMS.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the function shows that a stream is one in memory.
pub fn is_string_stream(name: &str) -> bool {
    name.contains("stringbuf") || name.contains("stringstream") || name.contains("internal_unit")
}

#[cfg(test)]
mod tests {
    use super::is_stream_function;

    #[test]
    fn files_are_told_from_strings() {
        for name in [
            "__fprintf_chk",
            "fwrite_unlocked",
            "std::ostream::flush",
            "_gfortran_st_write",
        ] {
            assert!(is_stream_function(name), "{name}");
        }
        for name in [
            "snprintf",
            "__isoc99_sscanf",
            "std::sort",
            "_gfortran_string_trim",
            "_gfortran_stop_string",
        ] {
            assert!(!is_stream_function(name), "{name}");
        }
    }
}
