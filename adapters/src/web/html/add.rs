//! The form for a new server.

use maud::{Markup, html};

use super::links;

pub fn form(is_open: bool) -> Markup {
    html! {
        section #add {
            details.box open[is_open] {
                summary { h2 { "Add a server" } }
                form.fields method="post" action=(links::action("add")) data-answers="add-answers" data-busy="Checking" data-reset autocomplete="off" spellcheck="false" {
                    label { "Name" input name="name" required; }
                    fieldset {
                        legend { "It is" }
                        label.tick { input type="radio" name="kind" value="command" checked; "a command on this machine" }
                        label.tick { input type="radio" name="kind" value="url"; "a web address" }
                    }
                    div.fields.for-command {
                        label { "Command" input name="command" placeholder="npx"; }
                        label { "Arguments" small { "One on each line, with no quotes" } textarea name="args" rows="2" {} }
                        label { "Environment" small { "NAME=VALUE on each line. Write ${NAME} to keep a secret out of the file." } textarea name="env" rows="2" {} }
                        label { "Working folder" input name="cwd"; }
                    }
                    div.fields.for-url {
                        label { "URL" input name="url" inputmode="url" placeholder="https://example.com/mcp"; }
                        label {
                            "Transport"
                            select name="transport" {
                                option value="" { "Find out" }
                                option { "streamable-http" }
                                option { "sse" }
                            }
                        }
                        label { "Headers" small { "Name: value on each line" } textarea name="headers" rows="2" {} }
                        label.tick { input type="checkbox" name="oauth"; "It needs an OAuth login" }
                    }
                    label.tick { input type="checkbox" name="probe" checked; "Check that it works before saving" }
                    div.buttons { button.primary { "Add server" } }
                }
                div.answers #add-answers aria-live="polite" {}
            }
        }
    }
}
