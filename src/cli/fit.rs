//! `scribal fit`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Compute, Folders};
use super::output::{Output, OutputFile};
use super::session::Session;
use super::{Done, Result};
use crate::gallery::Gallery;
use crate::method::{FitError, Method, Model, Outcome};
use crate::progress::Progress;
use crate::{Error, input};

/// Fit a model on a sample of scans, for several jobs to index with
///
/// It is the model that `scribal index` would fit on the same inputs.
#[derive(Args)]
#[command(after_help = "Example:\n  scribal fit archive.model scans/\n  \
    scribal index gallery scans/ --model archive.model")]
pub struct Fit {
    /// The file to write
    model: PathBuf,
    /// Folders, files or labels tables
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A built-in method or a method file
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "vlad")]
    method: String,
    /// Describe the model as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    compute: Compute,
}

impl Fit {
    pub fn run(self) -> Result {
        let method = Method::named(&self.method)?;
        if input::canonical(&self.model).ancestors().skip(1).any(Gallery::exists) {
            let cause = "is inside a gallery, whose files belong together; choose another name";
            return Err(Error::file(&self.model, cause).into());
        }
        OutputFile::claim_if(&self.model, || Model::load(&self.model).is_ok())?;
        let session = Session::start(&self.compute)?;
        let listing = input::list(&self.inputs, &self.folders.options())?;
        let sources: Vec<_> = listing.entries.into_iter().map(|entry| entry.source).collect();

        let fitted = Model::fit(&method, &sources, &session.run());
        let outcomes = match &fitted {
            Ok(fitted) => &fitted.outcomes[..],
            Err(FitError::NoWriting(outcomes)) => outcomes,
            Err(FitError::Other(_)) => &[],
        };
        let mut failures = listing.failures;
        failures.extend(outcomes.iter().filter_map(|(_, outcome)| match outcome {
            Outcome::Failed(error) => Some(error.clone()),
            Outcome::Encoded(_) | Outcome::Blank => None,
        }));
        failures.iter().for_each(|failure| session.console.note(&failure.to_string()));
        let model = fitted.map_err(Error::from)?.model;
        model.save(&self.model)?;

        let (name, pages, id) =
            (method.name(), model.sample_pages(), format!("{:016x}", model.id()));
        let mut output = Output::new();
        if self.json {
            output.json(&json!({ "method": name, "model": id, "pages": pages }))?;
        } else {
            output.line(&format!("{name} model {id}, fitted on {pages} pages"))?;
        }
        output.flush()?;
        Ok(Done { failures: failures.len() })
    }
}
