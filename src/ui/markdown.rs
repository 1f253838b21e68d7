//! Lays Markdown out as rows of styled text.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::syntax::{Highlighter, TokenKind};
use super::text::one_line;

const PARSER_OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_STRIKETHROUGH);

/// The style of a span of text, independent of the theme.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TextStyle {
    pub bold: bool,
    pub italic: bool,
    /// The syntax colour to use. `None` is the default text colour.
    pub token: Option<TokenKind>,
}

/// One screen row of text, with its styles.
#[derive(Default)]
pub struct StyledRow {
    pub text: String,
    /// The style runs: each applies from its byte offset in `text` until the next one.
    pub styles: Vec<(usize, TextStyle)>,
    /// The index of the code block that the row belongs to, if any.
    pub block: Option<usize>,
}

/// Text that has been styled and wrapped to a fixed width.
#[derive(Default)]
pub struct StyledText {
    pub rows: Vec<StyledRow>,
    block_count: usize,
}

const fn token_style(token: TokenKind) -> TextStyle {
    TextStyle {
        bold: false,
        italic: false,
        token: Some(token),
    }
}

/// Parses Markdown and wraps it to `columns`.
pub fn lay_out(markdown: &str, columns: u16) -> StyledText {
    let mut writer = LayoutWriter::new(columns);
    let mut consumed = 0;
    for (event, range) in Parser::new_ext(markdown, PARSER_OPTIONS).into_offset_iter() {
        let (from, to) = match event {
            Event::Start(_) => (range.start, range.start),
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => (range.end, range.end),
            Event::End(_) => (consumed, range.end),
            _ => (range.start, range.end),
        };
        writer.write_link_definitions(markdown.get(consumed..from).unwrap_or_default());
        consumed = consumed.max(to);
        writer.handle_event(event);
    }
    writer.write_link_definitions(&markdown[consumed..]);
    writer.finish()
}

/// Wraps text without interpreting it as Markdown, for example a program's output.
pub fn lay_out_plain(text: &str, columns: u16) -> StyledText {
    let mut writer = LayoutWriter::new(columns);
    for line in text.lines() {
        writer.write_text(&line.replace('\t', "    "), TextStyle::default());
        writer.end_row();
    }
    writer.finish()
}

/// Builds a [`StyledText`] from the Markdown parser's events.
#[derive(Default)]
struct LayoutWriter {
    output: StyledText,
    columns: usize,
    /// The row being built.
    row: StyledRow,
    row_width: usize,
    style: TextStyle,
    /// The prefix that each open list item and block quote adds to every row.
    margins: Vec<String>,
    /// The next item number of each open list, or `None` for a bulleted list.
    lists: Vec<Option<u64>>,
    /// The URLs of the open links.
    links: Vec<String>,
    /// The language and the text so far of the open code block.
    code: Option<(String, String)>,
    /// The cells so far of the open table, row by row.
    table: Option<Vec<Vec<String>>>,
}

impl LayoutWriter {
    fn new(columns: u16) -> Self {
        Self {
            columns: usize::from(columns).max(8),
            ..Self::default()
        }
    }

    fn finish(mut self) -> StyledText {
        self.end_row();
        self.output
            .rows
            .pop_if(|row| row.text.is_empty() && row.block.is_none());
        self.output
    }

    /// Writes source text that the parser skipped as a link definition. Agents write findings such
    /// as `[P1]: src/tax.rs:12`, which must stay visible.
    fn write_link_definitions(&mut self, skipped: &str) {
        if !skipped.contains("]:") {
            return;
        }
        let Some(start) = skipped.find('[') else {
            return;
        };
        for line in skipped[start..]
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            self.write_words(line, self.style);
            self.end_row();
        }
        if self.margins.is_empty() {
            self.blank_row();
        }
    }

    fn handle_event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start_tag(tag),
            Event::End(tag) => self.end_tag(tag),
            Event::Text(text) if let Some((_, code)) = &mut self.code => code.push_str(&text),
            Event::Text(text) | Event::InlineHtml(text) => self.write_words(&text, self.style),
            Event::Code(text) => self.write_words(
                &text,
                TextStyle {
                    token: Some(TokenKind::Name),
                    ..self.style
                },
            ),
            Event::Html(text) => {
                self.write_words(text.trim_end(), self.style);
                self.end_row();
            }
            // Markdown would join these lines, but agents expect their line breaks to show.
            Event::SoftBreak | Event::HardBreak => self.end_row(),
            Event::TaskListMarker(is_done) => {
                self.write_words(if is_done { "☑ " } else { "☐ " }, self.style)
            }
            Event::Rule => {
                self.write_words(
                    &"─".repeat(self.columns / 2),
                    token_style(TokenKind::Comment),
                );
                self.blank_row();
            }
            _ => {}
        }
    }

    fn start_tag(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => {
                self.style = TextStyle {
                    bold: true,
                    ..token_style(TokenKind::Keyword)
                }
            }
            Tag::Strong => self.style.bold = true,
            Tag::Strikethrough => self.style.token = Some(TokenKind::Comment),
            Tag::Emphasis => self.style.italic = true,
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
                self.write_text(&bullet, token_style(TokenKind::Comment));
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

    fn end_tag(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Heading(_) => {
                self.style = TextStyle::default();
                self.blank_row();
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.blank_row(),
            TagEnd::Strong => self.style.bold = false,
            TagEnd::Strikethrough => self.style.token = None,
            TagEnd::Emphasis => self.style.italic = false,
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_row();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.blank_row();
                }
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self
                    .links
                    .pop()
                    .filter(|address| !self.row.text.ends_with(address))
                {
                    self.write_words(&format!(" ({address})"), token_style(TokenKind::Comment));
                }
            }
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    /// Writes the finished code block with syntax colours, under a row that names its language.
    fn end_code(&mut self) {
        let Some((language, code)) = self.code.take() else {
            return;
        };
        self.end_row();
        let (first, language) = (
            self.output.rows.len(),
            language.split([' ', ',']).next().unwrap_or_default(),
        );
        let mut syntax = Highlighter::for_language(language);
        self.write_text(
            &one_line(if language.is_empty() {
                "code"
            } else {
                language
            }),
            token_style(TokenKind::Comment),
        );
        self.end_row();
        for line in code.lines() {
            let line = line.replace('\t', "    ");
            self.write_text("", TextStyle::default());
            for (range, token) in syntax.highlight_line(&line) {
                self.write_text(&line[range], token_style(token));
            }
            self.end_row();
        }
        for row in &mut self.output.rows[first..] {
            row.block = Some(self.output.block_count);
        }
        self.output.block_count += 1;
        self.blank_row();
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
            return self.write_table_as_list(&table);
        }
        for (number, row) in table.iter().enumerate() {
            for (column, cell) in row.iter().enumerate() {
                self.write_words(
                    if column > 0 { " │ " } else { "" },
                    token_style(TokenKind::Comment),
                );
                let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                self.write_words(
                    &format!("{cell}{padding}"),
                    TextStyle {
                        bold: number == 0,
                        ..TextStyle::default()
                    },
                );
            }
            self.end_row();
        }
        self.blank_row();
    }

    /// Writes a table that is too wide as one "heading: value" line for each cell.
    fn write_table_as_list(&mut self, table: &[Vec<String>]) {
        for row in table.iter().skip(1) {
            for (heading, cell) in table[0].iter().zip(row) {
                self.write_words(
                    &format!("{heading}: "),
                    TextStyle {
                        bold: true,
                        ..TextStyle::default()
                    },
                );
                self.write_words(cell, TextStyle::default());
                self.end_row();
            }
            self.blank_row();
        }
    }

    /// Writes text and wraps it at spaces. Inside a table, it appends to the current cell instead.
    fn write_words(&mut self, text: &str, style: TextStyle) {
        if let Some(cell) = self
            .table
            .as_mut()
            .and_then(|table| table.last_mut()?.last_mut())
        {
            return cell.push_str(text);
        }
        for word in text.split_inclusive(' ') {
            let needed = word.trim_end().width();
            if self.row_width + needed > self.columns && needed <= self.columns / 2 {
                self.end_row();
            }
            self.write_text(word, style);
        }
    }

    /// Writes text and wraps it at any character where the row is full.
    fn write_text(&mut self, text: &str, style: TextStyle) {
        self.begin_row(style);
        for grapheme in text.graphemes(true) {
            let shown = one_line(grapheme);
            if self.row_width + shown.width() > self.columns {
                if grapheme == " " {
                    continue;
                }
                self.end_row();
                self.begin_row(style);
            }
            self.row.text.push_str(&shown);
            self.row_width += shown.width();
        }
    }

    /// Writes the margins if the row is new, and switches to `style`.
    fn begin_row(&mut self, style: TextStyle) {
        if self.row.styles.is_empty() {
            self.row.text = self
                .margins
                .iter()
                .flat_map(|margin| margin.chars())
                .take(self.columns / 2)
                .collect();
            self.row.styles.push((0, token_style(TokenKind::Comment)));
            self.row_width = self.row.text.width();
        }
        if self.row.styles.last().is_none_or(|last| last.1 != style) {
            self.row.styles.push((self.row.text.len(), style));
        }
    }

    fn end_row(&mut self) {
        self.row_width = 0;
        if !self.row.styles.is_empty() {
            self.output.rows.push(std::mem::take(&mut self.row));
        }
    }

    /// Ends the row and adds a blank one, except at the start or after another blank row.
    fn blank_row(&mut self) {
        self.end_row();
        if self
            .output
            .rows
            .last()
            .is_some_and(|row| !row.styles.is_empty())
        {
            self.output.rows.push(StyledRow::default());
        }
    }
}

/// Returns the source text of each code block, without wrapping or styling.
pub fn code_blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for event in Parser::new_ext(markdown, PARSER_OPTIONS) {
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
