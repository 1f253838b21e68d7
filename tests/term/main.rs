//! The terminal layer, through its public interface.

mod canvas;
mod history;
mod input;
mod oracle;
mod properties;
mod protocol;
mod screen;
mod view;

use cuebar::term::{Area, Canvas, Input, InputParser, Pen, Size, Terminal, View};

fn terminal(cols: u16, rows: u16, output: &str) -> Terminal {
    let mut terminal = Terminal::new(Size { cols, rows }, 1000);
    terminal.feed(output.as_bytes());
    terminal
}

fn pen(terminal: &Terminal, x: u16, y: u16) -> Pen {
    terminal.cell(x, y).unwrap().pen.clone()
}

/// `line 0` and so on, each ended.
fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|n| format!("line {n}\r\n")).collect()
}

fn split(bytes: &[u8]) -> Vec<Input> {
    let mut input_parser = InputParser::default();
    [input_parser.feed(bytes), input_parser.flush()].concat()
}

fn whole(size: Size) -> Area {
    Area {
        x: 0,
        y: 0,
        cols: size.cols,
        rows: size.rows,
    }
}

/// The update for a canvas that shows nothing but this pane.
fn draw(canvas: &mut Canvas, pane: &Terminal, view: &View, since: Option<u64>) -> String {
    let cursor = canvas.blit(pane, view, whole(pane.size()), &[], since);
    let mut out = Vec::new();
    canvas.finish(cursor, &pane.modes(), &mut out);
    String::from_utf8(out).unwrap()
}
