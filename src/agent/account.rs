//! Detects whether an agent would use the same endpoint and account as before, without storing secrets.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::profile::LaunchConfig;
use crate::persist::Account;

impl Account {
    /// Stores salted hashes of the values that select the account, by name.
    pub fn new(choices: &BTreeMap<String, String>) -> Self {
        Self::from_salted_choices(Uuid::new_v4().simple().to_string(), choices)
    }

    fn from_salted_choices(salt: String, choices: &BTreeMap<String, String>) -> Self {
        let digest = |(name, value): (&String, &String)| {
            let salted = format!("{salt} {name}={value}");
            let digest = Uuid::new_v5(&Uuid::nil(), salted.as_bytes());
            (name.clone(), digest.simple().to_string())
        };
        let digests = choices.iter().map(digest).collect();
        Self { salt, digests }
    }

    /// Describes how `choices` differ from the stored ones, without revealing a value. `None` if they are
    /// the same.
    pub fn describe_changes(&self, choices: &BTreeMap<String, String>) -> Option<String> {
        let now = Self::from_salted_choices(self.salt.clone(), choices).digests;
        let names: BTreeSet<&String> = self.digests.keys().chain(now.keys()).collect();
        let describe = |name: &String| match (self.digests.get(name), now.get(name)) {
            (Some(_), None) => Some(format!("{name} is no longer set")),
            (None, Some(_)) => Some(format!("{name} is newly set")),
            (before, after) if before != after => Some(format!("{name} has another value")),
            _ => None,
        };
        let changes: Vec<String> = names.into_iter().filter_map(describe).collect();
        (!changes.is_empty()).then(|| changes.join(", "))
    }
}

impl LaunchConfig {
    /// Whether this environment variable selects the endpoint or the account.
    pub fn is_account_variable(&self, variable: &str) -> bool {
        let matches = |pattern| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(variable));
        self.account_variable_globs
            .iter()
            .map(String::as_str)
            .any(matches)
    }

    /// Returns the non-empty variables of `env` that select the endpoint or the account.
    pub fn account_variables(&self, env: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let mut choices = env.clone();
        choices.retain(|name, value| !value.is_empty() && self.is_account_variable(name));
        choices
    }
}
