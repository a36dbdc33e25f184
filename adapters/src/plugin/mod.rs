//! clawmcp's plugin for the Gateway. Its source is in `source/`, and is built into the binary.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use clawmcp_domain::{Problem, clients::setup::PluginFiles};
use clawmcp_ports::driven::plugin_folder::PluginFolder;

use crate::files;

/// OpenClaw finds a plugin by its manifest, so that is written last and removed first.
const SOURCE: [(&str, &str); 5] = [
    ("seen.js", include_str!("source/seen.js")),
    ("offers.js", include_str!("source/offers.js")),
    ("index.js", include_str!("source/index.js")),
    ("package.json", include_str!("source/package.json")),
    ("openclaw.plugin.json", include_str!("source/openclaw.plugin.json")),
];
const MAX_FILE_BYTES: u64 = 1 << 20;

/// OpenClaw looks in `extensions` by itself. A path in its config would stop it from starting once the path was gone.
pub struct Extension {
    folder: PathBuf,
}

impl Extension {
    pub fn in_state_folder(state_folder: &Path) -> Self {
        Self { folder: state_folder.join("extensions").join("clawmcp") }
    }
}

impl PluginFolder for Extension {
    fn location(&self) -> String {
        self.folder.display().to_string()
    }

    fn files(&self) -> PluginFiles {
        if !SOURCE.iter().any(|(name, _)| self.folder.join(name).exists()) {
            return PluginFiles::Absent;
        }
        for (name, source) in SOURCE {
            if !files::read_text(&self.folder.join(name), MAX_FILE_BYTES)
                .is_ok_and(|text| text == source)
            {
                return PluginFiles::Outdated;
            }
        }
        PluginFiles::Current
    }

    fn install(&self) -> Result<(), Problem> {
        for (name, source) in SOURCE {
            files::replace(&self.folder.join(name), source.as_bytes())?;
        }
        Ok(())
    }

    fn remove(&self) -> Result<(), Problem> {
        for (name, _) in SOURCE.iter().rev() {
            let path = self.folder.join(name);
            if let Err(error) = fs::remove_file(&path)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(files::failed("delete", &path, &error));
            }
        }
        // This fails, rightly, if someone else has put a file there.
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }
}
