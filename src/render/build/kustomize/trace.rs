//! Traces a field of kustomize's output back to the base, patch or entry that wrote it.

use std::sync::{Arc, OnceLock};

use super::generators::generated_objects;
use super::history::{Edit, EditKind, History};
use super::layer::{Layer, Resource};
use super::references::FILE_NAMES;
use crate::cache::memo::lazily;
use crate::kube::Object;
use crate::render::build::parsed_output::ParsedOutput;
use crate::render::manifest::Manifest;
use crate::render::manifest::traced::{
    FieldLocation, TracedValue, existing_prefix, is_collection, is_editable, strip_field_prefix,
};
use crate::repo::{Precision, path};
use crate::value::{FieldPath, Value};

/// Whether a field that a replacement wrote is traced on to its source. Only one replacement is
/// followed, since replacements can form a cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replacements {
    Followed,
    NotFollowed,
}

struct BuildTrace {
    top: Arc<Layer>,
    parsed: Arc<ParsedOutput>,
    provenances: Vec<OnceLock<Option<Provenance>>>,
}

#[derive(Clone)]
struct Provenance {
    history: History,
    /// The entries in `resources` and `components` that lead to the object, innermost first.
    references: Vec<TracedValue>,
}

pub(super) fn objects(top: Arc<Layer>, parsed: Arc<ParsedOutput>) -> Vec<TracedValue> {
    let provenances = parsed.objects.iter().map(|_| OnceLock::new()).collect();
    let build = Arc::new(BuildTrace { top, parsed, provenances });
    let trace = |(index, object): (usize, &crate::render::build::parsed_output::OutputObject)| {
        let build = Arc::clone(&build);
        TracedValue::new(object.value.clone(), move |field| {
            build.locate(index, field, Replacements::Followed)
        })
    };
    build.parsed.objects.iter().enumerate().map(trace).collect()
}

impl BuildTrace {
    fn locate(&self, index: usize, field: &FieldPath, replacements: Replacements) -> FieldLocation {
        let Some(Provenance { history, references }) = self.provenance(index) else {
            return self.top.document.locate_root().limit_precision(Precision::Guess);
        };
        let object = &self.parsed.objects[index].value;
        let in_base = || history.base.locate(field);
        let mut located = match responsible_edit(history, object, field) {
            None => in_base(),
            Some(edit) => {
                let mut located = written_by(edit, field);
                if let Some(source) =
                    self.replaced_from(edit).filter(|_| replacements == Replacements::Followed)
                {
                    located = source.with_related(edit.kind.label(), located.primary);
                }
                let others = history.edits.iter().filter(|other| writes(other, field));
                others.fold(
                    located.with_related("the base", in_base().primary),
                    |located, other| {
                        located.with_related(other.kind.label(), written_by(other, field).primary)
                    },
                )
            }
        };
        let scalar = field.resolve(object).filter(|value| !is_collection(value));
        let is_replaced =
            history.edits.iter().any(|edit| edit.replacement.is_some() && writes(edit, field));
        if scalar.is_some() && scalar != field.resolve(&history.current) && !is_replaced {
            located = located.limit_precision(Precision::Guess);
        }
        if !is_editable(&located.primary) {
            let ours =
                references.iter().map(TracedValue::locate_root).find(|it| is_editable(&it.primary));
            located = ours.unwrap_or(located).limit_precision(Precision::Guess);
        }
        located
    }

    fn replaced_from(&self, edit: &Edit) -> Option<FieldLocation> {
        let replacement = edit.replacement.as_ref().filter(|it| !it.0.is_null())?;
        let mut objects = self.parsed.objects.iter().enumerate();
        let (index, source) = objects.find(|(index, object)| {
            [object.value.kind(), ""].contains(&replacement.0.text_at(&["kind"]))
                && self
                    .provenance(*index)
                    .is_some_and(|it| it.history.is_selected_by(&replacement.0))
        })?;
        Some(self.locate(index, &replacement.field_in(&source.value)?, Replacements::NotFollowed))
    }

    /// Finds the source of an output object. A file may hold several objects of a kind, and several
    /// overlays may include it, so the best match is taken.
    fn provenance(&self, index: usize) -> Option<&Provenance> {
        let found = lazily(&self.provenances[index], || {
            let object = &self.parsed.objects[index];
            let from =
                path::join(&self.top.staged, &object.from).filter(|_| !object.from.is_empty());
            let best = |from: Option<&str>| {
                let candidates = self.candidates(&self.top, Vec::new(), &object.value, from);
                candidates
                    .into_iter()
                    .rev()
                    .max_by_key(|provenance| similarity(&provenance.history.current, &object.value))
            };
            // A patch that replaces all annotations also removes the one that names the object's
            // file.
            best(from.as_deref()).or_else(|| best(None))
        });
        found.as_ref()
    }

    /// The objects of a layer that could become `wanted`. For a Component, `candidates` holds the
    /// objects of its parent.
    fn candidates(
        &self,
        layer: &Layer,
        mut candidates: Vec<Provenance>,
        wanted: &Value,
        from: Option<&str>,
    ) -> Vec<Provenance> {
        let is_from = |staged: &str| from.is_none_or(|from| from == staged);
        let start = |objects: &[TracedValue]| -> Vec<Provenance> {
            let alike: Vec<_> =
                objects.iter().filter(|it| it.value.kind() == wanted.kind()).collect();
            let is_renamed = !alike.iter().any(|it| wanted.name().contains(it.value.name()));
            let named = alike
                .into_iter()
                .filter(|it| is_renamed || wanted.name().contains(it.value.name()));
            named
                .map(|it| Provenance { history: History::new(it.clone()), references: Vec::new() })
                .collect()
        };
        for (reference, resource) in &layer.resources {
            let found = match resource {
                Resource::File(staged, file) if is_from(staged) => {
                    start(&Vec::from_iter(file.parsed().manifests.iter().map(Manifest::traced)))
                }
                Resource::Objects(staged, objects) if is_from(staged) => start(objects),
                Resource::Base(base) => self.candidates(base, Vec::new(), wanted, from),
                _ => continue,
            };
            candidates.extend(found.into_iter().map(|mut provenance| {
                provenance.references.push(reference.clone());
                provenance
            }));
        }
        for (entry, object) in generated_objects(layer, wanted.kind()) {
            if ["merge", "replace"].contains(&entry.value.text_at(&["behavior"])) {
                let target = Value::map([("name", object.value.name().into())]);
                for provenance in
                    candidates.iter_mut().filter(|it| it.history.is_selected_by(&target))
                {
                    for (key, _) in object.value.at(&["data"]).entries() {
                        provenance.history.set(
                            EditKind::Generator,
                            &["data", key],
                            object.at(&["data", key]),
                        );
                    }
                }
            } else if is_from(&path::child(&layer.staged, FILE_NAMES[0])) {
                candidates.extend(start(&[object]));
            }
        }
        for (reference, component) in &layer.components {
            let known = candidates.len();
            candidates = self.candidates(component, candidates, wanted, from);
            candidates[known..]
                .iter_mut()
                .for_each(|provenance| provenance.references.push(reference.clone()));
        }
        candidates.iter_mut().for_each(|provenance| provenance.history.replay_layer(layer));
        candidates
    }
}

fn similarity(replayed: &Value, object: &Value) -> (bool, bool, bool) {
    let unhashed = object.name().rsplit_once('-').map(|(name, _)| name);
    let is_named = replayed.name() == object.name();
    (is_named, unhashed == Some(replayed.name()), replayed.namespace() == object.namespace())
}

/// Whether the edit sets exactly this field.
fn writes(edit: &Edit, field: &FieldPath) -> bool {
    strip_field_prefix(field, &edit.under).is_some_and(|rest| {
        edit.replacement.is_some() || rest.resolve(&edit.written.value).is_some()
    })
}

fn written_by(edit: &Edit, field: &FieldPath) -> FieldLocation {
    match strip_field_prefix(field, &edit.under) {
        Some(rest) => edit.written.locate(&rest),
        None => edit.written.locate_root().limit_precision(Precision::Parent),
    }
}

/// The edit that last set or removed a field. `None` if the field is as in the base.
fn responsible_edit<'a>(
    history: &'a History,
    object: &Value,
    field: &FieldPath,
) -> Option<&'a Edit> {
    let mut edits = history.edits.iter().rev();
    let (present, value) = existing_prefix(field, object);
    let is_missing = present.steps().len() < field.steps().len();
    let removes = |edit: &&Edit| {
        let depth = |version: &Value| existing_prefix(field, version).0.steps().len();
        depth(&edit.before) > depth(&edit.after).max(present.steps().len())
    };
    if is_missing && let Some(edit) = edits.clone().find(removes) {
        return Some(edit);
    }
    // Many edits may add to a map or to a list of maps, so it is located at the edit that created
    // it.
    let is_shared = value.as_map().is_some() || value.items().iter().any(is_collection);
    edits.find(|edit| {
        let (before, after) = (present.resolve(&edit.before), present.resolve(&edit.after));
        let is_whole = strip_field_prefix(&present, &edit.under)
            .is_some_and(|rest| after.is_some() && rest.resolve(&edit.written.value) == after);
        match is_shared {
            // Common labels apply to all objects, so they are the wrong place to add a label that
            // one object lacks.
            true if edit.kind == EditKind::CommonMetadata => false,
            true => before != after && (before.is_none() || is_whole),
            false => before != after || writes(edit, &present) && !is_merge_key(&present),
        }
    })
}

/// Whether a field is a list item's merge key. A patch writes it to select the item, and not to
/// change it.
fn is_merge_key(field: &FieldPath) -> bool {
    use crate::value::Step;
    matches!(field.steps(), [.., Step::Item { merge_key: Some((key, _)), .. }, Step::Key(last)] if key == last)
}
