//! The architecture's invariants.

use std::{
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn sources(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// `io::` is in `std::io::Read`, and not in `tokio::time`.
fn has_word(line: &str, word: &str) -> bool {
    let continues_a_name =
        |at| line.split_at(at).0.ends_with(|c: char| c.is_alphanumeric() || c == '_');
    line.match_indices(word).any(|(at, _)| word.starts_with('.') || !continues_a_name(at))
}

/// Each line of code under `dir` that holds one of `words`.
fn uses(dir: &str, words: &[&str]) -> Vec<String> {
    let files = sources(&root().join(dir));
    assert!(!files.is_empty());
    let found = files.iter().flat_map(|path| {
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        let lines = code.filter(|line| words.iter().any(|word| has_word(line, word)));
        lines
            .map(|line| format!("{}: {line}", path.display().to_string().replace('\\', "/")))
            .collect::<Vec<_>>()
    });
    found.collect()
}

fn dependencies(manifest: &str) -> Vec<String> {
    let manifest: toml::Table = fs::read_to_string(root().join(manifest)).unwrap().parse().unwrap();
    let targets = manifest
        .get("target")
        .and_then(toml::Value::as_table)
        .into_iter()
        .flat_map(|all| all.values());
    let tables =
        targets.filter_map(|target| target.get("dependencies")).chain(manifest.get("dependencies"));
    tables.flat_map(|table| table.as_table().unwrap().keys().cloned()).collect()
}

#[test]
fn dependencies_point_inwards() {
    let beyond = |manifest, allowed: &[&str]| -> Vec<_> {
        dependencies(manifest)
            .into_iter()
            .filter(|name| !allowed.contains(&name.as_str()))
            .collect()
    };
    assert_eq!(
        beyond(
            "domain/Cargo.toml",
            &[
                "base64",
                "icu_collator",
                "icu_normalizer",
                "icu_properties",
                "jiff",
                "lz4_flex",
                "memchr",
                "percent-encoding",
                "pulldown-cmark",
                "schemars",
                "semver",
                "serde",
                "serde_json",
                "sha2",
                "shlex",
                "similar",
                "strsim",
                "thiserror",
                "url"
            ]
        ),
        [""; 0]
    );
    let for_ports = [
        "clawmcp-domain",
        "async-trait",
        "futures-util",
        "mockall",
        "serde_json",
        "thiserror",
        "tokio",
    ];
    assert_eq!(beyond("ports/Cargo.toml", &for_ports), [""; 0]);
    assert!(!dependencies("adapters/Cargo.toml").contains(&"clawmcp".to_owned()));
    for vendor in ["rmcp", "reqwest", "axum", "keyring", "rusqlite", "tokio-tungstenite"] {
        assert!(
            !dependencies("Cargo.toml").contains(&vendor.to_owned()),
            "{vendor} belongs in adapters"
        );
    }
}

const IO: [&str; 14] = [
    "fs::",
    "io::",
    "env::",
    "process::",
    "thread::",
    "TcpStream",
    "TcpListener",
    "UdpSocket",
    "SystemTime",
    ".exists()",
    ".is_file()",
    ".is_dir()",
    ".canonicalize()",
    ".metadata()",
];

#[test]
fn the_domain_has_no_io_async_or_clock() {
    assert_eq!(uses("domain/src", &[&IO[..], &["async ", ".await", "Instant"]].concat()), [""; 0]);
}

/// The modules of the domain. Each may use only those before it.
const DOMAIN_LAYERS: [&str; 10] =
    ["common", "openclaw", "mcp", "registry", "oauth", "owner", "bridge", "clients", "hub", "page"];

/// The first name after each `crate::`, and of each item in a `crate::{...}`.
fn modules_named_in(code: &str) -> Vec<String> {
    let name_at = |text: &str| {
        text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()
    };
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        names.push(name_at(path));
        let mut depth = 0;
        for (at, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            if depth == 0 {
                break;
            }
            if depth == 1 && "{,".contains(character) {
                names.push(name_at(path.split_at(at + 1).1));
            }
        }
    }
    names
}

#[test]
fn the_domains_modules_use_each_other_in_one_direction() {
    assert_eq!(modules_named_in("crate::{a::{b, c},\n d}; crate::e::f(g, h)"), ["", "a", "d", "e"]);
    for entry in fs::read_dir(root().join("domain/src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name == "lib.rs" || DOMAIN_LAYERS.contains(&&*name), "{name} has no layer");
    }
    for (index, layer) in DOMAIN_LAYERS.iter().enumerate() {
        let folder = root().join("domain/src").join(layer);
        for path in sources(&folder) {
            let code = fs::read_to_string(&path).unwrap();
            for name in modules_named_in(&code) {
                assert!(
                    !DOMAIN_LAYERS[index + 1..].contains(&&*name),
                    "{} uses {name}",
                    path.display()
                );
            }
        }
    }
}

#[test]
fn the_architecture_names_only_files_that_exist() {
    let text = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let spans = text.split('`').skip(1).step_by(2);
    let paths = Vec::from_iter(spans.filter(|span| span.contains("/src") && !span.contains('\n')));
    assert!(paths.len() > 30);
    for path in paths {
        assert!(root().join(path).exists(), "{path}");
    }
}

#[test]
fn use_cases_reach_the_outside_through_ports_alone() {
    assert_eq!(
        uses("app/src/usecase", &[&IO[..], &["crate::wiring", "crate::cli"]].concat()),
        [""; 0]
    );
    let mut importers = uses("app/src", &["clawmcp_adapters"]);
    importers.retain(|line| !line.contains("app/src/wiring"));
    assert_eq!(importers, [""; 0]);
}

#[test]
fn the_bridge_never_looks_into_json_by_a_key() {
    for dir in ["domain/src/bridge", "app/src/usecase/bridge"] {
        let is_product = |path: &PathBuf| !path.ends_with("tests.rs");
        for path in sources(&root().join(dir)).into_iter().filter(is_product) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let follows_a_value = |at| {
                code.split_at(at).0.ends_with(|c: char| c.is_alphanumeric() || "_)]".contains(c))
            };
            let indexes = code.match_indices("[\"").any(|(at, _)| follows_a_value(at));
            assert!(
                !indexes && !code.contains(".get(\"") && !code.contains(".pointer("),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn platform_code_is_in_one_place() {
    let words =
        ["cfg(unix", "cfg(windows", "cfg!(", "target_os", "os::unix", "consts::OS", "rustix"];
    let found =
        ["domain", "ports", "adapters", "app"].into_iter().flat_map(|dir| uses(dir, &words));
    let strays: Vec<_> = found.filter(|line| !line.contains("adapters/src/platform/")).collect();
    assert_eq!(strays, [""; 0]);
}

#[test]
fn every_test_file_is_listed() {
    let main = fs::read_to_string(root().join("tests/e2e/main.rs")).unwrap();
    for entry in fs::read_dir(root().join("tests/e2e")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        assert!(name == "main" || main.contains(&format!("mod {name};")), "{name} never runs");
    }
}
