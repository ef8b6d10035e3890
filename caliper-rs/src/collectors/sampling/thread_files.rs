//! Reads what `/proc` has on our threads. Finding a file there costs more than reading it, so the
//! background thread keeps them open.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use foldhash::HashMap;

use crate::os::threads::leave_programs_descriptors;

pub const FOLDER: &str = "/proc/self/task";
/// Well below the usual limit on descriptors. Further files are opened for each read.
const MAX_OPEN: usize = 256;

thread_local! {
    /// Only a thread with a table of descriptors of its own has any.
    static OPEN: RefCell<Option<Open>> = const { RefCell::new(None) };
}

struct Open {
    folder: File,
    files: HashMap<(u32, &'static str), File>,
}

/// For the background thread, which loses all descriptors that it has.
pub fn keep_open() {
    if leave_programs_descriptors() {
        OPEN.set(File::open(FOLDER).ok().map(|folder| Open {
            folder,
            files: HashMap::default(),
        }));
    }
}

/// Once threads have ended, since others may get their numbers.
pub fn close_files() {
    OPEN.with_borrow_mut(|open| open.iter_mut().for_each(|it| it.files.clear()));
}

pub fn count_threads() -> Option<usize> {
    let folder = OPEN.with_borrow(|open| match open {
        Some(open) => open.folder.metadata(),
        None => fs::metadata(FOLDER),
    });
    // A folder has two links, and one for each folder in it.
    (folder.ok()?.nlink() as usize).checked_sub(2)
}

pub fn read(thread: u32, name: &'static str) -> io::Result<Vec<u8>> {
    OPEN.with_borrow_mut(|open| {
        let kept = open
            .as_mut()
            .and_then(|it| it.files.remove(&(thread, name)));
        let file = kept.map_or_else(|| File::open(format!("{FOLDER}/{thread}/{name}")), Ok)?;
        let text = read_anew(&file)?;
        if let Some(open) = open.as_mut().filter(|it| it.files.len() < MAX_OPEN) {
            open.files.insert((thread, name), file);
        }
        Ok(text)
    })
}

/// The kernel writes the text again for each read from the start.
fn read_anew(file: &File) -> io::Result<Vec<u8>> {
    let mut text = vec![0; 2048];
    loop {
        let length = file.read_at(&mut text, 0)?;
        if length < text.len() {
            text.truncate(length);
            return Ok(text);
        }
        text.resize(2 * length, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::threads::system_thread_id;

    #[test]
    fn a_file_that_stays_open_gives_the_text_of_each_moment() {
        let watcher = std::thread::spawn(|| {
            keep_open();
            let (thread, own) = (system_thread_id(), "/proc/thread-self/comm");
            ["first", "second"].map(|name| {
                fs::write(own, name).unwrap();
                String::from_utf8(read(thread, "comm").unwrap()).unwrap()
            })
        });
        assert_eq!(watcher.join().unwrap(), ["first\n", "second\n"]);
    }

    #[test]
    fn a_text_of_any_length_is_read_whole() {
        let file = tempfile::tempfile().unwrap();
        for length in [0, 2047, 2048, 9000] {
            file.set_len(length).unwrap();
            assert_eq!(read_anew(&file).unwrap().len() as u64, length);
        }
    }
}
