//! Input past a limit, where no other file tries that limit. `Home` caps memory and time.

use serde_json::json;

use crate::support::{
    Client, FakeGateway, Home, OWNER, WebServer, assert_has, chat_of, eventually, fixture_program,
};

#[tokio::test]
async fn an_endless_or_bottomless_file_is_refused_by_name() {
    let mut home = Home::new();
    let endless = if cfg!(unix) { "/dev/zero" } else { "endless" };
    if cfg!(windows) {
        std::fs::File::create(home.path(endless)).unwrap().set_len(65 << 20).unwrap();
    }
    home.write("deep.json", "[".repeat(1_000_000));
    home.write("deep.toml", format!("a = {}", "[".repeat(1_000_000)));
    for (args, words) in [
        (&["serve", "--token-file", endless][..], "larger than 16 KiB"),
        (&["import", endless], endless),
        (&["import", "deep.json"], "deeper than 64"),
        (&["import", "deep.toml"], "deep.toml"),
    ] {
        assert_has(home.run(args).await.failure(), &[words]);
    }
    home.write_config("{mcp: {$include: '0'}}");
    for (copies, files) in [(1, 12), (10, 9)] {
        for n in 0..files {
            home.write(
                &format!(".openclaw/{n}"),
                json!({"$include": vec![(n + 1).to_string(); copies]}).to_string(),
            );
        }
        home.write(&format!(".openclaw/{files}"), "{}");
        assert_has(
            home.run(&["list"]).await.failure(),
            &["deeper than 10 files, or number over 1000"],
        );
    }
    home.set("OPENCLAW_CONFIG_PATH", endless);
    assert_has(home.run(&["list"]).await.failure(), &["larger than 2048 KiB"]);
}

#[tokio::test]
async fn a_large_file_included_many_times_over_is_refused() {
    let home = Home::with_config(json!({"mcp": {"$include": vec!["large"; 900]}}));
    home.write(".openclaw/large", json!({"list": vec![0; 200_000]}).to_string());
    assert_has(home.run(&["list"]).await.failure(), &["8 MiB"]);
}

#[tokio::test]
async fn an_edit_that_would_pass_the_files_size_saves_nothing() {
    let text = format!("{{}} //{}", "x".repeat((2 << 20) - 10));
    let home = Home::with_config(&text);
    assert_has(home.run(&["set", "s", "{command: 'c'}"]).await.failure(), &["past 2 MiB"]);
    assert!(home.config() == text);
}

#[tokio::test]
async fn a_server_that_never_stops_talking_is_cut_off() {
    let web = WebServer::start().await;
    web.site().elsewhere = web.url("/away");
    for (entry, words) in [
        (fixture_program(&["endless-line"]), "32 MiB"),
        (fixture_program(&["endless-pages"]), "128 pages"),
        (json!({"url": web.url("/endless"), "transport": "streamable-http"}), "32 MiB"),
        (json!({"url": web.url("/endless"), "transport": "sse"}), "32 MiB"),
        (json!({"url": web.url("/away"), "transport": "streamable-http"}), "redirect"),
    ] {
        let home = Home::with_config(json!({"mcp": {"servers": {"s": entry}}}));
        assert_has(home.run(&["call", "s"]).await.failure(), &[words]);
    }
}

#[tokio::test]
async fn an_overlong_request_is_refused_and_the_session_goes_on() {
    let home = Home::new();
    let mut client = Client::start(&home, &["serve", "--demo"]).await;
    let reply = client.request("ping", json!({"padding": "x".repeat(17 << 20)})).await;
    assert_eq!(reply["error"]["code"], -32600);
    assert_eq!(client.status().await["connected"], true);
}

#[tokio::test]
async fn an_overlong_file_is_not_sent_and_an_overlong_frame_costs_only_the_connection() {
    let gateway = FakeGateway::start().await;
    let (home, mut client) = gateway.bridge(&["--file-root", "."]).await;
    gateway.say(OWNER, "before");
    let file = home.write("large", vec![0; (16 << 20) + 1]);
    let message = json!({"session_key": chat_of(OWNER), "text": "here", "file": file});
    assert_has(client.failure("messages_send", message).await, &["16 MiB"]);
    gateway.world().send_raw(&" ".repeat((32 << 20) + 1));
    eventually(async || (client.status().await["reconnects"] == 1).then_some(())).await;
    gateway.say(OWNER, "after");
    assert_eq!(client.events(2, "/text").await, ["before", "after"]);
}
