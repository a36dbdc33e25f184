use proptest::{collection::vec, prelude::*};

use super::*;
use crate::bridge::{
    Form, ListedOwner, Question, QuestionRecord, RequestId, Response,
    testing::{PEERS, World},
};

const MINUTE: Millis = 60_000;

fn world() -> World {
    let mut world = World::connected(BridgeOptions::default());
    world.say(0, "hi");
    world
}

fn ask(world: &mut World, text: &str) -> RequestId {
    world.pass(1);
    let (id, question) =
        (world.bridge.new_question_id(), Question::new("me", text, Form::Open, MINUTE).unwrap());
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
    let (id, question) =
        (RequestId::new("abcde"), Question::new("me", "Go?", Form::YesOrNo, MINUTE).unwrap());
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
