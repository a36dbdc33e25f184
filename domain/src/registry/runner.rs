//! Commands that fetch a server before they start it.

use serde_json::Value;

use crate::common::text::program_name;

const ALWAYS: [&str; 4] = ["npx", "pnpx", "bunx", "uvx"];
const WITH_A_VERB: [(&str, &str); 10] = [
    ("npm", "exec"),
    ("pnpm", "dlx"),
    ("yarn", "dlx"),
    ("bun", "x"),
    ("uv", "run"),
    ("pipx", "run"),
    ("deno", "run"),
    ("go", "run"),
    ("docker", "run"),
    ("podman", "run"),
];

/// Whether the entry's first start may take minutes, for a download.
pub(super) fn may_download(entry: &Value) -> bool {
    let args = entry["args"].as_array().into_iter().flatten();
    let words = [&entry["command"]].into_iter().chain(args).filter_map(Value::as_str);
    // On Windows, READMEs put `cmd /c` first.
    let mut words =
        words.skip_while(|word| program_name(word) == "cmd" || word.eq_ignore_ascii_case("/c"));
    let program = program_name(words.next().unwrap_or_default());
    ALWAYS.contains(&&*program) || words.any(|word| WITH_A_VERB.contains(&(&program, word)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_runner_is_known_on_any_system() {
        for (line, downloads) in [
            ("npx -y a", true),
            (r"cmd /c C:\node\NPX.cmd a", true),
            ("/bin/uv --directory d run a", true),
            ("docker exec a", false),
            ("node npx", false),
        ] {
            let words: Vec<_> = line.split(' ').collect();
            assert_eq!(
                super::may_download(&serde_json::json!({"command": words[0], "args": words[1..]})),
                downloads,
                "{line}"
            );
        }
    }
}
