//! Says what the installed git is too old for.

use super::run::Git;

/// Each feature, with the first release of git that has all it needs.
const REQUIREMENTS: [(&str, (u32, u32)); 2] = [
    ("worktrees and Changes need", (2, 34)),
    ("landing needs", (2, 38)),
];

/// Returns git's version, followed by the features that need a later one.
pub fn describe_version(git: &Git) -> String {
    let Ok(line) = git.line(["--version"]) else {
        return "not found: worktrees, Changes and landing need it".into();
    };
    let version = line.trim_start_matches("git version ");
    let mut numbers = version.split('.').map(|it| it.parse::<u32>().ok());
    let found = numbers.next().flatten().zip(numbers.next().flatten());
    let unmet: Vec<String> = (REQUIREMENTS.iter())
        .filter(|(_, needed)| found.is_some_and(|found| found < *needed))
        .map(|(feature, (major, minor))| format!("{feature} {major}.{minor} or later"))
        .collect();
    match unmet.is_empty() {
        true => version.to_owned(),
        false => format!("{version}, which is too old: {}", unmet.join(", and ")),
    }
}
