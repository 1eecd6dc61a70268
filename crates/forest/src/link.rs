//! From raw scores to predictions. `libm` makes the results the same on every platform.

use skewless_core::{Error, Result};

#[derive(Clone, Copy)]
pub enum Link {
    Identity,
    /// Undoes `reg_sqrt`.
    SignedSquare,
    Exp,
    Sigmoid {
        slope: f64,
    },
    Softplus,
    Softmax,
}

impl Link {
    /// The link of an objective, given the options that follow its name in the model.
    pub fn parse(objective: &str, options: &str, outputs: usize) -> Result<Link> {
        let bad_options =
            || Error::bundle(format!("objective `{objective}` can't have the options `{options}`"));
        let (mut sqrt, mut slope, mut classes) = (false, None, 1);
        for option in options.split_ascii_whitespace() {
            match option.split_once(':') {
                None if option == "sqrt" => sqrt = true,
                Some(("sigmoid", value)) => slope = value.parse::<f64>().ok(),
                Some(("num_class", value)) => classes = value.parse().map_err(|_| bad_options())?,
                _ => return Err(bad_options()),
            }
        }
        let link = match objective {
            "custom" => return Ok(Link::Identity),
            "regression" | "regression_l1" | "fair" | "quantile" | "mape" if sqrt => {
                Link::SignedSquare
            }
            "regression" | "regression_l1" | "fair" | "quantile" | "mape" | "huber" => {
                Link::Identity
            }
            "lambdarank" | "rank_xendcg" => Link::Identity,
            "poisson" | "gamma" | "tweedie" => Link::Exp,
            "binary" | "multiclassova" => {
                let slope = slope.filter(|slope| slope.is_finite() && *slope > 0.0);
                Link::Sigmoid { slope: slope.ok_or_else(bad_options)? }
            }
            "cross_entropy" => Link::Sigmoid { slope: 1.0 },
            "cross_entropy_lambda" => Link::Softplus,
            "multiclass" => Link::Softmax,
            _ => return Err(Error::bundle(format!("objective `{objective}` is not known"))),
        };
        if classes != outputs {
            let message = format!("objective `{objective}` has {classes} outputs, not {outputs}");
            return Err(Error::bundle(message));
        }
        Ok(link)
    }

    pub fn apply(self, scores: &mut [f64], outputs: usize) {
        match self {
            Link::Identity => {}
            Link::SignedSquare => map(scores, |score| score * score.abs()),
            Link::Exp => map(scores, libm::exp),
            Link::Sigmoid { slope } => map(scores, |score| 1.0 / (1.0 + libm::exp(-slope * score))),
            Link::Softplus => map(scores, |score| libm::log1p(libm::exp(score))),
            Link::Softmax => scores.chunks_exact_mut(outputs).for_each(softmax),
        }
    }
}

pub fn map(scores: &mut [f64], function: impl Fn(f64) -> f64) {
    scores.iter_mut().for_each(|score| *score = function(*score));
}

fn softmax(row: &mut [f64]) {
    let greatest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    map(row, |score| libm::exp(score - greatest));
    let total: f64 = row.iter().sum();
    map(row, |score| score / total);
}
