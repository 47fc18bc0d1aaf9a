//! What the caller asks for, as words such as `abs_tol=0.01 keep_zeros`, or as the numbers of an HDF5 filter.

use serde_json::{Map, Value};

use super::chain::Chain;
use super::{Error, Result};
use crate::quality::Quality;

/// An HDF5 dataset names an option by its place here, from 1. Add only at the end.
pub const OPTIONS: [&str; 12] = [
    "abs_tol",
    "range_tol",
    "rel_tol",
    "rel_finest",
    "digits",
    "bits",
    "lossless",
    "keep_zeros",
    "keep_range",
    "fill",
    "codec",
    "rewritable",
];

#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub abs_tol: Option<f64>,
    pub range_tol: Option<f64>,
    pub rel_tol: Option<f64>,
    pub rel_finest: Option<f64>,
    pub digits: Option<i32>,
    pub bits: Option<i32>,
    pub lossless: bool,
    pub keep_zeros: bool,
    pub keep_range: bool,
    pub fill: Vec<f64>,
    /// Without it, the best of our own.
    pub codec: Option<Chain>,
    /// The bound must hold however often the values are unpacked, changed in part and packed again.
    pub rewritable: bool,
}

/// Each option's place in `OPTIONS`, and its value as a number.
pub fn terms_of(text: &str) -> Result<Vec<(usize, f64)>> {
    let text = text.split('=').map(str::trim).collect::<Vec<_>>().join("=");
    let words = text.split(|letter: char| letter.is_whitespace() || letter == ',').filter(|word| !word.is_empty());
    words.filter(|word| !matches!(*word, "codec=auto" | "codec=ours")).map(term_of).collect()
}

fn term_of(word: &str) -> Result<(usize, f64)> {
    let word = word.to_lowercase();
    let (name, text) = word.split_once('=').unwrap_or((&word, ""));
    let name = name.trim_start_matches('-').replace('-', "_");
    let Some(place) = OPTIONS.iter().position(|option| *option == name) else {
        return Err(Error::Refused(format!("'{name}' is no option. They are {}", OPTIONS.join(", "))));
    };
    let is_switch = matches!(&*name, "lossless" | "keep_zeros" | "keep_range" | "rewritable");
    let value = match text {
        _ if name == "codec" => Some(Chain::parse(text)?.number().into()),
        "" | "true" if is_switch => Some(1.0),
        "false" if is_switch => Some(0.0),
        _ => match text.strip_suffix('%') {
            Some(percent) => percent.parse::<f64>().ok().map(|percent| percent / 100.0),
            // Fortran writes 1d-3.
            None => text.replace('d', "e").parse().ok(),
        },
    };
    value.map(|value| (place, value)).ok_or_else(|| Error::Refused(format!("{name} needs a number, not '{text}'")))
}

impl Asked {
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_terms(&terms_of(text)?)
    }

    pub fn from_terms(terms: &[(usize, f64)]) -> Result<Self> {
        let mut asked = Self::default();
        for (index, &(place, value)) in terms.iter().enumerate() {
            let name =
                *OPTIONS.get(place).ok_or_else(|| Error::Refused(format!("there is no option {}", place + 1)))?;
            if name != "fill" && terms[..index].iter().any(|term| term.0 == place) {
                return Err(Error::Refused(format!("{name} is given twice")));
            }
            asked.set(name, value).map_err(|wanted| Error::Refused(format!("{name} must be {wanted}, not {value}")))?;
        }
        Ok(asked)
    }

    fn set(&mut self, name: &str, value: f64) -> std::result::Result<(), String> {
        let tolerance = (value.is_finite() && value > 0.0).then_some(Some(value)).ok_or("a number above 0");
        let whole = |least: i32, most: i32| {
            let fits = value.fract() == 0.0 && (least..=most).contains(&(value as i32));
            fits.then_some(value as i32).ok_or(format!("a whole number from {least} to {most}"))
        };
        match name {
            "abs_tol" => self.abs_tol = tolerance?,
            "range_tol" => self.range_tol = tolerance?,
            "rel_tol" => self.rel_tol = tolerance?,
            "rel_finest" => self.rel_finest = tolerance?,
            "digits" => self.digits = Some(whole(1, 17)?),
            "bits" => self.bits = Some(whole(0, 52)?),
            "lossless" => self.lossless = whole(0, 1)? == 1,
            "keep_zeros" => self.keep_zeros = whole(0, 1)? == 1,
            "keep_range" => self.keep_range = whole(0, 1)? == 1,
            "rewritable" => self.rewritable = whole(0, 1)? == 1,
            "codec" => self.codec = Some(Chain::of_number(whole(0, 1023)? as u16).ok_or("the number of a codec")?),
            _ => self.fill.push(value.is_finite().then_some(value).ok_or("finite (the others always are kept)")?),
        }
        Ok(())
    }

    /// Whether this is enough to pack by.
    pub fn check(&self) -> Result<()> {
        if self.rel_finest.is_some() && self.rel_tol.is_none() {
            return Err(Error::Refused("rel_finest only loosens rel_tol, so give that too".into()));
        }
        if !self.lossless && self.allows_nothing() {
            let cause = "no quality is given: give one of abs_tol, range_tol, rel_tol, digits, bits and lossless";
            return Err(Error::Refused(cause.into()));
        }
        Ok(())
    }

    pub fn allows_nothing(&self) -> bool {
        self.lossless || !(self.abs_tol.is_some() || self.range_tol.is_some() || self.is_pointwise())
    }

    pub fn is_pointwise(&self) -> bool {
        self.rel_tol.is_some() || self.digits.is_some() || self.bits.is_some()
    }

    /// The limits, for valid values from `low` to `high`.
    pub fn limits(&self, low: f64, high: f64) -> Quality {
        let of_range =
            |share: f64| if (high - low).is_finite() { share * (high - low) } else { share * high - share * low };
        let absolute = [self.abs_tol, self.range_tol.map(of_range)].into_iter().flatten().reduce(f64::min);
        Quality {
            absolute: if self.allows_nothing() { Some(0.0) } else { absolute },
            relative: self.rel_tol,
            relative_finest: self.rel_finest,
            digits: self.digits,
            bits: self.bits,
        }
    }

    /// The quality, as a header records it.
    pub fn json(&self) -> Value {
        let numbers = [self.abs_tol, self.range_tol, self.rel_tol, self.rel_finest].map(Value::from);
        let counts = [self.digits, self.bits].map(Value::from);
        let switches = [self.lossless, self.keep_zeros, self.keep_range].map(|is_on| is_on.then_some(true).into());
        let fill = (!self.fill.is_empty()).then(|| self.fill.clone()).into();
        let named = OPTIONS.map(String::from).into_iter().zip([&numbers[..], &counts, &switches, &[fill]].concat());
        named.filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
    }
}
