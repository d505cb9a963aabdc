//! Compares what a shortcut has built with kustomize's own output.

use std::sync::Arc;

use crate::kube::Object;
use crate::program::ProgramError;
use crate::render::build::parsed_output::{OutputObject, ParsedOutput};
use crate::repo::path;
use crate::value::{Value, are_identical};

/// What a Flux variable is replaced by, to see whether both texts quote it alike.
const VARIABLE_VALUES: [&str; 5] = ["a", "1", "", "b: c", "d'e #f"];

type Built = Result<Arc<ParsedOutput>, ProgramError>;

/// The first difference. `top` is the staged folder that was built.
pub fn difference(ours: &Built, reference: &Built, top: &str) -> Option<String> {
    let (ours, reference) = match (ours, reference) {
        (Ok(ours), Ok(reference)) => (ours, reference),
        (Err(ours), Err(reference)) if ours.to_string() == reference.to_string() => return None,
        _ => return Some("they do not fail alike".into()),
    };
    let counts = |it: &ParsedOutput| (it.objects.len(), it.problems.len());
    if counts(ours) != counts(reference) || !are_identical(&ours.others, &reference.others) {
        return Some("they have other documents".into());
    }
    let is_same = |ours: &OutputObject, reference: &OutputObject| {
        ours.value.is_identical(&reference.value)
            && path::join(top, &ours.from) == path::join(top, &reference.from)
            && VARIABLE_VALUES
                .iter()
                .all(|it| are_identical(&substituted(ours, it), &substituted(reference, it)))
    };
    let mut pairs = ours.objects.iter().zip(&reference.objects);
    pairs.find(|(ours, it)| !is_same(ours, it)).map(|(_, it)| format!("see {}", it.value.key()))
}

fn substituted(object: &OutputObject, value: &str) -> Vec<Value> {
    let mut pieces = object.text.text.split("${");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.split_once('}').filter(|(name, _)| !name.contains('\n'));
        text += &rest.map_or(format!("${{{piece}"), |(_, rest)| format!("{value}{rest}"));
    }
    ParsedOutput::parse(&text).objects.into_iter().map(|it| it.value).collect()
}
