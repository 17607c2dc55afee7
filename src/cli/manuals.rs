//! `scribal completions` and `scribal man`

use std::fs;
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::output::Output;
use super::{Cli, Done, Result};
use crate::AtPath;

/// Print the script that completes Scribal's commands in a shell
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    scribal completions bash > ~/.local/share/bash-completion/completions/scribal\n  \
    scribal completions fish > ~/.config/fish/completions/scribal.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "scribal", &mut script);
        print(&script)
    }
}

/// Print the manual page, or write one for every command
#[derive(Args)]
#[command(
    after_help = "Examples:\n  scribal man | man -l -\n  scribal man --out ~/.local/share/man/man1"
)]
pub struct Manual {
    /// Write scribal.1 and scribal-COMMAND.1 to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Manual {
    pub fn run(self) -> Result {
        if let Some(folder) = &self.out {
            fs::create_dir_all(folder).at(folder)?;
            clap_mangen::generate_to(Cli::command(), folder).at(folder)?;
            return Ok(Done::default());
        }
        let mut page = Vec::new();
        Man::new(Cli::command()).render(&mut page).at("the manual page")?;
        print(&page)
    }
}

fn print(text: &[u8]) -> Result {
    let mut output = Output::new();
    output.lines(&String::from_utf8_lossy(text))?;
    output.flush()?;
    Ok(Done::default())
}
