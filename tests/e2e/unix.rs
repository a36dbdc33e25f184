//! Signals, modes, links and resource limits.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;
use tokio::{io::AsyncReadExt, time::timeout};

use crate::support::{
    Client, Home, Output, PATIENCE, assert_has, eventually, fixture_server, is_running,
};

#[tokio::test]
async fn no_descendant_that_ignores_sigterm_outlives_a_success_an_interrupt_or_a_kill() {
    for signal in [None, Some("INT"), Some("KILL")] {
        let rest = if signal.is_some() {
            "wait".to_owned()
        } else {
            format!("exec {}", fixture_server()["command"])
        };
        let detach =
            if signal == Some("KILL") || !cfg!(target_os = "linux") { "" } else { "setsid" };
        let script = format!("trap '' TERM; {detach} sleep 600 & echo $! > pid; {rest}");
        let home = Home::with_config(
            json!({"mcp": {"servers": {"s": {"command": "sh", "args": ["-c", script]}}}}),
        );
        let probe = home.command(&["probe"]).spawn().unwrap();
        let pid = eventually(async || {
            std::fs::read_to_string(home.path("pid")).ok()?.trim().parse().ok()
        })
        .await;
        if let Some(signal) = signal {
            home.signal(signal, probe.id().unwrap()).await;
        }
        assert_eq!(Output::of(probe).await.code == Some(0), signal.is_none());
        eventually(async || (!is_running(pid)).then_some(())).await;
    }
}

#[tokio::test]
async fn serve_ends_with_its_parent() {
    let home = Home::new();
    let script = format!("exec 3<&0; {} serve --demo <&3 & wait", env!("CARGO_BIN_EXE_clawmcp"));
    let mut parent = home.program("sh", &["-c", &script]).spawn().unwrap();
    let mut stdin = parent.stdin.take().unwrap();
    let mut stdout = parent.stdout.take().unwrap();
    let ping = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n";
    tokio::io::AsyncWriteExt::write_all(&mut stdin, ping).await.unwrap();
    assert_eq!(stdout.read_u8().await.unwrap(), b'{');
    parent.kill().await.unwrap();
    timeout(PATIENCE, stdout.read_to_end(&mut Vec::new()))
        .await
        .expect("it outlived its parent")
        .unwrap();
}

#[tokio::test]
async fn serve_exits_0_at_a_closed_stdout_or_a_signal_even_while_waiting() {
    let home = Home::new();
    for end in ["stdout", "signal"] {
        let mut client = Client::start(&home, &["serve", "--demo"]).await;
        client
            .begin_call("events_wait", json!({"session_key": "quiet", "timeout_ms": 300_000}))
            .await;
        let stdin = client.child.stdin.take();
        match end {
            "stdout" => client.stdout = None,
            _ => home.signal("TERM", client.child.id().unwrap()).await,
        }
        client.finish().await.success();
        drop(stdin);
    }
}

#[tokio::test]
async fn an_edit_follows_a_link_and_keeps_the_mode() {
    let home = Home::new();
    let real = home.write("dotfiles/openclaw.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.path(".openclaw")).unwrap();
    std::os::unix::fs::symlink(&real, home.path(".openclaw/openclaw.json")).unwrap();
    home.run(&["set", "new", "{}"]).await.success();
    assert_has(home.read("dotfiles/openclaw.json"), &["new"]);
    let mode = |name| home.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [mode("dotfiles/openclaw.json"), mode(".openclaw/openclaw.json.bak")],
        [0o640, 0o600]
    );
    assert!(home.path(".openclaw/openclaw.json").is_symlink());
    assert!(!home.is_private("dotfiles/openclaw.json"));
}

#[tokio::test]
async fn a_full_disk_leaves_the_file_alone() {
    let text = format!("{{}} // {}", "x".repeat(5_000));
    let home = Home::with_config(&text);
    let limited = format!("trap '' XFSZ; ulimit -f 2; exec {} set new {{}}", home.binary);
    let output = Output::of(home.program("sh", &["-c", &limited]).spawn().unwrap()).await;
    assert_has(output.failure(), &["too large"]);
    assert_eq!((home.config(), home.path(".openclaw").read_dir().unwrap().count()), (text, 1));
}
