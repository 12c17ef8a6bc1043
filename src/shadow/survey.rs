//! Every card under a folder, and every file there that may have markers.

use std::path::{Path, PathBuf};

use super::document::Document;
use super::edits::Edit;
use super::markers::{Block, Dialect, Ids, Marked};
use super::{card, files};
use crate::config::ShadowSettings;
use crate::model::Result;
use crate::model::shadow::{Keep, OpenBlock};

pub(super) struct Survey {
    pub(super) files: Vec<Surveyed>,
    pub(super) ids: Ids,
    /// Links that lead out of the folder, to what may be code, cards or notes.
    pub(super) links_out: Vec<String>,
}

pub(super) struct Surveyed {
    /// Relative to the folder. Unlike the name in `marked`, it need not be UTF-8.
    pub(super) path: PathBuf,
    pub(super) marked: Marked,
    /// The module that this is the card of.
    pub(super) card_of: Option<String>,
}

impl Survey {
    /// `also` is an id to know beside those declared.
    pub(super) fn of(root: &Path, settings: &ShadowSettings, also: Option<&str>) -> Result<Self> {
        let listing = files::list(root, &["node_modules"])?;
        let is_relevant = |link: &&PathBuf| root.join(link).is_dir() || Dialect::of(&link.to_string_lossy()).is_some();
        let leads_out = |link: &&PathBuf| root.join(link).canonicalize().is_ok_and(|target| !target.starts_with(root));
        let links_out =
            listing.links.iter().filter(is_relevant).filter(leads_out).map(|link| link.display().to_string()).collect();

        let configured: Vec<_> = settings.modules_in(root).collect();
        let mut ids = Ids(configured.iter().map(|(id, _)| *id).chain(also).map(str::to_owned).collect());
        let mut documents = Vec::new();
        for path in listing.files {
            let name = path.display().to_string();
            let Some(dialect) = Dialect::of(&name) else { continue };
            let bytes = files::read(&root.join(&path))?;
            if dialect == Dialect::C && !may_name_a_macro(&bytes) {
                continue;
            }
            let document = Document::new(bytes);
            let card_of = match configured.iter().find(|(_, module)| module.card.as_str() == name) {
                Some((id, _)) => Some((*id).to_owned()),
                None if dialect != Dialect::Markdown => None,
                None => card::declared_id(&document).or_else(|| card::implied_id(&name, &document)),
            };
            ids.0.extend(card_of.clone());
            documents.push((path, name, dialect, document, card_of));
        }
        let parse = |(path, name, dialect, document, card_of): (_, String, _, _, _)| Surveyed {
            path,
            marked: Marked::new(&name, dialect, document, &ids),
            card_of,
        };
        Ok(Self { files: documents.into_iter().map(parse).collect(), ids, links_out })
    }

    /// The files that have markers of the module. Fails if the markers in any are faulty.
    pub(super) fn holding(&self, module: &str) -> Result<Vec<&Surveyed>> {
        let is_involved = |file: &&Surveyed| file.marked.mentions(module) || file.card_of.as_deref() == Some(module);
        let mut files: Vec<&Surveyed> = self.files.iter().filter(is_involved).collect();
        files.iter().try_for_each(|file| file.marked.check())?;
        files.retain(|file| file.marked.resolved(Some(module), |_| Keep::Original) != file.marked.document.bytes());
        Ok(files)
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = OpenBlock> {
        self.files.iter().flat_map(|Surveyed { marked, .. }| {
            let open = |block: &Block| OpenBlock {
                module: block.module.clone(),
                path: marked.path.clone(),
                line: block.line(),
            };
            marked.blocks.iter().map(open)
        })
    }
}

impl Surveyed {
    pub(super) fn becoming(&self, after: Vec<u8>) -> Edit {
        Edit { path: self.path.clone(), before: Some(self.marked.document.bytes().to_vec()), after }
    }
}

/// Spares most code from being parsed. A file with zero bytes may be UTF-16.
fn may_name_a_macro(bytes: &[u8]) -> bool {
    bytes.contains(&0) || String::from_utf8_lossy(bytes).contains("SHADOW")
}
