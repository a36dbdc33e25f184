//! Reviews and saves the editor's text.

use axum::http::StatusCode;
use clawmcp_domain::{
    Problem,
    page::{Form, masked_section, merge, renames},
};
use maud::html;
use serde_json::Value;

use super::{Answer, Site, reply, shown};
use crate::{
    config::{parse_json5, parse_without_repeats},
    web::html::{editor, saved, warnings},
};

fn edited_section(form: &Form) -> Result<Value, Problem> {
    match form.text("text") {
        text if text.trim().is_empty() => {
            Err(Problem::new("the text is empty", "To remove every server, write {}."))
        }
        text => parse_without_repeats(text),
    }
}

impl Site {
    /// The editor's text joined with what has been saved since it was loaded, and the revision that
    /// this may be saved over. There is none while a conflict is undecided.
    async fn merged(&self, form: &Form) -> Result<(Value, Option<String>), Problem> {
        let edited = edited_section(form)?;
        let now = self.admin.overview(None).await?;
        let (section, has_conflict) = match form.text("base") {
            _ if now.revision == form.text("revision") => (edited, false),
            "" => (edited, true),
            base => {
                let joined = merge(&parse_json5(base)?, &edited, &parse_json5(&now.editor_text)?);
                (joined.merged, !joined.conflicts.is_empty())
            }
        };
        // The button under a conflict names the revision that it showed.
        let is_decided = [editor::OVER, editor::OVER_AND_PUBLISH]
            .iter()
            .any(|button| form.text(button) == now.revision);
        Ok((section, (!has_conflict || is_decided).then_some(now.revision)))
    }

    pub(super) async fn review(&self, form: &Form) -> Answer {
        let (section, revision) = self.merged(form).await?;
        let review = self.admin.review(&section).await?;
        shown(if revision.is_some() {
            editor::review(&review)
        } else {
            editor::conflict(&Ok(review), false)
        })
    }

    pub(super) async fn save(&self, form: &Form) -> Answer {
        let publishes = form.has("publish") || form.has(editor::OVER_AND_PUBLISH);
        let (section, revision) = self.merged(form).await?;
        let renamed =
            renames(&parse_json5(&self.admin.overview(None).await?.editor_text)?, &section);
        let outcome = match revision {
            Some(revision) => self.admin.save(&section, &revision).await?,
            None => None,
        };
        let Some(noted) = outcome else {
            return Ok(reply::markup(
                StatusCode::CONFLICT,
                editor::conflict(&self.admin.review(&section).await, publishes),
            ));
        };
        for (from, to) in &renamed {
            self.tools.rename(from, to);
        }
        let published = if publishes { Some(self.admin.publish().await) } else { None };
        shown(html! {
            (saved(&masked_section(&edited_section(form)?)))
            (warnings(&noted))
            @if let Some(published) = &published { (editor::published(published)) }
        })
    }
}
