//! Under `--channel`, the agent's words are in scope exactly if the message that they follow is.

use super::*;
use crate::bridge::{
    GatewayEvent, Message, MessageEvent,
    testing::{World, only},
};

const ON_TELEGRAM: usize = 0;
const ON_IMESSAGE: usize = 2;

fn event_of(world: &World, message: Message) -> Input {
    let event = MessageEvent { session: world.session.clone(), message, payload: None };
    Input::Event(GatewayEvent::Message(Box::new(event)))
}

fn texts(world: &mut World) -> Vec<String> {
    world.events().iter().filter_map(|event| Some(event["text"].as_str()?.to_owned())).collect()
}

#[test]
fn an_answer_to_a_message_from_before_the_start_goes_by_that_messages_channel() {
    for (peer, expected) in [(ON_TELEGRAM, vec!["one", "two"]), (ON_IMESSAGE, vec![])] {
        let mut world = World::new(only("telegram"));
        world.say(peer, "early");
        world.now += 10;
        world.pass(1);
        for text in ["one", "two"] {
            let event = world.go_on(text).unwrap();
            world.give(event);
        }
        assert_eq!(texts(&mut world), expected);
    }
}

#[test]
fn a_late_event_does_not_join_a_later_turn() {
    let mut world = World::connected(only("telegram"));
    world.say(ON_IMESSAGE, "private");
    let late = event_of(&world, Message { id: Some("late".into()), ..world.messages()[1].clone() });
    world.cut();
    world.say(ON_TELEGRAM, "hi");
    world.pass(60_000);
    world.give(late);
    assert_eq!(texts(&mut world), ["hi", "re: hi"]);
}

#[test]
fn a_message_with_a_time_far_ahead_does_not_hold_the_turn() {
    let mut world = World::connected(only("telegram"));
    world.say(ON_IMESSAGE, "private");
    let from_ahead = world.messages()[0].clone();
    let message = Message {
        id: Some("ahead".into()),
        recorded_at: Some(world.now + 3_600_000),
        ..from_ahead
    };
    world.give(event_of(&world, message));
    world.say(ON_TELEGRAM, "hi");
    assert_eq!(texts(&mut world), ["hi", "re: hi"]);
}

#[test]
fn after_a_gap_the_agent_is_not_taken_to_answer_the_last_writer_who_was_seen() {
    let mut world = World::connected(only("telegram"));
    world.say(ON_TELEGRAM, "hi");
    world.cut();
    world.say(ON_IMESSAGE, "private");
    world.refuses = |request| matches!(request, Request::History(..));
    world.pass(60_000);
    let event = world.go_on("more that is private").unwrap();
    world.give(event);
    assert_eq!(texts(&mut world), ["hi", "re: hi"]);
}

#[test]
fn a_repeat_of_words_that_history_could_not_place_does_not_join_a_later_turn() {
    let mut world = World::new(only("telegram"));
    world.say(ON_IMESSAGE, "private");
    world.now += 10;
    world.pass(1);
    world.refuses = |request| matches!(request, Request::History(..));
    let event = world.go_on("more that is private").unwrap();
    world.give(event);
    let repeat = event_of(&world, world.messages().pop().unwrap());
    world.say(ON_TELEGRAM, "hi");
    world.give(repeat);
    assert_eq!(texts(&mut world), ["hi", "re: hi"]);
}

#[test]
fn history_is_read_back_to_the_start_of_a_long_turn_and_a_longer_one_is_a_gap() {
    for (lines, expected, gaps) in [(250, vec!["done"], 0), (1_200, vec![], 1)] {
        let mut world = World::new(only("telegram"));
        world.say(ON_TELEGRAM, "early");
        for _ in 0..lines {
            world.go_on("");
        }
        world.now += 10;
        world.pass(1);
        let event = world.go_on("done").unwrap();
        world.give(event);
        assert_eq!(texts(&mut world), expected);
        let events = world.events();
        assert_eq!(events.iter().filter(|event| event["type"] == "conversation_gap").count(), gaps);
    }
}
