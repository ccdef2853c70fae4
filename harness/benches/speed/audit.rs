//! `audit` on logs shaped as DSH writes them: a frame for each step, most of it text.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Result;
use serde_json::json;

use crate::{median, ours, output, row};

const LOG_BYTES: usize = 5_000_000;

/// Writes this many sessions of 5 MB, with RP on, in which one call in ten is blocked.
pub fn write_logs(folder: &Path, sessions: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..4000)
        .map(|_| {
            (0..random.usize(2..9))
                .map(|_| random.lowercase())
                .collect()
        })
        .collect();
    let mut prose = |length: usize| {
        (0..length)
            .map(|at| {
                words[random.usize(..words.len())].clone() + if at % 12 == 11 { "\n" } else { " " }
            })
            .collect::<String>()
    };
    let (mut body, mut bytes) = (Vec::new(), 0);
    for step in 0.. {
        let (id, is_blocked) = (format!("call-{step}"), step % 10 == 0);
        let (name, arguments) = if is_blocked {
            ("bash", json!({"command": "ls"}))
        } else {
            ("read", json!({"file_path": format!("lore/{step}.md")}))
        };
        let text = |text: String| json!([{"type": "text", "text": text}]);
        let (result, reason) = if is_blocked {
            (
                format!("Error: {}", prose(500)),
                json!({"kind": "aborted", "reason": {"kind": "hook"}}),
            )
        } else {
            (prose(500), json!({"kind": "completed"}))
        };
        let events = [
            (
                if step == 0 {
                    "system/message"
                } else {
                    "user/message"
                },
                json!({"message": {"content": text(prose(30) + dsh_guard::DEFAULT_NOTE)}}),
            ),
            ("step/start", json!({"turn": step, "step": 1})),
            (
                "assistant/message",
                json!({"turn": step, "step": 1, "message": {"role": "assistant", "content": text(prose(200))}}),
            ),
            (
                "tool/call",
                json!({"turn": step, "step": 1, "callId": id, "name": name, "arguments": arguments.to_string()}),
            ),
            (
                "tool/result",
                json!({"turn": step, "step": 1, "message": {"source": {"callId": id}, "content": text(result), "isError": is_blocked}}),
            ),
            ("step/end", json!({"turn": step, "step": 1})),
            ("turn/end", json!({"turn": step, "reason": reason})),
        ];
        let frame: String = events
            .iter()
            .map(|(kind, data)| {
                format!("{{\"type\":\"{kind}\",\"seq\":{step},\"time\":{step},\"data\":{data}}}\n")
            })
            .collect();
        body.extend(zstd::encode_all(frame.as_bytes(), 3)?);
        bytes += frame.len();
        if bytes >= LOG_BYTES {
            break;
        }
    }
    for session in 0..sessions {
        let header = json!({"type": "session", "version": 4, "id": format!("s{session}"), "cwd": folder, "delegationDepth": 0});
        let mut file = File::create(folder.join(format!("{session}.jsonl.zstd")))?;
        file.write_all(&zstd::encode_all(format!("{header}\n").as_bytes(), 3)?)?;
        file.write_all(&body)?;
    }
    Ok(())
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_logs(folder.path(), 200)?;
    let pipeline = r#"zstd -dc *.zstd | jq -c 'select(.type == "tool/call")' > /dev/null"#;
    let theirs = median(1, || {
        output(
            Command::new("sh")
                .args(["-c", pipeline])
                .current_dir(&folder),
        )
        .map(drop)
    })?;
    let mine = median(3, || output(ours(&["audit"]).arg(folder.path())).map(drop))?;
    row(
        "`audit` on 1 GB of logs; `zstd -dc` and `jq`",
        mine,
        theirs,
        "s",
        theirs / mine,
        "5 or more",
    );

    let mut child = ours(&["audit"])
        .arg(folder.path())
        .stdout(Stdio::null())
        .spawn()?;
    let mut peak = 0.0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        peak = status
            .lines()
            .find_map(|line| {
                line.strip_prefix("VmHWM:")?
                    .trim_end_matches("kB")
                    .trim()
                    .parse()
                    .ok()
            })
            .unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    row(
        "Its peak memory; the limit",
        peak / 1000.0,
        100.0,
        "MB",
        peak / 100_000.0,
        "under 1",
    );
    Ok(())
}
