use serde_json::json;

use super::*;
use crate::owner::{
    Form, Notice, Preview, Question,
    hook::{HookClient, TurnEnd},
};

const GRACE: Millis = 30_000;

pub struct Room {
    pub desk: Desk,
    pub now: Millis,
}

pub fn prompt(call: &str, path: AnswerPath) -> SessionEvent {
    let question =
        Question::permission("me", "Bash", &Preview::of_arguments(&json!({"call": call})), 60_000);
    SessionEvent::Prompt(NewPrompt {
        call: call.into(),
        questions: vec![question],
        path,
        is_in_subagent: false,
    })
}

pub fn finished() -> SessionEvent {
    SessionEvent::TurnEnded(TurnEnd { words: "done".into(), ..TurnEnd::default() })
}

impl Room {
    /// It has Claude Code's sessions `a` and `b`, Codex's `c` and Gemini CLI's `g`.
    pub fn new() -> Self {
        let mut desk = Desk::new("seed".into());
        for (id, client) in [
            ("a", HookClient::Claude),
            ("b", HookClient::Claude),
            ("c", HookClient::Codex),
            ("g", HookClient::Gemini),
        ] {
            desk.open(
                SessionInfo { id: id.into(), client, asker: "Client in site".into(), grace: GRACE },
                1_000,
            );
        }
        Self { desk, now: 1_000 }
    }

    fn give(&mut self, input: Input) -> Vec<Effect> {
        let mut effects = self.desk.handle(input, self.now);
        effects.retain(|effect| !matches!(effect, Effect::SaveAway(_)));
        effects
    }

    fn tell(&mut self, session: &str, event: SessionEvent) -> Vec<Effect> {
        self.give(Input::Session(session.into(), event))
    }

    fn after(&mut self, time: Millis) -> Vec<Effect> {
        self.now += time;
        self.give(Input::Tick)
    }

    fn status(&mut self, session: &str, activity: Activity) -> Vec<Effect> {
        self.now += 1;
        self.tell(session, SessionEvent::Status(Status { activity, since: self.now }))
    }

    fn types(&mut self, session: &str, words: &str) -> Vec<Effect> {
        self.now += 1;
        self.tell(session, SessionEvent::Typed { words: words.into(), at: self.now })
    }

    fn leave(&mut self) -> Vec<Effect> {
        self.desk.take_stored(Away { away_since: Some(self.now) }, self.now)
    }
}

fn asked(effects: Vec<Effect>) -> (String, Question) {
    match &effects[..] {
        [Effect::Ask(id, question)] => (id.clone(), question.clone()),
        other => panic!("{other:?}"),
    }
}

fn text(effects: Vec<Effect>) -> String {
    match effects.last() {
        Some(Effect::Ask(id, question)) => question.text(id, question.layout()),
        Some(Effect::Tell(words) | Effect::Withdraw(_, words)) => words.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_prompt_goes_to_the_phone_only_a_grace_period_after_the_last_key_in_any_session() {
    let mut room = Room::new();
    assert_eq!(room.tell("a", prompt("x", AnswerPath::Hook(1))), []);
    assert_eq!(room.after(GRACE - 2), []);
    assert_eq!(room.types("b", "go"), []);
    assert_eq!(room.after(GRACE - 1), []);
    let (id, _) = asked(room.after(1));
    let answer = Effect::Answer {
        session: "a".into(),
        path: AnswerPath::Hook(1),
        responses: vec![Response::Yes],
    };
    assert_eq!(room.give(Input::Ended(id, Ending::Answered(Response::Yes))), [answer]);
    asked(room.tell("a", prompt("y", AnswerPath::Hook(2))));
}

#[test]
fn the_failure_of_a_request_on_the_side_leaves_a_prompt_open() {
    let mut room = Room::new();
    room.leave();
    asked(room.tell("a", prompt("x", AnswerPath::Hook(1))));
    room.status("a", Activity::ShowingPrompt);
    let failed = SessionEvent::TurnEnded(TurnEnd { has_failed: true, ..TurnEnd::default() });
    assert_eq!(room.tell("a", failed), []);
    assert_eq!(room.after(GRACE), []);
}

#[test]
fn away_sends_what_waits_and_only_later_typing_ends_it() {
    let mut room = Room::new();
    room.tell("a", finished());
    asked(room.leave());
    room.tell("b", SessionEvent::Typed { words: "go".into(), at: room.now - 1 });
    asked(room.tell("b", finished()));
    room.types("b", "again");
    assert_eq!(room.tell("b", finished()), []);
}

#[test]
fn a_turn_that_someone_came_back_to_is_no_news_until_they_ask_for_the_list() {
    let mut room = Room::new();
    room.tell("a", finished());
    room.tell("a", SessionEvent::KeyPressed(room.now + 1));
    assert_eq!(room.after(10 * GRACE), []);
    let (id, _) = asked(room.give(Input::Listed));
    assert!(
        room.desk
            .listing()
            .starts_with(&format!("• Client in site (a) has ended its turn, in notice {id}."))
    );
}

#[test]
fn the_phones_question_is_closed_with_what_happened_at_the_desk() {
    let path = AnswerPath::Hook(1);
    let refused = || SessionEvent::PromptRefused(AnswerPath::Hook(1));
    for (activity, events, words) in [
        (Some(Activity::Working), vec![], "Allowed at the desk."),
        (None, vec![SessionEvent::ToolEnded { call: "x".into() }], "Allowed at the desk."),
        (Some(Activity::Idle), vec![refused()], "Denied or interrupted at the desk."),
        (None, vec![refused(), SessionEvent::Ended], "The session has ended."),
        (None, vec![refused()], Fate::PathLost.words()),
        (None, vec![SessionEvent::PathLost(path.clone())], Fate::PathLost.words()),
    ] {
        let mut room = Room::new();
        room.tell("a", prompt("x", path.clone()));
        room.status("a", Activity::ShowingPrompt);
        let (id, _) = asked(room.after(GRACE));
        let mut effects = activity.map(|activity| room.status("a", activity)).unwrap_or_default();
        for event in events {
            effects.extend(room.tell("a", event));
        }
        effects.extend(room.after(3_000));
        assert_eq!(effects, [Effect::Release(1), Effect::Withdraw(id, words.into())]);
    }
}

#[test]
fn a_phones_answer_just_after_the_desks_is_not_used_and_the_owner_is_told() {
    let mut room = Room::new();
    room.leave();
    let (id, _) = asked(room.tell("a", prompt("x", AnswerPath::Hook(1))));
    room.status("a", Activity::Working);
    let effects = room.give(Input::Ended(id, Ending::Answered(Response::NO)));
    assert!(effects.len() == 1 && text(effects).ends_with("your answer was not used."));
    assert_eq!(room.after(3_000), [Effect::Release(1)]);
}

#[test]
fn the_end_of_an_allowed_call_does_not_close_an_equal_prompt() {
    let mut room = Room::new();
    room.leave();
    let (first, _) = asked(room.tell("a", prompt("x", AnswerPath::Hook(1))));
    asked(room.tell("a", prompt("x", AnswerPath::Hook(2))));
    room.give(Input::Ended(first, Ending::Answered(Response::Yes)));
    assert_eq!(room.tell("a", SessionEvent::ToolEnded { call: "x".into() }), []);
}

#[test]
fn a_hook_hides_a_prompt_only_while_the_owner_is_away_and_can_be_reached() {
    let mut room = Room::new();
    assert_eq!(room.tell("c", prompt("x", AnswerPath::HidingHook(1))), [Effect::Release(1)]);
    assert_eq!(asked(room.after(GRACE)).1.form, Form::Notice(Notice::WaitsAtDesk));
    room.leave();
    asked(room.tell("c", prompt("y", AnswerPath::HidingHook(2))));
    assert_eq!(room.types("a", "go")[0], Effect::Release(2));
    room.tell("c", finished());
    room.leave();
    room.give(Input::Gateway(Err(Problem::new("it is down", ""))));
    assert_eq!(room.tell("c", prompt("z", AnswerPath::HidingHook(3)))[0], Effect::Release(3));
}

#[test]
fn codexs_prompt_is_asked_once_and_only_if_it_reaches_the_screen() {
    let mut room = Room::new();
    room.leave();
    room.status("c", Activity::Working);
    assert_eq!(room.tell("c", prompt("x", AnswerPath::DeskOnly)), []);
    assert!(!asked(room.tell("c", prompt("", AnswerPath::AppServer("0".into())))).1.is_notice());
    assert_eq!(room.status("c", Activity::ShowingPrompt), []);
}

#[test]
fn a_reply_waits_for_a_busy_session_and_the_owner_is_told_what_became_of_it() {
    let mut room = Room::new();
    room.leave();
    room.tell("a", SessionEvent::Waiter(7));
    let (id, _) = asked(room.tell("a", finished()));
    let reply = |room: &mut Room, words: &str| room.give(Input::Reply(id.clone(), words.into()));
    let delivery = |waiter, words: &str| Effect::Deliver {
        session: "a".into(),
        waiter: Some(waiter),
        words: words.into(),
    };
    assert_eq!(reply(&mut room, "one"), [delivery(7, "one")]);
    assert!(text(reply(&mut room, "two")).contains("is busy"));
    asked(room.tell("a", finished()));
    assert_eq!(room.tell("a", SessionEvent::Waiter(8)), [delivery(8, "two")]);
    asked(room.tell("a", finished()));
    reply(&mut room, "three");
    assert!(text(room.after(5_000)).contains("is not listening"));
    room.tell("a", SessionEvent::Ended);
    assert_eq!(
        text(reply(&mut room, "four")),
        "Client in site (a) has ended, so your words went nowhere."
    );
}

#[test]
fn a_notice_names_its_session_and_says_how_the_turn_ended() {
    let mut room = Room::new();
    room.types("a", "fix the login page, with TOKEN=abcdef123456");
    room.types("b", "TOKEN=abcdef123456789012345678 go");
    room.leave();
    let paused = TurnEnd { background_tasks: 2, ..TurnEnd::default() };
    assert!(text(room.tell("a", SessionEvent::TurnEnded(paused)))
        .starts_with("Client in site (a, fix the login page, with…) has paused, and 2 background tasks are still running."));
    let failed = text(room.tell("b", SessionEvent::TurnEnded(TurnEnd::failed("API Error: 529"))));
    assert!(
        failed.contains("has stopped on an error.\n\nAPI Error: 529") && !failed.contains("abcdef"),
        "{failed}"
    );
}

#[test]
fn an_outage_is_mentioned_once_in_each_terminal_and_what_was_not_sent_is_sent_later() {
    let mut room = Room::new();
    let down = Problem::new("it is down", "");
    room.give(Input::Gateway(Err(down.clone())));
    assert!(room.desk.take_warning("a").is_some() && room.desk.take_warning("a").is_none());
    room.leave();
    let (id, _) = asked(room.tell("a", finished()));
    assert_eq!(room.give(Input::Ended(id, Ending::NotAsked(down))), []);
    asked(room.after(RETRY_MS));
}

#[test]
fn a_question_that_an_outage_kept_back_leaves_no_warning_once_the_gateway_is_back() {
    let mut room = Room::new();
    let down = Problem::new("it is down", "");
    room.give(Input::Gateway(Err(down.clone())));
    room.leave();
    let (id, _) = asked(room.tell("a", finished()));
    room.give(Input::Ended(id, Ending::NotAsked(down)));
    room.give(Input::Gateway(Ok(())));
    assert_eq!(room.desk.take_warning("a"), None);
}

#[test]
fn away_sends_a_turn_that_seemed_to_have_been_read_and_sends_it_once() {
    let mut room = Room::new();
    room.tell("a", finished());
    room.tell("a", SessionEvent::KeyPressed(room.now + 1));
    room.after(10);
    asked(room.leave());
    room.after(10);
    assert_eq!(room.leave(), []);
}
