//! Finds the documents that kustomize drops in silence, because it splits a file only at line feeds.

use crate::problem::{Code, Problem};
use crate::render::source::file_set::File;

pub(super) fn documents_after_carriage_return(file: &File) -> Option<Problem> {
    memchr::memmem::find(&file.bytes, b"\r---")?;
    let second = file.documents().ok()?.get(1)?;
    let message = format!(
        "kustomize drops documents of `{}`, because its lines end in a carriage return alone",
        file.display_path
    );
    let problem = Problem::warning(Code::NotChecked, message).at(second.location());
    Some(problem.with_help("save the file with LF or CRLF line endings"))
}
