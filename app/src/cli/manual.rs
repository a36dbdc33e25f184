//! `man`: the man pages, made from the definition of the command line.

use std::{fs, path::Path};

use clawmcp_domain::Problem;

use super::{args::program, output};

pub fn man(folder: &Path) -> Result<(), Problem> {
    let written =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(program(), folder));
    written.map_err(|error| {
        let cause = format!("cannot write to {}: {error}", folder.display());
        Problem::new(cause, "Name a folder that you may write to.")
    })?;
    output::print(&format!("Wrote the man pages to {}.", folder.display()))
}
