//! The HTML report: the viewer and its data in one file. `viewer/types.js` mirrors the data.

mod columns;
mod command;
mod comparison;
mod iterations;
mod listing;
mod models;
#[allow(dead_code, reason = "only cali-mpibench prints it")]
#[path = "../../mpibench/print.rs"]
mod network;
mod run;
mod sampled;
mod screens;
mod tasks;
mod timeline;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use caliper_analysis::input::NetworkFile;
use caliper_analysis::input::source::SourceOptions;
use caliper_analysis::profile::Profile;
use caliper_analysis::scaling::Kind;
use caliper_analysis::scaling::model::Request;
use caliper_analysis::summary::RunSummary;
use caliper_data::text::inert_json;
use serde::Serialize;

use crate::output::{Screen, Sheet};

pub use command::Args;
use timeline::Traced;

/// Each module's import name and source.
const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
const STYLE: &str = include_str!("../../../viewer/style.css");
/// The browser refuses every request to the network.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:";

#[derive(Serialize)]
pub struct Report {
    title: Option<String>,
    version: &'static str,
    runs: Vec<run::Run>,
    /// The run that the report opens with.
    largest: Option<usize>,
    differences: Vec<Vec<Option<Screen>>>,
    scaling: Option<comparison::Study>,
    fits: Option<models::Fits>,
    network: Option<NetworkFile>,
    network_screen: Option<(Screen, Sheet)>,
}

impl Report {
    /// `traces` has an entry for each profile.
    pub fn new(
        profiles: &[Profile],
        traces: Vec<Traced>,
        network: Option<NetworkFile>,
        sources: &SourceOptions,
        title: Option<String>,
        kind: Kind,
        request: Option<Request>,
    ) -> Result<Self> {
        let mut runs: Vec<_> = (profiles.iter().zip(traces))
            .map(|(profile, traced)| run::Run::new(profile, traced, sources))
            .collect::<Result<_>>()?;
        let mut namesakes = BTreeMap::new();
        for run in &mut runs {
            let count = namesakes.entry(run.name.clone()).or_insert(0);
            *count += 1;
            if *count > 1 {
                run.name += &format!(" ({count})");
            }
        }
        let workers =
            |&run: &usize| u64::from(profiles[run].ranks()) * u64::from(profiles[run].threads());
        Ok(Self {
            title,
            version: env!("CARGO_PKG_VERSION"),
            largest: (0..runs.len()).max_by_key(workers),
            runs,
            differences: screens::differences(profiles)?,
            scaling: comparison::Study::new(profiles, kind)?,
            fits: models::Fits::new(profiles, request)?,
            network_screen: network.as_ref().map(|file| {
                (
                    network::screen(&file.network),
                    network::every_size(&file.network),
                )
            }),
            network,
        })
    }

    pub fn summaries(&self) -> impl Iterator<Item = &RunSummary> {
        self.runs.iter().map(|run| &run.summary)
    }

    /// An import map of data URLs lets the modules stay modules without a bundler.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let url = |&(name, source): &(&'static str, &str)| {
            let source = BASE64_STANDARD.encode(format!("{source}//# sourceURL={name}"));
            (name, format!("data:text/javascript;base64,{source}"))
        };
        let imports: BTreeMap<_, _> = MODULES.iter().map(url).collect();
        let imports = serde_json::to_string(&imports)?;
        let data = inert_json(&serde_json::to_string(self)?);
        Ok(write!(
            out,
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>Profile report</title>
<style>{STYLE}</style>
<script type="importmap">{{"imports": {imports}}}</script>
</head>
<body>
<noscript>This report needs JavaScript. cali summary prints its first page as text.</noscript>
<script type="application/json" id="report">{data}</script>
<script type="module">import "viewer/main.js";</script>
</body>
</html>
"#
        )?)
    }
}
