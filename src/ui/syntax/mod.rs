//! A small line-based syntax highlighter. Languages come from a static table, so nothing is loaded.
//! A line can be highlighted without the rest of its file, which diffs and replies need.

mod languages;

use std::ops::Range;

use languages::{LANGUAGES, Language};

/// The category of a piece of code. `ThemeStyles::syntax` maps it to a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Plain,
    Keyword,
    /// The name of a type or a function, or a key in a data file.
    Name,
    String,
    Constant,
    Comment,
}

/// Words that are highlighted as constants in every language.
const LITERAL_WORDS: [&str; 9] = [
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

/// Highlights consecutive lines of one piece of code. The default value highlights nothing.
#[derive(Clone, Copy, Default)]
pub struct Highlighter {
    language: Option<&'static Language>,
    /// The kind and the closing delimiter of a comment or string that an earlier line left open.
    unclosed: Option<(TokenKind, &'static str)>,
}

impl Highlighter {
    /// Creates a highlighter from a language name or file extension, as found on a Markdown code
    /// fence.
    pub fn for_language(name: &str) -> Self {
        let has_name = |language: &&Language| {
            let mut names = language.names.split(' ');
            names.any(|known| known.eq_ignore_ascii_case(name))
        };
        Self {
            language: LANGUAGES.iter().find(has_name),
            unclosed: None,
        }
    }

    pub fn for_path(path: &str) -> Self {
        Self::for_language(path.rsplit(['/', '.']).next().unwrap_or(path))
    }

    /// Splits the next line into tokens. Their byte ranges cover the whole line, in order.
    pub fn highlight_line(&mut self, text: &str) -> Vec<(Range<usize>, TokenKind)> {
        let Some(language) = self.language else {
            return vec![(0..text.len(), TokenKind::Plain)];
        };
        let mut tokens: Vec<(Range<usize>, TokenKind)> = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let (length, token) = self.next_token(language, &text[..at], &text[at..]);
            match tokens.last_mut() {
                Some((range, last)) if *last == token => range.end += length,
                _ => tokens.push((at..at + length, token)),
            }
            at += length;
        }
        tokens
    }

    /// Returns the length and the kind of the token at the start of `rest`.
    fn next_token(&mut self, language: &Language, before: &str, rest: &str) -> (usize, TokenKind) {
        if let Some((token, close)) = self.unclosed {
            let end = find_end(rest, close, token == TokenKind::String);
            if end.is_some() {
                self.unclosed = None;
            }
            return (end.unwrap_or(rest.len()), token);
        }
        let mut blocks = language.blocks.iter();
        if let Some(&(open, close, token)) = blocks.find(|block| rest.starts_with(block.0)) {
            self.unclosed = Some((token, close));
            return (open.len(), token);
        }
        let follows_space = before.chars().next_back().is_none_or(char::is_whitespace);
        let opens = |mark: &&str| rest.starts_with(mark) && (follows_space || *mark != "#");
        // A diff hunk can start inside a block comment. A leading `*` is the only sign of that.
        let is_margin = (rest.starts_with("* ") || rest.starts_with("*/") || rest == "*")
            && language.blocks.iter().any(|block| block.0 == "/*")
            && before.len() % 2 == 1
            && before.trim_start().is_empty();
        if is_margin || language.line_comments.iter().any(opens) {
            return (rest.len(), TokenKind::Comment);
        }
        let first = rest.chars().next().unwrap_or(' ');
        if language.quotes.contains(first) {
            if let Some(end) = find_end(&rest[1..], &rest[..1], true) {
                return (end + 1, TokenKind::String);
            }
        } else if first == '\'' {
            // In languages where `'` does not delimit strings, it starts a character or a lifetime.
            let is_char_literal = |end: &usize| rest[1..].starts_with('\\') || *end <= 2;
            let near = &rest[1..rest.floor_char_boundary(12)];
            if let Some(end) = find_end(near, "'", true).filter(is_char_literal) {
                return (end + 1, TokenKind::String);
            }
        }
        if !is_word_char(first) {
            return (first.len_utf8(), TokenKind::Plain);
        }
        let (word, after) = rest.split_at(rest.find(|c| !is_word_char(c)).unwrap_or(rest.len()));
        (word.len(), classify_word(language, word, before, after))
    }
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Returns the byte offset just after the first `close` in `text`, skipping escaped ones if
/// `has_escapes`.
fn find_end(text: &str, close: &str, has_escapes: bool) -> Option<usize> {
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

fn classify_word(language: &Language, word: &str, before: &str, after: &str) -> TokenKind {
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
    if word.starts_with(|c: char| c.is_ascii_digit()) || LITERAL_WORDS.contains(&word) {
        TokenKind::Constant
    } else if !before.ends_with('.') && language.keywords.split(' ').any(is_keyword) {
        TokenKind::Keyword
    } else if is_name {
        TokenKind::Name
    } else {
        TokenKind::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::TokenKind::*;
    use super::{Highlighter, TokenKind};

    fn coloured<'a>(syntax: &mut Highlighter, line: &'a str) -> Vec<(&'a str, TokenKind)> {
        let tokens = syntax.highlight_line(line).into_iter();
        let tokens = tokens.map(|(range, token)| (&line[range], token));
        tokens.filter(|piece| piece.1 != Plain).collect()
    }

    #[test]
    fn a_lifetime_is_no_string_and_a_string_holds_no_comment() {
        let line = r#"fn f<'a>(s: &'a str) { g("// \"", 'x', 42) } // end"#;
        assert_eq!(
            coloured(&mut Highlighter::for_path("src/a.RS"), line),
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
        let syntax = &mut Highlighter::for_language("python");
        syntax.highlight_line("x = \"\"\"one");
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
            let mut syntax = Highlighter::for_language(language.names.split(' ').next().unwrap());
            for _ in 0..100 {
                let line: std::string::String =
                    (0..12).map(|_| random.choice(parts).unwrap()).collect();
                let tokens = syntax.highlight_line(&line).into_iter();
                let again: std::string::String = tokens.map(|piece| &line[piece.0]).collect();
                assert_eq!(again, line);
            }
        }
    }
}
