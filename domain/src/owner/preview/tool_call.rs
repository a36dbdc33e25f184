//! The previews of the coding clients' own tools. Each takes the arguments that it shows out of the input, and
//! whatever is left is listed after it. So an argument that is new to us is still shown.

use serde_json::{Map, Value};

use super::{Omission, Part, Preview, TextKind};

const PATCH_START: &str = "*** Begin Patch\n";
const PATCH_END: &str = "\n*** End Patch";
/// The lines of Codex's patches that name a file, and our words for each.
const PATCH_HEADINGS: [(&str, &str); 4] = [
    ("*** Add File: ", "New file:"),
    ("*** Update File: ", "Edit:"),
    ("*** Delete File: ", "Delete:"),
    ("*** Move to: ", "Move it to:"),
];
/// What Claude Code puts where it has left something out of a channel's prompt.
const CUT_MARKS: [&str; 2] = [" elided ⋯", "(value unserializable)"];

/// What is at the path that a tool would write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum TargetFile {
    Absent,
    Present,
    /// The client may run on another machine.
    Unknown,
}

/// A coding client's request to use a tool.
#[derive(Debug, Clone, Copy)]
pub struct ToolCall<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    pub target: TargetFile,
}

struct Arguments(Map<String, Value>);

impl Arguments {
    /// Takes all of these texts, or none.
    fn take<const N: usize>(&mut self, names: [&str; N]) -> Option<[String; N]> {
        if !names.iter().all(|name| self.0.get(*name).is_some_and(Value::is_string)) {
            return None;
        }
        Some(names.map(|name| match self.0.shift_remove(name) {
            Some(Value::String(text)) => text,
            _ => String::new(),
        }))
    }
}

impl Preview {
    pub fn of_tool_call(call: ToolCall<'_>) -> Self {
        let Some(fields) = call.input.as_object() else { return Self::of_arguments(call.input) };
        let mut preview = Self::default();
        let mut arguments = Arguments(fields.clone());
        let mut description = None;
        match call.tool {
            "Bash" | "PowerShell" => {
                if let Some([command]) = arguments.take(["command"]) {
                    preview.add_command(&command);
                    description = arguments.take(["description"]);
                }
            }
            "Edit" => {
                if let Some([path, old, new]) =
                    arguments.take(["file_path", "old_string", "new_string"])
                {
                    preview.add_path("Edit:", &path);
                    preview.add_diff(&old, &new);
                    // Claude Code sends this default with every edit.
                    arguments.0.retain(|name, value| name != "replace_all" || *value != false);
                }
            }
            "Write" => {
                if let Some([path, content]) = arguments.take(["file_path", "content"]) {
                    preview.add_file(&path, &content, call.target);
                }
            }
            "apply_patch" => {
                if let Some([patch]) = arguments.take(["command"]) {
                    preview.add_patch(&patch);
                }
            }
            "ExitPlanMode" => match arguments.take(["plan"]) {
                Some([plan]) => {
                    let plan = preview.shown(&plan);
                    preview.parts.push(Part::Markdown(plan));
                }
                None => preview.add_label("It has written no plan."),
            },
            _ => {}
        }
        // On a channel with no code blocks, only this line shows where the text above ends.
        if !preview.parts.is_empty() && !arguments.0.is_empty() {
            preview.add_label("With:");
        }
        preview.add_arguments(&arguments.0);
        if let Some([description]) = description {
            preview.add_description(&description);
        }
        preview
    }

    /// The arguments of an MCP server's tool, whose name says nothing about their meaning.
    pub fn of_arguments(input: &Value) -> Self {
        let mut preview = Self::default();
        match input {
            Value::Object(fields) => preview.add_arguments(fields),
            Value::Null => {}
            other => preview.add_arguments(&Map::from_iter([("input".to_owned(), other.clone())])),
        }
        preview
    }

    /// A prompt on Claude Code's channel has the input as JSON text, which Claude Code may have shortened.
    pub fn of_channel_prompt(tool: &str, description: &str, input_text: &str) -> Self {
        let input = serde_json::from_str::<Value>(input_text).ok().filter(Value::is_object);
        let mut preview = Self::default();
        match &input {
            Some(input) => {
                preview = Self::of_tool_call(ToolCall { tool, input, target: TargetFile::Unknown });
            }
            None if input_text.is_empty() => {}
            None => preview.add_code("", TextKind::Command, input_text),
        }
        let is_broken_off =
            input.is_none() && (input_text.starts_with('{') || input_text.ends_with('…'));
        let has_cut_mark = CUT_MARKS.iter().any(|mark| input_text.contains(mark));
        if is_broken_off || has_cut_mark {
            preview.omission = Some(Omission::Cut);
        }
        if !preview.parts.iter().any(|part| matches!(part, Part::Remark { .. })) {
            preview.add_description(description);
        }
        preview
    }

    /// Adds one file of a change that Codex's app-server describes. `label` says what happens to it.
    pub fn add_changed_file(&mut self, label: &'static str, path: &str, diff: &str) {
        self.add_path(label, path);
        if !diff.is_empty() {
            self.add_code("diff", TextKind::Content, diff.strip_suffix('\n').unwrap_or(diff));
        }
    }

    /// The count lets the owner notice lines that are out of sight, or that imitate our own.
    fn add_command(&mut self, command: &str) {
        let lines = command.split('\n').count();
        if lines > 1 {
            self.add_label(format!("A command of {lines} lines:"));
        }
        self.add_code("", TextKind::Command, command);
    }

    /// It comes last, on one line and after our own words, so that it cannot pass for the command.
    fn add_description(&mut self, description: &str) {
        if !description.is_empty() {
            self.add_remark("The model's own description:", description);
        }
    }

    fn add_file(&mut self, path: &str, content: &str, target: TargetFile) {
        let label = match target {
            TargetFile::Absent => "New file:",
            TargetFile::Present => "Replace all of:",
            TargetFile::Unknown => "Create, or replace all of:",
        };
        self.add_path(label, path);
        match content.strip_suffix('\n') {
            Some(lines) => self.add_code("", TextKind::Content, lines),
            None if content.is_empty() => self.add_label("It is empty."),
            None => {
                self.add_code("", TextKind::Content, content);
                self.add_label("It has no line break at its end.");
            }
        }
    }

    fn add_patch(&mut self, patch: &str) {
        let whole = patch.strip_suffix('\n').unwrap_or(patch);
        let body = whole.strip_prefix(PATCH_START).and_then(|rest| rest.strip_suffix(PATCH_END));
        let Some(body) = body else { return self.add_code("diff", TextKind::Content, patch) };
        let mut changes = Vec::new();
        for line in body.split('\n') {
            let heading = PATCH_HEADINGS
                .iter()
                .find_map(|(start, label)| Some((*label, line.strip_prefix(start)?)));
            let Some((label, path)) = heading else {
                changes.push(line);
                continue;
            };
            self.add_changes(&std::mem::take(&mut changes));
            self.add_path(label, path);
        }
        self.add_changes(&changes);
    }

    fn add_changes(&mut self, lines: &[&str]) {
        if !lines.is_empty() {
            self.add_code("diff", TextKind::Content, &lines.join("\n"));
        }
    }
}
