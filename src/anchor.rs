//! Anchors: spans of an intent that the model must heed more, less, or in reverse.

use std::{fmt, ops::Range, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many different strengths, besides 1, one intent may use. Each costs a lane.
pub const MAX_STRENGTHS: usize = 3;

/// The ω of the blend: above 1 amplifies, 1 is plain, 0 ignores and below 0 reverses.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("minimum" = -Strength::LIMIT, "maximum" = Strength::LIMIT))]
pub struct Strength(f64);

impl Strength {
    pub const REVERSED: Self = Self(-1.0);
    pub const IGNORED: Self = Self(0.0);
    pub const PLAIN: Self = Self(1.0);
    pub const DEFAULT: Self = Self(1.25);
    /// Where the unguarded blend does best.
    pub const MILD: Self = Self(1.5);
    /// The steps that "stronger" and "weaker" walk through.
    pub const LADDER: [Self; 4] = [Self(0.5), Self::DEFAULT, Self(2.0), Self(3.0)];
    const LIMIT: f64 = 10.0;

    pub const fn get(self) -> f64 {
        self.0
    }

    /// The next step up the ladder, if there is one.
    pub fn stronger(self) -> Option<Self> {
        Self::LADDER.into_iter().find(|step| *step > self)
    }

    /// The next step down the ladder, if there is one.
    pub fn weaker(self) -> Option<Self> {
        Self::LADDER.into_iter().rfind(|step| *step < self)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a strength is a number from -{limit} to {limit}", limit = Strength::LIMIT)]
pub struct InvalidStrength;

impl TryFrom<f64> for Strength {
    type Error = InvalidStrength;

    fn try_from(value: f64) -> Result<Self, InvalidStrength> {
        (value.abs() <= Self::LIMIT)
            .then_some(Self(value))
            .ok_or(InvalidStrength)
    }
}

impl FromStr for Strength {
    type Err = InvalidStrength;

    fn from_str(text: &str) -> Result<Self, InvalidStrength> {
        text.parse::<f64>().map_err(|_| InvalidStrength)?.try_into()
    }
}

impl fmt::Display for Strength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A marked span, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    pub range: Range<usize>,
    /// `None` follows the `strength` setting.
    pub strength: Option<Strength>,
}
