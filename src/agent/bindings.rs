//! Reads the keys that the user has bound, in an agent's settings, to submit and to insert a newline.

use serde_json::Value;

use super::profile::{AlternateInputMode, BoundAction, KeyBindingFiles, KeyBindingFormat};
use crate::term::{self, Code, Input, Key, Modes, Mods};

/// A sequence of keys that are pressed one after the other. Usually it is a single key.
type KeySequence = Vec<Key>;

/// The key sequences that submit an agent's input box, and those that insert a newline.
#[derive(Clone, Debug, PartialEq)]
pub struct InputKeyBindings {
    pub(super) submit: Vec<KeySequence>,
    pub(super) newline: Vec<KeySequence>,
}

impl Default for InputKeyBindings {
    fn default() -> Self {
        Self {
            submit: vec![vec![enter_key()]],
            newline: Vec::new(),
        }
    }
}

impl InputKeyBindings {
    /// Reads the bindings from the agent's parsed settings, given lowest priority first.
    pub fn from_settings(rules: &KeyBindingFiles, documents: &[Value]) -> Self {
        let keys_of = |action: &BoundAction| {
            let usual = action
                .default_keys
                .iter()
                .filter_map(|name| parse_key_sequence(name));
            let mut keys = usual.collect();
            match rules.layout {
                KeyBindingFormat::Actions => apply_actions_layout(&mut keys, action, documents),
                KeyBindingFormat::Contexts => {
                    apply_contexts_layout(&mut keys, action, &rules.context, documents)
                }
                KeyBindingFormat::Rules => apply_rules_layout(&mut keys, action, documents),
            }
            keys
        };
        Self {
            submit: keys_of(&rules.submit),
            newline: keys_of(&rules.newline),
        }
    }

    /// The bindings that apply while the agent is in this special input mode.
    pub fn for_input_mode(mode: &AlternateInputMode) -> Self {
        Self {
            submit: parse_key_sequence(&mode.submit).into_iter().collect(),
            newline: parse_key_sequence(&mode.newline).into_iter().collect(),
        }
    }

    pub fn is_submit_key(&self, key: &Key) -> bool {
        self.submit
            .iter()
            .any(|keys| keys == std::slice::from_ref(key))
    }

    pub fn inserts_newline(&self, key: &Key) -> bool {
        self.newline
            .iter()
            .any(|keys| keys == std::slice::from_ref(key))
    }

    /// The bytes that submit the input box, or `None` if no key is bound to that.
    pub fn submit_bytes(&self, modes: &Modes) -> Option<Vec<u8>> {
        let preference = |keys: &&KeySequence| {
            (
                self.newline.contains(keys),
                keys.len(),
                keys[0] != enter_key(),
            )
        };
        let keys = self.submit.iter().min_by_key(preference)?;
        Some(keys.iter().flat_map(|key| encode_key(key, modes)).collect())
    }
}

fn enter_key() -> Key {
    Key::new(Code::Enter, Mods::NONE)
}

/// Encodes a key for the agent. If the legacy encoding would lose the modifiers, as for Ctrl+Enter, the
/// kitty encoding is used: an agent that binds such a key must understand it.
fn encode_key(key: &Key, modes: &Modes) -> Vec<u8> {
    let bytes = |key: &Key, modes: &Modes| term::encode(&Input::Key(key.clone()), modes);
    let spelled = bytes(key, modes);
    if key.mods == Mods::NONE || spelled != bytes(&Key::new(key.code, Mods::NONE), modes) {
        return spelled;
    }
    let extended = Modes {
        kitty_flags: 1,
        ..*modes
    };
    bytes(key, &extended)
}

/// Applies the user's bindings in the `KeyBindingFormat::Actions` format.
fn apply_actions_layout(keys: &mut Vec<KeySequence>, action: &BoundAction, documents: &[Value]) {
    let set = action.names.iter().find_map(|pointer| {
        let mut strongest_first = documents.iter().rev();
        strongest_first.find_map(|document| document.pointer(pointer))
    });
    if let Some(value) = set {
        *keys = parse_key_list(value);
    }
}

/// Parses the keys of one action, given as a comma-separated string, a list or an object.
fn parse_key_list(value: &Value) -> Vec<KeySequence> {
    match value {
        Value::String(names) => names.split(',').filter_map(parse_key_sequence).collect(),
        Value::Array(values) => values.iter().flat_map(parse_key_list).collect(),
        Value::Object(fields) => match (fields.get("key"), value["name"].as_str()) {
            (Some(key), _) => parse_key_list(key),
            (None, Some(name)) => {
                let held = fields.iter().filter(|(_, on)| **on == true);
                let words: Vec<&str> = held.map(|(word, _)| &**word).chain([name]).collect();
                parse_key_sequence(&words.join("+")).into_iter().collect()
            }
            (None, None) => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Applies the user's bindings in the `KeyBindingFormat::Contexts` format.
fn apply_contexts_layout(
    keys: &mut Vec<KeySequence>,
    action: &BoundAction,
    context: &str,
    documents: &[Value],
) {
    let blocks = (documents.iter())
        .filter_map(|document| document["bindings"].as_array())
        .flatten()
        .filter(|block| block["context"] == context);
    for (name, bound) in blocks
        .filter_map(|block| block["bindings"].as_object())
        .flatten()
    {
        let is_bound = action.names.iter().any(|name| bound == name);
        set_binding(keys, name, is_bound);
    }
}

/// Applies the user's bindings in the `KeyBindingFormat::Rules` format.
fn apply_rules_layout(keys: &mut Vec<KeySequence>, action: &BoundAction, documents: &[Value]) {
    for rule in documents.iter().filter_map(Value::as_array).flatten() {
        if let (Some(command), Some(key)) = (rule["command"].as_str(), rule["key"].as_str())
            && (action.names.iter()).any(|name| name == command.trim_start_matches('-'))
        {
            set_binding(keys, key, !command.starts_with('-'));
        }
    }
}

/// Adds the named key sequence to `keys`, or removes it.
fn set_binding(keys: &mut Vec<KeySequence>, name: &str, is_bound: bool) {
    if let Some(named) = parse_key_sequence(name) {
        keys.retain(|other| *other != named);
        if is_bound {
            keys.push(named);
        }
    }
}

fn parse_key_sequence(name: &str) -> Option<KeySequence> {
    let keys: Option<KeySequence> = name.split_whitespace().map(parse_key).collect();
    keys.filter(|keys| !keys.is_empty())
}

fn parse_key(name: &str) -> Option<Key> {
    let name = name.to_lowercase();
    let (mut rest, mut mods) = (name.as_str(), Mods::NONE);
    while let Some((word, tail)) = rest.split_once(['+', '-'])
        && !word.is_empty()
    {
        match word {
            "ctrl" | "control" => mods.ctrl = true,
            "alt" | "opt" | "option" | "meta" => mods.alt = true,
            "shift" => mods.shift = true,
            "cmd" | "command" | "super" | "win" => mods.meta = true,
            _ => return None,
        }
        rest = tail;
    }
    let code = match rest {
        "return" => Code::Enter,
        "escape" => Code::Esc,
        "linefeed" => return Some(Key::new(Code::Char('j'), Mods::CTRL)),
        _ => rest.parse::<crate::config::Chord>().ok()?.key,
    };
    Some(Key::new(code, mods))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn submit(layout: &str, name: &str, documents: &[Value]) -> Option<String> {
        let rules = format!(
            "files = []\nlayout = '{layout}'\ncontext = 'Chat'\n\
             submit = {{ names = ['{name}'], usual = ['enter'] }}\nnewline = {{}}"
        );
        let bindings = InputKeyBindings::from_settings(&toml::from_str(&rules).unwrap(), documents);
        let bytes = bindings.submit_bytes(&Modes::default())?;
        Some(String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn the_strongest_file_names_an_actions_keys() {
        let of = |value| {
            submit(
                "actions",
                "/go",
                &[json!({"go": "f2"}), json!({"go": value})],
            )
        };
        assert_eq!(of(json!("ctrl-j")).unwrap(), "\n");
        assert_eq!(of(json!("ctrl+j,return")).unwrap(), "\r");
        assert_eq!(of(json!(["Ctrl+Enter"])).unwrap(), "\x1b[13;5u");
        assert_eq!(of(json!({"name": "s", "ctrl": true})).unwrap(), "\x13");
        assert_eq!(of(json!("none")), None);
        assert_eq!(submit("actions", "/go", &[json!(7)]).unwrap(), "\r");
    }

    #[test]
    fn only_the_boxs_context_rebinds_enter() {
        let of = |context| {
            let keys = json!({"enter": null, "ctrl+x ctrl+j": "go"});
            let file = json!({"bindings": [{"context": context, "bindings": keys}]});
            submit("contexts", "go", &[file]).unwrap()
        };
        assert_eq!(of("Chat"), "\x18\n");
        assert_eq!(of("Select"), "\r");
    }

    #[test]
    fn rules_add_and_remove_keys() {
        let file =
            json!([{"command": "-go", "key": "enter"}, {"command": "go", "key": "alt+enter"}]);
        assert_eq!(submit("rules", "go", &[file]).unwrap(), "\x1b\r");
    }
}
