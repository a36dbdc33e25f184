//! `call`: one tool of one saved server.

use std::io::IsTerminal;

use clap::Args;
use clawmcp_domain::{
    Problem,
    server::Server,
    text::{command_for, for_terminal, nearest, one_line, shorten},
    tool::{Listing, arguments_from_pairs, type_name},
};
use clawmcp_ports::upstream::{Access, Upstream};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::{
    Failure,
    check::warn_of_blocked_env,
    output::{self, DIM, GOOD, paint},
};
use crate::{
    usecase::{
        probe::{call_offer, list_tools},
        servers::Servers,
    },
    wiring::{log, parse_json5},
};

const MAX_STDIN_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct CallArgs {
    /// The saved server
    server: String,
    /// The tool; without it, the tools are listed
    tool: Option<String>,
    /// One JSON object, or KEY=VALUE pairs, or - for JSON on stdin
    arguments: Vec<String>,
    /// Print the whole result as JSON
    #[arg(long)]
    pub json: bool,
    /// Log each step to stderr
    #[arg(short, long)]
    verbose: bool,
}

pub async fn call(args: CallArgs, servers: &Servers) -> Result<(), Failure> {
    log::start(args.verbose);
    let registry = servers.load().await?;
    registry.check_enabled(&args.server)?;
    let in_context = |problem: Problem| problem.context(format!("{:?}", args.server));
    let server = registry.resolve(&args.server).map_err(in_context)?;
    warn_of_blocked_env(&server);
    tracing::debug!("connecting to {}", server.summary);
    let upstream =
        servers.open(&server, Access::default()).await.map_err(|error| in_context(error.into()))?;
    let outcome = use_server(&args, &server, &*upstream).await;
    upstream.close().await;
    match outcome.map_err(in_context)? {
        result if result["isError"] == true => Err(Failure::AfterOutput(Problem::new(
            "the tool reported an error",
            "Its answer says why.",
        ))),
        _ => Ok(()),
    }
}

async fn use_server(
    args: &CallArgs,
    server: &Server,
    upstream: &dyn Upstream,
) -> Result<Value, Problem> {
    let listing = list_tools(server, upstream).await?;
    let offers = || listing.offers.iter().filter(|offer| offer.is_for_models());
    let Some(name) = &args.tool else {
        let definitions =
            json!({"tools": offers().map(|offer| &offer.definition).collect::<Vec<_>>()});
        if args.json {
            output::print_json(&definitions)
        } else {
            output::print(
                &offers()
                    .map(|offer| describe(&offer.name, &offer.definition, 200))
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            )
        }?;
        return Ok(definitions);
    };
    let offer = offers()
        .find(|offer| offer.name == *name)
        .ok_or_else(|| no_such_tool(server, &listing, name))?;
    let params =
        json!({"arguments": arguments(&args.arguments, &offer.definition["inputSchema"]).await?});
    let result = call_offer(upstream, offer, params, None).await?;
    if args.json {
        output::print_json(&result)
    } else {
        output::print_data(&result_text(&result))
    }?;
    Ok(result)
}

fn no_such_tool(server: &Server, listing: &Listing, name: &str) -> Problem {
    if listing.all_names.iter().any(|known| known == name) && !server.filter.allows(name) {
        return Problem::new(
            format!("its toolFilter hides {name}"),
            format!("Change that with `{}`.", command_for("tools", &server.name, "")),
        );
    }
    let remedy = match nearest(
        name,
        listing
            .offers
            .iter()
            .filter(|offer| offer.is_for_models())
            .map(|offer| offer.name.as_str()),
    ) {
        Some(near) => format!("Did you mean {near}?"),
        None => format!("`{}` lists them.", command_for("call", &server.name, "")),
    };
    Problem::new(format!("it offers no tool named {name}"), remedy)
}

pub async fn arguments(words: &[String], schema: &Value) -> Result<Value, Problem> {
    // A script may leave stdin open and silent, so it is read unasked only when arguments are needed.
    let needs_some = schema["required"].as_array().is_some_and(|required| !required.is_empty());
    let text = match words {
        [json] if json.trim_start().starts_with(['{', '[']) => json.clone(),
        [dash] if dash == "-" => read_stdin().await?,
        [] if needs_some && !std::io::stdin().is_terminal() => read_stdin().await?,
        pairs => return arguments_from_pairs(pairs, schema),
    };
    let value = parse_json5(&text).map_err(|problem| problem.context("the arguments"))?;
    value.is_object().then_some(value).ok_or_else(|| {
        Problem::new("the arguments are not an object", "Give one JSON object, or KEY=VALUE pairs.")
    })
}

async fn read_stdin() -> Result<String, Problem> {
    let mut text = String::new();
    match tokio::io::stdin().take(MAX_STDIN_BYTES + 1).read_to_string(&mut text).await {
        Ok(count) if count as u64 <= MAX_STDIN_BYTES => Ok(text),
        _ => {
            Err(Problem::new("stdin is not UTF-8 text of at most 16 MiB", "Give one JSON object."))
        }
    }
}

pub fn describe(name: &str, definition: &Value, most_chars: usize) -> String {
    let summary = |value: &Value| {
        shorten(&one_line(value["description"].as_str().unwrap_or_default()), most_chars)
    };
    let schema = &definition["inputSchema"];
    let rows = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|required| required == name));
        let kind =
            format!("{}{}", type_name(property), if is_required { ", required" } else { "" });
        vec![format!("    {}", one_line(name)), paint(DIM, &kind), summary(property)]
    });
    format!(
        "{}  {}\n{}",
        paint(GOOD, name),
        summary(definition),
        output::table(&rows.collect::<Vec<_>>())
    )
    .trim_end()
    .to_owned()
}

fn result_text(result: &Value) -> String {
    let block = |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str())
    {
        Some(text) => text.to_owned(),
        None => {
            let facts =
                [&block["type"], &block["mimeType"], &block["uri"], &block["resource"]["uri"]];
            for_terminal(&format!(
                "[{}; --json prints it]",
                facts.iter().filter_map(|fact| fact.as_str()).collect::<Vec<_>>().join(" ")
            ))
        }
    };
    match result["content"].as_array().filter(|blocks| !blocks.is_empty()) {
        Some(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        None => {
            result.get("structuredContent").map(|value| format!("{value:#}")).unwrap_or_default()
        }
    }
}
