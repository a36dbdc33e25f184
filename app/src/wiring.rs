//! Joins use-cases to adapters. No other module of this crate imports an adapter.

use std::sync::Arc;

pub use clawmcp_adapters::{
    clients,
    config::parse_json5,
    file_roots::{FileRoots, named_file, target_file},
    log,
    mcp::{
        server::{HttpListener, serve_bridge, serve_hub, serve_nested_hub},
        shared_hub::{Front, HubCommand},
    },
    oauth::Callback,
    platform::{OS, asked_to_stop, raise_open_file_limit, stdout_closed},
    profile, secrets, shell,
    state::reloads::{RunningHub, reload_all},
    system::folder_uri,
};
use clawmcp_adapters::{
    config::ConfigFile,
    credentials::{FileStore, KeyringStore, OpenClawStore},
    demo::{DEMO_NOTICE, DemoDialer},
    gateway::{LocalPublisher, WebSocketDialer},
    mcp::{
        client::{INSIDE_HUB_VARIABLE, McpConnector},
        shared_hub::{SharedHub, monitor::LocalHubMonitor},
    },
    oauth::HttpAuthorizer,
    plugin::Extension,
    state::hub_folder::HubFolder,
    system::{Environment, LocalSystem},
    web::{PagePorts, SettingsPage},
};
use clawmcp_domain::{
    Problem,
    bridge::BridgeOptions,
    hub::{Origin, Sharing},
    openclaw::{config::Profile, gateway::ConnectionFlags},
};
use clawmcp_ports::driven::{
    bridge_stores::BridgeStores, config_store::ConfigStore, credential_store::CredentialStore,
};

use crate::{
    Backends,
    usecase::{
        bridge::BridgeService,
        clients::{PluginSetup, Setup},
        documents::Documents,
        hub::{Hub, HubParts, access::HubAccess, agent::AgentAttachment},
        logins::{Logins, Vault},
        owner::confirming::OwnerConfirmer,
        page::{BridgeSetup, BridgeStatus, HubAdmin, Settings, Tools},
        registry::servers::Servers,
    },
};

#[derive(Clone)]
pub struct Wiring {
    pub environment: Environment,
    config: Arc<dyn ConfigStore>,
    /// The config is `openclaw.json`, and not a team's store.
    has_own_config: bool,
    credentials: Option<Arc<dyn CredentialStore>>,
}

impl Wiring {
    pub fn new(profile: Option<&Profile>, backends: Backends) -> Result<Self, Problem> {
        let environment = Environment::of_this_process(profile)?;
        profile::set(environment.locations.profile.as_deref());
        let has_own_config = backends.config.is_none();
        let config =
            backends.config.unwrap_or_else(|| Arc::new(ConfigFile::new(environment.clone())));
        Ok(Self { environment, config, has_own_config, credentials: backends.credentials })
    }

    pub fn setup(&self) -> Setup {
        Setup { configs: Arc::new(clients::LocalClientConfigs(self.environment.clone())) }
    }

    pub fn plugin(&self) -> PluginSetup {
        let folder = Extension::in_state_folder(&self.environment.locations.state_dir);
        PluginSetup::new(self.config.clone(), Arc::new(folder))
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
        let state = self.environment.state();
        let inbox = inbox.map(|name| state.inbox(name)).transpose()?;
        let stores = BridgeStores {
            questions: Some(Arc::new(state.questions()?)),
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

    pub fn hub_access(&self) -> HubAccess {
        HubAccess::new(self.servers(), Arc::new(LocalSystem))
    }

    pub fn agent_attachment(&self) -> AgentAttachment {
        AgentAttachment::new(self.servers())
    }

    pub fn hub_folder(&self) -> HubFolder {
        self.environment.state().hub()
    }

    pub fn shared_hub(&self) -> SharedHub {
        let location = self.config.location();
        let absolute = std::path::absolute(&location).ok().filter(|_| self.has_own_config);
        SharedHub::new(
            &self.hub_folder().0,
            &absolute.map_or(location, |path| path.display().to_string()),
        )
    }

    pub fn is_inside_hub(&self) -> bool {
        self.environment.process.get(INSIDE_HUB_VARIABLE).is_some()
    }

    pub async fn hub(&self, sharing: Sharing) -> Result<Arc<Hub>, Problem> {
        let for_fronts = self.clone();
        let for_bridge = self.clone();
        let servers_at = move |origin: &Origin| {
            Self { environment: for_fronts.environment.at(origin), ..for_fronts.clone() }
                .servers_for(true)
        };
        let start_bridge = move || {
            let options = BridgeOptions { ignores_approvals: true, ..BridgeOptions::default() };
            for_bridge.bridge(ConnectionFlags::default(), options, FileRoots::new(&[])?, None)
        };
        let confirmer = Arc::new(OwnerConfirmer::new(Box::new(start_bridge)));
        Hub::new(HubParts {
            sharing,
            profile: self.environment.locations.profile.clone(),
            servers: self.servers_for(true),
            servers_at: Box::new(servers_at),
            confirmer,
            system: Arc::new(LocalSystem),
        })
        .await
    }

    pub async fn settings_page(
        &self,
        port: Option<u16>,
        bridge: Arc<dyn BridgeSetup>,
    ) -> Result<(SettingsPage, Arc<Tools>), Problem> {
        let publisher =
            LocalPublisher { environment: self.environment.clone(), config: self.config.clone() };
        let monitor = LocalHubMonitor::new(self.shared_hub(), self.hub_folder().call_reader());
        let tools = Arc::new(Tools::new(self.servers()));
        let ports = PagePorts {
            admin: Arc::new(Settings::new(self.servers(), Arc::new(publisher))?),
            tools: tools.clone(),
            bridge: Arc::new(BridgeStatus::new(bridge)),
            hub: Arc::new(HubAdmin::new(self.hub_access(), Arc::new(monitor))),
        };
        Ok((SettingsPage::bind(port, self.config.location(), ports).await?, tools))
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
            documents: Documents(Arc::new(self.hub_folder())),
        }
    }

    fn vault(&self) -> Vault {
        if let Some(store) = &self.credentials {
            return Vault { index: store.clone(), own: vec![store.clone()], openclaw: None };
        }
        let locations = &self.environment.locations;
        let files = Arc::new(FileStore(self.environment.state().logins()));
        Vault {
            index: files.clone(),
            own: vec![Arc::new(KeyringStore::new(self.environment.state())), files],
            openclaw: Some(Arc::new(OpenClawStore(locations.clone()))),
        }
    }
}
