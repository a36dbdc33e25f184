//! `completions` and `man`, both made from the definition of the command line.

use std::{fs, path::Path};

use clap_complete::Shell;
use clawmcp_domain::Problem;

use super::{args::program, output};

pub fn completions(shell: Shell) -> Result<(), Problem> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program(), "clawmcp", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())
}

pub fn man(folder: &Path) -> Result<(), Problem> {
    let written =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(program(), folder));
    written.map_err(|error| {
        let cause = format!("cannot write to {}: {error}", folder.display());
        Problem::new(cause, "Name a folder that you may write to.")
    })?;
    output::print(&format!("Wrote the man pages to {}.", folder.display()))
}
