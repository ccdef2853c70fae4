//! A child process that answers JSON lines. It may hang, flood or die at any time.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    process::{Command, Stdio},
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use process_wrap::std::{ChildWrapper, CommandWrap};
use serde::{Serialize, de::DeserializeOwned};

use super::protocol::MAX_LINE_BYTES;
use crate::support::{interrupt, text};

const MAX_LOG_BYTES: usize = 16 << 20;
const SHOWN_LINES: usize = 12;
/// How often a wait looks at the Ctrl-C flag.
const POLL: Duration = Duration::from_millis(50);
/// How long dying processes get to close their pipes.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Peer {
    child: Box<dyn ChildWrapper>,
    requests: Sender<String>,
    replies: Receiver<Result<Vec<u8>>>,
    noise: Arc<Mutex<Noise>>,
    wire: Option<File>,
}

/// Whatever the process printed beside its replies.
#[derive(Default)]
struct Noise {
    /// The first lines since the last request, which hold the cause more often than the last do.
    lines: Vec<String>,
    log: Option<File>,
    logged: usize,
}

impl Peer {
    /// Starts `command` in a process group of its own. With a `tag`, only pieces that begin with it
    /// are replies, so the process can share its output with a plugin. `keep` is a folder for logs.
    pub fn spawn(mut command: Command, tag: Option<String>, keep: Option<&Path>) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut command = in_own_group(command);
        let log = |name| {
            keep.map(|folder| {
                File::options()
                    .create(true)
                    .append(true)
                    .open(folder.join(name))
            })
            .transpose()
        };
        let (wire, noise) = (
            log("wire.jsonl")?,
            Noise {
                log: log("output.log")?,
                ..Noise::default()
            },
        );
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot start `{program}`"))?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) = (
            child.stdin().take(),
            child.stdout().take(),
            child.stderr().take(),
        ) else {
            bail!("`{program}` has no pipes");
        };

        let noise = Arc::new(Mutex::new(noise));
        let (requests, outbox) = mpsc::channel::<String>();
        let (inbox, replies) = mpsc::sync_channel(1);
        thread::spawn(move || {
            outbox
                .iter()
                .try_for_each(|line| stdin.write_all(line.as_bytes()))
        });
        let (error_noise, output_noise) = (noise.clone(), noise.clone());
        let errors =
            thread::spawn(move || each_line(stderr, |line| Noise::add(&error_noise, line)));
        thread::spawn(move || {
            let _ = read_replies(stdout, tag.as_deref(), &inbox, &output_noise);
            let _ = inbox.send(Err(anyhow!("it exited")));
            // The channel closes only when both pipes have, which is when every process is gone.
            let _ = errors.join();
        });
        Ok(Self {
            child,
            requests,
            replies,
            noise,
            wire,
        })
    }

    /// Sends a line and waits for its reply. After an error the process is gone.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
    ) -> Result<T> {
        // JSON allows these two as they are, but Node's `readline` ends a line at each.
        let line = serde_json::to_string(request)?
            .replace('\u{2028}', r"\u2028")
            .replace('\u{2029}', r"\u2029")
            + "\n";
        self.record(line.as_bytes())?;
        // A failed send means that the process is gone, which the wait below reports.
        let _ = self.requests.send(line);
        let reply = self.receive(limit).and_then(|reply| {
            self.record(&[&reply[..], b"\n"].concat())?;
            serde_json::from_slice(&reply).map_err(|error| {
                anyhow!(
                    "its reply breaks the protocol ({error}): {}",
                    text::shorten(&String::from_utf8_lossy(&reply), 200)
                )
            })
        });
        reply.map_err(|error| {
            self.stop();
            anyhow!("{error:#}{}", self.output())
        })
    }

    /// What the process has printed since this was last called, to end a message with.
    pub fn output(&self) -> String {
        let lines = std::mem::take(
            &mut self
                .noise
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .lines,
        );
        if lines.is_empty() {
            String::new()
        } else {
            format!("\nIt printed:\n{}", lines.join("\n"))
        }
    }

    fn receive(&self, limit: Duration) -> Result<Vec<u8>> {
        let started = Instant::now();
        while started.elapsed() < limit {
            interrupt::check()?;
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Disconnected) => bail!("it exited"),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        bail!(
            "it did not answer within {}; if it is only slow, raise --timeout",
            humantime::format_duration(limit)
        )
    }

    fn record(&mut self, line: &[u8]) -> io::Result<()> {
        self.wire
            .as_mut()
            .map_or(Ok(()), |wire| wire.write_all(line))
    }

    fn stop(&mut self) {
        let _ = self.child.start_kill();
        let _ = self.child.wait();
        let deadline = Instant::now() + LAST_WORDS;
        while deadline
            .checked_duration_since(Instant::now())
            .is_some_and(|left| self.replies.recv_timeout(left).is_ok())
        {}
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The process does not get the terminal's Ctrl-C, and is stopped with all that it has started.
fn in_own_group(command: Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessSession);
    #[cfg(windows)]
    {
        use process_wrap::std::{CreationFlags, JobObject, KillOnDrop};
        use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;
        // With `KillOnDrop`, Windows ends the job even if we are killed or our window is closed.
        command
            .wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP))
            .wrap(JobObject)
            .wrap(KillOnDrop);
    }
    command
}

impl Noise {
    fn add(noise: &Mutex<Self>, line: &[u8]) -> Result<()> {
        let noise = &mut *noise.lock().unwrap_or_else(PoisonError::into_inner);
        // The web bundle prints its address, with a key in it.
        if noise.lines.len() < SHOWN_LINES && !line.starts_with(b"dsh web: ") {
            noise.lines.push(text::shorten(
                &String::from_utf8_lossy(&line[..line.len().min(4096)]),
                400,
            ));
        }
        if let Some(log) = noise.log.as_mut().filter(|_| noise.logged < MAX_LOG_BYTES) {
            noise.logged += line.len() + 1;
            log.write_all(&[line, b"\n"].concat())?;
        }
        Ok(())
    }
}

/// A line past the limit is handed over in pieces.
fn each_line(pipe: impl Read, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
    while reader
        .by_ref()
        .take(MAX_LINE_BYTES as u64 + 1)
        .read_until(b'\n', &mut line)?
        > 0
    {
        let whole = line.strip_suffix(b"\n").unwrap_or(&line);
        if !whole.trim_ascii().is_empty() {
            take(whole)?;
        }
        line.clear();
    }
    Ok(())
}

/// A tagged piece is the tag, `+` if more follows or `.` if not, and a part of the reply.
fn read_replies(
    pipe: impl Read,
    tag: Option<&str>,
    inbox: &SyncSender<Result<Vec<u8>>>,
    noise: &Mutex<Noise>,
) -> Result<()> {
    let mut reply = Vec::new();
    each_line(pipe, |line| {
        let (is_last, piece) = match tag.map(|tag| {
            line.strip_prefix(tag.as_bytes())
                .and_then(<[u8]>::split_first)
        }) {
            None => (true, line),
            Some(Some((mark, piece))) => (*mark == b'.', piece),
            Some(None) => return Noise::add(noise, line),
        };
        reply.extend_from_slice(piece);
        let message = match reply.len() {
            length if length > MAX_LINE_BYTES => Err(anyhow!(
                "its reply is over the limit of {} MiB",
                MAX_LINE_BYTES >> 20
            )),
            _ if is_last => Ok(std::mem::take(&mut reply)),
            _ => return Ok(()),
        };
        inbox
            .send(message)
            .map_err(|_| anyhow!("nobody is listening"))
    })
}
