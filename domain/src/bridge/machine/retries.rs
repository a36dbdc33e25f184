//! Requests that are made a few at a time, and made again until they succeed.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
};

use crate::{Millis, Problem, common::backoff::Backoff};

const AT_ONCE: usize = 4;
const MAX_JOBS: usize = 20_000;

#[derive(Debug, Default)]
struct Job {
    attempts: u32,
    failure: Option<Problem>,
}

#[derive(Debug)]
pub(super) struct Retries<K> {
    jobs: HashMap<K, Job>,
    ready: VecDeque<K>,
    /// Soonest first.
    delayed: VecDeque<(Millis, K)>,
    running: usize,
}

impl<K> Default for Retries<K> {
    fn default() -> Self {
        Self { jobs: HashMap::new(), ready: VecDeque::new(), delayed: VecDeque::new(), running: 0 }
    }
}

impl<K: Clone + Eq + Hash> Retries<K> {
    /// Whether there was room for it.
    pub fn add(&mut self, key: K) -> bool {
        if !self.has(&key) && self.jobs.len() < MAX_JOBS {
            self.jobs.insert(key.clone(), Job::default());
            self.ready.push_back(key.clone());
        }
        self.has(&key)
    }

    pub fn has(&self, key: &K) -> bool {
        self.jobs.contains_key(key)
    }

    /// A job to start now.
    pub fn start(&mut self, now: Millis) -> Option<K> {
        while let Some((_, key)) = self.delayed.pop_front_if(|(due, _)| *due <= now) {
            self.ready.push_back(key);
        }
        let key = self.ready.pop_front_if(|_| self.running < AT_ONCE)?;
        self.running += 1;
        Some(key)
    }

    pub fn finish(&mut self, key: &K) {
        self.running = self.running.saturating_sub(1);
        self.jobs.remove(key);
    }

    /// Has it done again after a wait that grows, and notes why if it failed.
    pub fn repeat(&mut self, key: K, failure: Option<Problem>, now: Millis) {
        self.running = self.running.saturating_sub(1);
        let Some(job) = self.jobs.get_mut(&key) else { return };
        let backoff = if failure.is_some() { Backoff::RECONNECT } else { Backoff::LOOK_AGAIN };
        let due = now + backoff.millis_after(job.attempts);
        *job = Job { attempts: job.attempts.saturating_add(1), failure };
        self.delayed.insert(self.delayed.partition_point(|(other, _)| *other <= due), (due, key));
    }

    pub fn failure(&self, key: &K) -> Option<&Problem> {
        self.jobs.get(key)?.failure.as_ref()
    }

    pub fn failures(&self) -> impl Iterator<Item = (&K, &Problem)> {
        self.jobs.iter().filter_map(|(key, job)| Some((key, job.failure.as_ref()?)))
    }

    /// Every job has been tried once.
    pub fn has_tried_all(&self) -> bool {
        self.jobs.values().all(|job| job.attempts > 0)
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.delayed.front().map(|(due, _)| *due)
    }
}
