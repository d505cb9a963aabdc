//! JMESPath as Kyverno's fork evaluates it, with Kyverno's functions.

mod functions;
mod interpreter;
mod reads;
mod scope;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod trace;

pub use scope::Scope;
pub use source::Source;

use super::Result;
use crate::effort;
use crate::value::{Map, Str, Value};
use interpreter::Interpreter;
pub use syntax::Syntax;

/// The levels of nesting that a variable takes while another is worked out for it.
pub const VARIABLE_LEVELS: usize = 10;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("invalid JMESPath `{text}`: {reason}")]
pub struct SyntaxError {
    text: String,
    reason: String,
}

#[derive(Debug)]
pub struct Expression {
    text: Box<str>,
    syntax: Syntax,
    variables: Box<[Str]>,
}

impl Expression {
    pub fn compile(text: &str) -> std::result::Result<Self, SyntaxError> {
        let syntax = Syntax::parse(text.trim()).map_err(|reason| SyntaxError {
            text: text.trim().chars().take(200).collect(),
            reason,
        })?;
        let mut variables = Vec::new();
        syntax.collect_variables(&mut variables);
        Ok(Self { text: text.into(), syntax, variables: variables.into() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    /// The variables that the expression names.
    pub fn variables(&self) -> &[Str] {
        &self.variables
    }

    pub fn search(&self, data: &Value) -> Result<Value> {
        Interpreter::run(|interpreter| interpreter.evaluate(&self.syntax, data))
    }

    /// Searches as standard JMESPath does, where a missing key is null.
    pub fn search_leniently(&self, data: &Value) -> Result<Value> {
        Interpreter::run(|interpreter| interpreter.lenient(&self.syntax, data))
    }

    pub fn search_scope(&self, scope: &dyn Scope) -> Result<Value> {
        if let Syntax::Fields(keys) = &self.syntax
            && let Some((variable, keys)) = keys.split_first()
        {
            let root = scope.get(variable)?.ok_or_else(|| interpreter::missing_key(variable))?;
            return interpreter::follow(&root, keys);
        }
        self.search(&self.root(scope)?)
    }

    /// The result with the fields that it came from. This is slow, and for failures only.
    pub fn trace(&self, scope: &dyn Scope) -> Option<Source> {
        let traced = || Ok(trace::trace(&self.syntax, self.root(scope)?, scope));
        effort::counted(|| -> Result<_> { effort::deeper(VARIABLE_LEVELS, traced) }).ok()
    }

    /// Kyverno loads every variable that an expression names before it evaluates any part.
    fn root(&self, scope: &dyn Scope) -> Result<Value> {
        let mut root = Map::with_capacity(self.variables.len());
        for name in &self.variables {
            root.extend(scope.get(name)?.map(|value| (name.clone(), value)));
        }
        Ok(root.into())
    }
}
