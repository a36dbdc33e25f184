//! `docker run -e NAME`, which passes on a variable that the server's own environment must then have.

use std::borrow::Cow;

use serde_json::Value;

use crate::{
    common::text::program_name,
    openclaw::config::{Reference, is_blocked_variable, is_variable_name},
};

const ENGINES: [&str; 4] = ["docker", "podman", "nerdctl", "container"];
/// Every server inherits these.
const INHERITED: [&str; 6] = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

/// What a word has after `--env` or `-e`. Short flags that take no value may come before the `e`, as in `-ie`.
fn after_env_flag(word: &str) -> Option<&str> {
    if word == "--env" {
        return Some("");
    }
    if let Some(value) = word.strip_prefix("--env=") {
        return Some(value);
    }
    let value =
        word.strip_prefix('-')?.trim_start_matches(['i', 't', 'd', 'q', 'P']).strip_prefix('e')?;
    Some(value.strip_prefix('=').unwrap_or(value))
}

/// The names that the entry's arguments pass to a container, and that its `env` lacks.
pub(super) fn unprovided_variables(entry: &Value) -> Vec<String> {
    let args = entry["args"].as_array().into_iter().flatten();
    let words = [&entry["command"]].into_iter().chain(args).filter_map(Value::as_str);
    if !words.clone().any(|word| after_env_flag(word).is_some()) {
        return Vec::new();
    }
    let words = words.skip_while(|word| !ENGINES.contains(&&*program_name(word)));
    let mut names = Vec::new();
    let mut is_awaited = false;
    for word in words {
        let name = if is_awaited { Some(word) } else { after_env_flag(word) };
        is_awaited = !is_awaited && name == Some("");
        if let Some(name) = name
            && is_variable_name(name)
            && !INHERITED.contains(&name)
            && !is_blocked_variable(name)
            && entry["env"].get(name).is_none()
            && (entry["env"].is_null() || entry["env"].is_object())
        {
            names.push(name.to_owned());
        }
    }
    names
}

/// The entry as it is launched. To the engine, each such variable is optional.
pub(super) fn with_container_variables(entry: &Value) -> Cow<'_, Value> {
    let mut entry = Cow::Borrowed(entry);
    for name in unprovided_variables(&entry) {
        entry.to_mut()["env"][&name] = Reference::optional(&name).to_string().into();
    }
    entry
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_bare_name_that_nothing_provides_counts() {
        let names = |line: &str| {
            let words = Vec::from_iter(line.split(' '));
            unprovided_variables(
                &json!({"command": words[0], "args": words[1..], "env": {"OWN": "1"}}),
            )
        };
        assert_eq!(
            names("docker run -e A --env B --env=C -e D=1 -e OWN -e TERM image"),
            ["A", "B", "C"]
        );
        assert_eq!(
            names("docker run -eA -e=B -ie C -iteD --env-file E -eF=1 image"),
            ["A", "B", "C", "D"]
        );
        assert_eq!(names("cmd /c podman.exe run -e A image"), ["A"]);
        assert_eq!(names("node -e A"), [""; 0]);
    }
}
