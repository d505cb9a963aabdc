//! A renderer's input file, whose text, digest and YAML documents are computed on first use.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::cache::Key;
use crate::cache::memo::lazily;
use crate::problem::{Code, Problem};
use crate::render::manifest::documents::ParsedFile;
use crate::render::manifest::traced::TracedValue;
use crate::repo::{Location, Precision, SourceFile, Written, decode};
use crate::value::{ParseError, Span, Str, Value, parse_documents};

pub type FileMap = BTreeMap<Str, Arc<File>>;

pub struct File {
    /// The path that messages and locations show.
    pub display_path: Str,
    pub bytes: Vec<u8>,
    digest: OnceLock<Key>,
    text: OnceLock<Arc<SourceFile>>,
    documents: OnceLock<Result<Vec<TracedValue>, Problem>>,
    parsed: OnceLock<ParsedFile>,
}

impl File {
    pub fn new(display_path: impl Into<Str>, bytes: impl Into<Vec<u8>>) -> Arc<Self> {
        let (digest, text, documents, parsed) = Default::default();
        Arc::new(Self {
            display_path: display_path.into(),
            bytes: bytes.into(),
            digest,
            text,
            documents,
            parsed,
        })
    }

    /// A file of documents for a renderer to read. They are written as JSON, which is YAML that
    /// leaves no doubt about types.
    pub fn generated<'a>(documents: impl IntoIterator<Item = &'a Value>) -> Arc<Self> {
        let mut text = String::new();
        for document in documents {
            if !text.is_empty() {
                text += "\n---\n";
            }
            text += &serde_json::to_string(document).unwrap_or_default();
        }
        // kustomize reads a stream that starts with `{` as one JSON value.
        Self::new("//generated", format!("# generated\n{text}\n"))
    }

    pub fn digest(&self) -> Key {
        *self.digest.get_or_init(|| Key::of([&self.bytes]))
    }

    pub fn text(&self) -> &Arc<SourceFile> {
        self.text.get_or_init(|| SourceFile::new(self.display_path.clone(), decode(&self.bytes)))
    }

    pub fn location(&self, span: Span) -> Location {
        Location { file: Arc::clone(self.text()), span, precision: Precision::Exact }
    }

    pub fn documents(&self) -> Result<&[TracedValue], Problem> {
        let parsed = lazily(&self.documents, || {
            let documents = parse_documents(&self.text().text).into_iter();
            let trace = |document| Written { file: Arc::clone(self.text()), document }.into();
            documents.map(|document| document.map(trace)).collect::<Result<_, _>>().map_err(
                |error| {
                    Problem::error(Code::ParseFailed, error.message).at(self.location(error.span))
                },
            )
        });
        parsed.as_deref().map_err(Problem::clone)
    }

    /// The file's Kubernetes objects.
    pub fn parsed(&self) -> &ParsedFile {
        lazily(&self.parsed, || ParsedFile::parse(Arc::clone(self.text())))
    }

    /// Fails if the YAML exceeds the limits on nesting, aliases and nodes. Renderers have no such
    /// limits, so they must not be given the file.
    pub fn check_limits(&self) -> Result<(), Problem> {
        if self.documents().is_ok() {
            return Ok(());
        }
        limit_error(&self.text().text).map_or(Ok(()), |error| {
            Err(Problem::error(Code::ParseFailed, error.message).at(self.location(error.span)))
        })
    }

    /// The first document; null in an empty file.
    pub fn document(&self) -> Result<TracedValue, Problem> {
        Ok(self.documents()?.first().cloned().unwrap_or_else(|| {
            let start = self.location(Span::default());
            TracedValue::new(Value::Null, move |_| start.clone().into())
        }))
    }
}

pub fn limit_error(yaml: &str) -> Option<ParseError> {
    parse_documents(yaml).into_iter().filter_map(Result::err).find(|error| error.is_past_limit)
}
