//! The wall time of commands, and the processor time of all that they start.

use std::io::{Read, Seek};
use std::process::Command;
use std::time::Instant;

use crate::test_repo::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    /// Includes what went on in the background after the command had ended.
    pub cpu: f64,
}

/// Makes background work a child of this process, so that it can be waited for and counted.
pub fn adopt_orphans() -> Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Runs the commands side by side, then waits for whatever they left in the background.
pub fn measure(commands: Vec<Command>) -> Result<Cost> {
    let mut log = tempfile::tempfile()?;
    let (cpu, began) = (children_cpu()?, Instant::now());
    let mut children = Vec::new();
    for mut command in commands {
        children.push(command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?);
    }
    let statuses =
        children.iter_mut().map(|child| child.wait()).collect::<std::io::Result<Vec<_>>>()?;
    let wall = began.elapsed().as_secs_f64();
    while rustix::process::wait(rustix::process::WaitOptions::empty()).is_ok() {}
    if let Some(status) = statuses.iter().find(|status| !status.success()) {
        let mut said = String::new();
        log.rewind().and_then(|()| log.read_to_string(&mut said))?;
        return Err(format!("{status}: {said}").into());
    }
    Ok(Cost { wall, cpu: children_cpu()? - cpu })
}

/// Fields 16 and 17 of proc_pid_stat(5), which count hundredths of a second.
fn children_cpu() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<std::result::Result<f64, _>>()? / 100.0)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
