//! A new `mcp` section, a config and two files that it may include, with `|` between them.
#![no_main]

use std::{fs, sync::LazyLock, time::UNIX_EPOCH};

use clawmcp_adapters::{
    config::{ConfigFile, parse_json5},
    system::Environment,
};
use clawmcp_domain::openclaw::config::{Locations, Variables};
use clawmcp_ports::driven::config_store::ConfigStore;
use serde_json::{Value, json};

const FILES: [&str; 3] = ["openclaw.json", "a", "b"];

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap());

async fn edit(new: Value, texts: [&str; 3]) {
    let home = tempfile::tempdir().unwrap();
    let paths = FILES.map(|name| home.path().join(name));
    for (path, text) in paths.iter().zip(texts) {
        fs::write(path, text).unwrap();
        // An edit of a file that has just changed would sleep first.
        fs::File::options().write(true).open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    let process = Variables::from_iter([("OPENCLAW_STATE_DIR", home.path().display().to_string())]);
    let locations =
        Locations::find(&process, None, Some(home.path().into()), |path| path.exists()).unwrap();
    let config = ConfigFile::new(Environment { process, locations, folder: None });
    let Ok(old) = config.load(&["mcp"]).await else { return };
    let new = json!({"servers": {"s": new}});
    if config.commit("mcp", &old["mcp"], &new).await.is_ok() {
        assert_eq!(config.load(&["mcp"]).await.unwrap()["mcp"], new);
    } else {
        assert_eq!(paths.map(|path| fs::read_to_string(path).unwrap()), texts, "a refusal wrote");
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut parts = text.split('|');
    if let Ok(new) = parse_json5(parts.next().unwrap_or_default()) {
        RUNTIME.block_on(edit(new, FILES.map(|_| parts.next().unwrap_or_default())));
    }
});
