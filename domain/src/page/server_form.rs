//! A server's entry as the texts of a form, and back. Every control comes from the table of fields.

use serde_json::{Value, json};

use super::{Conflict, Form, Seals, merge};
use crate::{
    Problem,
    common::text::non_blank,
    registry::{
        Changes, Edit, Registry,
        fields::{FIELDS, Field, Kind, Transports, Unit, value_at},
        mask::masked,
        modernize, unknown_keys,
    },
};

/// The entry that a form shows: masked, and in today's spelling.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerForm(pub Value);

/// A saved form: the entry that it showed, and what the user made of that.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerEdit {
    pub base: Value,
    pub edited: Value,
    /// Those of the base, if the form had them.
    pub seals: Option<Seals>,
}

/// Text that a line cannot hold as it is goes between quotes, as in JSON.
fn quoted(value: &Value) -> String {
    let is_plain = |text: &&str| {
        !text.is_empty()
            && text.trim() == *text
            && !text.starts_with(['"', '\''])
            && !text.contains(char::is_control)
    };
    value.as_str().filter(is_plain).map_or_else(|| value.to_string(), str::to_owned)
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let inside = |quote: char| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote))
    };
    serde_json::from_str(text)
        .unwrap_or_else(|_| inside('\'').or(inside('"')).unwrap_or(text).to_owned())
}

/// The items that were typed into a field's control, as `Changes::set_typed` takes them.
fn typed_items(field: &Field, text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let item = |line: &str| match field.kind {
        Kind::Pairs(separator) => {
            let line = line.strip_prefix("export ").unwrap_or(line);
            let pair = line
                .split_once([separator, '='])
                .filter(|(_, value)| value.trim().starts_with(['"', '\'']));
            pair.map_or(line.to_owned(), |(name, value)| {
                format!("{name}{separator}{}", unquoted(value))
            })
        }
        _ => unquoted(line),
    };
    let is_comment = |line: &&str| matches!(field.kind, Kind::Pairs(_)) && line.starts_with('#');
    lines.filter(|line| !is_comment(line)).map(item).collect()
}

/// Only the last of two equal names would be saved, and the other may hold a secret. A token with
/// padding that stands alone would become a name, and be shown.
pub(super) fn check_pairs(
    field: &Field,
    items: &[String],
    shown: &[String],
) -> Result<(), Problem> {
    let Kind::Pairs(separator) = field.kind else { return Ok(()) };
    let mut seen = std::collections::HashSet::new();
    for (index, (name, value)) in
        items.iter().filter_map(|item| item.split_once([separator, '='])).enumerate()
    {
        let is_base64 = name.len() >= 20
            && !name.contains('_')
            && name.contains(char::is_lowercase)
            && name.contains(char::is_uppercase);
        let is_token = value == "=" || (value.is_empty() && is_base64);
        if is_token && !shown.contains(&format!("{name}{separator}{value}")) {
            return Err(Problem::new(
                format!("item {} of {} has no name", index + 1, field.path),
                format!("Write each as NAME{separator}VALUE."),
            ));
        }
        if !seen.insert(name.trim()) {
            return Err(Problem::new(
                format!("{} is in {} twice", name.trim(), field.path),
                "Keep one of them. Nothing was saved.",
            ));
        }
    }
    Ok(())
}

impl ServerForm {
    pub const KIND: &str = "kind";
    /// The ticks that remove unknown keys.
    pub const REMOVE: &str = "remove";

    pub fn of(saved: &Value) -> Self {
        Self(if saved.is_object() { masked(&modernize(saved).0) } else { json!({}) })
    }

    pub fn seals(saved: &Value, salt: &str) -> Seals {
        Seals::of(&modernize(saved).0, &Self::of(saved).0, salt)
    }

    pub fn fields() -> impl Iterator<Item = &'static Field> + Clone {
        FIELDS.iter().filter(|field| field.control.is_some())
    }

    /// As in OpenClaw, a command wins over a URL.
    pub fn transports(&self) -> Transports {
        if non_blank(&self.0["command"]).is_none() && self.0.get("url").is_some() {
            Transports::Http
        } else {
            Transports::Stdio
        }
    }

    pub fn unknown_keys(&self) -> impl Iterator<Item = &str> {
        unknown_keys(&self.0)
    }

    pub fn text(&self, field: &Field) -> String {
        let lines = |each: &mut dyn Iterator<Item = String>| each.collect::<Vec<_>>().join("\n");
        match (field.kind, value_at(&self.0, field.path)) {
            (_, None | Some(Value::Null)) => String::new(),
            (Kind::Pairs(separator), Some(Value::Object(pairs))) => {
                let gap = if separator == ':' { " " } else { "" };
                lines(
                    &mut pairs
                        .iter()
                        .map(|(name, value)| format!("{name}{separator}{gap}{}", quoted(value))),
                )
            }
            (Kind::Arguments | Kind::ToolNames | Kind::AgentIds, Some(Value::Array(items))) => {
                lines(&mut items.iter().map(quoted))
            }
            (Kind::Milliseconds, Some(time)) => Unit::Seconds
                .write(time)
                .and_then(|seconds| seconds.as_f64())
                .map_or_else(|| quoted(time), |seconds| seconds.to_string()),
            (_, Some(other)) => quoted(other),
        }
    }

    /// The entry as the form leaves it. A control that was not touched keeps its exact value, unless that is a fault.
    pub fn edited(&self, form: &Form) -> Result<Value, Problem> {
        let (kind, other) = match form.text(Self::KIND) {
            "" => (self.transports(), None),
            "url" => (Transports::Http, Some(Transports::Stdio)),
            _ => (Transports::Stdio, Some(Transports::Http)),
        };
        let mut changes = Changes::default();
        for field in Self::fields() {
            let saved = value_at(&self.0, field.path);
            let typed = typed_items(field, form.text(field.path));
            let shown = typed_items(field, &self.text(field));
            // A newer OpenClaw may have more choices.
            let is_faulty = !matches!(field.kind, Kind::Choice(_))
                && saved.is_some_and(|saved| !field.kind.accepts(saved));
            if Some(field.transports) == other && (kind != self.transports() || saved.is_none()) {
                changes.clear(saved.is_some(), &[field.path]);
            } else if typed != shown || is_faulty {
                let in_field = |problem: Problem| problem.in_field(field.path);
                changes
                    .clear(typed.is_empty(), &[field.path])
                    .set_typed(field, &typed)
                    .map_err(in_field)?;
                check_pairs(field, &typed, &shown).map_err(in_field)?;
            }
        }
        let mut entry = changes.apply(&self.0)?;
        let has_launch =
            |entry: &Value| non_blank(&entry["command"]).or(non_blank(&entry["url"])).is_some();
        if has_launch(&self.0) && !has_launch(&entry) {
            let key = if kind == Transports::Http { "url" } else { "command" };
            return Err(Problem::new(
                format!("the {key} is blank"),
                "Fill it in. Nothing was saved.",
            )
            .in_field(key));
        }
        if let Some(fields) = entry.as_object_mut() {
            let is_empty_section = |key: &str, value: &Value| {
                *value == json!({})
                    && FIELDS.iter().any(|field| field.path == key && field.kind == Kind::Section)
            };
            fields.retain(|key, value| {
                !is_empty_section(key, value)
                    && form.all(Self::REMOVE).all(|removed| removed != key)
            });
        }
        Ok(entry)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum FormOutcome {
    Saved {
        warnings: Vec<String>,
    },
    /// Someone else has changed the same values, and nothing was saved.
    Conflicts(Vec<Conflict>),
}

impl Registry {
    /// Joins the edit with what has been saved since, and gives the warnings. If both have changed one
    /// value, it changes nothing and gives the conflicts, unless `is_decided` says that the edit wins.
    pub fn save_form(
        &mut self,
        name: &str,
        edit: &ServerEdit,
        salt: &str,
        is_decided: impl Fn(&[Conflict]) -> bool,
    ) -> Result<FormOutcome, Problem> {
        let saved = self.find(name)?.1;
        let theirs = ServerForm::of(saved).0;
        let mut joined = merge(&edit.base, &edit.edited, &theirs);
        if let Some(seals) = &edit.seals {
            seals.guard(&mut joined, &theirs, &ServerForm::seals(saved, salt));
        }
        if !joined.conflicts.is_empty() && !is_decided(&joined.conflicts) {
            return Ok(FormOutcome::Conflicts(joined.conflicts));
        }
        Ok(FormOutcome::Saved { warnings: self.edit(name, &Edit::Set(joined.merged))? })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    /// The form as a browser sends it, with these controls typed into.
    fn saved(entry: Value, typed: &[(&str, &str)]) -> Result<Value, Problem> {
        let shown = ServerForm(entry);
        let mut form = Form::default();
        for (name, text) in typed {
            form.add(name, *text);
        }
        for field in ServerForm::fields() {
            form.add(field.path, shown.text(field).replace('\n', "\r\n"));
        }
        shown.edited(&form)
    }

    #[test]
    fn variables_are_taken_as_a_shell_or_a_dotenv_file_has_them() {
        let text = "export A=\"b c\"\n# Note\nB='d'\nC=e=f\nD=\"C:\\dir\"";
        assert_eq!(
            saved(json!({}), &[("env", text)]),
            Ok(json!({"env": {"A": "b c", "B": "d", "C": "e=f", "D": "C:\\dir"}}))
        );
    }

    #[test]
    fn a_variable_that_is_typed_twice_is_refused_by_name() {
        let problem = saved(json!({}), &[("env", "A=hush\nB=1\nexport A=2")]).unwrap_err();
        assert_eq!(problem.cause(), "A is in env twice");
        for token in ["hush==", "c2VjcmV0c2VjcmV0c2VjcmV0c2U="] {
            let problem = saved(json!({}), &[("env", token)]).unwrap_err();
            assert_eq!(problem.cause(), "item 1 of env has no name");
        }
    }

    #[test]
    fn a_header_without_its_colon_is_refused_and_not_quoted() {
        for line in ["Authorization Bearer hush", "Authorization Bearer hush==", "hush==", "hush"] {
            let problem =
                saved(json!({"url": "http://h"}), &[("headers", line)]).unwrap_err().to_string();
            assert!(
                problem.contains("item 1 of headers") && !problem.contains("hush"),
                "{problem}"
            );
        }
    }

    #[test]
    fn a_choice_that_is_not_known_here_stays_while_it_is_not_touched() {
        let entry = json!({"url": "http://h", "transport": "future"});
        let mut expected = entry.clone();
        expected["requestTimeoutMs"] = 1_000.into();
        assert_eq!(saved(entry, &[("requestTimeoutMs", "1")]), Ok(expected));
    }

    #[test]
    fn saving_mends_a_wrong_type_and_another_kind_drops_the_old_launch() {
        let entry = json!({"command": "c", "args": "a", "comand": 1, "mine": 2, "toolFilter": {}});
        assert_eq!(
            saved(entry.clone(), &[("remove", "comand")]),
            Ok(json!({"command": "c", "args": ["a"], "mine": 2}))
        );
        let typed = [("kind", "url"), ("url", "http://h"), ("requestTimeoutMs", ".5")];
        assert_eq!(
            saved(entry, &typed),
            Ok(json!({"comand": 1, "mine": 2, "url": "http://h", "requestTimeoutMs": 500}))
        );
    }

    #[test]
    fn changes_to_different_variables_merge_and_two_to_one_value_conflict() {
        let theirs = json!({"command": "theirs", "env": {"API_KEY": "hush", "B": "2"}});
        let mut registry = Registry {
            written_by: None,
            location: "here".into(),
            section: json!({"servers": {"s": theirs}}),
            variables: Default::default(),
        };
        let edit = ServerEdit {
            base: json!({"command": "c", "env": {"API_KEY": "***"}}),
            edited: json!({"command": "mine", "env": {"API_KEY": "***", "A": "1"}}),
            seals: None,
        };
        let conflict = Conflict {
            path: vec!["command".into()],
            mine: Some(json!("mine")),
            theirs: Some(json!("theirs")),
        };
        assert_eq!(
            registry.save_form("s", &edit, "", |_| false),
            Ok(FormOutcome::Conflicts(vec![conflict]))
        );
        assert_eq!(registry.section["servers"]["s"], theirs);
        assert!(matches!(
            registry.save_form("s", &edit, "", |_| true),
            Ok(FormOutcome::Saved { .. })
        ));
        assert_eq!(
            registry.section["servers"]["s"],
            json!({"command": "mine", "env": {"API_KEY": "hush", "A": "1", "B": "2"}})
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_new_line_leaves_the_other_lines_exactly_as_they_were(args in vec("[a \"'\n#\\\\]{0,4}", 0..4), value in "[a \"'\n=]{0,4}") {
            let entry = json!({"command": "c", "args": args, "env": {"A": value}, "requestTimeoutMs": 1.5});
            prop_assert_eq!(saved(entry.clone(), &[]), Ok(entry.clone()));
            let text = |path| ServerForm(entry.clone()).text(crate::registry::fields::find(path).unwrap());
            let edited = saved(entry.clone(), &[("args", &(text("args") + "\nnew")), ("env", &(text("env") + "\nB=2"))]).unwrap();
            prop_assert_eq!(&edited["args"], &json!([args, vec!["new".into()]].concat()));
            prop_assert_eq!(&edited["env"], &json!({"A": value, "B": "2"}));
        }
    }
}
