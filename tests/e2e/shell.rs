//! What a shell expects of any program.

use crate::support::{Home, Output, assert_has, binary, example};

#[tokio::test]
async fn completions_complete_and_each_command_has_a_man_page() {
    let home = Home::new();
    home.write("completions", home.run(&["completions", "bash"]).await.success());
    if cfg!(unix) {
        home.run(&["add", "fixture", "--", &example("fixture_server")]).await.success();
        let folder = binary().parent().unwrap().display().to_string();
        for (line, offered) in [
            ("serve --read", "--read-only"),
            ("unset fi", "fixture"),
            ("call fixture ec", "echo"),
            ("--profile w call fi", ""),
        ] {
            let last = line.rsplit(' ').next().unwrap();
            let index = line.split(' ').count();
            let press_tab = format!(
                "PATH='{folder}'; . ./completions; COMP_WORDS=(clawmcp {line}); COMP_CWORD={index}; _clap_complete_clawmcp clawmcp {last}; echo $COMPREPLY"
            );
            let output =
                Output::of(home.program("bash", &["-c", &press_tab]).spawn().unwrap()).await;
            assert_eq!(output.success().trim(), offered);
        }
    }
    home.run(&["man", "man/man1"]).await.success();
    assert_has(home.read("man/man1/clawmcp-serve.1"), &[r"\-\-token\-file", "Examples"]);
    assert_has(home.run(&["man", "completions"]).await.failure(), &["cannot write to completions"]);
}

#[tokio::test]
async fn no_color_wins_even_where_colour_is_forced() {
    let mut home = Home::with_config(crate::hub::config(&["s"]));
    for (variable, has_colour) in
        [("UNRELATED", false), ("CLICOLOR_FORCE", true), ("NO_COLOR", false)]
    {
        home.set(variable, 1);
        for command in ["doctor", "--help"] {
            assert_eq!(
                home.run(&[command]).await.success().contains('\x1b'),
                has_colour,
                "{variable}"
            );
        }
    }
}

#[tokio::test]
async fn a_closed_pipe_is_no_error() {
    let home = Home::with_config("{mcp: {servers: {s: {command: 'sh'}}}}");
    for args in [&["--help"][..], &[], &["list"], &["show", "--json"], &["completions", "zsh"]] {
        let (_, no_reader) = std::io::pipe().unwrap();
        let output = Output::of(home.command(args).stdout(no_reader).spawn().unwrap()).await;
        assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""), "{args:?}");
    }
}
