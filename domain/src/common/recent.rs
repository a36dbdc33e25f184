use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
};

/// A map that holds at most `MOST` entries, and forgets the oldest to make room.
#[derive(Debug)]
pub struct Recent<K, V, const MOST: usize> {
    values: HashMap<K, V>,
    order: VecDeque<K>,
}

impl<K, V, const MOST: usize> Default for Recent<K, V, MOST> {
    fn default() -> Self {
        Self { values: HashMap::new(), order: VecDeque::new() }
    }
}

impl<K: Clone + Eq + Hash, V, const MOST: usize> Recent<K, V, MOST> {
    /// Whether the key is new.
    pub fn insert(&mut self, key: K, value: V) -> bool {
        let is_new = self.values.insert(key.clone(), value).is_none();
        if is_new {
            if self.order.len() == MOST {
                self.order.pop_front().map(|oldest| self.values.remove(&oldest));
            }
            self.order.push_back(key);
        }
        is_new
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.values.get(key)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.values.get_mut(key)
    }

    pub fn retain(&mut self, keep: impl FnMut(&K, &mut V) -> bool) {
        self.values.retain(keep);
        if self.values.len() < self.order.len() {
            self.order.retain(|key| self.values.contains_key(key));
        }
    }

    /// Newest first.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.order.iter().rev().filter_map(|key| self.values.get_key_value(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_key_makes_room_and_a_known_key_takes_none() {
        let mut map = Recent::<char, u8, 2>::default();
        let inserted = [('a', 1), ('b', 2), ('b', 3), ('c', 4)].map(|(k, v)| map.insert(k, v));
        assert_eq!(inserted, [true, true, false, true]);
        assert_eq!(Vec::from_iter(map.iter()), [(&'c', &4), (&'b', &3)]);
        map.retain(|key, _| *key == 'b');
        map.insert('d', 5);
        assert_eq!(Vec::from_iter(map.iter()), [(&'d', &5), (&'b', &3)]);
    }
}
