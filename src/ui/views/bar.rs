//! Draws a pane's three-row bar: its name and state, the buttons, and a horizontal rule that also
//! holds whatever does not fit above.

use ratatui::layout::Rect;

use super::cue_line::CueLine;
use super::{buttons, view_buttons};
use crate::config::Role;
use crate::protocol::{PaneDetails, Status};
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::keys::HistoryKey;
use crate::ui::notices::BarOverflow;
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::panes::format_limit;
use crate::ui::regions::{padded, row, split_bar_and_viewport};
use crate::ui::styles::ThemeStyles;
use crate::ui::text::{ellipsize, pluralize, width};
use crate::ui::{Action, Model, Ui};

/// A second status line is left out if it would get fewer columns than this.
const MIN_CUE_LINE_WIDTH: u16 = 14;
/// A narrower bar cuts nearly every reason short, so messages would keep covering the pane.
const MIN_WIDTH_FOR_REASON_MESSAGE: u16 = 36;

pub fn draw(
    p: &mut Painter,
    area: Rect,
    pane: &PaneDetails,
    is_split: bool,
    ui: &Ui,
    model: &Model,
) {
    p.clear(area);
    let is_highlighted = is_split && ui.focused() == Some(pane.id);
    let (symbol, role) = if is_highlighted {
        ("━", Role::Accent)
    } else {
        ("─", Role::Border)
    };
    p.fill(row(area, 2), symbol, p.styles.foreground(role));
    let mut line = row(area, 1);
    if view_buttons_fit_in_row(area, model) {
        let place = &mut take_right(&mut line, view_buttons::RESERVED_WIDTH);
        view_buttons::draw(p, place, 0, false, pane, ui, model);
    }
    buttons::draw(p, line, pane, model);
    for (line, place) in draw_and_place_cue_lines(p, area, pane, is_highlighted, ui, model) {
        if !place.is_empty() {
            line.draw(p, place);
        }
    }
}

fn view_buttons_fit_in_row(area: Rect, model: &Model) -> bool {
    buttons::spare_columns(area.width, model) >= view_buttons::RESERVED_WIDTH
}

/// Returns the important status lines that the bar of this tile is too narrow to show in full.
pub fn overflow(
    tile: Rect,
    pane: &PaneDetails,
    ui: &Ui,
    model: &Model,
) -> Vec<(BarOverflow, String)> {
    // Draw into an empty buffer, only to measure.
    let p = &mut Painter::new(Rect::ZERO, ThemeStyles::default(), None);
    let lines = draw_and_place_cue_lines(p, split_bar_and_viewport(tile).0, pane, false, ui, model);
    // A reason gets a message only where the person looks for it, and not while they read back.
    let wants_reason = ui.focused() == Some(pane.id)
        && tile.width >= MIN_WIDTH_FOR_REASON_MESSAGE
        && ui.lines_scrolled(pane.id, model) == 0
        && ui.selecting.is_none();
    let cut_short = lines
        .into_iter()
        .filter(|(line, place)| line.is_cut_short(place.width));
    cut_short
        .filter_map(|(line, _)| Some((line.overflow?, line.text())))
        .filter(|(overflow, _)| wants_reason || !matches!(overflow, BarOverflow::Reason))
        .collect()
}

/// Draws the bar's first and third rows except for the status lines about cues. Returns those
/// lines, each with the area left for it.
fn draw_and_place_cue_lines(
    p: &mut Painter,
    area: Rect,
    pane: &PaneDetails,
    is_highlighted: bool,
    ui: &Ui,
    model: &Model,
) -> Vec<(CueLine, Rect)> {
    let beside = draw_name_and_state(p, row(area, 0), pane, is_highlighted, ui, model);
    let mut rule = draw_history_controls(p, padded(row(area, 2), 1), pane, ui, model);
    let lines = CueLine::for_pane(p, pane, ui.notices.cue_warnings.get(&pane.id), model);
    let fits_beside = lines
        .first()
        .is_some_and(|first| first.width() <= beside.width);
    if !view_buttons_fit_in_row(area, model) {
        // A status line about a cue has priority over the Turns and Changes buttons.
        let on_rule = lines.get(usize::from(fits_beside));
        let reserved = on_rule.map_or(0, |line| {
            if line.is_long_lived && line.min_width() <= rule.width {
                line.width().min(30).max(line.min_width())
            } else {
                line.width()
            }
        });
        view_buttons::draw(p, &mut rule, reserved, true, pane, ui, model);
    }
    let on_top = lines.get(usize::from(!fits_beside && rule.width >= beside.width));
    draw_usage(
        p,
        take_left(
            &mut { beside },
            beside
                .width
                .saturating_sub(on_top.map_or(0, CueLine::width)),
        ),
        pane,
        model,
    );
    let (first, mut second) = if fits_beside || rule.width < beside.width {
        (beside, rule)
    } else {
        (rule, beside)
    };
    if second.width < MIN_CUE_LINE_WIDTH {
        second = Rect::ZERO;
    }
    let places = [first, second]
        .into_iter()
        .chain(std::iter::repeat(Rect::ZERO));
    lines.into_iter().zip(places).collect()
}

/// Draws the pane's name, agent, model, branch and state, and the main button of a pane that is held.
/// Returns the unused part of the line.
fn draw_name_and_state(
    p: &mut Painter,
    mut line: Rect,
    pane: &PaneDetails,
    is_highlighted: bool,
    ui: &Ui,
    model: &Model,
) -> Rect {
    let info = &pane.info;
    let act = |action| UiCommand::RunAction(action, Some(pane.id));
    let (icon, word, role) = pane.badge();
    let status = format!("{icon} {word}");
    let main = pane.carry_on_step(model.clock);
    let buttons = [
        (info.status == Status::Exited, "Close", Action::Stop),
        (ui.arrangement.zoomed, "Unzoom", Action::Zoom),
    ];
    let buttons: Vec<_> = buttons.into_iter().filter(|button| button.0).collect();
    let background = match info.background {
        0 => String::new(),
        tasks if line.width >= 70 => format!(" +{tasks} in background"),
        tasks => format!(" +{tasks} bg"),
    };
    let reserved = width(&status) + width(&background) + 4;
    let reserved = reserved
        + main.as_ref().map_or(0, |step| width(&step.0) + 2)
        + buttons
            .iter()
            .map(|button| width(button.1) + 2)
            .sum::<u16>();

    take_left(&mut line, 1);
    let mark = if ui.marked.contains(&pane.id) {
        "☑ "
    } else {
        ""
    };
    let name = ellipsize(
        &format!("{mark}{}", info.name),
        line.width.saturating_sub(reserved + 4).clamp(4, 32),
    );
    let style = p
        .styles
        .foreground(if is_highlighted {
            Role::Accent
        } else {
            Role::Text
        })
        .bold();
    let place = take_left(&mut line, width(&name) + 4);
    if p.button_in(
        place,
        &format!("{name} ▾"),
        style,
        ClickTarget::Button(act(Action::PaneMenu)),
    ) {
        p.tooltip = Some("Rename, split, restart or stop this pane".to_owned());
    }

    let agent = info
        .profile
        .as_ref()
        .filter(|profile| **profile != info.name);
    let commits = pane
        .diff_stats()
        .into_iter()
        .filter(|figure| figure.1 == Role::Muted);
    let commits: String = commits.map(|figure| format!(" {}", figure.0)).collect();
    let branch = info
        .branch
        .as_ref()
        .map(|branch| ellipsize(branch, 28) + &commits);
    let [agent, model_name] = [
        agent.or(pane.runs.as_ref().filter(|runs| **runs != info.name)),
        info.model.as_ref(),
    ]
    .map(|fact| fact.map(|text| ellipsize(text, 28)));
    let mut facts = [agent, model_name, branch];
    let joined = |facts: &[Option<String>]| {
        facts
            .iter()
            .flatten()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" · ")
    };
    for least_needed in if pane.worktree.is_some() {
        [0, 1, 2]
    } else {
        [0, 2, 1]
    } {
        if width(&joined(&facts)) + reserved > line.width {
            facts[least_needed] = None;
        }
    }
    if !p
        .write_text(&mut line, &joined(&facts), Role::Muted)
        .is_empty()
    {
        take_left(&mut line, 2);
    }
    let urgent = matches!(role, Role::Attention | Role::Error);
    let place = take_left(&mut { line }, width(&status));
    let (click, command) = match pane.main_step(model.clock) {
        _ if main.is_some() => (String::new(), UiCommand::OpenSteps(pane.id)),
        Some((label, command @ UiCommand::RunAction(..))) => (format!(". Click: {label}"), command),
        _ => (String::new(), UiCommand::Nothing),
    };
    if p.add_target(place, ClickTarget::Button(command)) {
        p.tooltip = Some(format!("{}{click}", info.state_detail));
    }
    p.write_styled(
        &mut line,
        &status,
        if urgent {
            p.styles.foreground(role).bold()
        } else {
            p.styles.foreground(role)
        },
    );
    p.write_text(&mut line, &background, Role::Muted);
    take_left(&mut line, 1);
    if let Some((label, command)) = main {
        let place = take_left(&mut line, width(&label) + 2);
        let style = p.styles.highlight().bold();
        if p.button_in(place, &label, style, ClickTarget::Button(command)) {
            p.tooltip = Some(format!(
                "{label}   {}",
                Action::CarryOn.shortcut(model.config)
            ));
        }
    }
    for (_, label, action) in buttons {
        // These are in the pane's menu too, so one that does not fit is left out.
        if width(label) + 2 <= line.width {
            p.link_button(&mut line, label, act(action));
        }
    }
    padded(line, 1)
}

/// Draws as much as fits of the usage limits, the pull request and the cost. The fullest limit
/// comes first.
fn draw_usage(p: &mut Painter, mut line: Rect, pane: &PaneDetails, model: &Model) {
    let info = &pane.info;
    let mut limits = info.limits.clone();
    limits.sort_by(|one, other| other.used_percent.total_cmp(&one.used_percent));
    let mut parts = Vec::new();
    for limit in &limits {
        let role = match limit.used_percent {
            100.0.. => Role::Error,
            80.0.. => Role::Attention,
            _ => Role::Muted,
        };
        let whole = format_limit(limit, Some(model.clock));
        parts.push((
            if width(&whole) <= line.width && parts.is_empty() {
                whole
            } else {
                format_limit(limit, None)
            },
            role,
        ));
    }
    parts.extend(
        info.cost_usd
            .filter(|cost| *cost >= 0.005)
            .map(|cost| (format!("${cost:.2}"), Role::Muted)),
    );
    if let Some(pull) = &info.pull_request {
        parts.insert(
            parts.len().min(1),
            (
                pull.summary(),
                if pull.failed > 0 {
                    Role::Error
                } else {
                    Role::Muted
                },
            ),
        );
    }
    for (words, role) in parts {
        if width(&words) <= line.width {
            p.write_text(&mut line, &words, role);
            take_left(&mut line, 2);
        }
    }
}

/// Draws the scroll position, or the controls of selection mode, on the rule. Returns the unused
/// part.
fn draw_history_controls(
    p: &mut Painter,
    mut line: Rect,
    pane: &PaneDetails,
    ui: &Ui,
    model: &Model,
) -> Rect {
    let above = ui.lines_scrolled(pane.id, model);
    let place = format!(" ↑ {} ", pluralize(above, "line"));
    let Some(selecting) = ui
        .selecting
        .as_ref()
        .filter(|selecting| selecting.pane == pane.id)
    else {
        if above > 0 {
            let mut line = take_right(&mut line, width(&place) + 10);
            p.clear(line);
            p.write_text(&mut line, &place, Role::Attention);
            p.link_button(&mut line, "↓ Bottom", UiCommand::ScrollToBottom(pane.id));
        }
        return line;
    };
    p.clear(line);
    let searched = selecting.is_typing || !selecting.search_field.text().is_empty();
    let buttons = [
        (searched, "↑", HistoryKey::OlderMatch),
        (searched, "↓", HistoryKey::NewerMatch),
        (true, "Copy", HistoryKey::Copy),
        (true, "Done", HistoryKey::Leave),
    ];
    for (_, label, name) in buttons.into_iter().rev().filter(|button| button.0) {
        p.link_button(
            &mut take_right(&mut line, width(label) + 2),
            label,
            UiCommand::HistoryKey(name),
        );
    }
    if selecting.has_no_match {
        p.write_right(&mut line, "no match ", Role::Error);
    } else if above > 0 && line.width > 40 {
        p.write_right(&mut line, &place, Role::Muted);
    }
    p.write_bold(
        &mut line,
        if searched {
            " Find "
        } else {
            " Selecting text "
        },
        Role::Accent,
    );
    if searched {
        p.frame_layout.search_field = Some(line);
        selecting
            .search_field
            .draw(p, line, "", selecting.is_typing);
    }
    Rect::ZERO
}
