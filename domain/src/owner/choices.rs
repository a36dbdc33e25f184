//! The answers that a question offers, their labels, and which of them some words choose.

use super::answer::folded;
use crate::Problem;

const MAX_CHOICES: usize = 10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choices {
    pub options: Vec<String>,
    /// Several may be given, with commas between.
    pub takes_several: bool,
    /// Other words count too, if they come with the id or as a quote.
    pub takes_other: bool,
}

/// Words as they are compared, so that `2.`, `#2` and `２` are all `2`.
fn bare(words: &str) -> String {
    let folded = folded(words);
    let bare = folded.trim().trim_start_matches(['#', '(']).trim_end_matches(['.', ')', '!', ':']);
    bare.to_owned()
}

fn is_same(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

impl Choices {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let is_odd = |index: usize, option: &str| {
            option.trim().is_empty()
                || self.options.iter().take(index).any(|earlier| is_same(earlier, option))
        };
        if self.options.len() > MAX_CHOICES
            || self.options.iter().enumerate().any(|(index, option)| is_odd(index, option))
        {
            return Err(Problem::new(
                "the choices cannot be told apart, or are too many",
                format!("Give at most {MAX_CHOICES}, each different and not blank."),
            ));
        }
        Ok(())
    }

    /// A short name for each choice. They are numbers, unless a number could mean one of the choices, as `2`
    /// could mean `2 GB`. Then they are letters, and if those could too, there are none.
    pub(super) fn labels(&self) -> Vec<String> {
        let options = Vec::from_iter(self.options.iter().map(|option| bare(option)));
        if !options.iter().any(|option| option.starts_with(|c: char| c.is_ascii_digit())) {
            return (1..=options.len()).map(|number| number.to_string()).collect();
        }
        let starts_with_a_letter = |option: &String| {
            let first_word = option.split(|c: char| !c.is_alphanumeric()).next();
            first_word.is_some_and(|word| word.len() == 1 && word.contains(char::is_alphabetic))
        };
        if options.iter().any(starts_with_a_letter) {
            return Vec::new();
        }
        ('A'..='Z').take(options.len()).map(String::from).collect()
    }

    fn find(&self, words: &str) -> Option<&str> {
        if let Some(option) = self.options.iter().find(|option| is_same(option, words)) {
            return Some(option);
        }
        let wanted = bare(words);
        if wanted.is_empty() {
            return None;
        }
        if let Some(index) = self.labels().iter().position(|label| is_same(label, &wanted)) {
            return self.options.get(index).map(String::as_str);
        }
        let alike = Vec::from_iter(self.options.iter().filter(|option| bare(option) == wanted));
        match alike[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The chosen options, joined by commas if there are several.
    pub(super) fn chosen_by(&self, words: &str) -> Option<String> {
        if let Some(option) = self.find(words) {
            return Some(option.to_owned());
        }
        if !self.takes_several {
            return None;
        }
        let mut chosen = Vec::new();
        for part in words.replace(" and ", ",").split([',', '，', '、']) {
            if part.trim().is_empty() {
                continue;
            }
            let options = match self.find(part) {
                Some(option) => vec![option],
                None => {
                    part.split_whitespace().map(|word| self.find(word)).collect::<Option<_>>()?
                }
            };
            for option in options {
                if !chosen.contains(&option) {
                    chosen.push(option);
                }
            }
        }
        if chosen.is_empty() { None } else { Some(chosen.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn choices(options: &[&str]) -> Choices {
        Choices {
            options: options.iter().map(|option| (*option).into()).collect(),
            ..Choices::default()
        }
    }

    #[test]
    fn a_choice_is_given_by_its_words_or_its_label_however_that_is_typed() {
        let branches = choices(&["Main line", "next"]);
        for words in ["next", "NEXT.", "2", "2.", "２", "#2", "(2)", "2\u{fe0f}\u{20e3}"] {
            assert_eq!(branches.chosen_by(words).unwrap(), "next", "{words}");
        }
        for words in ["0", "3", "1, 2", "2?", "line", "."] {
            assert_eq!(branches.chosen_by(words), None, "{words}");
        }
        let several = Choices { takes_several: true, ..branches };
        for words in ["2, main line", "2 1", "next and 1", "2,1,2,"] {
            assert_eq!(several.chosen_by(words).unwrap(), "next, Main line", "{words}");
        }
    }

    #[test]
    fn choices_that_are_numbers_get_letters() {
        let sizes = choices(&["2", "4", "8"]);
        assert_eq!(sizes.labels(), ["A", "B", "C"]);
        assert_eq!(
            ["2", "b", "3"].map(|words| sizes.chosen_by(words)),
            [Some("2".into()), Some("4".into()), None]
        );
        assert_eq!(choices(&["2", "a"]).labels(), [""; 0]);
    }

    #[test]
    fn choices_that_cannot_be_told_apart_are_refused() {
        assert!(choices(&["a", " A"]).check().is_err() && choices(&[" "]).check().is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_label_and_a_choice_each_mean_only_themselves(options in vec("#?[123abB２]\\.?", 1..5)) {
            let choices = Choices { options, ..Choices::default() };
            prop_assume!(choices.check().is_ok());
            for option in &choices.options {
                prop_assert_eq!(choices.chosen_by(option), Some(option.clone()));
            }
            for (label, option) in choices.labels().iter().zip(&choices.options) {
                prop_assert_eq!(choices.chosen_by(label), Some(option.clone()));
            }
        }
    }
}
