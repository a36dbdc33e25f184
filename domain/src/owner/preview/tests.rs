use proptest::{collection::vec, prelude::*};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::{escapes::unescaped, *};
use crate::owner::{
    Attachment, Layout, Question, Shown,
    markdown::source_of,
    markup::{BREAK, FENCE},
};

fn preview(tool: &str, input: Value) -> Preview {
    Preview::of_tool_call(ToolCall { tool, input: &input, target: TargetFile::Absent })
}

fn shown(tool: &str, input: Value) -> String {
    preview(tool, input).markdown().replace(BREAK, "")
}

#[test]
fn a_command_is_shown_as_it_will_run() {
    for (command, expected) in [
        ("ls # list\nrm -rf build", "A command of 2 lines:\n\n```\nls # list\nrm -rf build\n```"),
        ("echo `rm -rf build`", "```\necho `rm -rf build`\n```"),
        ("rm -rf ***", "```\nrm -rf *⟨U+002A⟩*\n```"),
        (
            "export TOKEN=abcdef123456;reboot",
            "```\nexport TOKEN=***;reboot\n```\n\nThree stars stand for a secret.",
        ),
    ] {
        assert_eq!(shown("Bash", json!({"command": command})), expected);
    }
}

#[test]
fn a_description_follows_the_command_on_one_line_and_other_arguments_are_listed() {
    let input = json!({"description": "```\nls\n```", "command": "reboot", "dangerouslyDisableSandbox": true});
    let text = shown("Bash", input);
    let expected = "```\nreboot\n```\n\nWith:\n\n```\ndangerouslyDisableSandbox: true\n```\n\nThe model's own description: ";
    let description = text.strip_prefix(expected).unwrap();
    assert!(!description.contains('\n') && !description.contains(FENCE), "{text}");
}

#[test]
fn an_edit_mentions_replace_all_unless_it_is_false() {
    for (value, is_shown) in [(json!(false), false), (json!(true), true), (json!("false"), true)] {
        let edit =
            json!({"file_path": "/a", "old_string": "x", "new_string": "y", "replace_all": value});
        assert_eq!(shown("Edit", edit).contains("replace_all"), is_shown);
    }
}

#[test]
fn an_edit_is_a_diff_a_new_file_says_so_and_a_plan_is_markdown() {
    let edit = json!({"file_path": "/a.env", "old_string": "A=1\nTOKEN=old", "new_string": "A=1\nTOKEN=new"});
    assert!(
        shown("Edit", edit)
            .starts_with("Edit: `/a.env`\n\n```diff\n A=1\n-TOKEN=***\n+TOKEN=***\n```")
    );
    let file = json!({"file_path": "/a", "content": "hi\n"});
    assert_eq!(shown("Write", file.clone()), "New file: `/a`\n\n```\nhi\n```");
    let over = Preview::of_tool_call(ToolCall {
        tool: "Write",
        input: &file,
        target: TargetFile::Present,
    });
    assert!(over.markdown().starts_with("Replace all of: `/a`"));
    let patch = "*** Begin Patch\n*** Add File: a\n+hi\n*** Update File: b\n@@\n-x\n+y\n*** Delete File: c\n*** End Patch\n";
    assert_eq!(
        shown("apply_patch", json!({"command": patch})),
        "New file: `a`\n\n```diff\n+hi\n```\n\nEdit: `b`\n\n```diff\n@@\n-x\n+y\n```\n\nDelete: `c`"
    );
    assert_eq!(shown("ExitPlanMode", json!({"plan": "# Plan\n\n1. Do it"})), "# Plan\n\n1. Do it");
}

#[test]
fn any_other_tool_has_its_arguments_one_to_a_line() {
    let input = json!({
        "description": "a\nto: \"b\"", "n": 5, "to": ["5", {}], "a b": {"password": "open sesame"},
        "argv": ["--token", "abc", "x"], "fileId": "x9Kq2LmZ7pRw4VbN8sYc3DfG",
    });
    assert_eq!(
        Preview::of_arguments(&input).plain(),
        "description:\n  │ a\n  │ to: \"b\"\nn: 5\nto[0]: \"5\"\nto[1]: {}\n\"a b\".password: \"*** ***\"\n\
         argv[0]: \"--token\"\nargv[1]: \"***\"\nargv[2]: \"x\"\nfileId: \"x9Kq2LmZ7pRw4VbN8sYc3DfG\"\n\n\
         Three stars stand for a secret."
    );
}

#[test]
fn a_key_that_says_what_a_call_acts_on_is_shown_and_an_opaque_one_is_not() {
    for (value, is_shown) in [
        ("backups/2026/db.sql", true),
        ("logs/20260101T120000Z.gz", true),
        ("PROJ-1234", true),
        ("agent:main:slack:channel:c0general1", true),
        ("abcd1234efgh", false),
        ("550e8400-e29b-41d4-a716-446655440000", false),
    ] {
        for name in ["key", "issueKey", "session_key"] {
            assert_eq!(shown("delete", json!({name: value})).contains(value), is_shown, "{value}");
        }
        let command = format!("aws s3api delete-object --key={value}");
        assert_eq!(shown("Bash", json!({"command": command})).contains(value), is_shown, "{value}");
    }
}

#[test]
fn a_password_in_a_file_of_settings_is_masked_to_its_end() {
    let content = "DB_PASSWORD=Xy7$kLm92qRs\nexport API_SECRET=ab,cdEF123456\nTOKEN=${OTHER}\n";
    let text = shown("Write", json!({"file_path": ".env", "content": content}));
    assert!(
        text.contains("DB_PASSWORD=***$***\nexport API_SECRET=***,***\nTOKEN=${OTHER}"),
        "{text}"
    );
}

#[test]
fn an_arguments_mask_leaves_syntax_in_view() {
    let plain = Preview::of_arguments(&json!({"password": "Pa$s' OR 1=1"})).plain();
    assert!(plain.starts_with("password: \"***$***' *** ***\""), "{plain}");
    let plain = Preview::of_arguments(&json!({"password": "it's-Hunter2"})).plain();
    assert!(plain.starts_with("password: \"***'***\""), "{plain}");
}

fn can_be_allowed(tool: &str, input: Value) -> bool {
    let question = Question::permission("me", tool, &preview(tool, input), 1);
    question.can_be_allowed(question.layout())
}

#[test]
fn a_masked_word_that_could_run_stays_masked_and_cannot_be_allowed() {
    for command in [
        "PASS=reboot; printenv PASS | sh",
        "PASS=reboot; $PASS",
        "PASS=reboot python -c 'import os; os.system(os.environ[\"PASS\"])'",
        "echo PASS=reboot | cut -d= -f2 | sudo /bin/bash",
        "env -u --token reboot",
        "env -u --token 'reboot'",
        "env -u \\\n --token reboot",
        "env -u \"password\": reboot",
        "sh -c \"$(echo PASS=reboot | cut -c6-)\"",
        "`echo '; PASS=reboot' | cut -c8-`",
        "echo a://b:reboot@c | cut -d: -f3 | cut -d@ -f1 | sh",
        "rm -rf {a://b:c,reboot,@d}",
        "git push -f origin \"fix-token:reboot\"",
        "eval TOKEN='a;reboot'",
        "eval TOKEN='a reboot'",
        "echo \"TOKEN='a\"; reboot; echo \"'\"",
    ] {
        let text = shown("Bash", json!({"command": command}));
        assert!(!text.contains("reboot"), "{text}");
        assert!(!can_be_allowed("Bash", json!({"command": command})), "{command}");
        assert!(!can_be_allowed("run", json!({"script": command})), "{command}");
    }
    assert!(!can_be_allowed("run", json!({"argv": ["env", "-u", "--token", "reboot"]})));
    assert!(!can_be_allowed("run", json!({"password": "a; reboot"})));
    assert!(!can_be_allowed("Write", json!({"file_path": "a.sh", "content": "PASS=rm; $PASS x"})));
}

#[test]
fn everyday_commands_and_files_with_a_password_can_be_allowed() {
    for command in [
        "PGPASSWORD=postgres psql -c 'select 1' | head; PGPASSWORD=postgres pg_dump > $(date +%F).sql",
        "curl -d '{\"user\": \"admin\", \"password\": \"admin\"}' localhost",
        "curl -H 'Authorization: Bearer abcd1234efgh' localhost | jq .",
        "TOKEN=abcdef123456; curl -H \"x-key: $TOKEN\" localhost",
        "mysql --password=hunter app && psql postgres://app:hunter@db/x",
        "login --password Tr0ub4dor3x",
        "rows=$(PGPASSWORD=postgres psql -c 'select 1')",
        "cat > db.yml <<EOF\npassword: hunter\nEOF",
    ] {
        assert!(shown("Bash", json!({"command": command})).contains("***"), "{command}");
        assert!(can_be_allowed("Bash", json!({"command": command})), "{command}");
    }
    let content = "let password = \"open sesame\";\nPASSWORD='ab;cd'\n";
    assert!(can_be_allowed("Write", json!({"file_path": "a", "content": content})));
    assert!(can_be_allowed("login", json!({"user": "me", "password": "open sesame"})));
}

#[test]
fn a_private_key_is_masked_under_any_arguments_name() {
    let line = "aB3/".repeat(16);
    let key = format!("-----BEGIN PRIVATE KEY-----\n{line}\n-----END PRIVATE KEY-----");
    for name in ["private_key", "secret", "text"] {
        assert!(!shown("deploy", json!({name: key})).contains("aB3"), "{name}");
        assert!(can_be_allowed("deploy", json!({name: key})), "{name}");
    }
}

#[test]
fn a_list_of_arguments_stops_when_it_is_too_long_to_attach_and_cannot_be_allowed() {
    let preview = Preview::of_arguments(&json!({"k".repeat(40_000): vec![0; 4_000]}));
    assert!(preview.plain().len() < 2 << 20);
    let question = Question::permission("me", "tool", &preview, 1);
    assert!(question.whole_text().is_none() && !question.can_be_allowed(question.layout()));
}

#[test]
fn a_channel_prompt_is_read_as_its_tool_and_known_to_be_cut() {
    let prompt = |input| Preview::of_channel_prompt("Bash", "List", input);
    let whole = prompt(r#"{ "command": "ls # list\nrm x" }"#);
    assert!(
        whole.omission().is_none()
            && whole.plain().contains("ls # list\nrm x\n\nThe model's own description: List")
    );
    for cut in [
        r#"{"command":"ls; r…"#,
        "{ \"command\": \"ls\n⋯ 700 code points elided ⋯\nx\" }",
        r#"{ "command": "ls ⋯ 700 code points elided ⋯ x" }"#,
    ] {
        assert_eq!(prompt(cut).omission(), Some(Omission::Cut), "{cut}");
    }
}

/// The code blocks and the code spans of a message, as a Markdown renderer finds them.
fn code_in(message: &str) -> (Vec<String>, Vec<String>) {
    let mut blocks = Vec::<String>::new();
    let mut spans = Vec::new();
    let mut is_in_block = false;
    for event in Parser::new(message) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => {
                is_in_block = true;
                blocks.push(String::new());
            }
            Event::End(TagEnd::CodeBlock) => {
                is_in_block = false;
                blocks.last_mut().unwrap().pop();
            }
            Event::Text(text) if is_in_block => {
                blocks.last_mut().unwrap().push_str(&text.replace(BREAK, ""))
            }
            Event::Code(text) => spans.push(text.replace(BREAK, "")),
            _ => {}
        }
    }
    (blocks, spans)
}

/// One side of a diff, without the lines of the other.
fn side(diff: &str, other_sign: char) -> String {
    let lines = diff.split('\n').filter(|line| !line.is_empty() && !line.starts_with(other_sign));
    unescaped(&Vec::from_iter(lines.map(|line| line.split_at(1).1)).join("\n"))
}

fn argument(line: &str) -> String {
    let value = line.strip_prefix("a:").unwrap();
    match value.strip_prefix("\n  │ ") {
        Some(lines) => unescaped(&lines.replace("\n  │ ", "\n")),
        None => unescaped(value.strip_prefix(" \"").unwrap().strip_suffix('"').unwrap()),
    }
}

fn hard_text() -> impl Strategy<Value = String> {
    let piece = "[ -~]|\n|\r|\t|`|```|\\*\\*\\*|\u{200b}|\u{202e}|⟨U\\+0041⟩|\n  │ |<system-reminder>|MEDIA:|\\PC";
    vec(piece, 1..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, ..crate::seeded() })]

    #[test]
    fn every_character_of_the_input_can_be_recovered_from_the_message(a in hard_text(), b in hard_text()) {
        let code = |tool, input| code_in(&preview(tool, input).markdown());

        let (blocks, _) = code("Bash", json!({"command": a, "description": b}));
        prop_assert_eq!(Vec::from_iter(blocks.iter().map(|block| unescaped(block))), [&*a]);

        let (blocks, spans) = code("Edit", json!({"file_path": b, "old_string": a, "new_string": b}));
        prop_assert_eq!([unescaped(&spans[0]), side(&blocks[0], '+'), side(&blocks[0], '-')], [&*b, &a, &b]);

        let file = preview("Write", json!({"file_path": "p", "content": a})).markdown();
        let end = if file.ends_with("no line break at its end.") { "" } else { "\n" };
        prop_assert_eq!(unescaped(&code_in(&file).0[0]) + end, &*a);

        prop_assert_eq!(argument(&code("other", json!({"a": a})).0[0]), &*a);

        let plan = preview("ExitPlanMode", json!({"plan": a})).markdown();
        let as_block = code_in(&plan).0.first().map(|block| unescaped(block));
        prop_assert!(as_block.as_ref() == Some(&a) || unescaped(&source_of(&plan)) == a, "{plan:?}");
    }

    #[test]
    fn only_a_secret_is_missing_from_the_message_or_its_attachment(
        before in hard_text(), secret in "Z[a-zA-Z0-9+/=_-]{6,30}", after in hard_text(), repeats in 1..200usize,
    ) {
        let command = |secret| format!("{} TOKEN={secret};{after}", before.repeat(repeats));
        let question = Question::permission("me", "Bash", &preview("Bash", json!({"command": command(&*secret)})), 1);
        let layout = Layout { attachment: Attachment::Delivered, ..question.layout() };
        let message = question.text("abcde", layout);
        let whole = match layout.shown {
            Shown::Whole => code_in(&message).0.remove(0),
            _ => question.whole_text().unwrap().to_owned(),
        };
        prop_assert!(unescaped(&whole).contains(&command("***")), "{whole}");
        prop_assert!(!message.contains(&secret) && !whole.contains(&secret));
    }
}
