//! Keeps Aider's model log in step with its chat history. Turns reads the log, which lasts for one run and
//! does not show `/clear`. The history lasts, but has no times and does not mark the end of a reply.

use std::path::PathBuf;

use super::OffLoop;
use crate::agent::{ChatHistory, LogMessagePrefixes, PlaceholderValues, Profile};

/// Prepares to resume a conversation, and returns the id to resume. Aider would load the turns that were
/// cleared too, so the rest of such a history is copied to a new one. The model log gets the turns so far.
pub fn prepare_resume(
    _: &OffLoop,
    profile: &Profile,
    mut values: PlaceholderValues,
    conversation: &str,
) -> Option<String> {
    let files = &profile.status.watched_files;
    let (template, rules) = (files.iter()).find_map(|it| Some((&it.path, it.chat.as_ref()?)))?;
    let mut id = conversation.to_owned();
    values.set_session(&id);
    let bytes = std::fs::read(values.expand(template)?).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let last_clear = lines.iter().rposition(|line| rules.cleared.is_match(line));
    let lines = &lines[last_clear.map_or(0, |index| index + 1)..];
    if last_clear.is_some() {
        id = uuid::Uuid::new_v4().to_string();
        values.set_session(&id);
        std::fs::write(values.expand(template)?, lines.concat()).ok()?;
    }
    let prefixes = (profile.transcript.prompt.as_ref()).zip(files.last()?.reply.as_ref());
    if let Some(((prompt, reply), path)) = prefixes.zip(model_log(profile, &values)) {
        // Without the log, only the earlier turns are missing from Turns.
        let _ = std::fs::write(path, to_model_log(lines, rules, prompt, reply));
    }
    Some(id)
}

fn model_log(profile: &Profile, values: &PlaceholderValues) -> Option<PathBuf> {
    let log = profile.status.watched_files.last()?;
    Some(values.expand(log.private_path()?)?.into())
}

/// Rewrites the lines of a chat history as a model log with no times.
fn to_model_log(
    lines: &[&str],
    rules: &ChatHistory,
    prompt: &LogMessagePrefixes,
    reply: &LogMessagePrefixes,
) -> String {
    let mut turns: Vec<(Vec<&str>, String)> = Vec::new();
    let (mut is_in_prompt, mut follows_note) = (false, false);
    for line in lines.iter().map(|line| line.trim_end_matches(['\r', '\n'])) {
        let words = (rules.prompt.captures(line)).and_then(|groups| groups.get(1));
        match (words, turns.last_mut()) {
            (Some(words), Some((prompt, _))) if is_in_prompt => prompt.push(words.as_str()),
            (Some(words), _) => turns.push((vec![words.as_str()], String::new())),
            _ if rules.note.is_match(line) => follows_note = true,
            (None, Some((_, reply))) => {
                // The model can be asked again within a turn. Its last message is the reply.
                if !line.is_empty() && std::mem::take(&mut follows_note) {
                    reply.clear();
                }
                reply.extend([line, "\n"]);
            }
            (None, None) => {}
        }
        is_in_prompt = words.is_some();
    }
    let mut log = String::new();
    for (words, answer) in &turns {
        let answer = answer.trim().lines().collect();
        for (prefixes, lines) in [(prompt, words), (reply, &answer)] {
            log.extend([&prefixes.header_prefix, "\n"]);
            for line in lines {
                log.extend([&prefixes.line_prefix, *line, "\n"]);
            }
        }
    }
    log
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_chat_has_only_the_turns_since_it_was_cleared() {
        let profile: Profile =
            toml::from_str(include_str!("../../config/agents/aider.toml")).unwrap();
        let (folder, off_loop) = (tempfile::tempdir().unwrap(), OffLoop::without_loop());
        let mut values = PlaceholderValues::default();
        for name in ["project", "dir"] {
            values.set(name, folder.path().to_string_lossy());
        }
        let history = |id: &str| folder.path().join(format!(".aider.chat.history.{id}.md"));
        let cleared = "#### one  \n\nFirst.\n\n#### /clear  \n> All chat history cleared.  \n";
        let kept = "\n#### two  \n#### lines  \n\n#### Heading\n> Quote\n\n> Tokens: 2k sent.  \n\n\
        #### /exit  \n\n# aider chat started at 2027-01-02 16:15:32\n\n> Aider v0.86.2  \n";
        std::fs::write(history("old"), [cleared, kept].concat()).unwrap();

        let id = prepare_resume(&off_loop, &profile, values.clone(), "old").unwrap();
        assert_eq!(std::fs::read_to_string(history(&id)).unwrap(), kept);
        let query = crate::protocol::TurnQuery {
            most: 9,
            ..Default::default()
        };
        let log = folder.path().join("model.log");
        let page = crate::system::transcript::page(&off_loop, &profile, &log, &query).unwrap();
        let turns: Vec<_> = (page.turns.iter())
            .map(|turn| (turn.prompt.as_str(), turn.reply.as_deref()))
            .collect();
        assert_eq!(turns, [("two\nlines", Some("#### Heading\n> Quote"))]);
        assert_eq!(prepare_resume(&off_loop, &profile, values, &id), Some(id));
    }
}
