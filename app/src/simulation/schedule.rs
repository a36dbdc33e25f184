//! What happens, and when.

use clawmcp_domain::Millis;
use fastrand::Rng;

use super::world::{CHATS, Speaker};

#[derive(Debug)]
pub enum Step {
    Gateway(Happening),
    Send(usize),
    AskPermission,
    /// The slow client reads nothing for this long.
    Stall(Millis),
}

#[derive(Debug)]
pub enum Happening {
    /// Messages are stored now, and announced after `lag`.
    Say {
        chat: usize,
        speaker: Speaker,
        count: usize,
        lag: Millis,
    },
    /// An answer to the latest permission request.
    Answer {
        chat: usize,
        speaker: Speaker,
        lag: Millis,
    },
    /// One of this connection's frames comes again, this far back.
    Repeat(usize),
    /// The next frames are dropped, as for a slow reader.
    Skip(usize),
    Cut(Millis),
    Restart(Millis),
    Reset(usize),
    RefuseHistory(Millis),
    RequestApproval {
        chat: usize,
        lifetime: Millis,
    },
    ResolveApproval,
}

/// Mostly short, so that steps fall inside each other's round trips.
fn span(rng: &mut Rng, longest: Millis) -> Millis {
    let scale = [1, 40, 40, 600, 5_000, longest][rng.usize(..6)];
    rng.u64(..scale)
}

/// Each step with the pause before it.
pub fn from_seed(seed: u64) -> Vec<(Millis, Step)> {
    use Happening::*;
    let rng = &mut Rng::with_seed(seed);
    // Without these a schedule gives no excuse for a gap, so it must deliver everything.
    let is_lossy = rng.bool();
    let mut floods = usize::from(is_lossy && rng.u8(..12) == 0);
    let steps = (0..rng.usize(10..60)).map(|_| {
        let (chat, lag) = (rng.usize(..CHATS.len()), span(rng, 50_000));
        let speaker = *rng.choice(CHATS[chat].speakers).unwrap();
        let step = match rng.u8(..24) {
            0..=2 => Step::Send(chat),
            3 | 4 => Step::AskPermission,
            5 => Step::Stall(span(rng, 300_000) + 1_000),
            other => Step::Gateway(match other {
                6..=8 => Answer { chat, speaker, lag },
                9 => Repeat(rng.usize(..8)),
                10 => Skip(rng.usize(1..5)),
                11 | 12 => Cut(span(rng, 400_000)),
                13 => Restart(span(rng, 400_000)),
                14 if is_lossy && rng.bool() => Reset(chat),
                14 if is_lossy => RefuseHistory(span(rng, 60_000)),
                15 => {
                    RequestApproval { chat, lifetime: [500, 120_000, 86_400_000][rng.usize(..3)] }
                }
                16 => ResolveApproval,
                17 if floods > 0 => {
                    floods -= 1;
                    Say { chat, speaker: CHATS[chat].speakers[0], count: 2_200, lag }
                }
                _ => Say { chat, speaker, count: rng.usize(1..4), lag },
            }),
        };
        // An hour is how long a permission request lives.
        let pause = if rng.u8(..100) == 0 { 3_700_000 } else { span(rng, 100_000) };
        (pause, step)
    });
    steps.collect()
}
