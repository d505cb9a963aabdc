//! Writes an object with its keys in kustomize's order, and its variables in kustomize's quotes.
//!
//! Flux substitutes variables in kustomize's text, so the quotes decide whether `${PORT}` becomes a
//! number. Everything else is written as JSON. `None` means that kustomize's choice is not certain.

use std::fmt::Write;

use crate::value::{Str, Value};

/// Past this column, kustomize breaks a line at a space.
const LINE_WIDTH: usize = 80;

pub fn document(object: &Value) -> Option<String> {
    let mut text = String::new();
    write_entries(&with_sorted_keys(object)?, 0, &mut text)?;
    Some(text)
}

fn with_sorted_keys(value: &Value) -> Option<Value> {
    if let Some(items) = value.as_list() {
        return items.iter().map(with_sorted_keys).collect::<Option<Vec<_>>>().map(Value::from);
    }
    let Some(map) = value.as_map() else { return Some(value.clone()) };
    let entries = map.iter().map(|(key, child)| Some((key.clone(), with_sorted_keys(child)?)));
    let mut entries: Vec<(Str, Value)> = entries.collect::<Option<_>>()?;
    // Letters come after all other characters.
    let rank = |byte: u8| (byte.is_ascii_alphabetic(), byte);
    entries.sort_by(|one, other| one.0.bytes().map(rank).cmp(other.0.bytes().map(rank)));
    let is_certain = entries.windows(2).all(|pair| is_order_certain(&pair[0].0, &pair[1].0));
    is_certain.then(|| Value::map(entries))
}

/// Keys that differ in or next to a number are sorted by rules of their own.
fn is_order_certain(one: &str, other: &str) -> bool {
    let shared = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let (Some(ours), Some(theirs)) = (one.as_bytes().get(shared), other.as_bytes().get(shared))
    else {
        return true;
    };
    let follows_digit = one.as_bytes()[..shared].last().is_some_and(u8::is_ascii_digit);
    let letters = [ours, theirs].iter().filter(|it| it.is_ascii_alphabetic()).count();
    let has_digit = ours.is_ascii_digit() || theirs.is_ascii_digit();
    ours.is_ascii()
        && theirs.is_ascii()
        && match letters {
            0 => !has_digit,
            1 => !follows_digit,
            _ => true,
        }
}

fn write_entries(map: &Value, indent: usize, text: &mut String) -> Option<()> {
    for (key, child) in map.entries() {
        let key = serde_json::to_string(key).ok().filter(|it| !it.contains("${"))?;
        write!(text, "{:indent$}{key}:", "").ok()?;
        write_child(child, indent, indent + key.len() + 2, text)?;
    }
    Some(())
}

/// `column` is where a value on the same line starts. It is never left of kustomize's.
fn write_child(value: &Value, indent: usize, column: usize, text: &mut String) -> Option<()> {
    match value {
        _ if !value.mentions("${") => {
            writeln!(text, " {}", serde_json::to_string(value).ok()?).ok()
        }
        Value::String(string) => write_string(string, indent + 2, column, text),
        Value::List(items) => {
            text.push('\n');
            items.iter().try_for_each(|item| {
                write!(text, "{:indent$}  -", "").ok()?;
                write_child(item, indent + 2, indent + 4, text)
            })
        }
        _ => {
            text.push('\n');
            write_entries(value, indent + 2, text)
        }
    }
}

fn write_string(string: &str, indent: usize, column: usize, text: &mut String) -> Option<()> {
    let is_printable = string.bytes().all(|it| it == b'\n' || (b' '..=b'~').contains(&it));
    if !is_printable || string.starts_with([' ', '\n']) || string.ends_with(' ') {
        return None;
    }
    if string.contains('\n') {
        let header = if string.ends_with('\n') { "|" } else { "|-" };
        writeln!(text, " {header}").ok().filter(|()| !string.contains(" \n"))?;
        return string.lines().try_for_each(|line| writeln!(text, "{:indent$}{line}", "").ok());
    }
    let quoted = format!("'{}'", string.replace('\'', "''"));
    if string.contains(' ') && column + quoted.len() > LINE_WIDTH {
        return None;
    }
    let needs_quotes = string.starts_with(|it| "#,[]{}&*!|>'\"%@`".contains(it))
        || ["- ", "? ", "---", "..."].iter().any(|start| string.starts_with(start))
        || string.contains(": ")
        || string.contains(" #")
        || string.ends_with(':');
    writeln!(text, " {}", if needs_quotes { &quoted } else { string }).ok()
}
