//! Reads YAML and JSON into documents.

mod builder;
mod error;
mod layout;
mod portable;
#[cfg(test)]
mod tests;

pub use self::error::ParseError;
pub use self::layout::{Form, Layout, LayoutEntry};
pub use self::portable::is_portable;

use rayon::prelude::*;

use super::{Document, Span, Value};

/// A stream longer than this is parsed on all threads.
const PARALLEL_BYTES: usize = 256 * 1024;
const MAX_FILE_NODES: usize = 20_000_000;
/// The nodes are added up after this much text, so that a file past the limit is not read to its end.
const BATCH_BYTES: u32 = 8 << 20;

/// Every document that is not empty. As in kubectl, the stream is cut at `---` lines first, so a
/// broken document costs only itself. The text must be shorter than 4 GiB.
pub fn parse_documents(text: &str) -> Vec<Result<Document, ParseError>> {
    parse_within(text, MAX_FILE_NODES)
}

/// At the limit, one error stands for all remaining documents.
fn parse_within(text: &str, max_nodes: usize) -> Vec<Result<Document, ParseError>> {
    let enough_to_pass_limit = max_nodes / builder::NODES_PER_DOCUMENT + 1;
    let pieces: Vec<_> = pieces(text).take(enough_to_pass_limit).collect();
    let parse = |piece: &Span| builder::parse(text, *piece, pieces.len());
    let (mut documents, mut node_count) = (Vec::new(), 0);
    for batch in pieces.chunk_by(|one, next| one.start / BATCH_BYTES == next.start / BATCH_BYTES) {
        let parsed: Vec<_> = match text.len() > PARALLEL_BYTES {
            true => batch.par_iter().map(parse).collect(),
            false => batch.iter().map(parse).collect(),
        };
        for (&Span { start, .. }, parsed) in batch.iter().zip(parsed) {
            node_count += parsed.node_count;
            if node_count > max_nodes {
                documents.push(Err(ParseError {
                    message: format!("the file passes the limit of {max_nodes} nodes"),
                    span: Span { start, end: start },
                    document: Span { start, end: text.len() as u32 },
                    is_past_limit: true,
                }));
                return documents;
            }
            documents.extend(parsed.documents);
        }
    }
    documents
}

/// The first document's value, or null.
pub fn parse_value(text: &str) -> Result<Value, ParseError> {
    let pieces = split_documents(text);
    let parse = |piece: &Span| builder::parse(text, *piece, pieces.len()).documents;
    let mut documents = pieces.iter().flat_map(parse);
    let first = documents.next().transpose()?;
    Ok(first.map(|document| document.value).unwrap_or_default())
}

#[cfg(test)]
pub fn yaml(text: &str) -> Value {
    parse_value(text).unwrap()
}

/// Cuts a stream before each `---` line.
pub fn split_documents(text: &str) -> Vec<Span> {
    pieces(text).collect()
}

fn pieces(text: &str) -> impl Iterator<Item = Span> {
    let bytes = text.as_bytes();
    let markers = memchr::memmem::find_iter(bytes, b"\n---")
        .filter(|line_feed| bytes.get(line_feed + 4).is_none_or(u8::is_ascii_whitespace));
    let mut start = 0;
    markers.map(|line_feed| line_feed + 1).chain([text.len()]).filter_map(move |end| {
        let is_cut = end == text.len() || !ends_in_directive(&text[start..end - 1]);
        is_cut.then(|| Span { start: std::mem::replace(&mut start, end) as u32, end: end as u32 })
    })
}

/// `%YAML 1.1` belongs to the document after it.
fn ends_in_directive(piece: &str) -> bool {
    let mut content = piece.lines().rev().filter(|line| !line.is_empty() && !line.starts_with('#'));
    content.next().is_some_and(|line| line.starts_with('%'))
}
