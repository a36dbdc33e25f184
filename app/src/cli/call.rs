//! `call`: one tool of one saved server.

use std::{
    io::IsTerminal,
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use clawmcp_domain::{
    Problem, ProblemKind,
    common::text::{command_for, for_terminal, nearest, one_line, shell_word, shorten},
    mcp::tool::{Listing, arguments_from_pairs, resolved, type_name},
    registry::{ConnectError, Server},
};
use clawmcp_ports::driven::upstream::{Access, RequestOptions, Upstream};
use serde_json::{Value, json};

use super::{
    Failure,
    answers::{self, Answers},
    check::warn_of_blocked_env,
    output::{self, DIM, GOOD, paint},
    progress::SlowStart,
    prompt::read_stdin,
    saving,
};
use crate::{
    usecase::registry::{
        calling::{Answerer, call_tool},
        probe::list_tools,
    },
    wiring::{Wiring, log, parse_json5},
};

#[derive(Args)]
pub struct CallArgs {
    /// The saved server
    server: String,
    /// The tool; without it, the tools are listed
    tool: Option<String>,
    /// One JSON object, or KEY=VALUE pairs, or - for JSON on stdin
    arguments: Vec<String>,
    /// The answer to a field of a question that the server asks; repeat it for more
    #[arg(long, value_name = "KEY=VALUE")]
    answer: Vec<String>,
    /// Save the result's images, sounds and files, or else its text, to this file or folder
    #[arg(short, long, value_name = "PATH", requires = "tool")]
    output: Option<PathBuf>,
    /// `--help` came after a server's name, so it asks about the server or the tool.
    #[arg(skip)]
    pub asks_for_help: bool,
    /// Start the server afresh, even if a shared hub is running
    #[arg(long)]
    no_hub: bool,
    /// Print the whole result as JSON
    #[arg(long)]
    pub json: bool,
    /// Log each step to stderr
    #[arg(short, long)]
    verbose: bool,
}

pub async fn call(args: CallArgs, wiring: &Wiring) -> Result<(), Failure> {
    let servers = wiring.servers();
    log::start(args.verbose);
    let registry = servers.load().await?;
    registry.check_enabled(&args.server)?;
    let in_context = |problem: Problem| problem.context(format!("{:?}", args.server));
    let server = registry.resolve(&args.server).map_err(in_context)?;
    warn_of_blocked_env(&server);
    tracing::debug!("connecting to {}", server.summary);
    args.output.as_deref().map(saving::check_place).transpose()?;
    let notices = SlowStart::watch(&server);
    let upstream = open(&server, &args, wiring).await.map_err(in_context)?;
    drop(notices);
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

/// In a running hub, the server's state lasts from one call to the next.
async fn open(
    server: &Server,
    args: &CallArgs,
    wiring: &Wiring,
) -> Result<Arc<dyn Upstream>, Problem> {
    if !args.no_hub && !wiring.is_inside_hub() {
        let in_hub = wiring
            .shared_hub()
            .open_server(&server.name, wiring.environment.origin(), answers::capabilities())
            .await?;
        if let Some(upstream) = in_hub {
            tracing::debug!("using the shared hub");
            let names_a_file = |word: &String| {
                word.split_once('=').is_some_and(|(_, value)| {
                    let path = Path::new(value);
                    path.is_relative() && (path.starts_with(".") || path.exists())
                })
            };
            if server.http().is_none() && args.arguments.iter().any(names_a_file) {
                output::warn(
                    "A shared server may not be running in this folder. Give a full path, or add --no-hub.",
                );
            }
            return Ok(upstream);
        }
    }
    Ok(wiring.servers().open(server, Access::default()).await?)
}

async fn use_server(
    args: &CallArgs,
    server: &Server,
    upstream: &dyn Upstream,
) -> Result<Value, Problem> {
    let listing = list_tools(server, upstream).await?;
    let tools = || listing.tools.iter().filter(|tool| tool.is_for_models());
    let Some(name) = &args.tool else {
        let definitions =
            json!({"tools": tools().map(|tool| &tool.definition).collect::<Vec<_>>()});
        if args.json {
            output::print_json(&definitions)
        } else {
            output::print(
                &tools()
                    .map(|tool| describe(&tool.name, &tool.definition, 200))
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            )
        }?;
        return Ok(definitions);
    };
    let tool = tools()
        .find(|tool| tool.name == *name)
        .ok_or_else(|| no_such_tool(server, &listing, name))?;
    if args.asks_for_help {
        let usage = format!(
            "Usage: {} [KEY=VALUE]...",
            command_for("call", &server.name, &shell_word(name))
        );
        if args.json {
            output::print_json(&tool.definition)?
        } else {
            output::print(&format!(
                "{}\n\n{}",
                describe(name, &tool.definition, usize::MAX),
                one_line(&usage)
            ))?
        }
        return Ok(Value::Null);
    }
    let params =
        json!({"arguments": arguments(&args.arguments, &tool.definition["inputSchema"]).await?});
    let options = RequestOptions { capabilities: answers::capabilities(), progress: None };
    let result =
        call_tool(upstream, tool, params, (options, Answerer::Ask(&Answers(&args.answer))))
            .await?
            .to_value();
    if args.json {
        output::print_json(&result)
    } else {
        output::print_data(&result_text(&result, args.output.is_some()))
    }?;
    if let Some(path) = args.output.as_deref().filter(|_| result["isError"] != true) {
        saving::save(path, name, &result, upstream, result_text(&result, false)).await?;
    }
    Ok(result)
}

fn no_such_tool(server: &Server, listing: &Listing, tool: &str) -> Problem {
    if listing.all_names.iter().any(|known| known == tool) && !server.filter.allows(tool) {
        return ConnectError::ToolHidden { server: &server.name, tool }.into();
    }
    let offered =
        listing.tools.iter().filter(|tool| tool.is_for_models()).map(|tool| tool.name.as_str());
    ConnectError::NoSuchTool { server: &server.name, tool, nearest: nearest(tool, offered) }.into()
}

pub async fn arguments(words: &[String], schema: &Value) -> Result<Value, Problem> {
    // A script may leave stdin open and silent, so it is read unasked only when arguments are needed.
    let needs_some =
        resolved(schema)["required"].as_array().is_some_and(|required| !required.is_empty());
    let text = match words {
        [json] if json.trim_start().starts_with(['{', '[']) => json.clone(),
        [dash] if dash == "-" => read_stdin().await?,
        [] if needs_some && !std::io::stdin().is_terminal() => read_stdin().await?,
        pairs => return arguments_from_pairs(pairs, schema),
    };
    let value = parse_json5(&text).map_err(|problem| {
        problem.context("the arguments").of_kind(ProblemKind::InvalidArguments)
    })?;
    value.is_object().then_some(value).ok_or_else(|| {
        Problem::new("the arguments are not an object", "Give one JSON object, or KEY=VALUE pairs.")
            .of_kind(ProblemKind::InvalidArguments)
    })
}

pub fn describe(name: &str, definition: &Value, most_chars: usize) -> String {
    let summary = |value: &Value| {
        shorten(&one_line(value["description"].as_str().unwrap_or_default()), most_chars)
    };
    let schema = &resolved(&definition["inputSchema"]);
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

fn result_text(result: &Value, is_saved: bool) -> String {
    let block = |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str())
    {
        Some(text) => text.to_owned(),
        None => {
            let facts =
                [&block["type"], &block["mimeType"], &block["uri"], &block["resource"]["uri"]];
            for_terminal(&format!(
                "[{}{}]",
                facts.iter().filter_map(|fact| fact.as_str()).collect::<Vec<_>>().join(" "),
                if is_saved { "" } else { "; --output PATH saves it" }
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
