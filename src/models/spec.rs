//! What the user's name for a model refers to.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{catalog, disk, hub::Repository};

#[derive(Debug, PartialEq)]
pub enum Spec {
    /// A GGUF file.
    File(PathBuf),
    /// A folder of safetensors.
    Folder(PathBuf),
    /// A repository, and the name or quantisation of one GGUF in it.
    Hub(Repository, Option<String>),
}

impl Spec {
    pub fn parse(spec: &str) -> Result<Self> {
        if let Some(entry) = catalog()
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(spec))
        {
            let repository = Repository::parse(&entry.repository).expect("a valid catalog");
            return Ok(Self::Hub(repository, entry.file.clone()));
        }

        let path = disk::expand_home(spec.as_ref())?;
        if path.is_dir() {
            return Ok(Self::Folder(path.canonicalize()?));
        }
        if path.is_file() {
            if spec.ends_with(".safetensors") {
                bail!("{spec} is one part of a model; give the folder that holds it");
            }
            return Ok(Self::File(path));
        }

        let name = spec.strip_prefix("https://huggingface.co/").unwrap_or(spec);
        let (name, file) = match name.split_once(':') {
            Some((name, file)) => (name, Some(file.to_owned())),
            None => (name, None),
        };
        match Repository::parse(name) {
            Some(repository) if !name.ends_with(".gguf") => Ok(Self::Hub(repository, file)),
            _ if spec.contains(['/', '\\']) || spec.ends_with(".gguf") => {
                bail!("the model {spec} does not exist; check the path")
            }
            _ => bail!(
                "unknown model `{spec}`; give a name from `anchor-ls model list`, a GGUF file, \
                 a safetensors folder or a Hugging Face repository (OWNER/NAME)"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hub(name: &str, file: Option<&str>) -> Spec {
        Spec::Hub(Repository::parse(name).unwrap(), file.map(str::to_owned))
    }

    #[test]
    fn names_and_repositories() {
        for entry in catalog() {
            let spec = Spec::parse(&entry.name.to_uppercase()).unwrap();
            assert_eq!(spec, hub(&entry.repository, entry.file.as_deref()));
        }
        for (spec, expected) in [
            ("acme/coder-1.5b", hub("acme/coder-1.5b", None)),
            ("acme/coder:Q4_K_M", hub("acme/coder", Some("Q4_K_M"))),
            ("acme/coder:a/b.gguf", hub("acme/coder", Some("a/b.gguf"))),
            ("https://huggingface.co/acme/coder", hub("acme/coder", None)),
        ] {
            assert_eq!(Spec::parse(spec).unwrap(), expected);
        }
    }

    #[test]
    fn a_missing_path_is_never_taken_for_a_repository() {
        for spec in [
            "weights/x.gguf",
            "x.gguf",
            "./no-model",
            "../no-model",
            "/no-model",
            "a/b/c",
            "~/nothing-here",
            r"C:\x",
        ] {
            let error = Spec::parse(spec).unwrap_err().to_string();
            assert_eq!(
                error,
                format!("the model {spec} does not exist; check the path")
            );
        }
        for spec in ["", "smollm"] {
            assert!(
                Spec::parse(spec)
                    .unwrap_err()
                    .to_string()
                    .contains("model list")
            );
        }
    }
}
