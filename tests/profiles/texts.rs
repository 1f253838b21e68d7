//! How a cue's text is prepared for each agent, and known again in its box.

use cuebar::agent::{CueKind, CueText, Draft, InputBox, clean_text};

use crate::shipped;

fn cue(name: &str, text: &str) -> Result<CueText, String> {
    CueText::new(text, Some(&shipped(name)))
}

fn showing(text: &str) -> InputBox {
    InputBox::Draft(Draft {
        before_caret: text.into(),
        is_multiline_or_scrolled: text.contains('\n'),
        ..Draft::default()
    })
}

#[test]
fn a_space_is_added_only_where_the_ending_would_catch_enter() {
    let cases = [
        ("claude", "ends in \\", true),
        ("codex", "use $ship", true),
        ("gemini", "read @src", true),
        ("gemini", "/model", false),
        ("opencode", "/review", true),
        ("opencode", "/mine", true),
        ("opencode", "/compact", false),
        ("cline", "/mine", true),
        ("copilot", "see #12", true),
        ("aider", "read @src \\", false),
    ];
    for (name, text, space) in cases {
        assert_eq!(
            cue(name, text).unwrap().text_to_paste,
            format!("{text}{}", if space { " " } else { "" }),
            "{name}"
        );
    }
}

#[test]
fn text_that_an_agent_would_run_as_something_else_is_refused() {
    let cases = [
        ("claude", "exit"),
        ("codex", " !ls"),
        ("opencode", ":q"),
        ("copilot", "!ls"),
        ("aider", "!ls"),
        ("aider", "{"),
    ];
    for (name, text) in cases {
        assert!(
            cue(name, text)
                .unwrap_err()
                .starts_with(&shipped(name).title),
            "{name} {text}"
        );
        assert!(cue(name, &format!("say {text} twice")).is_ok());
    }
}

#[test]
fn a_files_marks_are_dropped_and_control_characters_refused() {
    assert_eq!(
        clean_text("\u{feff}one\r\n\ttwo\r\n").unwrap(),
        "one\n\ttwo"
    );
    assert!(clean_text("a\x1b[201~").unwrap_err().contains("U+001B"));
    assert!(clean_text(" \n").is_err());
}

#[test]
fn a_cue_is_known_by_its_text_its_tail_or_its_chip_and_not_beside_other_words() {
    let cases = [
        ("gemini", "[Pasted Text: 9 lines]"),
        ("opencode", "[Pasted ~3 lines] "),
        ("cline", "[one two three... Pasted\n+8 lines]"),
        ("copilot", "[Paste #1 - 12 lines]"),
        ("aider", "one^Itwo three"),
        ("cline", "one tw\nthree"),
        ("claude", "two\nthree"),
    ];
    for (name, shown) in cases {
        let cue = cue(name, "one\ttwo three").unwrap();
        assert!(cue.is_whole_draft(&showing(shown)), "{name}");
        assert!(
            !cue.is_whole_draft(&showing(&format!("fix {shown}"))),
            "{name}"
        );
    }
}

#[test]
fn only_a_box_that_clips_its_rows_may_hide_a_letter_of_each() {
    let fills = |name, shown| {
        cue(name, "go xxxxxxxx")
            .unwrap()
            .is_whole_draft(&showing(shown))
    };
    assert!(fills("cline", "go\nxx\nxx\nxx"));
    assert!(!fills("cline", "go\nxx") && !fills("gemini", "go\nxx\nxx\nxx"));
}

#[test]
fn a_cue_is_known_with_vims_caret_on_its_last_letter() {
    let fills = |before: &str, after: &str| {
        let draft = Draft {
            before_caret: before.into(),
            after_caret: after.into(),
            ..Draft::default()
        };
        cue("aider", "run it")
            .unwrap()
            .is_whole_draft(&InputBox::Draft(draft))
    };
    assert!(fills("run i", "t") && !fills("run it", "x") && !fills("run ", "it"));
}

#[test]
fn a_bare_command_waits_for_its_own_row_of_the_popup() {
    let model = cue("gemini", "/model").unwrap();
    assert!(!model.is_selected_in_popup(&["clear".into()]) && !model.is_selected_in_popup(&[]));
    assert!(model.is_selected_in_popup(&["model".into()]));
    assert!(cue("aider", "/model").unwrap().is_selected_in_popup(&[]));
}

#[test]
fn a_path_is_known_by_what_the_agent_makes_of_it() {
    let cases = [
        ("claude", "/p/a.png", "[Image #1]"),
        ("claude", "see\n/p/a.PNG\nnow", "[Image #2] see\nnow"),
        ("claude", "/p/a.png /p/b.png", "[Image #4] [Image\n#5]"),
        ("claude", "/p/no.png\n/p/a.png", "[Image #1] /p/no.png"),
        ("claude", "/p/a.png\nlong", "[Image #1] [Pasted text #2]"),
        (
            "claude",
            "/p/a.png\nis [Image #7]",
            "[Image #8] is [Image #7]",
        ),
        ("codex", "'/p/my shot.png'", "[Image #1] "),
        ("codex", "file:///p/a.png", "[Image #1] "),
        ("gemini", "/p/my\\ shot.png", "[Image my shot.png] "),
        ("gemini", "/p/a.png /p/b.md", "[Image a.png] @/p/b.md "),
        ("gemini", "'/p/my notes.md'", "@/p/my\\ notes.md "),
        ("opencode", "a.pdf", "[PDF 1] "),
        ("cline", "/p/my shot.png", "[Image 1] "),
        ("copilot", "\"/p/my shot.png\"", "[📷  my shot.png]"),
    ];
    for (name, text, shown) in cases {
        let cue = cue(name, text).unwrap();
        assert!(cue.is_whole_draft(&showing(shown)), "{name}: {shown}");
        assert!(cue.backspaces_to_clear(&showing(shown)) >= shown.chars().count());
        for other in [format!("fix {shown}"), format!("{shown} it")] {
            assert!(!cue.is_whole_draft(&showing(&other)), "{name}: {other}");
        }
    }
}

#[test]
fn a_box_with_an_image_too_many_or_too_few_is_not_the_cue() {
    let cases = [
        ("hello", "[Image #1]"),
        ("hello", "[Image #1] hello"),
        ("hello", "[Image #1] [Pasted text #2]"),
        ("look at a.png", "[Image #1]"),
        ("/p/notes.md", "[Image #1]"),
        ("/p/a.png", " "),
        ("/p/a.png", "[Image #1] /p/a.png"),
        ("/p/a.png", "[Image #1] [Image #2]"),
        ("/p/a.png /p/b.png", "[Image #1]"),
        ("see\n/p/a.png", "[Image #1]"),
        ("see\n/p/a.png", "see"),
        ("/p/a.png\nlong", "[Image #1] [Image #2] [Pasted text #3]"),
    ];
    for (text, shown) in cases {
        let cue = cue("claude", text).unwrap();
        assert!(!cue.is_whole_draft(&showing(shown)), "{text}: {shown}");
    }
}

#[test]
fn the_tail_of_a_tall_box_may_lack_the_path_whose_chip_scrolled_away() {
    let cue = cue("claude", "one two\n/p/a.png\nthree").unwrap();
    assert!(cue.is_whole_draft(&showing("two\nthree")));
    assert!(!cue.is_whole_draft(&showing("one\nthree")));
}

#[test]
fn a_cue_that_starts_with_a_path_is_a_prompt_and_waits_for_the_popup_to_close() {
    for name in crate::AGENTS {
        for text in ["/tmp/x is gone", "/tmp/shot.png"] {
            // Qwen Code would attach the picture and leave its box empty.
            let is_refused = name == "qwen" && text.ends_with(".png");
            let kind = cue(name, text).ok().map(|cue| cue.kind);
            assert_eq!(kind, (!is_refused).then_some(CueKind::Prompt), "{name}");
        }
    }
    let path = cue("gemini", "/tmp/x").unwrap();
    assert!(path.is_selected_in_popup(&[]) && !path.is_selected_in_popup(&["clear".into()]));
    assert_eq!(cue("aider", "/tmp/x").unwrap().text_to_paste, " /tmp/x");
}
