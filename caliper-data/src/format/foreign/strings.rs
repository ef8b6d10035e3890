use foldhash::HashMap;

/// Texts by number.
#[derive(Default)]
pub struct Strings {
    pub list: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Strings {
    pub fn number(&mut self, text: &str) -> usize {
        if let Some(&number) = self.numbers.get(text) {
            return number;
        }
        self.numbers.insert(text.to_owned(), self.list.len());
        self.list.push(text.to_owned());
        self.list.len() - 1
    }
}
