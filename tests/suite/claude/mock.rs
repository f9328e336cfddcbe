//! A scripted Messages API on loopback, which stands in for the model.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// One agent's exchange with the model, as of its latest request.
#[derive(Clone)]
pub struct Conversation {
    messages: Vec<Value>,
}

impl Conversation {
    /// How many answers the model has given.
    pub fn turn(&self) -> usize {
        let answers = self.messages.iter();
        answers.filter(|message| message["role"] == "assistant").count()
    }

    /// What each tool call came back with.
    pub fn results(&self) -> Vec<String> {
        let blocks = self.messages.iter().filter_map(|message| message["content"].as_array());
        let results = blocks.flatten().filter(|block| block["type"] == "tool_result");
        results.map(text_of).collect()
    }

    /// All that the model was told, its system prompt aside.
    pub fn heard(&self) -> String {
        let told = self.messages.iter().filter(|message| message["role"] != "assistant");
        told.map(text_of).collect::<Vec<_>>().join("\n")
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(block) => {
            block.get("text").or(block.get("content")).map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}

/// The model's next tool calls, each a name and an input. With none, it ends its turn.
pub type Calls = Vec<(&'static str, Value)>;
/// A part to play, in the conversation whose first message holds the cue.
pub type Role = (&'static str, fn(&Conversation) -> Calls);

pub struct Mock {
    pub url: String,
    latest: Arc<Mutex<BTreeMap<&'static str, Conversation>>>,
}

impl Mock {
    /// The first role whose cue is found plays.
    pub fn start(roles: &'static [Role]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            latest: Arc::default(),
        };
        let latest = mock.latest.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let latest = latest.clone();
                std::thread::spawn(move || {
                    serve(stream, |conversation| {
                        let first = text_of(conversation.messages.first()?);
                        let (cue, play) = roles.iter().find(|(cue, _)| first.contains(cue))?;
                        latest.lock().unwrap().insert(*cue, conversation.clone());
                        Some(play(conversation))
                    })
                });
            }
        });
        mock
    }

    #[track_caller]
    pub fn conversation(&self, cue: &str) -> Conversation {
        let latest = self.latest.lock().unwrap().get(cue).cloned();
        latest.unwrap_or_else(|| panic!("nobody was told {cue:?}"))
    }
}

fn serve(stream: TcpStream, play: impl Fn(&Conversation) -> Option<Calls>) -> std::io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| {
        let line = line.to_lowercase();
        line.strip_prefix("content-length:")?.trim().parse().ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;

    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (status, body) = match request["messages"].as_array().filter(|_| request["stream"] == true)
    {
        None => ("404 Not Found", String::new()),
        Some(messages) => {
            let conversation = Conversation { messages: messages.clone() };
            // A request without tools is the client's own, for a title or a summary.
            let has_tools = request["tools"].get(0).is_some();
            let calls = has_tools.then(|| play(&conversation)).flatten();
            ("200 OK", events(&request["model"], calls.unwrap_or_default()))
        }
    };
    write!(
        &stream,
        "HTTP/1.1 {status}\r\nContent-Type: text/event-stream\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn events(model: &Value, calls: Calls) -> String {
    let id = |kind| format!("{kind}_{:016x}", fastrand::u64(..));
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let call = |(name, input): (&str, Value)| {
        (
            json!({"type": "tool_use", "id": id("toolu"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
        )
    };
    let words = (
        json!({"type": "text", "text": ""}),
        json!({"type": "text_delta", "text": "Status: done"}),
    );
    let (blocks, reason) = match calls.is_empty() {
        true => (vec![words], "end_turn"),
        false => (calls.into_iter().map(call).collect(), "tool_use"),
    };

    let message = json!({"id": id("msg"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.iter().map(frame).collect()
}
