//! Classifies cues by their effect on the conversation, and works out what the bar's buttons send.

use std::sync::Arc;

use super::profile::{BuiltInCommand, ButtonRule, Profile};
use crate::persist::Payload;
use crate::protocol::{Button, Offer};

/// What a cue does to the conversation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CueEffect {
    /// The cue only shows information or opens a picker.
    Aside,
    /// The cue changes how later turns run.
    Setting,
    /// The cue starts a turn, or ends or discards the conversation.
    Work,
}

impl Payload {
    /// Classifies this cue by its effect on the conversation.
    pub fn effect(&self, profile: Option<&Profile>) -> CueEffect {
        let (Self::Text(text), Some(profile)) = (self, profile) else {
            return if matches!(self, Self::PlanKey { .. }) {
                CueEffect::Setting
            } else {
                CueEffect::Work
            };
        };
        let is_button = |button| {
            let rule = profile.buttons.get(&button);
            rule.is_some_and(|rule| rule.text.as_deref() == Some(text))
        };
        let name = text.split_whitespace().next().unwrap_or_default();
        match profile.commands.get(name) {
            _ if is_button(Button::Model) || is_button(Button::Context) => CueEffect::Aside,
            _ if is_button(Button::Plan) => CueEffect::Setting,
            _ if profile.starts_turn(text) => CueEffect::Work,
            None => CueEffect::Work,
            Some(BuiltInCommand::Full(command)) if command.warning.is_some() => CueEffect::Work,
            Some(_) => CueEffect::Setting,
        }
    }

    /// The text that represents this cue to the user.
    pub fn label(&self) -> Arc<str> {
        match self {
            Self::Text(text) => Arc::clone(text),
            Self::Restart => "Restart".into(),
            Self::End(name) => name.as_str().into(),
            Self::PlanKey { on: true, .. } => "Plan on".into(),
            Self::PlanKey { on: false, .. } => "Plan off".into(),
        }
    }
}

/// The prompt that the Review button sends to an agent with no review command.
const REVIEW_PROMPT: &str = "Review the uncommitted changes in this repository, or the last commit if there are none. \
    List bugs and risks, the worst first, each with its file and line. Change nothing.";

/// Works out what a button offers, and the cue that pressing it would queue. `plan` says whether plan mode
/// is on.
pub fn button_offer_and_cue(
    profile: &Profile,
    button: Button,
    plan: Option<bool>,
) -> (Offer, Option<Payload>) {
    let leaving = button == Button::Plan && plan == Some(true);
    let rule = profile.buttons.get(&button).and_then(|rule| {
        if leaving {
            rule.leave_plan_mode.as_deref()
        } else {
            Some(rule)
        }
    });
    let payload = match rule {
        Some(ButtonRule {
            unsupported_reason: Some(why),
            ..
        }) => return (Offer::Unavailable(why.clone()), None),
        Some(ButtonRule {
            text: Some(text), ..
        }) => Payload::Text(text.as_str().into()),
        Some(ButtonRule { key: Some(key), .. }) if button == Button::Plan => Payload::PlanKey {
            key: key.clone(),
            on: !leaving,
        },
        _ if button == Button::Review => Payload::Text(REVIEW_PROMPT.into()),
        _ if button == Button::Context => return (Offer::Popover, None),
        _ if leaving => {
            return (
                Offer::Unavailable(format!(
                    "plan mode is on; leave it in {} itself",
                    profile.title
                )),
                None,
            );
        }
        _ => {
            return (
                Offer::Unavailable(format!("{} has no {button} command", profile.title)),
                None,
            );
        }
    };
    let offer = Offer::Cue {
        label: payload.label().to_string(),
        warning: rule.and_then(|rule| rule.warning.clone()),
    };
    (offer, Some(payload))
}
