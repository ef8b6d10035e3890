//! One line of `perf script`.
//!
//! `-F` chooses the fields, but their order is fixed: command, process and thread, processor, time,
//! period, event, and then address, symbol and binary. With call graphs, those three follow on lines
//! of their own. Nothing names the fields, and a command may hold spaces and digits, so a field is
//! known by its punctuation or by the width to which perf pads it.

/// The least widths, with the space before the field.
const THREAD_WIDTH: usize = 6;
const PERIOD_WIDTH: usize = 10;
const ADDRESS_WIDTH: usize = 17;

#[derive(Debug, Default, PartialEq)]
pub struct Sample<'a> {
    pub command: &'a str,
    /// `tid` or `pid/tid`.
    pub thread: &'a str,
    pub seconds: Option<f64>,
    pub period: Option<f64>,
    pub event: &'a str,
    pub frame: Option<Frame<'a>>,
}

#[derive(Debug, PartialEq)]
pub struct Frame<'a> {
    /// Empty if perf does not know it.
    pub symbol: &'a str,
    pub binary: &'a str,
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    end: usize,
    /// With the spaces before it.
    width: usize,
}

fn words(line: &str) -> Vec<Word<'_>> {
    let (mut words, mut start, mut last_end) = (Vec::new(), 0, 0);
    for text in line.split([' ', '\t']) {
        let end = start + text.len();
        if !text.is_empty() {
            let width = end - std::mem::replace(&mut last_end, end);
            words.push(Word { text, end, width });
        }
        start = end + 1;
    }
    words
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_address(text: &str) -> bool {
    (1..=16).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_thread(text: &str) -> bool {
    text.splitn(2, '/').all(|id| is_number(id) || id == "-1")
}

fn is_processor(text: &str) -> bool {
    let inner = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    inner.is_some_and(is_thread)
}

/// What `-F +misc` prints, such as `U` for user mode.
fn is_mode(text: &str) -> bool {
    text.len() <= 3 && text.chars().all(|letter| "KUHGgMESp".contains(letter))
}

fn seconds(text: &str) -> Option<f64> {
    let number = text.strip_suffix(':')?;
    let (whole, fraction) = number.split_once('.')?;
    (is_number(whole) && is_number(fraction)).then(|| number.parse().ok())?
}

/// Takes the last of `words` if it is the wanted field.
fn take<'a>(words: &mut &[Word<'a>], is_wanted: impl Fn(&Word) -> bool) -> Option<&'a str> {
    let (last, rest) = words.split_last().filter(|(last, _)| is_wanted(last))?;
    *words = rest;
    Some(last.text)
}

impl<'a> Sample<'a> {
    pub fn parse(line: &'a str) -> Self {
        let all = words(line);
        let mut sample = Self::default();
        // With `-F +addr`, the address of the data comes first.
        let address = (all.iter()).rposition(|it| is_address(it.text) && it.width >= ADDRESS_WIDTH);
        sample.frame = address.map(|at| Frame::after_address(&line[all[at].end..]));
        let mut words = &all[..address.unwrap_or(all.len())];

        let time = words.iter().position(|it| seconds(it.text).is_some());
        let after_time = time.map_or(0, |at| at + 1);
        if let Some(at) = (after_time..words.len()).find(|&at| words[at].text.ends_with(':')) {
            sample.event = words[at].text.trim_end_matches(':');
            words = &words[..at];
        }
        let period = match time {
            Some(at) => {
                sample.seconds = seconds(words[at].text);
                let next = words.get(at + 1).map(|it| it.text);
                words = &words[..at];
                next.filter(|it| is_number(it))
            }
            None => take(&mut words, |it| {
                is_number(it.text) && it.width >= PERIOD_WIDTH
            }),
        };
        sample.period = period.and_then(|it| it.parse().ok());

        if matches!(words, [.., before, _] if is_thread(before.text) || is_processor(before.text)) {
            take(&mut words, |it| is_mode(it.text));
        }
        take(&mut words, |it| is_processor(it.text));
        let is_padded = |it: &Word| it.width >= THREAD_WIDTH || it.width == it.end;
        let thread = take(&mut words, |it| is_thread(it.text) && is_padded(it));
        sample.thread = thread.unwrap_or_default();
        sample.command = line[..words.last().map_or(0, |it| it.end)].trim();
        sample
    }

    /// Whether the line could be any text. It starts a sample only if frames follow.
    pub fn is_bare(&self) -> bool {
        self.seconds.is_none()
            && self.frame.is_none()
            && (self.period.is_none() || self.event.is_empty())
    }
}

impl<'a> Frame<'a> {
    /// A line of a call graph.
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_start();
        let (address, rest) = line.split_at(line.find(' ').unwrap_or(line.len()));
        is_address(address).then(|| Self::after_address(rest))
    }

    /// ` spin+0x12 (/usr/bin/work)`. Both a symbol and a path may hold spaces and brackets.
    fn after_address(text: &'a str) -> Self {
        let text = text.trim_end();
        let of_path = text.find(" (/").or_else(|| text.find(" (["));
        let open = of_path.or_else(|| text.rfind(" (").filter(|_| text.ends_with(')')));
        let (symbol, binary) = open.map_or((text, ""), |at| (&text[..at], &text[at + 2..]));
        let binary = binary.rsplit_once(')').map_or(binary, |(path, _)| path);
        let with_offset = symbol.rsplit_once("+0x").filter(|it| is_address(it.1));
        let symbol = with_offset.map_or(symbol, |(name, _)| name).trim();
        Self {
            symbol: if symbol == "[unknown]" { "" } else { symbol },
            binary: binary.trim_end_matches(" (deleted)"),
        }
    }
}

/// What `-F +srcline` adds after a frame: `  work.c:7`, or `  libc.so.6[2724a]` without a line.
pub fn is_source_line(line: &str) -> bool {
    let Some(text) = line.strip_prefix("  ").filter(|it| !it.starts_with(' ')) else {
        return false;
    };
    let text = text.trim_end().trim_end_matches(" (inlined)");
    let has_line = text.rsplit_once(':').is_some_and(|it| is_number(it.1));
    (has_line && !text.contains(": ")) || (text.ends_with(']') && !text.contains(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_found_whichever_were_chosen() {
        let spin = "     561b520fe17b spin+0x12 (/w/work)";
        for (start, command, thread, period, event) in [
            (
                "     my worker 2 26169  2483.785492:    5000000 cpu-clock:ppp: ",
                "my worker 2",
                "26169",
                Some(5e6),
                "cpu-clock:ppp",
            ),
            ("     my worker 2 ", "my worker 2", "", None, ""),
            (
                "              dd   812/813      5000000 ",
                "dd",
                "812/813",
                Some(5e6),
                "",
            ),
            ("   5000000 ", "", "", Some(5e6), ""),
            (
                "  812 [001] U      2483.785492311: cycles: ",
                "",
                "812",
                None,
                "cycles",
            ),
            (
                "     kworker/0:1    -1 [000]  1.5: sched:sched_switch: prev_pid=7 a: b ",
                "kworker/0:1",
                "-1",
                None,
                "sched:sched_switch",
            ),
            (
                "            work 26169          1 page-faults:     7ffe0000a000",
                "work",
                "26169",
                Some(1.0),
                "page-faults",
            ),
            ("", "", "", None, ""),
        ] {
            let line = format!("{start}{spin}");
            let sample = Sample::parse(&line);
            let found = (sample.command, sample.thread, sample.period, sample.event);
            assert_eq!(found, (command, thread, period, event), "{line}");
            let (symbol, binary) = ("spin", "/w/work");
            assert_eq!(sample.frame, Some(Frame { symbol, binary }), "{line}");
        }
    }

    #[test]
    fn symbols_and_paths_keep_their_spaces_and_brackets() {
        for (line, symbol, binary) in [
            (
                "\t 11a7 f<void (int)>::operator()+0xd (/my (2)/a b)",
                "f<void (int)>::operator()",
                "/my (2)/a b",
            ),
            ("\t 11a7 <T as Trait>::run", "<T as Trait>::run", ""),
            ("\t 11a7 start+0x84 (inlined)", "start", "inlined"),
            ("\t 11a7 [unknown] (/tmp/old (deleted))", "", "/tmp/old"),
            (
                "\tffffffff816729de ([kernel.kallsyms])",
                "",
                "[kernel.kallsyms]",
            ),
        ] {
            assert_eq!(Frame::parse(line), Some(Frame { symbol, binary }));
        }
    }
}
