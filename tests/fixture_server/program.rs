//! Small behaviours that the tests need of a child process, the same on every system.
#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

use std::{
    env, fs,
    io::{self, Write},
    process::{self, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

fn main() {
    let args: Vec<_> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["crash", variable] => {
            eprintln!("bad key {}", env::var(variable).unwrap());
            process::exit(7);
        }
        ["copy", from, to] => {
            fs::copy(from, to).unwrap();
            fs::File::options()
                .write(true)
                .open(to)
                .unwrap()
                .set_modified(std::time::SystemTime::now())
                .unwrap();
        }
        ["sleep"] => thread::sleep(Duration::from_secs(600)),
        ["run", program, ref args @ ..] => {
            process::exit(Command::new(program).args(args).status().unwrap().code().unwrap());
        }
        ["leave-descendant", program, ref args @ ..] => {
            let mut sleeper = Command::new(env::current_exe().unwrap());
            let mut sleeper = sleeper.arg("sleep").stdin(Stdio::null()).spawn().unwrap();
            fs::write("pid", sleeper.id().to_string()).unwrap();
            thread::spawn(move || sleeper.wait());
            Command::new(program).args(args).status().unwrap();
        }
        ["secret", id, value] => {
            let request: Value = serde_json::from_reader(io::stdin()).unwrap();
            assert_eq!(request["ids"], json!([id]));
            println!("{}", json!({"values": {id: value}}));
        }
        ["append-after-one-failure", path] => match fs::File::create_new("failed") {
            Ok(_) => process::exit(1),
            Err(_) => {
                let mut file = fs::File::options().append(true).open(path).unwrap();
                io::copy(&mut io::stdin(), &mut file).unwrap();
            }
        },
        ["endless-line"] => serve(|_| {
            loop {
                io::stdout().write_all(&[b' '; 1 << 16]).unwrap();
            }
        }),
        ["endless-pages"] => serve(|id| json!({"tools": [], "nextCursor": id.to_string()})),
        _ => panic!("no such behaviour: {args:?}"),
    }
}

/// Shakes hands, and answers `tools/list` with `list`.
fn serve(list: impl Fn(&Value) -> Value) {
    for line in io::stdin().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        let result = match request["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
            }
            Some("tools/list") => list(&request["id"]),
            _ => continue,
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }
}
