//! Checks values against the declaration.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use globset::{Glob, GlobSet};
use serde_json::{Map, Value, json};

use super::Settings;

/// Each setting's JSON schema, by key, in the order of declaration.
pub(super) static SCHEMAS: LazyLock<Map<String, Value>> = LazyLock::new(|| {
    let schema = schemars::schema_for!(Settings).to_value();
    schema["properties"]
        .as_object()
        .cloned()
        .unwrap_or_default()
});

impl Settings {
    /// Fails if a value is outside its declared range.
    pub fn validate(&self) -> Result<()> {
        let values = json!(self);
        SCHEMAS.keys().try_for_each(|key| {
            check(key, &values[key]).with_context(|| format!("invalid `{key}`"))
        })
    }

    /// `disabledPaths`, compiled. A relative glob matches at any depth, and a folder's covers its files.
    pub fn disabled_globs(&self) -> Result<GlobSet> {
        let mut set = GlobSet::builder();
        for glob in &self.disabled_paths {
            let glob = glob.trim_start_matches("./").trim_matches('/');
            set.add(Glob::new(&format!("**/{glob}"))?);
            set.add(Glob::new(&format!("**/{glob}/**"))?);
        }
        Ok(set.build()?)
    }
}

/// Fails unless `key` is a setting and `value` suits it.
pub(super) fn check(key: &str, value: &Value) -> Result<()> {
    let Some(schema) = SCHEMAS.get(key) else {
        let plain = key.replace(['_', '-'], "");
        match SCHEMAS.keys().find(|it| it.eq_ignore_ascii_case(&plain)) {
            Some(meant) => bail!("it is spelt `{meant}`"),
            None => bail!("there is no such setting"),
        }
    };
    if let Some((min, max)) = range(schema)
        && !value.as_f64().is_some_and(|it| (min..=max).contains(&it))
    {
        bail!("expected a number from {min} to {max}, not {value}");
    }
    let alone: Settings = serde_json::from_value(json!({ key: value }))?;
    alone.disabled_globs()?;
    Ok(())
}

pub(super) fn range(schema: &Value) -> Option<(f64, f64)> {
    Some((schema["minimum"].as_f64()?, schema["maximum"].as_f64()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_are_valid_and_a_value_out_of_range_is_named() {
        Settings::default().validate().unwrap();
        for temperature in [-1.0, 5.5, f64::NAN] {
            let settings = Settings {
                temperature,
                ..Settings::default()
            };
            let error = format!("{:#}", settings.validate().unwrap_err());
            assert!(error.contains("`temperature`: expected a number from 0 to 5"));
        }
    }

    #[test]
    fn a_glob_matches_at_any_depth_and_covers_folders() {
        let settings = Settings {
            disabled_paths: ["*.gen.py", "vendor/", "/srv/app"].map(Into::into).into(),
            ..Settings::default()
        };
        let globs = settings.disabled_globs().unwrap();
        for path in ["/a/b.gen.py", "/a/vendor/b/c.py", "/srv/app/main.py"] {
            assert!(globs.is_match(path), "{path}");
        }
        assert!(!globs.is_match("/a/vendored.py"));
    }
}
