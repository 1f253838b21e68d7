//! Lays Markdown out as rows of styled text.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::syntax::{Syntax, Token};
use super::text::one_line;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_STRIKETHROUGH);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Ink {
    pub bold: bool,
    pub italic: bool,
    pub token: Option<Token>,
}

#[derive(Default)]
pub struct Row {
    pub text: String,
    /// Each ink holds from its offset in `text` on.
    pub inks: Vec<(usize, Ink)>,
    /// The number of the code block that it is part of.
    pub block: Option<usize>,
}

#[derive(Default)]
pub struct Page {
    pub rows: Vec<Row>,
    blocks: usize,
}

const fn coloured(token: Token) -> Ink {
    Ink {
        bold: false,
        italic: false,
        token: Some(token),
    }
}

pub fn lay_out(markdown: &str, columns: u16) -> Page {
    let mut writer = Writer::new(columns);
    let mut taken = 0;
    for (event, range) in Parser::new_ext(markdown, OPTIONS).into_offset_iter() {
        let (from, to) = match event {
            Event::Start(_) => (range.start, range.start),
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => (range.end, range.end),
            Event::End(_) => (taken, range.end),
            _ => (range.start, range.end),
        };
        writer.definitions(markdown.get(taken..from).unwrap_or_default());
        taken = taken.max(to);
        writer.take(event);
    }
    writer.definitions(&markdown[taken..]);
    writer.finish()
}

/// Text that is no Markdown, such as a program's output.
pub fn verbatim(text: &str, columns: u16) -> Page {
    let mut writer = Writer::new(columns);
    for line in text.lines() {
        writer.put(&line.replace('\t', "    "), Ink::default());
        writer.end_row();
    }
    writer.finish()
}

#[derive(Default)]
struct Writer {
    page: Page,
    columns: usize,
    row: Row,
    used: usize,
    ink: Ink,
    /// What starts each row, for every list and quote that is open.
    margins: Vec<String>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    /// The language and the text of the code block that is open.
    code: Option<(String, String)>,
    table: Option<Vec<Vec<String>>>,
}

impl Writer {
    fn new(columns: u16) -> Self {
        Self {
            columns: usize::from(columns).max(8),
            ..Self::default()
        }
    }

    fn finish(mut self) -> Page {
        self.end_row();
        self.page
            .rows
            .pop_if(|row| row.text.is_empty() && row.block.is_none());
        self.page
    }

    /// The parser passes over `[P1]: src/tax.rs:12` as the definition of a link. A reader must see it.
    fn definitions(&mut self, passed_over: &str) {
        let Some(start) = passed_over.find('[').filter(|_| passed_over.contains("]:")) else {
            return;
        };
        for line in passed_over[start..]
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            self.words(line, self.ink);
            self.end_row();
        }
        if self.margins.is_empty() {
            self.gap();
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) if let Some((_, code)) = &mut self.code => code.push_str(&text),
            Event::Text(text) | Event::InlineHtml(text) => self.words(&text, self.ink),
            Event::Code(text) => self.words(
                &text,
                Ink {
                    token: Some(Token::Name),
                    ..self.ink
                },
            ),
            Event::Html(text) => {
                self.words(text.trim_end(), self.ink);
                self.end_row();
            }
            // Agents mean the line breaks that they write.
            Event::SoftBreak | Event::HardBreak => self.end_row(),
            Event::TaskListMarker(is_done) => {
                self.words(if is_done { "☑ " } else { "☐ " }, self.ink)
            }
            Event::Rule => {
                self.words(&"─".repeat(self.columns / 2), coloured(Token::Comment));
                self.gap();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => {
                self.ink = Ink {
                    bold: true,
                    ..coloured(Token::Keyword)
                }
            }
            Tag::Strong => self.ink.bold = true,
            Tag::Strikethrough => self.ink.token = Some(Token::Comment),
            Tag::Emphasis => self.ink.italic = true,
            Tag::BlockQuote(_) => self.margins.push("│ ".into()),
            Tag::List(first) => {
                self.end_row();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(|next| next.replace((*next)? + 1));
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.put(&bullet, coloured(Token::Comment));
                self.margins.push(" ".repeat(bullet.width()));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.to_string())
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
                self.code = Some((language.to_string(), String::new()))
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow if let Some(table) = &mut self.table => {
                table.push(Vec::new())
            }
            Tag::TableCell if let Some(row) = self.table.as_mut().and_then(|it| it.last_mut()) => {
                row.push(String::new())
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(_) => {
                self.ink = Ink::default();
                self.gap();
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.gap(),
            TagEnd::Strong => self.ink.bold = false,
            TagEnd::Strikethrough => self.ink.token = None,
            TagEnd::Emphasis => self.ink.italic = false,
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_row();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.gap();
                }
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self
                    .links
                    .pop()
                    .filter(|address| !self.row.text.ends_with(address))
                {
                    self.words(&format!(" ({address})"), coloured(Token::Comment));
                }
            }
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    /// Its first row is its heading, which names the language.
    fn end_code(&mut self) {
        let Some((language, code)) = self.code.take() else {
            return;
        };
        self.end_row();
        let (first, language) = (
            self.page.rows.len(),
            language.split([' ', ',']).next().unwrap_or_default(),
        );
        let mut syntax = Syntax::named(language);
        self.put(
            &one_line(if language.is_empty() {
                "code"
            } else {
                language
            }),
            coloured(Token::Comment),
        );
        self.end_row();
        for line in code.lines() {
            let line = line.replace('\t', "    ");
            self.put("", Ink::default());
            for (range, token) in syntax.line(&line) {
                self.put(&line[range], coloured(token));
            }
            self.end_row();
        }
        for row in &mut self.page.rows[first..] {
            row.block = Some(self.page.blocks);
        }
        self.page.blocks += 1;
        self.gap();
    }

    fn end_table(&mut self) {
        let table = self.table.take().unwrap_or_default();
        let widest = |column: usize| {
            table
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.width())
                .max()
        };
        let widths: Vec<usize> = (0..).map_while(widest).collect();
        if widths.iter().map(|width| width + 3).sum::<usize>() > self.columns + 3 {
            return self.list_table(&table);
        }
        for (number, row) in table.iter().enumerate() {
            for (column, cell) in row.iter().enumerate() {
                self.words(
                    if column > 0 { " │ " } else { "" },
                    coloured(Token::Comment),
                );
                let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                self.words(
                    &format!("{cell}{padding}"),
                    Ink {
                        bold: number == 0,
                        ..Ink::default()
                    },
                );
            }
            self.end_row();
        }
        self.gap();
    }

    /// Each row of a table that is too wide becomes a list of its cells, under their headings.
    fn list_table(&mut self, table: &[Vec<String>]) {
        for row in table.iter().skip(1) {
            for (heading, cell) in table[0].iter().zip(row) {
                self.words(
                    &format!("{heading}: "),
                    Ink {
                        bold: true,
                        ..Ink::default()
                    },
                );
                self.words(cell, Ink::default());
                self.end_row();
            }
            self.gap();
        }
    }

    fn words(&mut self, text: &str, ink: Ink) {
        if let Some(cell) = self
            .table
            .as_mut()
            .and_then(|table| table.last_mut()?.last_mut())
        {
            return cell.push_str(text);
        }
        for word in text.split_inclusive(' ') {
            let needed = word.trim_end().width();
            if self.used + needed > self.columns && needed <= self.columns / 2 {
                self.end_row();
            }
            self.put(word, ink);
        }
    }

    /// Breaks the row wherever it is full.
    fn put(&mut self, text: &str, ink: Ink) {
        self.begin_row(ink);
        for grapheme in text.graphemes(true) {
            let shown = one_line(grapheme);
            if self.used + shown.width() > self.columns {
                if grapheme == " " {
                    continue;
                }
                self.end_row();
                self.begin_row(ink);
            }
            self.row.text.push_str(&shown);
            self.used += shown.width();
        }
    }

    fn begin_row(&mut self, ink: Ink) {
        if self.row.inks.is_empty() {
            self.row.text = self
                .margins
                .iter()
                .flat_map(|margin| margin.chars())
                .take(self.columns / 2)
                .collect();
            self.row.inks.push((0, coloured(Token::Comment)));
            self.used = self.row.text.width();
        }
        if self.row.inks.last().is_none_or(|last| last.1 != ink) {
            self.row.inks.push((self.row.text.len(), ink));
        }
    }

    fn end_row(&mut self) {
        self.used = 0;
        if !self.row.inks.is_empty() {
            self.page.rows.push(std::mem::take(&mut self.row));
        }
    }

    fn gap(&mut self) {
        self.end_row();
        if self
            .page
            .rows
            .last()
            .is_some_and(|row| !row.inks.is_empty())
        {
            self.page.rows.push(Row::default());
        }
    }
}

/// Each exactly as it was written.
pub fn code_blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for event in Parser::new_ext(markdown, OPTIONS) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => open = Some(String::new()),
            Event::Text(text) if let Some(code) = &mut open => code.push_str(&text),
            Event::End(TagEnd::CodeBlock) => blocks.extend(
                open.take()
                    .map(|code| code.strip_suffix('\n').unwrap_or(&code).to_owned()),
            ),
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_reads_as_the_definition_of_a_link_is_shown_in_its_place() {
        let text =
            "[P1]: a.rs:4\n\nSee [it](b]:c).\n\n- [P1]: b.rs:3 (off by one)\n- two\n\n[P2]: c.rs";
        let rows = super::lay_out(text, 80).rows;
        let rows: Vec<_> = rows.iter().map(|row| row.text.as_str()).collect();
        assert_eq!(
            rows.join("|"),
            "[P1]: a.rs:4||See it (b]:c).||• [P1]: b.rs:3 (off by one)|• two||[P2]: c.rs"
        );
    }
}
