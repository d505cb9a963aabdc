//! Tells whether YAML keeps to the part of the language that all parsers read alike.
//!
//! Parsers disagree about `on`, `0644`, dates, tabs, tags, merge keys and more, and go-yaml alters
//! some block scalars when it writes them out again. Whatever is in doubt counts as not portable.

use std::sync::LazyLock;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use regex::Regex;

use crate::value::{Value, scalar};

/// Some parsers look only so far for the colon after a key.
const MAX_KEY_BYTES: usize = 512;

struct Collection {
    is_map: bool,
    is_flow: bool,
    children: usize,
}

pub fn is_portable(text: &str) -> bool {
    let is_usual = |it: char| match it {
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => false,
        _ => it == '\n' || !it.is_control(),
    };
    let is_usual_line = |line: &str| match line.strip_prefix("---") {
        Some(rest) => rest.trim_end_matches(' ').is_empty() || rest.starts_with(" #"),
        None => !line.starts_with('%') && !line.starts_with("..."),
    };
    text.chars().all(is_usual) && text.lines().all(is_usual_line) && has_portable_nodes(text)
}

fn has_portable_nodes(text: &str) -> bool {
    let (mut open, mut has_anchors) = (Vec::<Collection>::new(), false);
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let Ok((event, span)) = event else { return false };
        let is_key = open.last().is_some_and(|it| it.is_map && it.children % 2 == 0);
        let is_flow = open.last().is_some_and(|it| it.is_flow);
        let is_item = open.last().is_some_and(|it| !it.is_map);
        let mut opened = None;
        let is_portable = match &event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let range = span.start.byte_offset().zip(span.end.byte_offset());
                let Some((start, end)) = range else { return false };
                let Some(written) = text.get(start..end) else { return false };
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let resolved =
                    if is_plain { scalar::resolve(value) } else { Some((&**value).into()) };
                let Some(resolved) = resolved else { return false };
                has_anchors |= *anchor_id != 0;
                let fits_its_place = match is_key {
                    true => is_simple_key(&resolved, written, &text[end..]) && *anchor_id == 0,
                    false => !(resolved.is_null() && (is_flow || is_item || *anchor_id != 0)),
                };
                let is_portable = match style {
                    ScalarStyle::Plain { .. } => is_portable_plain(value, &resolved, is_flow),
                    ScalarStyle::DoubleQuoted { .. } => has_usual_escapes(written),
                    ScalarStyle::SingleQuoted { .. } => true,
                    ScalarStyle::Literal { .. } => !value.is_empty() && text.ends_with('\n'),
                    _ => {
                        !value.trim_end().contains('\n')
                            && !value.is_empty()
                            && text.ends_with('\n')
                    }
                };
                let has_loose_lines = value.contains('\n')
                    && (value.starts_with(char::is_whitespace) || value.ends_with("\n\n"));
                tag.is_none() && fits_its_place && is_portable && !has_loose_lines
            }
            Event::Alias { .. } => !is_key,
            Event::SequenceStart { style, anchor_id, tag, .. }
            | Event::MappingStart { style, anchor_id, tag, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                let is_flow = is_flow || *style == StructureStyle::Flow;
                opened = Some(Collection { is_map, is_flow, children: 0 });
                has_anchors |= *anchor_id != 0;
                tag.is_none() && !is_key
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        if !is_portable {
            return false;
        }
        open.last_mut().into_iter().for_each(|parent| parent.children += 1);
        open.extend(opened);
    }
    // The parser does not give the names of anchors, so this may also match other text.
    static UNUSUAL_ANCHOR: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[\s\[{,]&[0-9A-Za-z_-]*[^0-9A-Za-z_\s-]").ok());
    !has_anchors || UNUSUAL_ANCHOR.as_ref().is_some_and(|it| !it.is_match(text))
}

fn is_simple_key(key: &Value, written: &str, rest: &str) -> bool {
    key.as_str().is_some_and(|it| !it.is_empty() && it != "<<")
        && written.len() <= MAX_KEY_BYTES
        && !written.contains('\n')
        && (rest.starts_with(": ")
            || rest.starts_with(":\n")
            || written.ends_with('"') && rest.starts_with(':'))
}

fn is_portable_plain(text: &str, resolved: &Value, is_flow: bool) -> bool {
    match resolved {
        Value::Null => true,
        Value::Bool(flag) => text == flag.to_string(),
        Value::Int(number) => text == number.to_string() && number.unsigned_abs() < 1 << 53,
        Value::Float(number) => text == number.to_string() && (1e-4..1e6).contains(&number.abs()),
        _ => {
            let digits = text.bytes().take_while(u8::is_ascii_digit).count();
            let may_be_date = digits == 4 && text[digits..].starts_with('-');
            let may_be_number = text.trim_start_matches(['+', '-']).starts_with('0')
                && text.get(1..).is_some_and(|it| it.contains(['x', 'X', 'o', 'O', 'b', 'B']));
            let may_end_early =
                is_flow && (text.contains('?') || text.starts_with(':') || text.ends_with(':'));
            !(may_be_date || may_be_number || may_end_early || ["<<", "=", "-"].contains(&text))
        }
    }
}

fn has_usual_escapes(written: &str) -> bool {
    let mut rest = written;
    while let Some((_, escaped)) = rest.split_once('\\') {
        let Some(after) = escaped.strip_prefix(['n', 't', '"', '\\']) else { return false };
        rest = after;
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_parsers_read_differently_is_not_portable() {
        let usual =
            "---\na: &x 1 # é\nb: [*x, 0.5, 100m, 1.2.3, 'on']\nc:\nd: |\n  e\n\n  f\n--- # g\n";
        assert!(is_portable(usual));
        for value in [
            "on",
            "True",
            "0644",
            "1_000",
            "1e3",
            "1.0",
            "2001-01-01",
            "!!str 1",
            "[~]",
            "{a: }",
            "{80: a}",
            "{<<: {}}",
            "[a?b]",
            "\"\\/\"",
            ">\n  a\n\n  b",
            "|+\n  a\n",
            "&a.b c",
            "a\tb",
            "a\r",
            "9007199254740993",
            "1\n...",
            "{? a : b}",
            "&a",
        ] {
            assert!(!is_portable(&format!("key: {value}\n")), "{value}");
        }
    }
}
