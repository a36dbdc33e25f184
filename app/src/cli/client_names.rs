//! A client's name as an argument.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clawmcp_domain::clients::{Client, table::CLIENTS};

/// Takes the name of any client that the command can serve, and lists those in its help.
pub fn client_parser(can_serve: fn(&Client) -> bool) -> impl TypedValueParser<Value = Client> {
    let names = CLIENTS.iter().filter(|client| can_serve(client)).map(|client| client.name);
    PossibleValuesParser::new(names).try_map(|name| Client::named(&name).ok_or("it is no client"))
}
