//! The command line: one file a command, each a thin layer over the library.

mod bench;
mod check;
mod cluster;
mod compare;
mod console;
mod devices;
mod evaluate;
mod export;
mod fit;
mod identify;
mod index;
mod inspect;
mod list;
mod manuals;
mod merge;
mod options;
mod output;
mod queries;
mod rebuild;
mod remove;
mod search;
mod session;
mod status;
mod verdict;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Error;

/// Tells which scanned pages are by the same hand.
#[derive(Parser)]
#[command(
    name = "scribal",
    version,
    after_help = "Example:\n  scribal index gallery scans/\n  scribal search gallery letter.jpg\n\n\
        Exit status: 0 done, 1 failed, 2 bad usage, 3 done but some inputs failed."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Index(index::Index),
    Search(search::Search),
    Identify(identify::Identify),
    Compare(compare::Compare),
    Cluster(cluster::Cluster),
    Status(status::Status),
    Remove(remove::Remove),
    Rebuild(rebuild::Rebuild),
    Fit(fit::Fit),
    Merge(merge::Merge),
    Export(export::Export),
    Evaluate(evaluate::Evaluate),
    Inspect(inspect::Inspect),
    Devices(devices::Devices),
    Check(check::Check),
    Bench(bench::Bench),
    Completions(manuals::Completions),
    Man(manuals::Manual),
}

/// A command that did its work.
#[derive(Debug, Clone, Copy, Default)]
struct Done {
    /// How many inputs of this run could not be read.
    failures: usize,
}

/// Why a command stopped short.
#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error(transparent)]
    Error(#[from] Error),
    /// Whoever read the results, such as `head`, has had enough.
    #[error("the output was closed")]
    OutputClosed,
}

type Result<T = Done> = std::result::Result<T, Stop>;

/// Runs the command that the process's arguments name, and gives its exit status.
pub fn main() -> ExitCode {
    let ended = match Cli::parse().command {
        Command::Index(command) => command.run(),
        Command::Search(command) => command.run(),
        Command::Identify(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Cluster(command) => command.run(),
        Command::Status(command) => command.run(),
        Command::Remove(command) => command.run(),
        Command::Rebuild(command) => command.run(),
        Command::Fit(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Evaluate(command) => command.run(),
        Command::Inspect(command) => command.run(),
        Command::Devices(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    };
    match ended {
        Ok(Done { failures: 0 }) | Err(Stop::OutputClosed) => ExitCode::SUCCESS,
        Ok(Done { .. }) => ExitCode::from(3),
        Err(Stop::Error(error)) => {
            console::say(&format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
