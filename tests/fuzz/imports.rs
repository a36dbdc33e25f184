//! Another client's file is imported, and what that saves is checked, resolved and exported.
#![no_main]

use clawmcp_adapters::{clients::render, config::parse_json5};
use clawmcp_domain::{
    clients::{Client, Exporter, Importer, Launcher, Source, table::CLIENTS},
    openclaw::config::Os,
    registry::{Edit, Registry},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = clawmcp_adapters::clients::parse_pasted(text);
    let Ok(document) = parse_json5(text) else { return };
    let _ = Client::guess("", &document);
    for client in CLIENTS.iter().copied() {
        let (location, section, variables) = Default::default();
        let mut registry = Registry { written_by: None, location, section, variables };
        let importer = Importer {
            client,
            os: Os::Windows,
            variables: Default::default(),
            folder: "/here".into(),
            repository: None,
        };
        let source =
            Source { project: Some("/project".into()), ..Source::pasted(document.clone()) };
        for found in importer.import(&[source]) {
            let before = registry.clone();
            match registry.edit(&found.name, &Edit::Add(found.entry)) {
                Ok(_) => drop(registry.resolve(&found.name)),
                Err(_) => assert_eq!(registry, before, "a refused entry changed the registry"),
            }
        }
        assert!(registry.entries().all(|(_, entry)| registry.faults(entry).is_empty()));
        let launcher = Launcher { program: "clawmcp".into(), ..Launcher::default() };
        let exporter = Exporter { client, launcher, reveal: false, agent: None };
        let _ = render(client, &exporter.document(exporter.servers(&registry).0));
    }
});
