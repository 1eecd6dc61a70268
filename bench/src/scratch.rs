//! A scratch project, and the real binary run in it.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use skewless_core::time;
use skewless_testkit::Redis;

use crate::Result;

pub struct TempProject(tempfile::TempDir);

impl TempProject {
    /// Beside the binary, since a temporary folder may be in memory, where a sync costs nothing.
    pub fn new(definitions: &str) -> Result<TempProject> {
        let scratch = TempProject(tempfile::tempdir_in(binary()?.with_file_name(""))?);
        if !definitions.is_empty() {
            std::fs::write(scratch.path("skewless.toml"), definitions)?;
        }
        Ok(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_csv(
        &self,
        name: &str,
        header: &str,
        rows: usize,
        mut line: impl FnMut(usize) -> String,
    ) -> Result {
        let mut file = BufWriter::new(File::create(self.path(name))?);
        writeln!(file, "{header}")?;
        (0..rows).try_for_each(|row| writeln!(file, "{}", line(row)))?;
        Ok(file.flush()?)
    }

    /// The binary, after the words of a wrapper such as `taskset`. Single quotes make one word.
    pub fn command(&self, wrapper: &[&str], line: &str) -> Result<Command> {
        let mut command = Command::new("env");
        command.args(wrapper).arg(binary()?).current_dir(self.path(""));
        for (index, part) in line.split('\'').enumerate() {
            if index % 2 == 0 {
                command.args(part.split_whitespace())
            } else {
                command.arg(part)
            };
        }
        command.env("SKEWLESS_CACHE", self.path("compiled"));
        Ok(command)
    }

    /// How long the whole process takes.
    pub fn run(&self, line: &str) -> Result<Duration> {
        let started = Instant::now();
        output(&mut self.command(&[], line)?)?;
        Ok(started.elapsed())
    }

    pub fn serve(&self, wrapper: &[&str]) -> Result<Server> {
        Server::start(self.command(wrapper, "serve --listen 127.0.0.1:0")?)
    }
}

fn binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("skewless"))
}

/// The stdout of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(
            format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// A number from a process's `/proc` status, such as `VmHWM`, in megabytes.
pub fn megabytes(process: &Child, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    Some(status.split_once(field)?.1.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1e3)
}

/// In bytes.
pub fn used_memory(redis: &Redis) -> Result<f64> {
    let info: String = redis.call(&["INFO", "memory"]);
    let used = info.lines().find_map(|line| line.strip_prefix("used_memory:"));
    Ok(used.ok_or("no used_memory")?.parse()?)
}

/// An instant this many milliseconds into 2024.
pub fn instant(milliseconds: usize) -> String {
    time::display(1_704_067_200 * time::SECOND + 1000 * milliseconds as i64).to_string()
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// Killed when it is dropped.
pub struct Server {
    process: Child,
    pub url: String,
    agent: ureq::Agent,
}

impl Server {
    pub fn start(mut command: Command) -> Result<Server> {
        let mut process = command.stderr(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(process.stderr.take().ok_or("no stderr")?)
            .lines()
            .map_while(|line| line.ok());
        let url = lines
            .find_map(|line| line.strip_prefix("listening on ").map(str::to_owned))
            .ok_or("the server didn't start")?;
        Ok(Server { process, url, agent: ureq::Agent::config_builder().proxy(None).build().into() })
    }

    /// What its threads have used so far.
    pub fn cpu_time(&self) -> Result<Duration> {
        let mut nanoseconds = 0;
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.process.id()))? {
            let counts = std::fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += counts.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }

    pub fn post(&self, path: &str, content_type: &str, body: &str) -> Result<String> {
        Ok(self
            .agent
            .post(format!("{}{path}", self.url))
            .content_type(content_type)
            .send(body)?
            .body_mut()
            .read_to_string()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
