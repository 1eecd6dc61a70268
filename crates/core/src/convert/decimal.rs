//! A number's digits, scaled by moving the point and never through a float.

#[derive(Clone, Copy)]
pub(super) struct Decimal<'a> {
    is_negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i64,
}

impl<'a> Decimal<'a> {
    /// Reads `-12`, `1.5` or `1.5e3`.
    #[inline]
    pub fn parse(text: &'a str) -> Option<Decimal<'a>> {
        let digits =
            |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
        let exponent = match rest {
            "" => 0,
            _ => rest.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
        };
        let is_negative = text.starts_with('-');
        (whole.len() + fraction.len() > 0).then_some(Decimal {
            is_negative,
            whole,
            fraction,
            exponent,
        })
    }

    pub fn has_fraction(self) -> bool {
        self.has_digits_from(self.point(0))
    }

    /// The greatest int that is at most the number times `10^shift`, if 64 bits hold it.
    pub fn floor(self, shift: i64) -> Option<i64> {
        let point = self.point(shift);
        let add = |sum: u64, digit: u8| sum.checked_mul(10)?.checked_add(digit.into());
        let leading = self.digits().take(point).try_fold(0, add)?;
        // Twenty zeros make anything but zero too large.
        let zeros = point.saturating_sub(self.whole.len() + self.fraction.len()).min(20);
        let size = i128::from(std::iter::repeat_n(0, zeros).try_fold(leading, add)?);
        let floor =
            if self.is_negative { -size - i128::from(self.has_digits_from(point)) } else { size };
        floor.try_into().ok()
    }

    /// The nearest int, with a half going away from zero, if 64 bits hold it.
    pub fn rounded(self) -> Option<i64> {
        let is_small = self.whole.len() as i64 + self.exponent < 0;
        let is_over_half =
            !is_small && self.digits().nth(self.point(0)).is_some_and(|digit| digit >= 5);
        let goes_up = self.has_fraction() && is_over_half != self.is_negative;
        self.floor(0)?.checked_add(goes_up.into())
    }

    /// How many digits come before the point, once it has moved `shift` places to the right.
    fn point(self, shift: i64) -> usize {
        usize::try_from(self.whole.len() as i64 + self.exponent + shift).unwrap_or(0)
    }

    fn has_digits_from(self, place: usize) -> bool {
        self.digits().skip(place).any(|digit| digit != 0)
    }

    fn digits(self) -> impl Iterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes()).map(|byte| byte - b'0')
    }
}
