//! Where Tribunal keeps the user's configuration, the store and the runs.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::model::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub(crate) config_file: PathBuf,
    pub(crate) data: PathBuf,
}

impl Home {
    pub(crate) fn find() -> Result<Self> {
        let lost = |cause: &dyn std::fmt::Display| {
            Error::failure(format!("no home folder: {cause}")).hint("set TRIBUNAL_HOME")
        };
        if let Some(home) = std::env::var_os("TRIBUNAL_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(Path::new(&home)).map_err(|cause| lost(&cause))?;
            return Ok(Self { config_file: home.join("config.yaml"), data: home });
        }
        let usual = etcetera::choose_base_strategy().map_err(|cause| lost(&cause))?;
        Ok(Self {
            config_file: usual.config_dir().join("tribunal/config.yaml"),
            data: usual.data_dir().join("tribunal"),
        })
    }
}
