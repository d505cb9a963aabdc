//! Loads one context entry.

use smol_str::format_smolstr;

use crate::effort;
use crate::engine::context::RuleContext;
use crate::engine::{EvaluationMode, api_call};
use crate::expr::jmespath::{Expression, Scope, Source};
use crate::expr::template::Template;
use crate::expr::{Error, Result};
use crate::kube::{KindRef, Lookups, Pull, Reader, image_data, logins};
use crate::policy::classic::{ContextEntry, ContextSource, Query};
use crate::value::{Undecided, Value};

/// Queries that hold a value of the request hardly ever repeat, and must not fill the memory.
const MAX_QUERIES_OF_A_LIST: usize = 256;

/// `None` if a test suite's values replace the entry.
pub(super) fn load(
    rule_context: RuleContext<'_>,
    entry: &ContextEntry,
    scope: &dyn Scope,
) -> Result<Option<Value>> {
    let is_suite = matches!(rule_context.engine().mode, EvaluationMode::Suite(_));
    if matches!(rule_context.engine().mode, EvaluationMode::Suite(test_values) if test_values.replaces(&entry.source))
    {
        return Ok(None);
    }
    match value(rule_context, entry, scope) {
        Err(Error::Undecided(Undecided::Unknown(_))) if is_suite => Ok(None),
        // What is unknown matters only to an expression that needs it.
        Err(Error::Undecided(Undecided::Unknown(reason))) => {
            Ok(Some(Value::unknown(reason, Value::Null)))
        }
        Err(error @ (Error::Failed(_) | Error::MissingKey(_))) => {
            Err(Error::failed(format!("failed to load context entry {}: {error}", entry.name)))
        }
        loaded => loaded.map(Some),
    }
}

fn value(rule_context: RuleContext<'_>, entry: &ContextEntry, scope: &dyn Scope) -> Result<Value> {
    let (lookups, own_namespace) =
        (rule_context.engine().lookups, rule_context.bound_rule.policy.namespace());
    let default = entry.default.as_ref().map(|default| default.render(scope)).transpose()?;
    let or_default = |error: Error| default.clone().filter(|_| !error.is_undecided()).ok_or(error);
    let found = |value: Option<Value>, name: &str| {
        value.ok_or_else(|| Error::failed(format!("`{name}` was not found")))
    };
    let data = match &entry.source {
        ContextSource::Variable(given) => {
            let given = given.as_ref().map(|given| given.render(scope)).transpose()?;
            let value = match &entry.query {
                Some(query) => with_expression(query, scope, |expression| match &given {
                    Some(given) => expression.search(given).or_else(or_default),
                    None => expression.search_scope(scope).or_else(or_default),
                })?,
                None => given.clone().unwrap_or_default(),
            };
            let value = Some(value)
                .filter(|value| !value.is_null())
                .or(default.filter(|_| given.is_none()));
            return value
                .filter(|value| !value.is_null())
                .ok_or_else(|| Error::failed("it evaluated to nil"));
        }
        ContextSource::ConfigMap { namespace, name } => {
            config_map(rule_context, namespace, name, scope)?
        }
        ContextSource::ApiCall(call) => match api_call::call(call, scope, lookups, own_namespace) {
            Err(error) => return or_default(error),
            Ok(data) => data,
        },
        ContextSource::Global(name) => {
            let name = name.render_text(scope)?;
            let (entry, projection) =
                name.split_once('.').map_or((&*name, None), |(entry, rest)| (entry, Some(rest)));
            found(lookups.global_context(entry, projection).decided()?, &name)?
        }
        ContextSource::Image { reference, secrets } => {
            let reference = &reference.render_text(scope)?;
            let namespace = &rule_context.engine().settings.namespace;
            let pull = Pull { reference, logins: &logins(lookups, namespace, secrets) };
            found(image_data(lookups, pull, Reader::Context)?, reference)?
        }
    };
    match &entry.query {
        Some(query) => {
            with_expression(query, scope, |expression| search_once(expression, &data, lookups))
        }
        None => Ok(data),
    }
}

/// A query of a list is often the same for every request, and would otherwise take quadratic time.
fn search_once(expression: &Expression, data: &Value, lookups: &dyn Lookups) -> Result<Value> {
    let results = lookups.query_results(data.get("items").unwrap_or(data));
    let Some(results) = results.filter(|it| it.count() < MAX_QUERIES_OF_A_LIST) else {
        return expression.search(data);
    };
    // An API call wraps the list in an object, which also has its version.
    let key = format_smolstr!("{} {}", data.text_at(&["apiVersion"]), expression.text());
    let known = results.get_or_make(key, |_| {
        let (value, spent) = effort::apart(|| expression.search(data));
        value.ok().filter(|_| spent.exceeded.is_none()).map(|value| (value, spent.steps))
    });
    let Some((value, steps)) = known else { return expression.search(data) };
    // Each rule pays in full, so that its limit does not depend on which request came first.
    effort::spend(steps)?;
    Ok(value)
}

fn with_expression<T>(
    query: &Query,
    scope: &dyn Scope,
    work: impl FnOnce(&Expression) -> Result<T>,
) -> Result<T> {
    match query {
        Query::Fixed(expression) => work(expression),
        Query::Built(template) => {
            work(&Expression::compile(&template.render_text(scope)?).map_err(Error::failed)?)
        }
    }
}

fn config_map(
    rule_context: RuleContext<'_>,
    namespace: &Template,
    name: &Template,
    scope: &dyn Scope,
) -> Result<Value> {
    let (written, name, own) = (
        namespace.render_text(scope)?,
        name.render_text(scope)?,
        rule_context.bound_rule.policy.namespace(),
    );
    let namespace = if written.is_empty() { own.unwrap_or("default") } else { &written };
    if own.is_some_and(|own| own != namespace) {
        return Err(Error::failed(format!("namespace {namespace} is not the policy's own")));
    }
    let found =
        rule_context.engine().lookups.object(KindRef::CONFIG_MAP, namespace, &name).decided()?;
    let found =
        found.ok_or_else(|| Error::failed(format!("configmap {namespace}/{name} not found")))?;
    Ok(Value::map(["data", "metadata"].map(|key| (key, found.at(&[key]).clone()))))
}

/// The fields from which a `variable` entry was computed.
pub(super) fn trace(entry: &ContextEntry, scope: &dyn Scope) -> Option<Source> {
    match (&entry.source, &entry.query) {
        (ContextSource::Variable(None), Some(query)) => {
            with_expression(query, scope, |expression| Ok(expression.trace(scope))).ok()?
        }
        (ContextSource::Variable(Some(given)), None) => Some(given.trace(scope)),
        _ => None,
    }
}
