//! Runs a command, and ends it if it takes too long, uses too much memory or writes too much.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use super::child::{kill_descendants, kill_when_parent_exits, memory_in_use};
use super::error::{Fault, ProgramError};

const DEFAULT_SECONDS: u64 = 120;
const DEFAULT_MEBIBYTES: u64 = 4096;
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
pub const MAX_OUTPUT_BYTES: u64 = 128 << 20;
/// How much of standard error is kept. Many warnings may come before the error.
const KEPT_ERROR_BYTES: u64 = 256 << 10;

pub fn time_limit() -> Duration {
    Duration::from_secs(setting("PREADMIT_RENDER_TIMEOUT").unwrap_or(DEFAULT_SECONDS))
}

fn memory_limit_in_mebibytes() -> u64 {
    setting("PREADMIT_RENDER_MEMORY").unwrap_or(DEFAULT_MEBIBYTES)
}

fn setting(variable: &str) -> Option<u64> {
    std::env::var(variable).ok()?.parse::<u32>().ok().map(u64::from)
}

/// Like [`run`], and no process that the command starts outlives it or preadmit. This does not suit
/// git, whose `ssh` may ask for a passphrase on the terminal.
pub fn run_renderer(command: &mut Command) -> Result<Vec<u8>, ProgramError> {
    // kustomize and helm run briefly, and several at a time, so Go's defaults waste much of their time
    // on collecting garbage and on idle threads. Near the memory limit, Go collects more often again.
    let soft_limit = format!("{}MiB", memory_limit_in_mebibytes() / 2);
    let settings = [("GOGC", "400"), ("GOMAXPROCS", "1"), ("GOMEMLIMIT", &soft_limit)];
    command.envs(settings.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    // The group ends with preadmit by itself. Without `kill_when_parent_exits`, starting the command
    // does not copy this process's page tables, which is slow.
    #[cfg(unix)]
    if let Ok(_group) = super::group::ProcessGroup::for_command(command) {
        return run_within_limits(command);
    }
    // A machine without a shell has no wrapper scripts, which are what starts further processes.
    run(command)
}

/// Runs a command, and returns its standard output if it succeeds within the limits.
pub fn run(command: &mut Command) -> Result<Vec<u8>, ProgramError> {
    kill_when_parent_exits(command);
    run_within_limits(command)
}

fn run_within_limits(command: &mut Command) -> Result<Vec<u8>, ProgramError> {
    let name = PathBuf::from(command.get_program());
    let name = name.file_stem().unwrap_or_default().display().to_string();
    tracing::debug!("running {name}");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| Stop::System(error).explain(&name))?;
    let deadline = Instant::now() + time_limit();
    let output = read_in_background(child.stdout.take(), MAX_OUTPUT_BYTES);
    let errors = read_in_background(child.stderr.take(), KEPT_ERROR_BYTES);

    let (output, status) = finish(&mut child, &output, deadline).map_err(|stop| {
        kill_descendants(&child);
        _ = child.kill().and_then(|()| child.wait());
        stop.explain(&name)
    })?;
    if status.success() {
        return Ok(output);
    }
    let time_left = deadline.saturating_duration_since(Instant::now());
    let errors = errors.recv_timeout(time_left).unwrap_or_default();
    if errors.is_too_long {
        return Err(Stop::Output.explain(&name));
    }
    let stderr = String::from_utf8_lossy(&errors.kept).trim().to_owned();
    Err(ProgramError::from_exit(&name, status, stderr))
}

/// Why a program was not run to its end.
enum Stop {
    Time,
    Memory,
    Output,
    System(io::Error),
}

impl Stop {
    fn explain(self, name: &str) -> ProgramError {
        let fault = if matches!(self, Self::Output) { Fault::Input } else { Fault::Machine };
        let reason = match self {
            Self::Time => format!(
                "`{name}` ran past the limit of {} s, which PREADMIT_RENDER_TIMEOUT sets",
                time_limit().as_secs()
            ),
            Self::Memory => format!(
                "`{name}` used more memory than the limit of {} MiB, which PREADMIT_RENDER_MEMORY sets",
                memory_limit_in_mebibytes()
            ),
            Self::Output => {
                format!("`{name}` wrote more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20)
            }
            Self::System(error) => format!("cannot run `{name}`: {error}"),
        };
        ProgramError::new(fault, reason)
    }
}

/// Waits for the child's standard output, and then for its exit.
fn finish(
    child: &mut Child,
    output: &mpsc::Receiver<PipeContent>,
    deadline: Instant,
) -> Result<(Vec<u8>, ExitStatus), Stop> {
    let output = within_limits(child, deadline, |_, time| match output.recv_timeout(time) {
        Err(mpsc::RecvTimeoutError::Disconnected) => Err(io::ErrorKind::BrokenPipe.into()),
        received => Ok(received.ok()),
    })?;
    if output.is_too_long {
        return Err(Stop::Output);
    }
    Ok((output.kept, within_limits(child, deadline, ChildExt::wait_timeout)?))
}

/// Calls `wait` until it gives a value, and checks the child's time and memory in between.
fn within_limits<T>(
    child: &mut Child,
    deadline: Instant,
    wait: impl Fn(&mut Child, Duration) -> io::Result<Option<T>>,
) -> Result<T, Stop> {
    loop {
        let time_left = deadline.saturating_duration_since(Instant::now());
        match wait(child, time_left.min(CHECK_INTERVAL)).map_err(Stop::System)? {
            Some(value) => return Ok(value),
            None if time_left.is_zero() => return Err(Stop::Time),
            None if memory_in_use(child) >> 20 > memory_limit_in_mebibytes() => {
                return Err(Stop::Memory);
            }
            None => {}
        }
    }
}

#[derive(Default)]
struct PipeContent {
    kept: Vec<u8>,
    is_too_long: bool,
}

/// Reads a pipe on another thread. At the output limit the pipe is closed, which ends a program
/// that goes on writing.
fn read_in_background(
    pipe: Option<impl Read + Send + 'static>,
    max_kept: u64,
) -> mpsc::Receiver<PipeContent> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let (mut pipe, mut kept) = (pipe?.take(MAX_OUTPUT_BYTES + 1), Vec::new());
        pipe.by_ref().take(max_kept).read_to_end(&mut kept).ok()?;
        io::copy(&mut pipe, &mut io::sink()).ok()?;
        sender.send(PipeContent { kept, is_too_long: pipe.limit() == 0 }).ok()
    });
    receiver
}
