//! A mock of GitHub's API on loopback, for the real `gh`. It holds one repository, `acme/shop`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

pub const PULL_URL: &str = "http://github.localhost/acme/shop/pull/12";

#[derive(Default)]
pub struct Forge {
    /// The input of each `createPullRequest`.
    pub created: Vec<Value>,
    pub is_merged: bool,
    /// The request's head commit.
    pub commit: String,
    pub checks: Vec<Value>,
    /// Whether the token may not read checks.
    pub hides_checks: bool,
    /// The log of job 7.
    pub log: String,
    /// The reviews, comments and threads.
    pub feedback: Value,
}

pub struct GitHub {
    /// Its address as an HTTP proxy. gh speaks plain HTTP to `github.localhost`.
    pub proxy: String,
    forge: Arc<Mutex<Forge>>,
}

impl GitHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = format!("http://{}", listener.local_addr().unwrap());
        let forge = Arc::new(Mutex::new(Forge::default()));
        let shared = Arc::clone(&forge);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let forge = Arc::clone(&shared);
                std::thread::spawn(move || serve(&stream, &forge));
            }
        });
        Self { proxy, forge }
    }

    pub fn forge(&self) -> MutexGuard<'_, Forge> {
        self.forge.lock().unwrap()
    }
}

fn serve(mut stream: &TcpStream, forge: &Mutex<Forge>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|it| it.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let mut forge = forge.lock().unwrap();
    let (status, kind, text) = match head
        .first()
        .and_then(|it| it.split(' ').nth(1))
        .unwrap_or_default()
    {
        "http://api.github.localhost/graphql" => (
            200,
            "application/json",
            forge.answer(&serde_json::from_slice(&body)?).to_string(),
        ),
        "http://api.github.localhost/repos/acme/shop/actions/jobs/7/logs" => {
            (200, "text/plain", forge.log.clone())
        }
        _ => (404, "text/plain", String::new()),
    };
    write!(
        stream,
        "HTTP/1.1 {status} Mock\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}",
        text.len()
    )
}

impl Forge {
    fn pull(&self) -> Option<Value> {
        let input = self.created.last()?;
        let head = input["headRefName"].as_str()?;
        let (owner, branch) = head.split_once(':').unwrap_or(("acme", head));
        let commit = json!({"statusCheckRollup": {"contexts": {"nodes": self.checks}}});
        Some(json!({
            "id": "PR12", "number": 12, "url": PULL_URL, "isDraft": false,
            "state": if self.is_merged { "MERGED" } else { "OPEN" },
            "baseRefName": input["baseRefName"], "headRefName": branch, "headRefOid": self.commit,
            "isCrossRepository": owner != "acme", "headRepositoryOwner": {"login": owner},
            "statusCheckRollup": {"nodes": [{"commit": commit}]},
        }))
    }

    fn answer(&mut self, request: &Value) -> Value {
        let (query, variables) = (
            request["query"].as_str().unwrap_or_default(),
            &request["variables"],
        );
        let error = |message: &str| json!({"errors": [{"message": message}]});
        if self.hides_checks && query.contains("statusCheckRollup") {
            return error("Resource not accessible by personal access token");
        }
        let mut words = query.split([' ', '\t', '\n', '(']);
        words.find(|word| matches!(*word, "query" | "mutation"));
        let data = match words.next().unwrap_or_default() {
            "RepositoryInfo" => json!({"repository": {
                "id": "R1", "name": "shop", "owner": {"login": "acme"},
                "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"},
            }}),
            "PullRequestForBranch" => {
                let found = self
                    .pull()
                    .filter(|it| it["headRefName"] == variables["headRefName"]);
                json!({"repository": {"pullRequests": {"nodes": Vec::from_iter(found)}, "defaultBranchRef": {"name": "main"}}})
            }
            "PullRequestByNumber" => json!({"repository": {"pullRequest": self.pull()}}),
            "PullRequestCreate" => {
                self.created.push(variables["input"].clone());
                json!({"createPullRequest": {"pullRequest": {"id": "PR12", "url": PULL_URL}}})
            }
            "Feedback" if variables["url"] == PULL_URL => json!({"resource": self.feedback}),
            _ => return error(&format!("the mock cannot answer {query}")),
        };
        json!({"data": data})
    }
}
