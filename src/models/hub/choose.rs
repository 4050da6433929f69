//! Which of a repository's GGUF files to take.

use std::sync::LazyLock;

use regex::Regex;

/// The most faithful first.
const PREFERRED: [&str; 4] = ["q8_0", "q6_k", "q5_k_m", "q4_k_m"];

static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*)-([0-9]{5})-of-([0-9]{5})\.gguf$").expect("a valid pattern")
});

/// The files that a model can be loaded from: no vision projectors, and no later parts.
pub fn offered(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().map(String::as_str).filter(|name| {
        name.ends_with(".gguf")
            && !name.contains("mmproj")
            && !name.contains("imatrix.")
            && PART.captures(name).is_none_or(|part| &part[2] == "00001")
    })
}

/// The parts, in order, of the GGUF with the file name or quantisation `wanted`.
pub fn gguf(names: &[String], wanted: Option<&str>) -> Option<Vec<String>> {
    let find = |wanted: &str| {
        let wanted = wanted.to_lowercase();
        offered(names)
            .filter(|name| mentions(&name.to_lowercase(), &wanted))
            .min_by_key(|name| (name.len(), *name))
    };
    let first = match wanted {
        Some(wanted) => find(wanted),
        None => PREFERRED
            .into_iter()
            .find_map(find)
            .or_else(|| offered(names).min()),
    }?;
    let Some(part) = PART.captures(first) else {
        return Some(vec![first.to_owned()]);
    };
    let count = part[3].parse::<u32>().ok()?.max(1);
    Some(
        (1..=count)
            .map(|index| format!("{}-{index:05}-of-{}.gguf", &part[1], &part[3]))
            .collect(),
    )
}

/// Whether `word` stands whole in `name`: `f16` is not in `bf16`, nor `q6_k` in `q6_k_l`.
fn mentions(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(start, _)| {
        !name[..start].ends_with(char::is_alphanumeric)
            && !name[start + word.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(names: &str, wanted: Option<&str>, expected: &str) {
        let names: Vec<String> = names.split(' ').map(str::to_owned).collect();
        assert_eq!(gguf(&names, wanted).unwrap_or_default().join(" "), expected);
    }

    #[test]
    fn the_default_is_q8_0_or_the_nearest() {
        check(
            "m-Q4_K_M.gguf mmproj-Q8_0.gguf model-Q8_0.gguf",
            None,
            "model-Q8_0.gguf",
        );
        check(
            "m.f16.gguf m.Q2_K.gguf m.Q4_K_M.gguf",
            None,
            "m.Q4_K_M.gguf",
        );
        check("README.md model.gguf", None, "model.gguf");
        check("README.md model.safetensors", None, "");
    }

    #[test]
    fn a_quantisation_or_name_matches_whole() {
        check("m-bf16.gguf model-f16.gguf", Some("F16"), "model-f16.gguf");
        check("m-Q6_K_L.gguf", Some("Q6_K"), "");
        check("a/m.gguf b/m.gguf", Some("b/m.gguf"), "b/m.gguf");
    }

    #[test]
    fn a_split_model_needs_every_part() {
        check("q/m-00002-of-00002.gguf", None, "");
        check(
            "q/m-00001-of-00002.gguf",
            None,
            "q/m-00001-of-00002.gguf q/m-00002-of-00002.gguf",
        );
    }
}
