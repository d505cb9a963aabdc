//! Applies rules to one request. The engine reads no files and stores nothing: it reports fields
//! and returns the objects that rules would write.

mod api_call;
mod cel;
mod classic;
mod context;
mod environment;
mod evaluate;
mod fault;
mod fault_search;
mod footprint;
mod images;
mod limits;
mod live_fields;
mod matching;
mod outcome;
mod overruns;
mod pod_templates;
mod remedies;
mod result;
mod result_list;
mod settings;
mod verify_images;

pub use api_call::call;
pub use environment::{Engine, EvaluationMode, Observer, TestValues, Wanted};
pub use fault::Fault;
pub use outcome::{Outcome, RuleOutput, Status};
pub use overruns::{MAX_OVERRUNS, Overruns};
pub use result::RuleResult;
pub use result_list::RuleResults;
pub use settings::{DefaultRegistry, EngineSettings};
