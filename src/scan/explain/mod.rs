//! `preadmit explain`: why one object gets its verdict, with every rule in the order of application.

mod exception;
mod subject;
mod trace;

pub use subject::Subject;

use std::io::{self, Write};

use super::cluster_inputs::{ClusterInputs, Hooks};
use super::workspace::Workspace;
use crate::admission::ExceptionScopes;
use crate::analysis::Effect;
use crate::cluster::{CreatedBy, ResourceResult, SyncResult, Verdict};
use crate::engine::{RuleResult, Status};
use crate::kube::Object;
use crate::policy::{BoundRule, Stage};
use crate::report::effect;
use crate::report::wording::{inert, line};
use crate::secrets::SecretMask;
use crate::value::{Str, Value, to_yaml};
use trace::{Event, Trace, Tracer, rule_id};

const MAX_LINE: usize = 400;

/// Writes the explanation for each cluster that has the object, and gives whether any has.
pub fn write(
    workspace: &Workspace<'_>,
    subject: &Subject,
    out: &mut dyn Write,
) -> io::Result<bool> {
    let mut is_found = false;
    for cluster in &workspace.clusters {
        let tracer = Tracer::new(subject);
        let simulation = workspace.simulate(
            cluster,
            Hooks { observer: Some(&tracer), on_progress: &|| {} },
            None,
        );
        let (sync, mask) = (&simulation.head, cluster.mask(workspace.options, &simulation.cluster));
        let explanation = Explanation { cluster, sync, mask, trace: tracer.finish() };
        for resource in sync.objects.iter().filter(|it| subject.matches(&it.object)) {
            explanation.write_resource(resource, out)?;
            explanation.write_exceptions(resource, simulation.cluster.exception_scopes(), out)?;
            is_found = true;
        }
    }
    Ok(is_found)
}

struct Explanation<'a> {
    cluster: &'a ClusterInputs,
    sync: &'a SyncResult,
    mask: SecretMask,
    trace: Trace,
}

impl Explanation<'_> {
    fn write_resource(&self, resource: &ResourceResult, out: &mut dyn Write) -> io::Result<()> {
        let key = resource.object.key();
        let location = resource.source.map(|id| self.cluster.sources[id].manifest.location());
        let place = location
            .map(|it| format!(", {}:{}", it.file.path, it.file.line_and_column(it.span.start).0));
        let title = format!("{key} in cluster {}{}", self.cluster.name, place.unwrap_or_default());
        write_line(0, &title, out)?;
        write_line(0, &verdict(resource), out)?;

        let was_tried = |rule: &BoundRule| {
            let id = rule_id(rule);
            resource.results.iter().any(|result| rule_id(&result.bound_rule) == id)
                || self.trace.events(&key, &id).next().is_some()
        };
        let mut rules: Vec<_> = self.sync.policies.rules.iter().collect();
        rules.sort_by_key(|it| it.rule().stage);
        for of_stage in rules.chunk_by(|one, other| one.rule().stage == other.rule().stage) {
            writeln!(out)?;
            write_line(0, heading(of_stage[0].rule().stage), out)?;
            for rule in of_stage {
                // Of a rule and its autogen variants, only the one for the object's kind is listed.
                let has_tried_variant =
                    of_stage.iter().any(|it| it.is_variant_of(rule) && was_tried(it));
                if was_tried(rule) || !(has_tried_variant || rule.rule().is_autogen) {
                    self.write_rule(resource, rule, out)?;
                }
            }
        }

        write_section("API server", self.plugin_lines(resource).collect(), out)?;
        for pod in self.pods_of(resource) {
            let results = pod.results.iter().map(|it| {
                let BoundRule { policy, .. } = &*it.bound_rule;
                format!("{} / {}: {}", policy.key, it.bound_rule.rule().name, self.outcome(it))
            });
            write_section("its Pod", self.plugin_lines(pod).chain(results).collect(), out)?;
        }
        writeln!(out)
    }

    fn pods_of(&self, workload: &ResourceResult) -> impl Iterator<Item = &ResourceResult> {
        let is_own = |it: &&ResourceResult| matches!(&it.created_by, Some(CreatedBy::Controller(owner)) if *owner == workload.object);
        self.sync.objects.iter().filter(is_own)
    }

    /// The manifests start at the margin, so that they can be copied as they are.
    fn write_exceptions(
        &self,
        resource: &ResourceResult,
        scopes: &ExceptionScopes,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let results =
            resource.results.iter().chain(self.pods_of(resource).flat_map(|it| &it.results));
        let failed: Vec<_> = results
            .filter(|it| it.outcome.status == Status::Fail)
            .map(|it| &*it.bound_rule)
            .collect();
        for exception in exception::for_rules(&resource.object, &failed, scopes) {
            writeln!(
                out,
                "---\n# If the object cannot comply, this exempts it from the rules that it fails."
            )?;
            if exception.is_ignored {
                writeln!(
                    out,
                    "# Kyverno is set to ignore exceptions: turn on `features.policyExceptions`."
                )?;
            }
            to_yaml(&exception.manifest)?
                .lines()
                .try_for_each(|it| writeln!(out, "{}", inert(it)))?;
            writeln!(out)?;
        }
        Ok(())
    }

    fn write_rule(
        &self,
        resource: &ResourceResult,
        rule: &BoundRule,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (key, id, policy) = (resource.object.key(), rule_id(rule), &rule.policy);
        let mut no_match_reason = "it is not for this kind, or Kyverno filters the request";
        let mut details = Vec::new();
        for event in self.trace.events(&key, &id) {
            match event {
                Event::NoMatch { reason } => no_match_reason = reason,
                Event::Variable { name, value } => {
                    let value = serde_json::to_string(&self.mask.object(value, &Value::Null))?;
                    let text = self.mask.text(&format!("{name} = {value}"), &policy.document);
                    details.extend((!details.contains(&text)).then_some(text));
                }
            }
        }
        let effects = self.sync.effects.iter();
        for own in effects.filter(|it| rule_id(&it.bound_rule) == id && it.trigger.key() == key) {
            let own = Effect::new(&self.cluster.name, own, &self.mask);
            details.push(format!("{} {}", effect::verb(&own), own.resource).into());
            let diff = effect::diff(&own).into_iter();
            details.extend(diff.map(|(sign, text)| format!("{sign} {text}").into()));
        }
        let summary = match resource.results.iter().find(|it| rule_id(&it.bound_rule) == id) {
            Some(result) => self.outcome(result),
            None => format!("no match: {no_match_reason}").into(),
        };
        let name = &rule.rule().name;
        let separator = if name.is_empty() { "" } else { " / " };
        write_line(1, &format!("{}{separator}{name}: {summary}", policy.key), out)?;
        details.iter().try_for_each(|detail| write_line(3, detail, out))
    }

    fn plugin_lines(&self, resource: &ResourceResult) -> impl Iterator<Item = String> {
        let results = resource.plugin_results.iter();
        results.map(|it| self.mask.injected_in(format!("{}: {}", it.name, it.outcome.message)))
    }

    /// `fail, denies at spec.replicas: The rule's message.`
    fn outcome(&self, result: &RuleResult) -> Str {
        let RuleResult { outcome, bound_rule, .. } = result;
        let status = format!("{:?}", outcome.status).to_lowercase();
        let denial = if result.denies() { ", denies" } else { "" };
        let field = outcome.field.as_ref().map(|field| format!(" at {field}")).unwrap_or_default();
        let message = outcome.brief.as_ref().unwrap_or(&outcome.message);
        self.mask.text(&format!("{status}{denial}{field}: {message}"), &bound_rule.policy.document)
    }
}

fn write_line(depth: usize, text: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{:indent$}{}", "", line(text, MAX_LINE), indent = 2 * depth)
}

fn write_section(title: &str, lines: Vec<String>, out: &mut dyn Write) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    lines.iter().try_for_each(|text| write_line(1, text, out))
}

fn heading(stage: Stage) -> &'static str {
    match stage {
        Stage::Mutate => "mutate",
        Stage::VerifyImages => "verify images",
        Stage::Validate => "validate",
        Stage::Generate => "generate",
        Stage::MutateExisting => "mutate existing",
        Stage::Delete => "clean up",
    }
}

fn verdict(resource: &ResourceResult) -> String {
    let Some((operation, verdict)) = resource.request else { return "no request is sent".into() };
    let verdict = match verdict {
        Verdict::Admit => "admitted",
        Verdict::Unknown => "undecided",
        Verdict::Deny => "denied",
    };
    format!("{}: {verdict}", operation.name())
}
