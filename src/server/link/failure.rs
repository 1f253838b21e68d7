//! Why a link is down, in words that say what to do.

#[derive(Clone)]
pub struct Failure {
    pub why: String,
    pub needs_login: bool,
    /// Trying again will not help until somebody does something.
    pub is_lasting: bool,
}

impl Failure {
    pub fn passing(why: &str) -> Self {
        Self {
            why: why.to_owned(),
            needs_login: false,
            is_lasting: false,
        }
    }
}

pub fn explain(host: &str, said: &str, error: &anyhow::Error, was_linked: bool) -> Failure {
    let last_line = said
        .lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty())
        .map(|line| line.replace(char::is_control, " "));
    let why = last_line
        .filter(|_| error.to_string().contains("closed"))
        .unwrap_or_else(|| format!("{error:#}"));
    let version = env!("CARGO_PKG_VERSION");
    let install =
        format!("in a copy of cuebar's source on {host}, run `cargo install --locked --path .`");
    let lasting = |why| Failure {
        why,
        needs_login: false,
        is_lasting: true,
    };
    if was_linked {
        Failure::passing("the connection was lost")
    } else if said.contains("unrecognized subcommand 'link'") {
        lasting(format!("its cuebar is older than {version}; {install}"))
    } else if said.lines().any(|line| {
        line.contains("cuebar")
            && ["not found", "Unknown command"]
                .iter()
                .any(|words| line.contains(words))
    }) {
        lasting(format!("it has no cuebar; {install}"))
    } else if ["Permission denied (", "Host key verification failed"]
        .iter()
        .any(|words| said.contains(words))
    {
        Failure {
            why,
            needs_login: true,
            is_lasting: true,
        }
    } else if let Some(own) = said
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("cuebar: "))
    {
        lasting(own.replace(char::is_control, " "))
    } else {
        Failure::passing(&why)
    }
}
