//! What is known of each field of a server. Validation, masking, flags, the page's form, import and
//! export all read `FIELDS`, so a new field is one more row in `table.rs`.

mod kind;
mod table;

pub(super) use kind::is_web_url;
pub use kind::{Kind, Unit};
use serde_json::Value;
pub use table::FIELDS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transports {
    Any,
    Stdio,
    Http,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    /// It holds only names and choices.
    None,
    /// Its text may hold a secret, though its own name says nothing.
    InText,
    /// A secret may sit under any name in it.
    Anywhere,
}

/// Its flag for `add` and `configure`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Flag {
    pub long: &'static str,
    pub short: Option<char>,
    /// A flag without one sets its field to true.
    pub value_name: Option<&'static str>,
    pub help: &'static str,
}

/// Its control in the page's form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Control {
    pub label: &'static str,
    pub hint: &'static str,
    /// Few servers need it, so it is under More settings.
    pub is_rare: bool,
}

/// Another client's name for it. It is read from any client's file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spelling {
    pub key: &'static str,
    pub unit: Unit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// A key, or a section and a key with a dot between.
    pub path: &'static str,
    pub kind: Kind,
    pub transports: Transports,
    pub secrecy: Secrecy,
    /// It says what is started or reached, so only `add` has its flag.
    pub is_launch: bool,
    /// Its earlier names in OpenClaw's file, in camel case. Snake case is understood for every name.
    pub older: &'static [(&'static str, Unit)],
    /// The spellings over which OpenClaw refuses the whole file.
    pub retired: &'static [&'static str],
    pub elsewhere: &'static [Spelling],
    pub flag: Option<Flag>,
    pub control: Option<Control>,
}

pub fn find(path: &str) -> Option<&'static Field> {
    FIELDS.iter().find(|field| field.path == path)
}

/// The keys of a section, or with `""`, of the entry itself.
pub fn keys_of(section: &str) -> impl Iterator<Item = &'static str> + Clone {
    FIELDS.iter().filter_map(move |field| {
        let (parent, key) = field.path.split_once('.').unwrap_or(("", field.path));
        (parent == section).then_some(key)
    })
}

pub fn value_at<'a>(entry: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(entry, |value, key| value.get(key))
}

impl Field {
    /// An entry that holds only this field.
    pub fn alone(&self, value: Value) -> Value {
        self.path.rsplit('.').fold(value, |inner, key| Value::from_iter([(key, inner)]))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_fields_share_a_name_and_each_inner_one_has_its_section() {
        let mut seen = HashSet::new();
        for field in FIELDS {
            let flags = field
                .flag
                .iter()
                .flat_map(|flag| [Some(format!("--{}", flag.long)), flag.short.map(String::from)])
                .flatten();
            let older = field.older.iter().map(|(key, _)| format!("older {key}"));
            let elsewhere =
                field.elsewhere.iter().map(|spelling| format!("elsewhere {}", spelling.key));
            for name in flags.chain(older).chain(elsewhere).chain([field.path.into()]) {
                assert!(seen.insert(name.clone()), "{name}");
            }
            if let Some((section, _)) = field.path.split_once('.') {
                assert_eq!(
                    find(section).map(|it| (it.kind, it.transports)),
                    Some((Kind::Section, field.transports))
                );
            }
        }
    }
}
