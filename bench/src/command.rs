//! What the benchmarks' command lines have in common.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::Value;
use tradelane_sim::Link;

/// The flags that every workload takes.
#[derive(Args, Clone, Copy)]
pub struct Options {
    /// clean, typical, rough, lossy, wifi, mobile, or the words of tc netem in quotes; for both directions
    #[arg(long, global = true, default_value = "clean")]
    pub link: Link,
    /// Decides the link's faults and the workload's random choices
    #[arg(long, global = true, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Print the figures as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    /// Prints a struct of figures, as JSON or as one key to a line.
    pub fn print(&self, figures: &impl Serialize) -> Result<()> {
        match serde_json::to_value(figures)? {
            Value::Object(figures) if !self.json => figures.iter().for_each(|(key, value)| match value.as_f64() {
                Some(number) if value.is_f64() => println!("{key:<28} {number:.4}"),
                _ => println!("{key:<28} {value}"),
            }),
            figures => println!("{figures}"),
        }
        Ok(())
    }
}

/// Prints any error with its causes, and returns the process's exit code.
pub fn exit_code(outcome: Result<()>) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
