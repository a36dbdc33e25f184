//! This machine's clock, randomness and environment.

use std::{
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use clawmcp_domain::{
    Millis, Problem,
    hub::Origin,
    openclaw::{
        Release,
        config::{LOCATION_VARIABLES, Locations, Profile, Proxies, Variables},
    },
    registry::{ConnectError, Server, StdioLaunch, Transport},
};
use clawmcp_ports::driven::{host::Host, system::System};

use crate::{files, login_path::login_path, platform, state::StateFolder};

const MAX_DOTENV_BYTES: u64 = 1 << 20;
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

pub struct LocalSystem;

impl System for LocalSystem {
    fn now(&self) -> Millis {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as Millis)
    }

    fn random_token(&self) -> Result<String, Problem> {
        random_bytes::<16>().map(hex::encode)
    }
}

/// From the operating system: the TLS library's generator takes 50 ms to start.
pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N], Problem> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Problem::new(
            format!("the system gave no random bytes: {error}"),
            "Check that /dev/urandom can be read.",
        )
    })?;
    Ok(bytes)
}

/// The working folder as a `file:` URI.
pub fn folder_uri() -> Option<String> {
    url::Url::from_file_path(std::env::current_dir().ok()?).ok().map(String::from)
}

/// The process's variables, and the OpenClaw folders that they lead to.
#[derive(Debug, Clone)]
pub struct Environment {
    pub process: Variables,
    pub locations: Locations,
    /// The working folder, where that is a front's and not this process's.
    pub folder: Option<PathBuf>,
}

impl Environment {
    pub fn of_this_process(profile: Option<&Profile>) -> Result<Self, Problem> {
        let texts = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let process = Variables::of_process(platform::OS, texts);
        let locations =
            Locations::find(&process, profile, std::env::home_dir(), |path| path.exists())?;
        Ok(Self { process, locations, folder: None })
    }

    pub fn state(&self) -> StateFolder {
        StateFolder::of(&self.locations)
    }

    fn folder(&self) -> PathBuf {
        self.folder.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// What the background hub needs to know of this process.
    pub fn origin(&self) -> Origin {
        Origin { folder: self.folder().display().to_string(), variables: self.process.entries() }
    }

    /// The same OpenClaw, seen from a front's folder and environment.
    pub fn at(&self, origin: &Origin) -> Self {
        let process = Variables::of_process(platform::OS, origin.variables.clone());
        Self {
            process,
            locations: self.locations.clone(),
            folder: Some(origin.folder.clone().into()),
        }
    }

    /// The variables that say where OpenClaw's files are, as a process in another folder needs them.
    pub fn location_variables(&self) -> Vec<(String, String)> {
        let each = LOCATION_VARIABLES.into_iter().filter_map(|name| {
            let value = self.process.get(name)?;
            let is_one_path = name != "OPENCLAW_INCLUDE_ROOTS" && !value.starts_with('~');
            let value = if is_one_path {
                self.folder().join(value).display().to_string()
            } else {
                value.to_owned()
            };
            Some((name.to_owned(), value))
        });
        each.collect()
    }

    /// Opens a web address if there is a browser to do it with.
    pub fn open_browser(&self, url: &str) {
        if let Some(program) = self.process.get("BROWSER") {
            let quiet = std::process::Stdio::null;
            let mut browser = tokio::process::Command::new(program);
            let _ = browser.arg(url).stdin(quiet()).stdout(quiet()).stderr(quiet()).spawn();
        } else if platform::has_desktop(|name| self.process.get(name).is_some()) {
            let url = url.to_owned();
            tokio::task::spawn_blocking(move || open::that_detached(url));
        }
    }

    /// The program that a launch names, looked for on the PATH that the child will have.
    pub(crate) fn find_program(&self, launch: &StdioLaunch) -> Result<FoundProgram, Problem> {
        let cwd = std::path::absolute(launch.cwd.as_deref().unwrap_or(".")).unwrap_or_default();
        let own = launch.env.iter().map(|(name, value)| (name.clone(), value.expose().to_owned()));
        let own = Variables::of_process(platform::OS, own);
        let look_in = |path: Option<&str>| which::which_in(&launch.command, path, &cwd).ok();
        if let Some(file) = look_in(own.get("PATH").or(self.process.get("PATH"))) {
            return Ok(FoundProgram { file, login_path: None });
        }
        if own.get("PATH").is_none()
            && let Some(path) = login_path(&self.process)
            && let Some(file) = look_in(Some(&path))
        {
            return Ok(FoundProgram { file, login_path: Some(path.clone()) });
        }
        Err(ConnectError::CommandNotFound { command: &launch.command }.into())
    }
}

pub(crate) struct FoundProgram {
    pub file: PathBuf,
    /// The PATH that the child needs in place of this process's, as `npx` does to find `node`.
    pub login_path: Option<String>,
}

impl Host for Environment {
    fn launch_faults(&self, server: &Server) -> Vec<Problem> {
        let missing = |what: &str, path: &Option<String>, is_there: fn(&Path) -> bool| {
            let path = path.as_ref().filter(|path| !is_there(path.as_ref()))?;
            Some(ConnectError::PathMissing { field: what, path }.into())
        };
        let faults = match &server.transport {
            Transport::Stdio(launch) => {
                [missing("cwd", &launch.cwd, Path::is_dir), self.find_program(launch).err()]
            }
            Transport::Http(http) => [
                missing("clientCert", &http.tls.client_cert, Path::is_file),
                missing("clientKey", &http.tls.client_key, Path::is_file),
            ],
        };
        faults.iter().flatten().map(|problem| server.scrub(problem)).collect()
    }

    fn anchor(&self, server: &mut Server, is_in_folder: bool) -> String {
        let folder = self.folder();
        let absolute = |path: &mut Option<String>| {
            *path = path.as_ref().map(|path| folder.join(path).display().to_string())
        };
        let launch = match &mut server.transport {
            Transport::Stdio(launch) => launch,
            Transport::Http(http) => {
                absolute(&mut http.tls.client_cert);
                absolute(&mut http.tls.client_key);
                // The background hub's own proxies are those of whichever client started it.
                if self.folder.is_some() {
                    http.proxies = Proxies::of(&self.process);
                }
                return String::new();
            }
        };
        if launch.cwd.is_none() {
            let home = if is_in_folder { None } else { std::env::home_dir() };
            launch.cwd = Some(home.as_ref().unwrap_or(&folder).display().to_string());
        }
        absolute(&mut launch.cwd);
        // Version managers give each shell a link of its own to the same program.
        let program = self
            .find_program(launch)
            .ok()
            .and_then(|found| found.file.parent()?.canonicalize().ok());
        format!("{program:?} {:?}", self.process.get("HOME"))
    }

    fn installed_openclaw(&self) -> Option<Release> {
        let program =
            which::which_in("openclaw", self.process.get("PATH"), ".").ok()?.canonicalize().ok()?;
        // It is a link into its package, or on Windows a script beside `node_modules`.
        for manifest in ["package.json", "node_modules/openclaw/package.json"] {
            let Ok(text) = files::read_text(&program.with_file_name(manifest), MAX_MANIFEST_BYTES)
            else {
                continue;
            };
            let package: serde_json::Value = serde_json::from_str(&text).ok()?;
            if package["name"] == "openclaw" {
                return Release::parse(package["version"].as_str()?);
            }
        }
        None
    }

    fn folder_uri(&self) -> Option<String> {
        url::Url::from_file_path(self.folder()).ok().map(String::from)
    }

    fn variables(&self, config_env: &serde_json::Value) -> Variables {
        let read = |path: &Path| {
            // A folder named .env is usually a Python environment.
            let text = path.is_file().then(|| files::read_text(path, MAX_DOTENV_BYTES))?;
            text.inspect_err(|problem| tracing::warn!("{problem}")).ok()
        };
        let mut variables = self.process.clone();
        if let Some(text) = read(&self.folder().join(".env")) {
            variables.add_workspace_dotenv(&text);
        }
        for text in self.locations.trusted_dotenv_files().iter().filter_map(|path| read(path)) {
            variables.add_trusted_dotenv(&text);
        }
        variables.add_config_section(config_env);
        variables
    }
}
