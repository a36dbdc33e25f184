//! Joins use-cases to adapters. No other module of this crate imports an adapter.

use std::sync::Arc;

use clawmcp_adapters::{
    bookmarks::BookmarkFile,
    config::ConfigFile,
    credentials::{FileStore, KeyringStore, OpenClawStore},
    demo::{DEMO_NOTICE, DemoDialer},
    gateway::{LocalPublisher, WebSocketDialer},
    oauth::HttpAuthorizer,
    question_board::QuestionFiles,
    system::{Environment, LocalSystem},
    upstream::{INSIDE_HUB_VARIABLE, McpConnector},
    web::SettingsPage,
};
pub use clawmcp_adapters::{
    client_files,
    config::parse_json5,
    file_roots::{FileRoots, named_file},
    log,
    mcp_server::{HttpListener, serve_bridge, serve_hub},
    oauth::{Callback, Visit},
    platform::{OS, asked_to_stop, stdout_closed},
    reloads::{RunningHub, reload_all},
    secrets, shell,
};
use clawmcp_domain::{Problem, bridge::BridgeOptions, config::Profile, gateway::ConnectionFlags};
use clawmcp_ports::{
    bridge_stores::BridgeStores, config_store::ConfigStore, credential_store::CredentialStore,
};

use crate::{
    Backends,
    usecase::{
        bridge::BridgeService,
        hub::Hub,
        logins::{Logins, Vault},
        servers::Servers,
        settings::{Settings, Views},
        setup::Setup,
    },
};

pub struct Wiring {
    pub environment: Environment,
    config: Arc<dyn ConfigStore>,
    credentials: Option<Arc<dyn CredentialStore>>,
}

impl Wiring {
    pub fn new(profile: Option<&Profile>, backends: Backends) -> Result<Self, Problem> {
        let environment = Environment::of_this_process(profile)?;
        let config =
            backends.config.unwrap_or_else(|| Arc::new(ConfigFile::new(environment.clone())));
        Ok(Self { environment, config, credentials: backends.credentials })
    }

    pub fn setup(&self) -> Setup {
        Setup { configs: Arc::new(client_files::LocalClientConfigs(self.environment.clone())) }
    }

    pub fn dialer(&self, flags: ConnectionFlags) -> Result<WebSocketDialer, Problem> {
        WebSocketDialer::new(flags, self.environment.clone(), self.config.clone())
    }

    pub fn bridge(
        &self,
        flags: ConnectionFlags,
        options: BridgeOptions,
        files: FileRoots,
        inbox: Option<&str>,
    ) -> Result<Arc<BridgeService>, Problem> {
        let folder = self.environment.locations.own_dir();
        let inbox = inbox.map(|name| BookmarkFile::new(&folder, name)).transpose()?;
        let stores = BridgeStores {
            questions: Some(Arc::new(QuestionFiles::new(folder.join("questions"))?)),
            inbox: inbox.map(|file| Arc::new(file) as _),
        };
        BridgeService::start(
            Arc::new(self.dialer(flags)?),
            Arc::new(LocalSystem),
            Arc::new(files),
            stores,
            options,
            None,
        )
    }

    pub fn demo_bridge(
        &self,
        options: BridgeOptions,
        files: FileRoots,
    ) -> Result<Arc<BridgeService>, Problem> {
        BridgeService::start(
            Arc::new(DemoDialer),
            Arc::new(LocalSystem),
            Arc::new(files),
            BridgeStores::default(),
            options,
            Some(DEMO_NOTICE),
        )
    }

    pub fn servers(&self) -> Servers {
        self.servers_for(false)
    }

    pub async fn hub(&self, only: Vec<String>) -> Result<Arc<Hub>, Problem> {
        let servers = self.servers_for(true);
        if self.environment.process.get(INSIDE_HUB_VARIABLE).is_some() {
            return Err(Problem::new(
                "this hub was started by a hub, and would start itself again",
                "The outer hub does without this entry.",
            ));
        }
        Hub::new(servers, only).await
    }

    pub async fn settings_page(
        &self,
        port: Option<u16>,
    ) -> Result<(SettingsPage, Arc<Views>), Problem> {
        let publisher =
            LocalPublisher { environment: self.environment.clone(), config: self.config.clone() };
        let settings = Settings::new(self.servers(), Arc::new(publisher))?;
        let views = Arc::new(Views::new(self.servers()));
        Ok((SettingsPage::bind(port, Arc::new(settings), views.clone()).await?, views))
    }

    fn servers_for(&self, is_for_hub: bool) -> Servers {
        let logins = Logins {
            vault: self.vault(),
            authorizer: Arc::new(HttpAuthorizer),
            accounts: Arc::new(OpenClawStore(self.environment.locations.clone())),
            system: Arc::new(LocalSystem),
        };
        Servers {
            config: self.config.clone(),
            host: Arc::new(self.environment.clone()),
            connector: Arc::new(McpConnector { environment: self.environment.clone(), is_for_hub }),
            logins: Arc::new(logins),
        }
    }

    fn vault(&self) -> Vault {
        if let Some(store) = &self.credentials {
            return Vault { index: store.clone(), own: vec![store.clone()], openclaw: None };
        }
        let locations = &self.environment.locations;
        let files = Arc::new(FileStore(locations.own_dir().join("logins")));
        Vault {
            index: files.clone(),
            own: vec![Arc::new(KeyringStore::new(locations.own_dir())), files],
            openclaw: Some(Arc::new(OpenClawStore(locations.clone()))),
        }
    }
}
