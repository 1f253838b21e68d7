//! Works out an agent's command line, environment and private files for one launch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::arguments::{arguments_for_restart, program_word_count, remove_flag};
use super::profile::{InjectedSettings, Profile};
use super::profiles::program_name;
use super::{AgentContext, Choice, FileReader, PlaceholderValues, WrappedCommand, Wrapper};

/// A shell script that runs a command, dropping one switch if the program rejects it. The test runs in the
/// pane's process, so that the server does not wait for it.
const DROP_REJECTED_SWITCH_SCRIPT: &str = r#"switch=$1; shift
"$1" "$switch" --version </dev/null >/dev/null 2>&1 ||
  for word do shift; [ "$word" = "$switch" ] || set -- "$@" "$word"; done
exec "$@""#;

/// The inputs for planning one launch of an agent.
pub struct LaunchInputs<'a> {
    pub profile: &'a Profile,
    pub command: &'a [String],
    pub cwd: &'a Path,
    /// The pane's private folder.
    pub pane_dir: &'a Path,
    /// A shell command that hands a hook's input to the pane.
    pub hook_command: &'a str,
    /// Whether the pane has run before. Its first prompt is then left out.
    pub is_resume: bool,
    /// The id of the conversation to resume.
    pub conversation: Option<&'a str>,
    /// The mode, model and the like that the agent had when it last ran.
    pub choices: &'a BTreeMap<String, Choice>,
    pub files: &'a dyn FileReader,
}

/// The result of planning a launch: the command to run, and the files to write first.
pub struct LaunchPlan {
    pub command: Vec<String>,
    pub files_to_write: Vec<(PathBuf, String)>,
    /// The placeholder values that the launch used.
    pub placeholder_values: PlaceholderValues,
    /// Whether the agent runs where it cannot read cuebar's files.
    pub is_sandboxed: bool,
    /// What the user should know about this launch.
    pub notes: Vec<String>,
}

impl<'a> LaunchInputs<'a> {
    /// Plans the launch, and adds the agent's variables to `env`.
    pub fn plan(&self, env: &mut BTreeMap<String, String>) -> Result<LaunchPlan> {
        self.plan_with_wrapper(0, env)
    }

    /// Like [`Self::plan`], where the command's first `wrapper_words` words are known to belong to a
    /// wrapper.
    pub fn plan_with_wrapper(
        &self,
        wrapper_words: usize,
        env: &mut BTreeMap<String, String>,
    ) -> Result<LaunchPlan> {
        self.plan_forked(wrapper_words, None, env)
    }

    /// Like [`Self::plan_with_wrapper`], but starts with a copy of the conversation `original` if there is
    /// none
    /// to resume.
    pub fn plan_forked(
        &self,
        wrapper_words: usize,
        original: Option<&str>,
        env: &mut BTreeMap<String, String>,
    ) -> Result<LaunchPlan> {
        let rules = &self.profile.launch;
        let mut values = PlaceholderValues::new(self.profile, self.cwd, env, self.files);
        let words = program_word_count(self.profile, self.command, self.cwd, self.files);
        let words = words.max(wrapper_words).min(self.command.len());
        let (program, own) = self.command.split_at(words);
        let wrapper = Wrapper::inspect(self.profile, program, self.cwd, env, self.files);
        let is_sandboxed = wrapper.sandbox.is_some();
        let mut notes = Vec::new();
        // Without these two values, all that would name cuebar's files is left out.
        if let Some(sandbox) = &wrapper.sandbox {
            notes.push(format!(
                "behind {sandbox} the agent gets no hooks, so its replies, errors and conversation may stay unknown"
            ));
        } else {
            values.set("dir", self.pane_dir.to_string_lossy());
            values.set("hook", self.hook_command);
        }
        let mut arguments = own.to_vec();
        if self.is_resume {
            arguments = arguments_for_restart(rules, own);
            notes.extend(rules.apply_choices(
                &mut arguments,
                self.choices,
                &wrapper,
                self.conversation.is_some(),
            ));
        }
        let overridden_by_user = self.overridden_by_user(&values, &arguments, env);
        let mut command = program.to_vec();
        if let Some(conversation) = self.conversation {
            values.set("conversation", conversation);
            values.set_session(conversation);
        }
        let resume: Option<Vec<String>> = rules
            .resume_arguments
            .iter()
            .map(|word| values.expand(word))
            .collect();
        if let Some(original) = original
            && self.conversation.is_none()
        {
            let mut values = values.clone();
            values.set("conversation", original);
            command.extend(
                rules
                    .fork_arguments
                    .iter()
                    .filter_map(|word| values.expand(word)),
            );
        } else if let Some(resume) = resume
            && (self.is_resume || self.conversation.is_some())
        {
            command.extend(resume);
            notes.extend(
                rules
                    .resume_note
                    .clone()
                    .filter(|_| self.conversation.is_none()),
            );
        } else if self.is_resume && !rules.shared_resume_arguments.is_empty() {
            command.extend_from_slice(&rules.shared_resume_arguments);
            notes.extend(rules.resume_note.clone());
        } else if let Some(flag) = rules.new_conversation_arguments.first()
            && !overridden_by_user.contains(&flag)
            && !rules.contains_any_flag(&arguments, &rules.conversation_selecting_flags)
            && !(is_sandboxed
                && rules
                    .new_conversation_arguments
                    .iter()
                    .any(|word| word.contains('/')))
        {
            values.set_session(&uuid::Uuid::new_v4().to_string());
            command.extend(
                rules
                    .new_conversation_arguments
                    .iter()
                    .filter_map(|word| values.expand(word)),
            );
        }
        let mut files: Vec<(PathBuf, String)> = (rules.files.iter())
            .filter(|_| !is_sandboxed)
            .filter_map(|(name, text)| {
                Some((
                    self.pane_dir.join(name),
                    values.expand_in_quoted_string(text)?,
                ))
            })
            .collect();
        for (name, rule) in &rules.choices {
            if let Some(file) = &rule.file
                && !is_sandboxed
            {
                let value = self.choices.get(name).map(|choice| choice.now.clone());
                files.push((self.pane_dir.join(file), value.unwrap_or_default()));
            }
        }
        let mut added: Vec<String> = Vec::new();
        for word in &rules.arguments {
            match values.expand(word) {
                Some(word) if !overridden_by_user.contains(&&word) => added.push(word),
                _ if word.starts_with('-') => {}
                // A value takes its flag with it.
                _ => drop(added.pop_if(|flag| flag.starts_with('-'))),
            }
        }
        // Only the last settings flag counts, and a wrapper script's own may select the account.
        let is_free = |settings: &&InjectedSettings| {
            !is_sandboxed && (settings.flag.as_ref()).is_none_or(|flag| !wrapper.mentions(flag))
        };
        if let Some(settings) = rules.settings.as_ref().filter(is_free) {
            let flagged = settings
                .flag
                .as_ref()
                .and_then(|flag| remove_flag(&mut arguments, flag));
            let given = flagged.or_else(|| env.get(settings.variable.as_ref()?).cloned());
            let joined = self
                .merge_settings(
                    settings,
                    given.filter(|text| !text.is_empty()),
                    &values,
                    &arguments,
                    env,
                    &mut files,
                )?
                .to_string();
            if let Some(flag) = &settings.flag {
                // In a file, since settings can hold secrets and arguments are public.
                let path = self.pane_dir.join("settings.json");
                added.extend([flag.clone(), path.to_string_lossy().into_owned()]);
                files.push((path, joined));
            } else if let Some(variable) = &settings.variable {
                env.insert(variable.clone(), joined);
            }
        }
        for (name, value) in rules
            .env
            .iter()
            .filter(|(name, _)| !overridden_by_user.contains(name))
            .filter_map(|(name, value)| Some((name, values.expand(value)?)))
        {
            env.entry(name.clone()).or_insert(value);
        }
        let end = arguments
            .iter()
            .position(|word| word == "--")
            .unwrap_or(arguments.len());
        // A switch that is given twice can be an error.
        added.retain(|word| {
            !word.starts_with("--")
                || rules.single_value_flags.contains(word)
                || !arguments[..end].contains(word)
        });
        // A wrapper is not probed for the optional switch, since it might do its work twice.
        let direct = !is_sandboxed
            && matches!(program, [word] if self.profile.programs.iter().any(|name| name == program_name(word)));
        if let Some(switch) = rules
            .switch_dropped_if_rejected
            .as_ref()
            .filter(|switch| direct && added.contains(switch))
        {
            command.splice(
                ..0,
                ["/bin/sh", "-c", DROP_REJECTED_SWITCH_SCRIPT, "sh", switch].map(String::from),
            );
        }
        // After a restore only flags are left, and one that has lost its value must not take ours.
        let at = if self.is_resume { 0 } else { end };
        arguments.splice(at..at, added);
        command.extend(arguments);
        Ok(LaunchPlan {
            command,
            files_to_write: files,
            placeholder_values: values,
            is_sandboxed,
            notes,
        })
    }

    /// The profile's variables and flag values to leave out, because the user has made their own choice.
    fn overridden_by_user(
        &self,
        values: &PlaceholderValues,
        arguments: &[String],
        env: &BTreeMap<String, String>,
    ) -> Vec<&'a String> {
        let read = |file: &String| self.files.read(Path::new(&values.expand(file)?)).ok();
        let rules = self.profile.launch.user_overrides.iter();
        rules
            .filter(|rule| {
                let mut texts = (arguments.iter().chain(env.keys()).cloned())
                    .chain(rule.files.iter().filter_map(read));
                texts.any(|text| rule.user_choice_pattern.is_match(&text))
            })
            .map(|rule| &rule.variable_or_flag_to_omit)
            .collect()
    }

    /// Merges cuebar's settings into those that the user has `given`, as JSON text or a path. May add to
    /// `files`.
    fn merge_settings(
        &self,
        settings: &InjectedSettings,
        given: Option<String>,
        values: &PlaceholderValues,
        arguments: &[String],
        env: &BTreeMap<String, String>,
        files: &mut Vec<(PathBuf, String)>,
    ) -> Result<Value> {
        let mut joined = match given {
            Some(text) if text.trim_start().starts_with('{') => {
                serde_json::from_str(&text).context("the agent's settings are not valid JSON")?
            }
            Some(file) => read_json(self.files, &self.cwd.join(file))?,
            None => json!({}),
        };
        let mut ours: Value = serde_json::from_str(
            &values
                .expand_in_quoted_string(&settings.values_to_merge.to_string())
                .unwrap_or_default(),
        )?;
        let own = settings.files_with_replaced_lists.iter().find_map(|file| {
            let path = match file.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
                Some((variable, rest)) => format!("{}{rest}", env.get(variable)?),
                None => values.expand(file)?,
            };
            let mut text = self.files.read(Path::new(&path)).ok()?;
            json_strip_comments::strip(&mut text).ok()?;
            serde_json::from_str::<serde_json::Map<String, Value>>(&text).ok()
        });
        if let Some((own, joined)) = own.zip(joined.as_object_mut()) {
            for (key, list) in own.into_iter().filter(|(key, _)| ours[key].is_array()) {
                joined.entry(key).or_insert(list);
            }
        }
        if let Some(pointer) = &settings.wrapped_command_pointer
            && let Some(slot) = ours.pointer_mut(pointer)
        {
            let given = joined.pointer(pointer);
            let tail = match given.and_then(|theirs| theirs["command"].as_str()) {
                Some(command) => format!("--then {}", shlex::try_quote(command)?),
                None => {
                    let wrapped = WrappedCommand::new(self.profile, settings, arguments);
                    // Only the object's other fields are copied now. The hook looks up the command on each
                    // run.
                    let theirs = wrapped.find(&AgentContext {
                        cwd: self.cwd,
                        env,
                        arguments: &[],
                        files: self.files,
                        is_owned_by_user: &|_| true,
                    });
                    merge_json(slot, theirs.unwrap_or_else(|| json!({})));
                    let note = self.pane_dir.join("wrapped.json");
                    let tail = format!("--wraps {}", shlex::try_quote(&note.to_string_lossy())?);
                    files.push((note, serde_json::to_string(&wrapped)?));
                    tail
                }
            };
            slot["command"] = format!("{} {tail}", self.hook_command).into();
        }
        merge_json(&mut joined, ours);
        Ok(joined)
    }
}

/// Describes, for display, the arguments, variables and settings that cuebar adds to a new agent's command.
pub fn describe_additions(profile: &Profile) -> Vec<String> {
    let rules = &profile.launch;
    let words = [&rules.new_conversation_arguments, &rules.arguments].map(|words| words.join(" "));
    let variables = (rules.env.iter()).map(|(name, value)| format!("{name}={value}"));
    let settings = rules.settings.iter().filter_map(|settings| {
        let keys: Vec<&str> = settings
            .values_to_merge
            .as_object()?
            .keys()
            .map(|key| &**key)
            .collect();
        let way = settings.flag.as_ref().or(settings.variable.as_ref())?;
        Some(format!("{way}, with {} added to yours", keys.join(" and ")))
    });
    let all = words.into_iter().chain(variables).chain(settings);
    all.filter(|line| !line.is_empty()).collect()
}

fn read_json(files: &dyn FileReader, path: &Path) -> Result<Value> {
    serde_json::from_str(&files.read(path)?)
        .with_context(|| format!("{} is not valid JSON", path.display()))
}

fn merge_json(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge_json(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
