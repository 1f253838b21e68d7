//! Colours code line by line. A language is a row of a static table, so nothing is loaded, and a
//! line can be coloured without the file around it, as a diff or a reply needs.

mod languages;

use std::ops::Range;

use languages::{LANGUAGES, Language};

/// `Styles::code` gives each its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Plain,
    Keyword,
    /// Of a type, a function or a key.
    Name,
    String,
    Constant,
    Comment,
}

const CONSTANTS: [&str; 9] = [
    "true",
    "false",
    "null",
    "nil",
    "None",
    "True",
    "False",
    "NULL",
    "undefined",
];

/// Takes the lines of one piece of code in order. The default one colours nothing.
#[derive(Clone, Copy, Default)]
pub struct Syntax {
    language: Option<&'static Language>,
    /// The comment or string that an earlier line left open, and what ends it.
    open: Option<(Token, &'static str)>,
}

impl Syntax {
    /// By a language's name or its files' ending, as a Markdown fence gives it.
    pub fn named(name: &str) -> Self {
        let is_it = |language: &&Language| {
            let mut names = language.names.split(' ');
            names.any(|known| known.eq_ignore_ascii_case(name))
        };
        Self {
            language: LANGUAGES.iter().find(is_it),
            open: None,
        }
    }

    pub fn for_path(path: &str) -> Self {
        Self::named(path.rsplit(['/', '.']).next().unwrap_or(path))
    }

    /// The pieces of the next line, as ranges of bytes that cover it in order.
    pub fn line(&mut self, text: &str) -> Vec<(Range<usize>, Token)> {
        let Some(language) = self.language else {
            return vec![(0..text.len(), Token::Plain)];
        };
        let mut pieces: Vec<(Range<usize>, Token)> = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let (length, token) = self.piece(language, &text[..at], &text[at..]);
            match pieces.last_mut() {
                Some((range, last)) if *last == token => range.end += length,
                _ => pieces.push((at..at + length, token)),
            }
            at += length;
        }
        pieces
    }

    /// The length and kind of what `rest` begins with.
    fn piece(&mut self, language: &Language, before: &str, rest: &str) -> (usize, Token) {
        if let Some((token, close)) = self.open {
            let end = end_of(rest, close, token == Token::String);
            if end.is_some() {
                self.open = None;
            }
            return (end.unwrap_or(rest.len()), token);
        }
        let mut blocks = language.blocks.iter();
        if let Some(&(open, close, token)) = blocks.find(|block| rest.starts_with(block.0)) {
            self.open = Some((token, close));
            return (open.len(), token);
        }
        let follows_space = before.chars().next_back().is_none_or(char::is_whitespace);
        let opens = |mark: &&str| rest.starts_with(mark) && (follows_space || *mark != "#");
        // A hunk may begin inside a block comment, which its margin of stars gives away.
        let is_margin = (rest.starts_with("* ") || rest.starts_with("*/") || rest == "*")
            && language.blocks.iter().any(|block| block.0 == "/*")
            && before.len() % 2 == 1
            && before.trim_start().is_empty();
        if is_margin || language.comments.iter().any(opens) {
            return (rest.len(), Token::Comment);
        }
        let first = rest.chars().next().unwrap_or(' ');
        if language.quotes.contains(first) {
            if let Some(end) = end_of(&rest[1..], &rest[..1], true) {
                return (end + 1, Token::String);
            }
        } else if first == '\'' {
            // Where this quote makes no string, it holds one character, or begins a lifetime.
            let is_one = |end: &usize| rest[1..].starts_with('\\') || *end <= 2;
            let near = &rest[1..rest.floor_char_boundary(12)];
            if let Some(end) = end_of(near, "'", true).filter(is_one) {
                return (end + 1, Token::String);
            }
        }
        if !is_in_word(first) {
            return (first.len_utf8(), Token::Plain);
        }
        let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
        (word.len(), kind_of(language, word, before, after))
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where `close` first ends in `text`.
fn end_of(text: &str, close: &str, has_escapes: bool) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((at, c)) = characters.next() {
        if text[at..].starts_with(close) {
            return Some(at + close.len());
        }
        if has_escapes && c == '\\' {
            characters.next();
        }
    }
    None
}

fn kind_of(language: &Language, word: &str, before: &str, after: &str) -> Token {
    let is_keyword = |known: &str| match language.ignores_case {
        true => known.eq_ignore_ascii_case(word),
        false => known == word,
    };
    let is_name = if language.keywords.is_empty() {
        before.ends_with(['<', '/']) && language.names.starts_with("html")
            || after.trim_start().starts_with([':', '='])
    } else {
        after.starts_with('(') || word.starts_with(char::is_uppercase)
    };
    if word.starts_with(|c: char| c.is_ascii_digit()) || CONSTANTS.contains(&word) {
        Token::Constant
    } else if !before.ends_with('.') && language.keywords.split(' ').any(is_keyword) {
        Token::Keyword
    } else if is_name {
        Token::Name
    } else {
        Token::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::{Syntax, Token};

    fn coloured<'a>(syntax: &mut Syntax, line: &'a str) -> Vec<(&'a str, Token)> {
        let pieces = syntax.line(line).into_iter();
        let pieces = pieces.map(|(range, token)| (&line[range], token));
        pieces.filter(|piece| piece.1 != Plain).collect()
    }

    #[test]
    fn a_lifetime_is_no_string_and_a_string_holds_no_comment() {
        let line = r#"fn f<'a>(s: &'a str) { g("// \"", 'x', 42) } // end"#;
        assert_eq!(
            coloured(&mut Syntax::for_path("src/a.RS"), line),
            [
                ("fn", Keyword),
                ("g", Name),
                (r#""// \"""#, String),
                ("'x'", String),
                ("42", Constant),
                ("// end", Comment)
            ]
        );
    }

    #[test]
    fn a_long_string_goes_on_in_the_next_line() {
        let syntax = &mut Syntax::named("python");
        syntax.line("x = \"\"\"one");
        assert_eq!(
            coloured(syntax, "if\"\"\" if"),
            [("if\"\"\"", String), ("if", Keyword)]
        );
    }

    #[test]
    fn the_pieces_cover_any_line() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = [
            "'", "\"", "\\", "/*", "*/", "é", "界", " ", "#", "a", "`", "<!--", "1",
        ];
        for language in super::LANGUAGES {
            let mut syntax = Syntax::named(language.names.split(' ').next().unwrap());
            for _ in 0..100 {
                let line: std::string::String =
                    (0..12).map(|_| random.choice(parts).unwrap()).collect();
                let pieces = syntax.line(&line).into_iter();
                let again: std::string::String = pieces.map(|piece| &line[piece.0]).collect();
                assert_eq!(again, line);
            }
        }
    }
}
