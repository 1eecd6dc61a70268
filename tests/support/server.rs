//! A running `skewless serve`, and a real HTTP client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use ureq::Agent;
use ureq::http::{Request, Response};

use super::{Record, assert_mentions, cell};

/// Killed when it is dropped.
pub struct Server {
    pub child: Child,
    pub url: String,
    agent: Agent,
}

impl Server {
    pub fn start(mut command: Command) -> Server {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut said = String::new();
        let url = lines.find_map(|line| {
            said += &line;
            line.strip_prefix("listening on ").map(str::to_owned)
        });
        std::thread::spawn(move || lines.for_each(|line| eprintln!("server: {line}")));
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Server {
            child,
            url: url.unwrap_or_else(|| panic!("the server didn't start: {said}")),
            agent,
        }
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let mut reply = self.agent.get(format!("{}{path}", self.url)).call().unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }

    /// A GET, or with a body, a POST of JSON.
    pub fn ask(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<&str>,
    ) -> Response<String> {
        let request = Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}{path}", self.url));
        let all = headers.iter().chain(&[("content-type", "application/json")]);
        let request = all.fold(request, |request, (name, value)| request.header(*name, *value));
        let reply = self.agent.run(request.body(body.unwrap_or_default()).unwrap()).unwrap();
        reply.map(|mut body| body.read_to_string().unwrap())
    }

    /// The value of the sample with this name and these labels, in this order.
    pub fn metric(&self, sample: &str) -> Option<f64> {
        let start = format!("skewless_{} ", sample.trim_end_matches("{}"));
        self.get("/metrics").1.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    /// Stops it as an orchestrator would, and waits for it to end well.
    pub fn stop(mut self) {
        Command::new("kill").arg(self.child.id().to_string()).status().unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }

    /// `None` if the connection fails.
    pub fn try_send(&self, path: &str, content_type: &str, body: &[u8]) -> Option<(u16, Value)> {
        let request = self.agent.post(format!("{}{path}", self.url)).content_type(content_type);
        let mut reply = request.send(body).ok()?;
        let text = reply.body_mut().with_config().read_to_string().ok()?;
        Some((reply.status().as_u16(), serde_json::from_str(&text).unwrap()))
    }

    /// Posts JSON if the body looks like it, and otherwise CSV.
    pub fn send(&self, path: &str, body: &str) -> (u16, Value) {
        let content_type =
            if body.starts_with(['{', '[']) { "application/json" } else { "text/csv" };
        self.try_send(path, content_type, body.as_bytes()).expect("the server answers")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &str) -> Value {
        let (status, reply) = self.send(path, body);
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    /// Each row's features, spelt as in CSV.
    #[track_caller]
    pub fn features(&self, model: &str, body: &str) -> Vec<Record> {
        let reply = self.post(&format!("/features/{model}"), body);
        let record = |row: &Value| {
            row.as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| (name.clone(), cell(value)))
                .collect()
        };
        reply["features"].as_array().unwrap().iter().map(record).collect()
    }

    #[track_caller]
    pub fn predictions(&self, model: &str, body: &str) -> Vec<f64> {
        serde_json::from_value(
            self.post(&format!("/models/{model}/invocations"), body)["predictions"].take(),
        )
        .unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, path: &str, body: &str, status: u16, words: &[&str]) {
        let (found, reply) = self.send(path, body);
        assert_eq!(found, status, "{body:.200}: {reply}");
        assert!(reply["error_code"].is_string());
        assert_mentions(reply["message"].as_str().unwrap(), words);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
