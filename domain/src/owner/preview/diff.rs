//! An edit as a diff that has every line of both sides.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::{Part, Preview};

/// Comparing costs the square of this. A longer edit is shown as all removed and all added.
const MAX_COMPARED_LINES: usize = 1_000;

fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    if old.len() + new.len() <= MAX_COMPARED_LINES {
        return capture_diff_slices(Algorithm::Myers, old, new);
    }
    vec![DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() }]
}

/// An empty text has no lines, so that a deletion does not seem to add an empty one.
fn lines(text: &str) -> Vec<&str> {
    if text.is_empty() { Vec::new() } else { text.split('\n').collect() }
}

impl Preview {
    /// The real lines are compared, so a change of only a secret still shows as a change.
    pub(super) fn add_diff(&mut self, old: &str, new: &str) {
        let shown_old = self.shown(old);
        let shown_new = self.shown(new);
        let old_lines = lines(&shown_old);
        let new_lines = lines(&shown_new);
        let mut diff = Vec::new();
        let mut add = |sign: char, lines: Option<&[&str]>| {
            for line in lines.unwrap_or_default() {
                diff.push(format!("{sign}{line}"));
            }
        };
        for operation in operations(&lines(old), &lines(new)) {
            if let DiffOp::Equal { .. } = operation {
                add(' ', old_lines.get(operation.old_range()));
            } else {
                add('-', old_lines.get(operation.old_range()));
                add('+', new_lines.get(operation.new_range()));
            }
        }
        self.parts.push(Part::Code { language: "diff", text: diff.join("\n") });
    }
}
