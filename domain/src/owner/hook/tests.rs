use super::*;

fn parsed(client: HookClient, input: Value) -> (HookInput, HookTask) {
    let input = HookInput::parse(client, &input.to_string()).unwrap();
    let task = input.task(&input.asker(), 1_000, TargetFile::Absent).unwrap();
    (input, task)
}

fn permission(client: HookClient, mut input: Value) -> (HookInput, String) {
    input["hook_event_name"] = json!("PermissionRequest");
    let (input, HookTask::Permission(question)) = parsed(client, input) else {
        panic!("not a permission")
    };
    (input, question.text("abcde", question.layout()))
}

fn decided(input: &HookInput, response: Response) -> Value {
    input.permission_answer(&response)["hookSpecificOutput"]["decision"].take()
}

#[test]
fn a_permission_names_its_asker_and_shows_all_of_its_input_but_the_secrets() {
    let tool_input = json!({"file_path": "/a/.env", "content": "LEVEL=info\nDB_PASSWORD=hunter2", "apiKey": "hunter3"});
    let input = json!({"cwd": "C:\\work\\shop\\", "tool_name": "Write", "tool_input": tool_input});
    let (_, text) = permission(HookClient::Codex, input);
    assert!(text.starts_with("Codex in shop asks to use `Write`"));
    assert!(text.contains("/a/.env") && text.contains("LEVEL=info"));
    assert!(!text.contains("hunter"), "{text}");
}

#[test]
fn an_event_that_is_not_known_is_left_alone_and_bad_input_is_not_quoted() {
    let input = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash"});
    assert_eq!(parsed(HookClient::Codex, input).1, HookTask::Nothing);
    let problem = HookInput::parse(HookClient::Codex, "\"hunter2\"").unwrap_err();
    assert!(!problem.to_string().contains("hunter2"));
}

#[test]
fn always_gives_back_the_rule_that_was_shown_and_nothing_broader() {
    let rule = json!({"type": "addRules", "rules": [{"toolName": "Bash", "ruleContent": "npm test:*"}], "behavior": "allow", "destination": "localSettings"});
    let mode = json!({"type": "setMode", "mode": "acceptEdits", "destination": "session"});
    let asked = json!({"tool_name": "Bash", "permission_suggestions": [mode, rule]});
    let (input, text) = permission(HookClient::Claude, asked.clone());
    assert!(text.contains("also allows `Bash(npm test:*)` from now on in this project."), "{text}");
    assert_eq!(
        decided(&input, Response::Always),
        json!({"behavior": "allow", "updatedPermissions": [rule]})
    );
    assert_eq!(decided(&input, Response::Yes), json!({"behavior": "allow"}));
    assert!(!permission(HookClient::Codex, asked).1.contains("always"));
}

#[test]
fn a_suggestion_that_cannot_be_shown_whole_is_not_offered() {
    let rules = |rule| json!({"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "session"});
    for suggestion in [
        json!({"type": "setMode", "mode": "bypassPermissions", "destination": "session"}),
        rules(json!({"toolName": "Bash", "ruleContent": "x".repeat(400)})),
        rules(json!({"toolName": "Bash", "onlyFor": "ls"})),
    ] {
        let asked = json!({"tool_name": "Bash", "permission_suggestions": [suggestion]});
        assert!(!permission(HookClient::Claude, asked).1.contains("always"));
    }
}

#[test]
fn a_plan_is_allowed_with_its_input_and_a_no_gives_the_model_its_reason() {
    let plan = json!({"plan": "# Plan"});
    let (input, _) =
        permission(HookClient::Claude, json!({"tool_name": PLAN_TOOL, "tool_input": plan}));
    assert_eq!(decided(&input, Response::Yes), json!({"behavior": "allow", "updatedInput": plan}));
    assert_eq!(decided(&input, Response::Always)["updatedPermissions"][0]["mode"], "acceptEdits");
    let denied = decided(&input, Response::No { reason: Some("use pnpm".into()) });
    assert_eq!(denied["message"], "The user denied this from their chat, and said: use pnpm");
}

#[test]
fn a_question_that_cannot_go_to_the_phone_becomes_a_notice_that_it_waits() {
    let secret = json!([{"question": "Which?", "options": [{"label": "TOKEN=abcdef123456"}]}]);
    for questions in [secret, json!("of another shape"), json!([])] {
        let input = json!({"hook_event_name": "PermissionRequest", "tool_name": QUESTION_TOOL, "tool_input": {"questions": questions}});
        let input = HookInput::parse(HookClient::Claude, &input.to_string()).unwrap();
        let shown = input.for_the_phone("me", 1_000, TargetFile::Absent);
        let text = shown[0].text("abcde", shown[0].layout());
        assert!(text.contains("waits at the desk") && !text.contains("abcdef"), "{text}");
    }
}
