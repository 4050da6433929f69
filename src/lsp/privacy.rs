//! Which files the model may see.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::SystemTime,
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path},
};
use regex::Regex;

static STORE_OF_SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          / \.env (rc | [._-][^/]*)? $
        | \. (env | pem | key | p8 | p12 | pfx | ppk | jks | keystore | kdbx | gpg | asc | tfvars | tfstate) $
        | / id_ (rsa | dsa | ecdsa | ed25519) [^/]* $
        | / [._] (npmrc | netrc | pypirc | pgpass | htpasswd | git-credentials | dev\.vars) $
        | / \. (ssh | aws | gnupg | kube) /
        | / \.docker/config\.json $";
    Regex::new(pattern).expect("the pattern is valid")
});

fn plain(path: &Path) -> String {
    format!("/{}", path.display())
        .replace('\\', "/")
        .to_lowercase()
}

/// A file that exists to hold secrets. It enters no prompt, not even its own.
pub fn stores_secrets(path: &Path, language_id: &str) -> bool {
    language_id == "dotenv" || STORE_OF_SECRETS.is_match(&plain(path))
}

/// A file that may well hold a secret. It enters no other file's prompt.
pub fn looks_secret(path: &Path, text: &str) -> bool {
    let path = plain(path);
    let (folders, name) = path.rsplit_once('/').unwrap_or_default();
    let is_telling = |word: &str| name.contains(word) || folders.ends_with(&format!("/{word}s"));
    ["secret", "credential", "password"]
        .into_iter()
        .any(is_telling)
        || text.contains("PRIVATE KEY-----")
}

/// Git's ignore rules, read again when a file of them changes.
#[derive(Default)]
pub struct GitRules(HashMap<(PathBuf, PathBuf), (SystemTime, Gitignore)>);

impl GitRules {
    pub fn ignore(&mut self, file: &Path) -> bool {
        let mut rules = Vec::new();
        for folder in file.ancestors().skip(1) {
            rules.extend(self.read(folder, folder.join(".gitignore")));
            if folder.join(".git").exists() {
                rules.extend(self.read(folder, folder.join(".git/info/exclude")));
                rules.extend(gitconfig_excludes_path().and_then(|it| self.read(folder, it)));
                break;
            }
        }
        // Nothing in an ignored folder can be brought back; for each path, the nearest rule wins.
        file.ancestors().any(|path| {
            let above =
                (rules.iter()).filter(|it| path != it.path() && path.starts_with(it.path()));
            let mut verdicts = above.map(|it| it.matched(path, path != file));
            matches!(verdicts.find(|it| !it.is_none()), Some(Match::Ignore(_)))
        })
    }

    fn read(&mut self, root: &Path, file: PathBuf) -> Option<Gitignore> {
        let modified = fs::metadata(&file).and_then(|it| it.modified()).ok()?;
        let key = (root.to_owned(), file);
        if self.0.get(&key).is_none_or(|(read, _)| *read != modified) {
            let mut builder = GitignoreBuilder::new(root);
            // Like git, skip a bad line and keep the rest.
            let _ = builder.add(&key.1);
            self.0
                .insert(key.clone(), (modified, builder.build().ok()?));
        }
        Some(self.0[&key].1.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_by_name_and_content() {
        for path in [
            "/a/.env",
            "/a/.ENV.local",
            "/a/prod.env",
            "/h/.ssh/config",
            "C:\\a\\id_rsa",
        ] {
            assert!(stores_secrets(Path::new(path), ""), "{path}");
        }
        for path in [
            "/a/env.py",
            "/a/.env/lib/site.py",
            "/a/.environment.rs",
            "/a/key.go",
        ] {
            assert!(!stores_secrets(Path::new(path), ""), "{path}");
            assert!(!looks_secret(Path::new(path), "x = 1"), "{path}");
        }
        assert!(looks_secret(Path::new("/a/AppSecrets.cs"), ""));
        assert!(looks_secret(Path::new("/a/secrets/db.py"), ""));
        assert!(looks_secret(
            Path::new("/a/b.py"),
            "-----BEGIN PRIVATE KEY-----"
        ));
    }

    #[test]
    fn ignore_rules_are_read_as_git_reads_them() {
        let folder = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write(".gitignore", "outside.py\n");
        write("repo/.git/info/exclude", "mine.py\n");
        write("repo/.gitignore", "build/\r\n*.gen.py\r\n/top.py\r\n");
        write("repo/src/.gitignore", "!keep.gen.py\n");
        write("repo/build/.gitignore", "!a.py\n");
        let mut rules = GitRules::default();
        let mut ignored = |path: &str| rules.ignore(&folder.path().join("repo").join(path));
        for path in ["mine.py", "build/a.py", "src/a.gen.py", "top.py"] {
            assert!(ignored(path), "{path}");
        }
        for path in ["outside.py", "src/keep.gen.py", "src/top.py", "new/a.py"] {
            assert!(!ignored(path), "{path}");
        }
        write("repo/new/.gitignore", "*\n");
        assert!(ignored("new/a.py"));
    }
}
