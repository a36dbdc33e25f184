use proptest::{collection::vec, prelude::*};

use serde_json::json;

use super::*;
use crate::{
    bridge::{
        Approval, ApprovalUpdate, BridgeOptions, GatewayEvent, Input, ListedOwner,
        testing::{PEERS, SHARED, World, approval},
    },
    owner::{Form, Preview, Response},
};

const MINUTE: Millis = 60_000;

fn world() -> World {
    let mut world = World::connected(BridgeOptions::default());
    world.say(0, "hi");
    world
}

fn ask(world: &mut World, text: &str) -> RequestId {
    world.pass(1);
    let id = world.bridge.new_question_id();
    let question = Question::new("me", text, Form::Open, MINUTE).unwrap();
    world.give(Input::Ask(id.clone(), question, Asker::Call(None)));
    id
}

fn answer(world: &mut World, id: &RequestId) -> Option<String> {
    match world.bridge.claim_ending(id)?? {
        Ending::Answered(Response::Text(text)) => Some(text),
        _ => None,
    }
}

#[test]
fn a_plain_message_answers_only_the_last_thing_said_and_only_the_owners_does() {
    let mut world = world();
    world.write(0, "written before");
    let first = ask(&mut world, "One?");
    world.take_turn();
    world.say(1, &format!("{first} a guest's"));
    world.say(0, "after the agent spoke");
    assert_eq!(answer(&mut world, &first), None);
    assert!(world.sent.last().unwrap().1.contains("not taken as an answer"));
    world.quote = Some("out1".into());
    world.say(0, "quoted");
    let second = ask(&mut world, "Two?");
    world.say(0, "plain");
    assert_eq!([first, second].map(|id| answer(&mut world, &id).unwrap()), ["quoted", "plain"]);
}

#[test]
fn a_plain_message_from_the_questions_own_second_is_not_taken_for_its_answer() {
    for (seconds_later, taken) in [(0, None), (1, Some("plain".to_owned()))] {
        let mut world = world();
        world.say(2, "from iMessage");
        world.pass(5_500 - world.now % 1_000);
        let id = ask(&mut world, "Which?");
        world.pass(seconds_later * 1_000 + 100);
        world.write_at(2, world.now / 1_000 * 1_000, "plain");
        world.take_turn();
        assert_eq!(answer(&mut world, &id), taken);
    }
}

#[test]
fn a_plain_message_answers_nothing_while_another_process_asks_and_never_a_permission() {
    let mut world = world();
    world.ask_permission("abcde");
    world.say(0, "yes");
    assert!(world.pushes().iter().all(|push| matches!(push, crate::bridge::Push::Channel { .. })));
    world.say(0, "no abcde");
    world.others_questions = vec![QuestionRecord {
        id: "other".into(),
        channel: "telegram".into(),
        asked_at: world.now,
        closed_at: None,
    }];
    let id = ask(&mut world, "Mine?");
    world.say(0, "plain");
    assert_eq!(answer(&mut world, &id), None);
    assert!(world.sent.last().unwrap().1.ends_with("Also open: other."));
}

#[test]
fn answers_that_the_gateway_joined_into_one_message_each_go_to_their_own_question() {
    let mut world = world();
    let ids = [ask(&mut world, "One?"), ask(&mut world, "Two?"), ask(&mut world, "Three?")];
    world.quote = Some("out1".into());
    world.say(0, &format!("one\nand more\n{} two\n{} three", ids[1], ids[2]));
    assert_eq!(ids.map(|id| answer(&mut world, &id).unwrap()), ["one\nand more", "two", "three"]);
}

#[test]
fn a_quote_of_the_message_that_introduces_a_question_answers_it() {
    let mut world = world();
    let mut question = Question::new("me", "What next?", Form::Instruction, MINUTE).unwrap();
    question.introduction = Some("finished".into());
    let id = world.bridge.new_question_id();
    world.give(Input::Ask(id.clone(), question, Asker::Call(None)));
    world.quote = Some("another".into());
    world.say(0, "delete my drafts");
    world.quote = Some("finished".into());
    world.say(0, "run the tests");
    assert_eq!(answer(&mut world, &id).unwrap(), "run the tests");
}

#[test]
fn another_request_under_the_id_of_an_open_one_cancels_it_and_is_asked() {
    let mut world = world();
    for text in ["ls", "ls", "reboot"] {
        world.pass(1);
        let question = Question::permission("me", "Bash", &Preview::of_words(text), MINUTE);
        world.give(Input::Ask("abcde".into(), question, Asker::Channel));
    }
    assert!(world.sent.len() == 2 && world.sent[1].1.contains("reboot"), "{:?}", world.sent);
    assert!(world.edits[0].contains("ls") && world.edits[0].ends_with("cancelled."));
}

#[test]
fn a_quote_that_names_another_question_answers_only_that_one() {
    let mut world = world();
    let ids = [ask(&mut world, "One?"), ask(&mut world, "Two?")];
    world.quote = Some("out1".into());
    world.say(0, &format!("{} two", ids[1]));
    assert_eq!(ids.map(|id| answer(&mut world, &id)), [None, Some("two".into())]);
}

#[test]
fn a_plain_message_from_before_the_question_was_shown_is_no_answer() {
    let mut world = world();
    world.give(Input::OwnerWanted);
    let id = RequestId::new("abcde");
    let question = Question::new("me", "Go?", Form::YesOrNo, MINUTE).unwrap();
    // Its effects are not carried out, so the send stays on its way.
    let effects =
        world.bridge.handle(Input::Ask(id.clone(), question, Asker::Call(None)), world.time());
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Send(_))));
    world.say(0, "yes");
    assert_eq!(world.bridge.claim_ending(&id), Some(None));
}

#[test]
fn an_answer_counts_by_when_it_was_written_through_an_outage_and_a_busy_agent() {
    for (delay, expected) in [(MINUTE / 2, Some("main".into())), (MINUTE + 1, None)] {
        let mut world = world();
        let id = ask(&mut world, "Which?");
        world.cut();
        world.pass(delay);
        world.write(0, &format!("{id} main"));
        world.pass(MINUTE - 1_000);
        world.take_turn();
        assert_eq!(answer(&mut world, &id), expected);
        assert!(world.edits[0].ends_with(if expected.is_some() {
            "Answered: main"
        } else {
            "timed out."
        }));
    }
}

#[test]
fn an_owner_who_has_never_written_is_found_in_the_list_and_with_no_list_nothing_is_sent() {
    for (owners, peers) in [(vec![ListedOwner("telegram:1".into())], vec![0]), (vec![], vec![])] {
        let mut world = World::connected(BridgeOptions::default());
        world.owners = owners;
        world.say(1, "a guest");
        let id = ask(&mut world, "There?");
        assert_eq!(Vec::from_iter(world.sent.iter().map(|(peer, _)| *peer)), peers);
        assert_eq!(
            matches!(world.bridge.claim_ending(&id), Some(Some(Ending::NotAsked(_)))),
            peers.is_empty()
        );
    }
}

fn ask_for(world: &mut World, question: Question) -> RequestId {
    world.pass(1);
    let id = world.bridge.new_question_id();
    world.give(Input::Ask(id.clone(), question, Asker::Call(None)));
    id
}

fn confirm(world: &mut World) -> RequestId {
    ask_for(world, Question::new("me", "Drop the tables?", Form::YesOrNo, MINUTE).unwrap())
}

fn permission(world: &mut World, arguments: serde_json::Value) -> RequestId {
    ask_for(world, Question::permission("me", "run", &Preview::of_arguments(&arguments), MINUTE))
}

fn is_allowed(world: &mut World, id: &RequestId) -> bool {
    world.bridge.claim_ending(id) == Some(Some(Ending::Answered(Response::Yes)))
}

fn last_sent(world: &World) -> &str {
    &world.sent.last().unwrap().1
}

fn allow_button(world: &World) -> String {
    world.outgoing.last().unwrap().buttons[0].value.clone()
}

#[test]
fn a_question_is_one_message_whose_buttons_only_the_owner_can_use_and_nobody_can_guess() {
    let mut world = world();
    let id = permission(&mut world, json!({"path": "logs"}));
    let allow = allow_button(&world);
    assert_eq!(world.sent.len(), 1);
    world.say(1, &format!("callback_data: {allow}"));
    let guest = world.offer_after(&id, 1, &allow);
    assert!(!world.offer(guest));
    for guess in [format!("clawmcp:{id}:0000000000000000"), format!("yes {id}")] {
        world.say(0, &format!("callback_data: {guess}"));
    }
    assert_eq!(world.bridge.claim_ending(&id), Some(None));
    world.say(0, &format!("callback_data: {allow}"));
    assert!(is_allowed(&mut world, &id));
}

#[test]
fn a_no_wins_over_a_tap_on_allow_that_the_gateway_joined_with_it() {
    for pattern in ["DENY\nALLOW", "ALLOW\nDENY", "no ID\nALLOW"] {
        let mut world = world();
        let id = permission(&mut world, json!({"path": "logs"}));
        let buttons = &world.outgoing.last().unwrap().buttons;
        let tap = |index: usize| format!("callback_data: {}", buttons[index].value);
        let joined = pattern.replace("ALLOW", &tap(0)).replace("DENY", &tap(1)).replace("ID", &id);
        world.say(0, &joined);
        assert_eq!(world.bridge.claim_ending(&id), Some(Some(Ending::Answered(Response::NO))));
    }
}

#[test]
fn a_reply_that_quotes_a_notice_reaches_that_notice_alone_and_whole() {
    for (pattern, expected) in [
        ("undo it, since it clashes with OTHER", "undo it, since it clashes with OTHER"),
        ("Do not touch prod.\nOWN migrate", "Do not touch prod.\nmigrate"),
        (
            "mend this:\nclawmcp: no such server\nthen test",
            "mend this:\nclawmcp: no such server\nthen test",
        ),
    ] {
        let mut world = world();
        let notice = || Question::notice("Done", "words", crate::owner::Notice::TakesWords);
        let [own, other] = [ask_for(&mut world, notice()), ask_for(&mut world, notice())];
        world.quote = Some("out1".into());
        world.say(0, &pattern.replace("OWN", &own).replace("OTHER", &other));
        let words = expected.replace("OTHER", &other);
        assert_eq!(
            Vec::from_iter(std::iter::from_fn(|| world.bridge.take_heard())),
            [Heard::Reply { notice: own, words }]
        );
    }
}

#[test]
fn a_plain_yes_under_a_prompt_of_openclaws_own_is_no_answer() {
    for is_raised_first in [false, true] {
        let mut world =
            World::connected(BridgeOptions { ignores_approvals: true, ..BridgeOptions::default() });
        world.say(0, "hi");
        let raised = Approval { created_at: Some(world.now), ..approval("a", SHARED) };
        let mut event =
            Some(Input::Event(GatewayEvent::Approval(ApprovalUpdate::Requested(raised))));
        if is_raised_first {
            world.give(event.take().unwrap());
        }
        let id = confirm(&mut world);
        if let Some(event) = event {
            world.give(event);
        }
        let offer = world.offer_after(&id, 0, "yes");
        assert!(!world.offer(offer));
        world.say(0, "yes");
        assert_eq!(world.bridge.claim_ending(&id), Some(None));
        assert_eq!(world.sent.len(), 2, "the advice is sent once");
        assert!(last_sent(&world).contains(&format!("reply \"yes {id}\"")));
    }
}

#[test]
fn a_plain_yes_after_a_tap_on_an_older_message_is_no_answer() {
    let mut world = world();
    let older = world.now - 1;
    world.pass(5_000);
    let id = confirm(&mut world);
    world.agent_is_silent = true;
    world.write_at(0, older, "callback_data: another-button");
    world.take_turn();
    world.say(0, "yes");
    assert_eq!(world.bridge.claim_ending(&id), Some(None));
    assert!(last_sent(&world).contains(&format!("reply \"yes {id}\"")));
}

#[test]
fn a_yes_after_the_timeout_is_too_late_though_the_machine_slept_through_it() {
    for asleep in [MINUTE + 1, 100 * MINUTE] {
        for is_tap in [false, true] {
            let mut world = world();
            let id = confirm(&mut world);
            let tap = format!("callback_data: {}", allow_button(&world));
            world.sleep(asleep);
            world.say(0, &if is_tap { tap } else { format!("yes {id}") });
            world.pass(2 * MINUTE);
            assert_eq!(world.bridge.claim_ending(&id), Some(Some(Ending::TimedOut)));
        }
    }
}

#[test]
fn a_question_asked_after_a_sleep_has_its_whole_time() {
    let mut world = world();
    world.sleep(100 * MINUTE);
    let id = confirm(&mut world);
    world.pass(MINUTE - 100);
    world.say(0, &format!("yes {id}"));
    assert!(is_allowed(&mut world, &id));
}

#[test]
fn words_for_an_agent_need_a_quote_or_an_id_and_the_rest_reach_the_assistant() {
    let mut world = world();
    let id =
        ask_for(&mut world, Question::new("me", "What next?", Form::Instruction, MINUTE).unwrap());
    let offer = world.offer_after(&id, 0, "delete all my old drafts");
    assert!(!world.offer(offer));
    world.say(0, "delete all my old drafts");
    world.say(0, "and empty the bin");
    assert_eq!((world.bridge.claim_ending(&id), world.sent.len()), (Some(None), 2));
    let quote = Offer { quoted: Some("out1".into()), ..world.offer_after(&id, 0, "run the tests") };
    assert!(world.offer(quote));
    assert_eq!(answer(&mut world, &id).unwrap(), "run the tests");
}

#[test]
fn a_plain_offer_counts_only_if_its_question_is_alone_and_last() {
    let spoilers: [fn(&mut Offer); 4] = [
        |offer| offer.follows = None,
        |offer| offer.open.push("other".into()),
        |offer| offer.quoted = Some("elsewhere".into()),
        |offer| offer.is_in_thread = true,
    ];
    for (index, spoil) in spoilers.into_iter().enumerate() {
        let mut world = world();
        let id = confirm(&mut world);
        let mut offer = world.offer_after(&id, 0, "yes");
        spoil(&mut offer);
        world.offer(offer);
        if index < 2 {
            world.say(0, "yes");
        }
        assert_eq!(world.bridge.claim_ending(&id), Some(None), "{index}");
    }
    let mut world = world();
    let id = confirm(&mut world);
    let offer = world.offer_after(&id, 0, "ok");
    assert!(world.offer(offer) && is_allowed(&mut world, &id));
}

#[test]
fn a_reply_that_is_not_taken_gets_advice_that_fits_it() {
    for (text, is_quote, advice) in [
        ("yes but later", true, "not a clear yes or no"),
        ("maybe", false, "not a clear yes or no"),
        ("ID", false, "has the id, but no answer"),
        ("yes", false, "does not say which question"),
    ] {
        let mut world = world();
        let id = permission(&mut world, json!({}));
        world.quote = is_quote.then(|| "out1".into());
        world.say(0, &text.replace("ID", &id));
        assert!(
            last_sent(&world).contains(advice) && !last_sent(&world).contains("quote"),
            "{text}"
        );
    }
    let mut world = world();
    permission(&mut world, json!({}));
    world.say(0, "what is the weather like?");
    assert_eq!(world.sent.len(), 1);
}

#[test]
fn a_long_request_is_allowed_only_if_its_attachment_arrived() {
    for is_delivered in [true, false] {
        let mut world = world();
        world.refuses_send =
            if is_delivered { |_| false } else { |outgoing| outgoing.file.is_some() };
        let id = permission(&mut world, json!({"script": "echo step\n".repeat(300)}));
        assert_eq!(world.outgoing[0].file.is_some(), is_delivered);
        assert_eq!(world.outgoing.last().unwrap().buttons.len(), if is_delivered { 2 } else { 1 });
        world.say(0, &format!("yes {id}"));
        assert_eq!(is_allowed(&mut world, &id), is_delivered);
        assert_eq!(last_sent(&world).contains("cannot be allowed"), !is_delivered);
    }
}

#[test]
fn words_that_imessage_refuses_go_in_a_file() {
    let mut world = world();
    world.say(2, "hi");
    world.refuses_send = |outgoing| outgoing.text.contains("<think>");
    let id = permission(&mut world, json!({"text": "<think>"}));
    assert!(world.outgoing[0].file.is_some() && last_sent(&world).contains("attached above"));
    world.say(2, &format!("yes {id}"));
    assert!(is_allowed(&mut world, &id));
}

#[test]
fn a_reason_follows_the_verdict_on_claudes_channel() {
    let mut world = world();
    world.pushes();
    world.ask_permission("abcde");
    world.say(0, "no abcde use pnpm");
    let pushes = json!(world.pushes());
    assert_eq!(pushes[0], json!({"request_id": "abcde", "behavior": "deny"}));
    assert!(pushes[1]["content"].as_str().unwrap().ends_with("said: use pnpm"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..crate::seeded() })]
    /// A plain message means the question that its writer saw last. A guest's words are never an answer.
    #[test]
    fn with_kills_and_outages_no_answer_goes_to_the_wrong_question(steps in vec((0..12u8, 0..4usize, 0..9usize), 0..50)) {
        let (mut world, mut ids) = (world(), Vec::new());
        for (step, peer, pick) in steps {
            // A time of whole seconds is taken to be rounded, which this world's are not.
            world.pass(u64::from((world.now + 1).is_multiple_of(1_000)));
            let from = |n: usize| if PEERS[peer].is_owner { format!("for {n}") } else { "a guest's".into() };
            let seen = world.sent.iter().rfind(|(to, text)| *to == peer && text.contains(" asks:"));
            let seen = seen.and_then(|(_, text)| text.split(['(', ')']).nth(1)?.parse().ok());
            match step {
                0..2 => ids.push(ask(&mut world, &format!("Number ({})?", ids.len()))),
                2..4 => world.write(peer, &seen.map_or("chatter".into(), from)),
                4 if !ids.is_empty() && world.sent.iter().any(|(_, text)| text.contains(&*ids[pick % ids.len()])) => world.write(peer, &format!("{} {}", ids[pick % ids.len()], from(pick % ids.len()))),
                4..8 => _ = world.take_turn(),
                8 => world.pass(700),
                9 => world.pass(MINUTE / 2),
                10 => world.cut(),
                _ => world.kill(BridgeOptions::default()),
            }
            for (n, id) in ids.iter().enumerate() {
                let given = answer(&mut world, id);
                prop_assert!(given.as_ref().is_none_or(|text| *text == format!("for {n}")), "{n} got {given:?}");
            }
        }
        prop_assert!(world.sent.iter().all(|(peer, _)| PEERS[*peer].is_owner));
    }
}

#[test]
fn where_a_question_cannot_be_edited_its_end_is_said_unless_the_owner_ended_it() {
    for is_answered in [false, true] {
        let mut world = world();
        world.refuses = |request| matches!(request, Request::Edit(..));
        let id = ask(&mut world, "Which?");
        if is_answered {
            world.say(0, &format!("{id} main"));
        }
        world.pass(3 * MINUTE);
        let after = Vec::from_iter(world.sent[1..].iter().map(|(_, text)| text.clone()));
        let expected = format!("About {id}: This question timed out.");
        assert_eq!(after, if is_answered { vec![] } else { vec![expected] });
        assert!(world.bridge.is_tidy());
    }
}
