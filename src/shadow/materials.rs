//! A module's files, as the configuration lists them.

use std::path::Path;

use super::document::Document;
use super::edits::Edit;
use super::markers::{Dialect, Ids, Marked};
use super::place::place;
use super::survey::Survey;
use super::{card, files};
use crate::config::shadow::{ProjectPath, ShadowModule};
use crate::model::shadow::{Draft, Keep, KnowledgeScores};
use crate::model::{Error, Result, text};

pub(super) struct Materials {
    pub(super) id: String,
    pub(super) card: Material,
    /// The notes, headers and tests.
    pub(super) companions: Vec<Material>,
    pub(super) sources: Vec<Material>,
    ids: Ids,
}

pub(super) struct Material {
    pub(super) kind: &'static str,
    pub(super) file: Marked,
}

impl Materials {
    pub(super) fn load(root: &Path, id: &str, module: &ShadowModule, ids: &Ids) -> Result<Self> {
        let load = |kind: &'static str, path: &ProjectPath| -> Result<Material> {
            let path = path.as_str();
            files::refuse_links(root, Path::new(path))?;
            if !root.join(path).is_file() {
                return Err(Error::input(format!("{path}: there is no such file, and {id} lists it as a {kind}")));
            }
            let dialect = match (kind, Dialect::of(path)) {
                ("card", Some(Dialect::Markdown)) | ("note" | "test", None) => Dialect::Markdown,
                ("card", _) => return Err(Error::input(format!("{path}: a card must be Markdown"))),
                ("source", Some(Dialect::C)) | ("header", None) => Dialect::C,
                (_, Some(dialect)) if kind != "source" => dialect,
                _ => return Err(Error::input(format!("{path}: a source must be C or C++"))),
            };
            let file = Marked::new(path, dialect, Document::new(files::read(&root.join(path))?), ids);
            file.check().map(|()| Material { kind, file })
        };
        let companions = [("note", &module.notes), ("header", &module.headers), ("test", &module.tests)];
        let companions = companions.into_iter().flat_map(|(kind, paths)| paths.iter().map(move |path| (kind, path)));
        Ok(Self {
            id: id.to_owned(),
            card: load("card", &module.card)?,
            companions: companions.map(|(kind, path)| load(kind, path)).collect::<Result<_>>()?,
            sources: module.sources.iter().map(|path| load("source", path)).collect::<Result<_>>()?,
            ids: ids.clone(),
        })
    }

    /// What the shadow-developer is given.
    pub(super) fn shown(&self) -> impl Iterator<Item = &Material> {
        [&self.card].into_iter().chain(&self.companions)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Material> {
        self.shown().chain(&self.sources)
    }

    pub(super) fn source_paths(&self) -> Vec<String> {
        self.sources.iter().map(|source| source.file.path.clone()).collect()
    }

    /// Placing blocks does not change it.
    pub(super) fn digest(&self) -> String {
        text::digest(self.all().map(|it| it.file.resolved(None, |_| Keep::Original)))
    }

    pub(super) fn knowledge_scores(&self) -> Result<Option<KnowledgeScores>, String> {
        card::knowledge_scores(&self.card.file.path, &self.card.file.document)
    }

    /// Finds what would spoil a run before any engine is paid.
    pub(super) fn check(&self) -> Result<()> {
        for Material { file, .. } in self.sources.iter().chain([&self.card]) {
            if let Some(block) = file.blocks.iter().find(|block| block.module != self.id) {
                let cause = format!("this block of {} would be nested in those of {}", block.module, self.id);
                return Err(Error::at(&file.path, block.line(), cause).hint("merge it first"));
            }
            self.placed(file, "").map_err(|cause| Error::input(format!("blocks cannot be put in {cause}")))?;
        }
        for source in &self.sources {
            let original = text::one_line(&source.file.text_of(Keep::Original));
            let has_it = |shown: &&Material| text::one_line(&shown.file.text_of(Keep::Shadow)).contains(&original);
            if let Some(Material { file, .. }) = self.shown().find(has_it).filter(|_| !original.is_empty()) {
                let cause = format!("holds all of {}, which the shadow-developer must not see", source.file.path);
                return Err(Error::input(format!("{}: {cause}", file.path)));
            }
        }
        Ok(())
    }

    /// The sources and the card with the draft in them as blocks, or why it cannot be put there.
    pub(super) fn with_blocks(&self, draft: &Draft) -> Result<Vec<Edit>, String> {
        let sources = self.sources.iter().map(|it| self.placed(&it.file, content_of(draft, &it.file.path)));
        sources.chain([self.placed(&self.card.file, &draft.card)]).collect()
    }

    /// An earlier shadow gives way.
    fn placed(&self, file: &Marked, shadow: &str) -> Result<Edit, String> {
        let original = self.reparsed(file, file.resolved(Some(&self.id), |_| Keep::Original));
        let after = place(&original, &self.id, shadow, &self.ids)?;
        Ok(Edit { path: file.path.clone().into(), before: Some(file.document.bytes().to_vec()), after })
    }

    /// The project as its compiler sees it with the module's macro defined. With the original gone
    /// from the copy, no build that ignores a flag can pass it off as the shadow.
    pub(super) fn shadow_side(&self, placed: &[Edit], survey: &Survey) -> Result<Vec<Edit>> {
        let adopted = |file: &Marked| file.resolved(Some(&self.id), |_| Keep::Shadow);
        let own = self.sources.iter().zip(placed);
        let own =
            own.map(|(it, edit)| Edit { after: adopted(&self.reparsed(&it.file, edit.after.clone())), ..edit.clone() });
        let others = survey.holding(&self.id)?.into_iter().filter(|it| placed.iter().all(|edit| edit.path != it.path));
        Ok(own.chain(others.map(|it| it.becoming(adopted(&it.marked)))).collect())
    }

    fn reparsed(&self, file: &Marked, bytes: Vec<u8>) -> Marked {
        Marked::new(&file.path, file.dialect, Document::new(bytes), &self.ids)
    }
}

/// A file that the shadow-developer left out is empty.
pub(super) fn content_of<'a>(draft: &'a Draft, path: &str) -> &'a str {
    draft.files.get(path).map_or("", String::as_str)
}
