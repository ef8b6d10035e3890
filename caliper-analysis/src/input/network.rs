//! The JSON of `cali-mpibench`, alone or among profiles.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use caliper_data::network::Network;
use serde::Serialize;

use super::{bytes, label};
use crate::profile::Profile;

/// It is also the error of a command that wanted a profile. The one command that takes both kinds
/// picks it out of that, so standard input is read only once.
#[derive(Debug, Serialize)]
pub struct NetworkFile {
    pub label: String,
    #[serde(flatten)]
    pub network: Network,
}

impl fmt::Display for NetworkFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(
            "this is a network file, not a profile; give it to `cali report`, or to \
             `cali summary PROFILE --network`",
        )
    }
}

impl std::error::Error for NetworkFile {}

fn parse(path: &Path, bytes: &[u8]) -> Result<NetworkFile> {
    Ok(NetworkFile {
        label: label(path),
        network: Network::read(bytes)?,
    })
}

pub fn load_network(path: &Path) -> Result<NetworkFile> {
    let check = |start: &[u8]| match Network::is_meant(start) {
        true => Ok(()),
        false => Network::read(start).map(drop),
    };
    let file = bytes::read_checked(path, &check).and_then(|bytes| parse(path, &bytes));
    file.with_context(|| label(path))
}

/// A better error than `cause`, if what did not read as a profile is a network file.
pub fn explain(cause: anyhow::Error, path: &Path, bytes: &[u8]) -> anyhow::Error {
    match Network::is_meant(bytes) {
        true => parse(path, bytes).map_or_else(|damage| damage, Into::into),
        false => cause,
    }
}

/// Loads profiles and at most one network file, whose path is taken out of `paths`.
/// The caller shows the notes.
pub fn load_with_network(paths: &mut Vec<PathBuf>) -> Result<(Vec<Profile>, Option<NetworkFile>)> {
    let (mut profiles, mut network) = (Vec::new(), None);
    for path in std::mem::take(paths) {
        match super::open(&path, None) {
            Ok(profile) => {
                profiles.push(profile);
                paths.push(path);
            }
            Err(error) => {
                let earlier = network.replace(error.downcast::<NetworkFile>()?);
                ensure!(
                    earlier.is_none(),
                    "{} is a second network file; write a report for each",
                    label(&path)
                );
            }
        }
    }
    Ok((profiles, network))
}
